/* Pools of streams against streamers, call by call. */
#include "c/chain_cases.h"
#include "support/specimens.h"

enum { MOST_STREAMS = 7 };

static void destroy_pool(void *pool, size_t size)
{
    (void)size;
    sqw_stream_pool_destroy(pool);
}

static sqw_stream_pool *new_pool(const sqw_plan *plan, int64_t streams, const sqw_tensor *like)
{
    sqw_stream_pool *pool;
    assert_ok(sqw_stream_pool_create(plan, streams, like, &pool));
    arena_defer(destroy_pool, pool, 0);
    return pool;
}

static sqw_tensor *push_chunks(sqw_stream_pool *pool, const sqw_tensor *chunks)
{
    sqw_tensor forecast;
    assert_ok(sqw_stream_pool_push_shape(pool, chunks, &forecast));
    const sqw_tensor *output = new_like(&forecast, random_layout());
    int64_t *offsets = arena_array(chunks->sequences + 1, sizeof *offsets);
    assert_ok(sqw_stream_pool_push(pool, chunks, output, offsets));
    assert_gaps_untouched(output);
    return as_ragged(output, chunks->sequences, offsets);
}

static sqw_tensor *flush_one(sqw_stream_pool *pool, int64_t stream)
{
    sqw_tensor forecast;
    assert_ok(sqw_stream_pool_flush_shape(pool, stream, SQW_AUTO, &forecast));
    sqw_tensor *output = new_like(&forecast, random_layout());
    int64_t rows;
    assert_ok(sqw_stream_pool_flush(pool, stream, SQW_AUTO, output, &rows));
    assert_int_equal(rows, forecast.shape[0]);
    return output;
}

/* Sequences end, wait and start again at random. */
static void compare_with_streamers(const sqw_plan *plan, sqw_tensor like, int64_t longest)
{
    const int64_t count = random_int(1, MOST_STREAMS);
    sqw_stream_pool *pool = new_pool(plan, count, &like);
    sqw_streamer *alone[MOST_STREAMS];
    bool flushed[MOST_STREAMS] = {false};
    for (int64_t s = 0; s < count; s++) {
        assert_ok(sqw_streamer_create_like(plan, &like, &alone[s]));
        arena_streamer(alone[s]);
    }
    for (int call = 0; call < 12; call++) {
        const int64_t mark = arena_mark();
        int64_t offsets[MOST_STREAMS + 1] = {0};
        for (int64_t s = 0; s < count; s++)
            offsets[s + 1] = offsets[s] + (flushed[s] || one_in(5) ? 0 : random_int(1, longest));
        like.shape[0] = offsets[count];
        const sqw_tensor *chunks = as_ragged(
            random_tensor(like.dtype, like.rank, like.shape, random_layout()), count, offsets);
        const sqw_tensor *rows = push_chunks(pool, chunks);
        for (int64_t s = 0; s < count; s++) {
            if (flushed[s]) {
                assert_int_equal(sequence_of(rows, s)->shape[0], 0);
                assert_ok(sqw_stream_pool_reset(pool, s));
                sqw_streamer_reset(alone[s]);
                flushed[s] = false;
                continue;
            }
            assert_same_bits(sequence_of(rows, s), push_chunk(alone[s], sequence_of(chunks, s)));
            flushed[s] = one_in(6);
            if (flushed[s])
                assert_same_bits(flush_one(pool, s), flush_stream(alone[s], SQW_AUTO));
        }
        release_to(mark);
    }
}

static void every_operator_gives_the_bits_and_the_timing_of_a_streamer(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(3); round++)
        for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s))
            if (s->streams)
                compare_with_streamers(specimen_plan(s), *specimen_clip(s, 0, CONTIGUOUS),
                                       s->rows / 5);
}

