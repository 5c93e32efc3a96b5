/* Serves many simulated calls at once, with one pool of streams:
 *
 *     serve_calls CHAIN [LINES]
 *
 * CHAIN is a saved chain that takes samples, such as the one in docs/chains.md. Every 20 ms each
 * line brings a chunk. Calls end at different times, and a new call then takes the line. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <seqwave/seqwave.h>

enum { TICKS_PER_SECOND = 50, SECONDS = 5 };

static void check(sqw_status status)
{
    if (status != SQW_OK) {
        fprintf(stderr, "serve_calls: %s\n", sqw_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(bytes ? bytes : 1, 1);
    if (!memory) {
        perror("serve_calls");
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* Grows the memory for a result, which soon stops happening. */
static void make_room(sqw_tensor *rows, void **memory, size_t *capacity)
{
    if (!*memory || sqw_tensor_bytes(rows) > *capacity) {
        free(*memory);
        *memory = allocate(*capacity = 2 * sqw_tensor_bytes(rows));
    }
    rows->data = *memory;
}

static int ticks_of_a_call(int64_t line)
{
    return TICKS_PER_SECOND + (int)(line * 37 % 100);
}

static void serve(sqw_stream_pool *pool, int64_t lines, int64_t chunk_samples)
{
    int16_t *samples = allocate((size_t)(lines * chunk_samples) * sizeof *samples);
    int64_t *offsets = allocate((size_t)(lines + 1) * sizeof *offsets);
    int64_t *row_offsets = allocate((size_t)(lines + 1) * sizeof *row_offsets);
    for (int64_t i = 0; i < lines * chunk_samples; i++)
        samples[i] =
            (int16_t)(i * (40 + i / chunk_samples) % 8000 - 4000); /* a buzz on each line */
    for (int64_t line = 0; line <= lines; line++)
        offsets[line] = line * chunk_samples;
    const sqw_tensor chunks =
        sqw_ragged(sqw_vector(samples, SQW_INT16, offsets[lines]), lines, offsets);

    void *memory = NULL;
    size_t capacity = 0;
    int64_t total = 0, calls = 0;
    const clock_t start = clock();
    for (int tick = 1; tick <= SECONDS * TICKS_PER_SECOND; tick++) {
        sqw_tensor rows;
        check(sqw_stream_pool_push_shape(pool, &chunks, &rows));
        make_room(&rows, &memory, &capacity);
        check(sqw_stream_pool_push(pool, &chunks, &rows, row_offsets));
        total += row_offsets[lines]; /* line i has rows row_offsets[i] to row_offsets[i + 1] - 1 */

        for (int64_t line = 0, last_rows; line < lines; line++) {
            if (tick % ticks_of_a_call(line))
                continue;
            check(sqw_stream_pool_flush_shape(pool, line, SQW_AUTO, &rows));
            make_room(&rows, &memory, &capacity);
            check(sqw_stream_pool_flush(pool, line, SQW_AUTO, &rows, &last_rows));
            check(sqw_stream_pool_reset(pool, line));
            total += last_rows;
            calls++;
        }
    }
    const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    printf("%" PRId64 " lines for %d s: %" PRId64 " calls ended, %" PRId64 " rows\n", lines,
           SECONDS, calls, total);
    printf("That took %.1f%% of one core.\n", 100 * seconds / SECONDS);
    free(memory);
    free(row_offsets);
    free(offsets);
    free(samples);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("Usage: serve_calls CHAIN [LINES]\n", stderr);
        return EXIT_FAILURE;
    }
    const int64_t lines = argc > 2 ? strtoll(argv[2], NULL, 10) : 300;
    sqw_plan *chain;
    sqw_stream_pool *pool;
    sqw_chain_info info = {.size = sizeof info};
    check(sqw_set_num_threads(1));
    check(sqw_chain_load(argv[1], &chain));
    check(sqw_chain_describe(chain, &info));
    check(sqw_stream_pool_create(chain, lines, NULL, &pool));

    const int64_t rate = info.input_rate ? info.input_rate : 16000;
    printf("The chain takes %" PRId64 " Hz, and lags by at most %.1f ms.\n", rate,
           1e3 * (double)info.latency / (double)rate);
    serve(pool, lines, rate / TICKS_PER_SECOND);
    sqw_stream_pool_destroy(pool);
    sqw_plan_destroy(chain);
    return EXIT_SUCCESS;
}
