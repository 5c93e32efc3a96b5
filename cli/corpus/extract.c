/* A short recording is one run of the plan. A long one goes through a streamer, and is decoded once
 * for each pass that the plan's whole-clip options need. Both ways give the same bits. */
#include "corpus/extract.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "formats/ark.h"
#include "formats/npy.h"
#include "formats/wav.h"
#include "seqwave/operator.h"
#include "seqwave/streamer.h"

enum { CHUNK_SAMPLES = 1 << 20, CHUNK_RESULT_BYTES = 4 << 20 };

typedef struct extraction {
    extractor *worker;
    clip *input;
    int64_t buffered; /* samples in worker->samples */
    int64_t samples_read;
    sqw_tensor shape; /* of the whole result, with time first */
    int64_t frames_written;
    output *file;
    int64_t start;   /* of the header in the file */
    bool time_major; /* in the file */
    heatmap *map;    /* or NULL */
} extraction;

static sqw_tensor transposed(sqw_tensor matrix)
{
    sqw_tensor result = matrix;
    for (int axis = 0; axis < 2; axis++) {
        result.shape[axis] = matrix.shape[1 - axis];
        result.strides[axis] = matrix.strides[1 - axis];
    }
    return result;
}

static bool read_chunk(extraction *state)
{
    const bool ok = clip_read(state->input, (float *)state->worker->samples.data, CHUNK_SAMPLES,
                              &state->buffered);
    state->samples_read += state->buffered;
    return ok;
}

static bool read_the_rest(extraction *state)
{
    buffer *samples = &state->worker->samples;
    for (int64_t count = state->buffered; count == CHUNK_SAMPLES; state->buffered += count)
        if (!buffer_reserve(samples, (size_t)(state->buffered + count) * sizeof(float)) ||
            !clip_read(state->input, (float *)samples->data + state->buffered, count, &count))
            return false;
    state->samples_read = state->buffered;
    return true;
}

static sqw_tensor samples_at(const extraction *state, int64_t first, int64_t count)
{
    return sqw_vector((float *)state->worker->samples.data + first, SQW_FLOAT32, count);
}

static sqw_tensor transposed_unless(bool keep, sqw_tensor matrix)
{
    return keep ? matrix : transposed(matrix);
}

/* Finds the result's shape, assuming that the recording ends with the samples read so far. */
static bool find_shape(extraction *state)
{
    const extract_config *config = state->worker->config;
    const sqw_tensor samples = sqw_vector(NULL, SQW_FLOAT32, state->samples_read);
    sqw_tensor shape;
    if (!succeeded(sqw_output_shape(config->plan, &samples, &shape)))
        return false;
    state->shape = transposed_unless(config->time_major, shape);
    return true;
}

/* Allocates a block of [frames, bands], laid out in the order of the file. */
static bool allocate_block(extraction *state, sqw_tensor *block)
{
    if (!buffer_reserve(&state->worker->rows, sqw_tensor_bytes(block)))
        return false;
    const sqw_tensor stored = transposed_unless(state->time_major, *block);
    *block = transposed_unless(state->time_major, sqw_dense(state->worker->rows.data, stored.dtype,
                                                            stored.rank, stored.shape));
    return true;
}

/* Its size does not depend on the number of frames. */
static size_t make_header(const extraction *state, const sqw_tensor *result,
                          char header[NPY_MAX_HEADER_WRITTEN])
{
    const int64_t wav_rate = state->worker->config->wav_rate;
    const sqw_tensor stored = transposed_unless(state->time_major, *result);
    if (state->worker->spool)
        return ark_header(&stored, header);
    return wav_rate ? wav_header(&stored, wav_rate, header) : npy_header(&stored, header);
}

static bool write_block(extraction *state, const sqw_tensor *block)
{
    const int64_t frames = block->shape[0], bands = block->rank > 1 ? block->shape[1] : 1;
    if (state->map && !heatmap_add(state->map, block))
        return false;
    if (frames == 0)
        return true;
    char header[NPY_MAX_HEADER_WRITTEN];
    const int64_t start = state->start + (int64_t)make_header(state, block, header);
    const int64_t bytes = (int64_t)sqw_tensor_bytes(block), item_bytes = bytes / (frames * bands);
    const int64_t first = state->frames_written;
    state->frames_written += frames;
    if (state->time_major || frames == state->shape.shape[0])
        return output_write(state->file, block->data, (size_t)bytes,
                            start + first * bands * item_bytes);
    for (int64_t band = 0; band < bands; band++)
        if (!output_write(state->file, (char *)block->data + band * frames * item_bytes,
                          (size_t)(frames * item_bytes),
                          start + (band * state->shape.shape[0] + first) * item_bytes))
            return false;
    return true;
}