static void so_does_a_chain(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(30); round++) {
        const sqw_plan *plan = random_network(SQW_FLOAT32, 4, true)->plan;
        describe_case("%s", sqw_plan_text(plan));
        compare_with_streamers(plan, sqw_matrix(NULL, SQW_FLOAT32, 0, 4), random_int(1, 40));
        release_all();
    }
}

/* More streams and more rows than one round takes. */
static void a_large_push_takes_several_rounds(void **state)
{
    (void)state;
    require_cpu();
    enum { STREAMS = 600 };
    const sqw_plan *plan = chain_of(STEPS(plain_conv(3, 2, 200, 1), plain_conv(3, 200, 1, 1)));
    int64_t *offsets = arena_array(STREAMS + 1, sizeof *offsets);
    for (int s = 0; s < STREAMS; s++)
        offsets[s + 1] = offsets[s] + (s % 250 == 9 ? 4000 : 5);
    const sqw_tensor *chunks = as_ragged(
        random_tensor(SQW_FLOAT32, SHAPE(offsets[STREAMS], 2), CONTIGUOUS), STREAMS, offsets);
    sqw_stream_pool *pool = new_pool(plan, STREAMS, NULL);
    const sqw_tensor *rows = push_chunks(pool, chunks),
                     *whole = run_forward(plan, chunks, CONTIGUOUS);
    for (int s = 0; s < STREAMS; s++) {
        const int64_t length = sequence_of(whole, s)->shape[0];
        assert_same_bits(sequence_of(rows, s), sliced(sequence_of(whole, s), 0, 0, length - 2));
        assert_same_bits(flush_one(pool, s), sliced(sequence_of(whole, s), 0, length - 2, length));
    }
}

static void a_refused_push_consumes_nothing_in_any_stream(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan = plain_conv(3, 2, 2, 1);
    sqw_stream_pool *pool = new_pool(plan, 3, NULL);
    const sqw_tensor *values = random_tensor(SQW_FLOAT32, SHAPE(9, 2), CONTIGUOUS),
                     *chunks = as_ragged(values, OFFSETS(0, 3, 6, 9));
    const sqw_tensor *room = new_like(values, CONTIGUOUS);
    int64_t offsets[4];
    (void)flush_one(pool, 2);
    assert_refused(sqw_stream_pool_push(pool, chunks, room, offsets), SQW_INVALID_VALUE,
                   "stream 2 was flushed");
    assert_ok(sqw_stream_pool_reset(pool, 2));
    assert_refused(sqw_stream_pool_push(pool, chunks, sliced(room, 0, 0, 5), offsets),
                   SQW_INVALID_VALUE, "output");
    assert_refused(sqw_stream_pool_push(pool, chunks, values, offsets), SQW_INVALID_VALUE,
                   "overlaps");
    assert_refused(sqw_stream_pool_push(pool, values, room, offsets), SQW_INVALID_VALUE,
                   "must be ragged");
    assert_refused(sqw_stream_pool_push(pool, as_ragged(values, OFFSETS(0, 9)), room, offsets),
                   SQW_INVALID_VALUE, "3 streams");
    assert_refused(sqw_stream_pool_reset(pool, 3), SQW_INVALID_VALUE, "stream is 3");
    assert_untouched(room);
    assert_same_bits(push_chunks(pool, chunks), push_chunks(new_pool(plan, 3, NULL), chunks));

    assert_refused(sqw_stream_pool_create(plan, 0, NULL, &pool), SQW_INVALID_VALUE, "streams");
    assert_refused(sqw_stream_pool_create(PLAN("features", sqw_text_value("preset", "whisper")), 2,
                                          NULL, &pool),
                   SQW_INVALID_VALUE, "dynamic_range");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_operator_gives_the_bits_and_the_timing_of_a_streamer),
        TEST(so_does_a_chain),
        TEST(a_large_push_takes_several_rounds),
        TEST(a_refused_push_consumes_nothing_in_any_stream),
    };
    return RUN_TESTS(tests, argc, argv);
}
