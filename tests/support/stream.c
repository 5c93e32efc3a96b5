#include "support/stream.h"

#include "support/arena.h"
#include "support/checks.h"
#include "support/elements.h"
#include "support/random.h"
#include "support/tensors.h"

static void destroy_streamer(void *streamer, size_t size)
{
    (void)size;
    sqw_streamer_destroy(streamer);
}

sqw_streamer *arena_streamer(sqw_streamer *streamer)
{
    arena_defer(destroy_streamer, streamer, 0);
    return streamer;
}

sqw_streamer *new_streamer(const sqw_plan *plan)
{
    sqw_streamer *streamer;
    assert_ok(sqw_streamer_create(plan, &streamer));
    return arena_streamer(streamer);
}

/* Room for the forecast rows, and at times for more. */
static sqw_tensor *room_for(sqw_tensor forecast)
{
    forecast.shape[0] += one_in(4);
    return new_like(&forecast, random_layout());
}

static sqw_tensor *written_rows(const sqw_tensor *output, int64_t rows, int64_t forecast)
{
    if (rows != forecast)
        FAIL("the streamer forecast %" PRId64 " rows and wrote %" PRId64, forecast, rows);
    sqw_tensor *written = sliced(output, 0, 0, rows);
    assert_gaps_untouched(output);
    for (int64_t i = element_count(written); i < element_count(output); i++)
        assert_untouched(view_of(sqw_vector(element_at(output, i), output->dtype, 1)));
    return written;
}

sqw_tensor *push_chunk(sqw_streamer *streamer, const sqw_tensor *chunk)
{
    sqw_tensor forecast;
    assert_ok(sqw_streamer_push_shape(streamer, chunk, &forecast));
    const sqw_tensor *output = room_for(forecast);
    int64_t rows = -1;
    assert_ok(sqw_streamer_push(streamer, chunk, output, &rows));
    return written_rows(output, rows, forecast.shape[0]);
}

sqw_tensor *flush_stream(sqw_streamer *streamer, int64_t length)
{
    sqw_tensor forecast;
    assert_ok(sqw_streamer_flush_shape(streamer, length, &forecast));
    const sqw_tensor *output = room_for(forecast);
    int64_t rows = -1;
    assert_ok(sqw_streamer_flush(streamer, length, output, &rows));
    return written_rows(output, rows, forecast.shape[0]);
}

typedef struct piece {
    const sqw_tensor *rows;
    const struct piece *earlier;
} piece;

static const piece *appended(const piece *earlier, const sqw_tensor *rows)
{
    piece *added = arena_array(1, sizeof *added);
    *added = (piece){rows, earlier};
    return added;
}

static sqw_tensor *joined(const piece *last)
{
    sqw_tensor model = *last->rows;
    for (const piece *p = last->earlier; p; p = p->earlier)
        model.shape[0] += p->rows->shape[0];
    sqw_tensor *whole = new_like(&model, CONTIGUOUS);
    int64_t end = model.shape[0];
    for (const piece *p = last; p; p = p->earlier) {
        copy_elements(sliced(whole, 0, end - p->rows->shape[0], end), p->rows);
        end -= p->rows->shape[0];
    }
    return whole;
}

sqw_tensor *stream_in_chunks(sqw_streamer *streamer, const sqw_tensor *sequence, int64_t longest,
                             int64_t length)
{
    const piece *pieces = NULL;
    int64_t first = 0;
    do {
        const int64_t rest = sequence->shape[0] - first;
        const int64_t drawn = random_int(0, one_in(4) ? 1 : longest);
        const int64_t end = first + (drawn < rest ? drawn : rest);

        /* A copy that is spoilt afterwards shows up a streamer that looks outside its chunk. */
        const sqw_tensor *chunk = copy_of(sliced(sequence, 0, first, end), random_layout());
        pieces = appended(pieces, push_chunk(streamer, chunk));
        const sqw_tensor span = span_of(chunk);
        memset(span.data, POISON, (size_t)span.shape[0]);
        first = end;
    } while (first < sequence->shape[0]);
    return joined(appended(pieces, flush_stream(streamer, length)));
}