static bool run_unstreamed(extraction *state)
{
    const extract_config *config = state->worker->config;
    sqw_tensor block = state->shape;
    if (!allocate_block(state, &block))
        return false;
    const sqw_tensor samples = samples_at(state, 0, state->buffered);
    const sqw_tensor result = transposed_unless(config->time_major, block);
    sqw_args args = sqw_args_defaults();
    args.input = &samples;
    args.output = &result;
    args.threads = state->worker->single_file ? 0 : 1;
    return succeeded(sqw_run(config->plan, &args)) && write_block(state, &block);
}

static bool push_chunk(extraction *state, sqw_streamer *streamer)
{
    for (int64_t done = 0, step = state->buffered, rows; done < state->buffered;) {
        const sqw_tensor chunk =
            samples_at(state, done, step < state->buffered - done ? step : state->buffered - done);
        sqw_tensor block;
        if (!may_continue() || !succeeded(sqw_streamer_push_shape(streamer, &chunk, &block)))
            return false;
        if (sqw_tensor_bytes(&block) > CHUNK_RESULT_BYTES && block.shape[0] > 1 && step > 1) {
            step /= 2;
            continue;
        }
        if (!allocate_block(state, &block) ||
            !succeeded(sqw_streamer_push(streamer, &chunk, &block, &rows)) ||
            !write_block(state, &block))
            return false;
        done += chunk.shape[0];
    }
    return true;
}

static bool flush(extraction *state, sqw_streamer *streamer)
{
    sqw_tensor block;
    int64_t rows;
    return succeeded(sqw_streamer_flush_shape(streamer, SQW_AUTO, &block)) &&
           allocate_block(state, &block) &&
           succeeded(sqw_streamer_flush(streamer, SQW_AUTO, &block, &rows)) &&
           write_block(state, &block);
}

/* The flush returns all the frames that pad_to adds in one block. Allocating it before the passes
 * that compute them refuses at once a padding that does not fit in memory. */
static bool reserve_padding(extraction *state)
{
    const extract_config *config = state->worker->config;
    if (!config->hop_length)
        return true;
    sqw_tensor padding = state->shape;
    padding.shape[0] -= state->samples_read / config->hop_length;
    return padding.shape[0] <= 0 ||
           buffer_reserve(&state->worker->rows, sqw_tensor_bytes(&padding)) ||
           fail("the frames that pad_to adds must fit in memory: %s", failure());
}

/* The first chunk of pass 0 has been read already. With no streamer, a pass only counts samples. */
static bool run_pass(extraction *state, sqw_streamer *streamer, int pass, int passes)
{
    const int64_t counted = state->samples_read;
    if (pass > 0) {
        state->samples_read = 0;
        if (!clip_rewind(state->input) || !read_chunk(state))
            return false;
    }
    while (state->buffered) {
        if (state->worker->single_file)
            progress_show((pass + audio_progress(state->input->recording)) / passes, "");
        if ((streamer && !push_chunk(state, streamer)) || !read_chunk(state))
            return false;
    }
    if (pass > 0 && state->samples_read != counted)
        return fail("it changed while it was being read");
    return find_shape(state) && (pass > 0 || reserve_padding(state)) &&
           (!streamer || flush(state, streamer));
}

/* The samples read so far give the least size of the result, and with pad_to its whole size. */
static bool check_room(const extraction *state)
{
    const sqw_tensor samples = sqw_vector(NULL, SQW_FLOAT32, state->samples_read);
    sqw_tensor least;
    return sqw_output_shape(state->worker->config->plan, &samples, &least) != SQW_OK ||
           output_check_room(state->file, sqw_tensor_bytes(&least));
}

static bool run_streamed(extraction *state)
{
    const extract_config *config = state->worker->config;
    sqw_streamer *streamer;
    int passes;
    if (!succeeded(sqw_streamer_create_multipass(config->plan, &streamer, &passes)))
        return false;
    /* In a [bands, frames] file, a band's position depends on the number of frames. Audio headers
     * can be wrong about the length, so an extra pass counts the samples first. */
    const bool count_first = !state->time_major && passes == 1;
    passes += count_first;
    bool ok = true;
    for (int pass = 0; ok && pass < passes; pass++)
        ok = run_pass(state, count_first && pass == 0 ? NULL : streamer, pass, passes);
    sqw_streamer_destroy(streamer);
    return ok;
}

static bool write_header(const extraction *state)
{
    const extractor *worker = state->worker;
    if ((worker->spool && !ark_check(&state->shape)) ||
        (worker->config->wav_rate && !wav_check(&state->shape, 0)))
        return false;
    char header[NPY_MAX_HEADER_WRITTEN];
    const size_t size = make_header(state, &state->shape, header);
    if (!output_write(state->file, header, size, state->start))
        return false;
    if (worker->spool)
        worker->spool->end += (int64_t)(size + sqw_tensor_bytes(&state->shape));
    return true;
}

static bool write_array(extraction *state, const char *path)
{
    const extract_config *config = state->worker->config;
    if (!buffer_reserve(&state->worker->samples, CHUNK_SAMPLES * sizeof(float)) ||
        !read_chunk(state) || (config->needs_whole_clip && !read_the_rest(state)))
        return false;
    const bool is_whole = config->needs_whole_clip || state->buffered < CHUNK_SAMPLES;
    spool *shared = state->worker->spool;
    output own;
    if ((is_whole && !find_shape(state)) || (!shared && !output_open(&own, path)))
        return false;
    state->file = shared ? &shared->file : &own;
    state->start = shared ? shared->end : 0;
    state->time_major = shared || config->time_major;
    const bool at_once = config->needs_whole_clip ||
                         (is_whole && sqw_tensor_bytes(&state->shape) <= CHUNK_RESULT_BYTES);
    const bool complete =
        (at_once ? run_unstreamed(state) : check_room(state) && run_streamed(state)) &&
        write_header(state);
    state->file = NULL;
    return shared ? complete : output_close(&own, complete);
}

static bool draw(const extract_config *config, const heatmap *map, int64_t sample_rate,
                 const char *path)
{
    const picture_axes axes = {
        .seconds_per_frame = (double)config->hop_length / (double)sample_rate,
        .units_per_band = config->n_fft ? (double)sample_rate / (double)config->n_fft : 1,
        .band_label = config->n_fft       ? "frequency (Hz)"
                      : config->has_bands ? "mel band"
                                          : "coefficient",
        .value_label = config->decibels > 0 ? "dB" : "log value",
        .decibels = config->decibels,
    };
    return picture_save(map, &axes, 1, path);
}

bool extract(extractor *worker, clip *input, span part, const char *output_path,
             const char *picture_path, extract_result *result)
{
    const extract_config *config = worker->config;
    heatmap map = {0};
    extraction state = {.worker = worker, .input = input, .map = picture_path ? &map : NULL};
    if (!clip_select(input, part))
        return false;
    result->format = audio_describe(input->recording);
    if (worker->single_file)
        audio_report_conversion(input_name(input->path), &result->format, &config->audio, "");
    const bool ok = write_array(&state, output_path) &&
                    (!picture_path || draw(config, &map, result->format.sample_rate, picture_path));
    result->samples = state.samples_read;
    result->frames = sqw_plan_traits(config->plan) & SQW_REDUCES ? 1 : state.frames_written;
    result->warning = ok ? audio_warning(input->recording, worker->warning) : NULL;
    heatmap_free(&map);
    return ok;
}

void extractor_free(extractor *worker)
{
    buffer_free(&worker->samples);
    buffer_free(&worker->rows);
}

int extract_single(const extract_config *config, const char *input, const char *output_path,
                   const char *picture_path)
{
    extractor worker = {.config = config, .single_file = true};
    extract_result result;
    clip whole = {.path = input, .options = &config->audio};
    const bool ok = extract(&worker, &whole, (span){0}, output_path, picture_path, &result);
    clip_close(&whole);
    extractor_free(&worker);
    progress_hide();
    if (ok && result.warning)
        print_notice("%s: warning: %s", input_name(input), result.warning);
    if (!ok)
        print_error("%s: %s", input_name(input), failure());
    else if (result.frames == 0)
        print_notice("%s: too short for one frame, so the result is empty", input_name(input));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
