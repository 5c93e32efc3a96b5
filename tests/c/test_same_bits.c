/* A sequence has the same bits whatever its batch, strides, threads, tier or caller. */
#include <fenv.h>

#include "support/specimens.h"
#include "support/support.h"

static void a_sequence_is_the_same_alone_and_in_a_batch(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_tensor *batch = specimen_batch(s, 6, s->rows, STRIDED), *first = NULL;
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_plan *plan = specimen_plan(s);
            const sqw_tensor *together = run_forward(plan, batch, random_layout());
            assert_tiers_agree(&first, tier, together);
            for (int64_t i = 0; i < batch->sequences; i++) {
                const sqw_tensor *alone = copy_of(sequence_of(batch, i), CONTIGUOUS);
                if (alone->shape[0])
                    assert_same_bits(run_forward(plan, alone, random_layout()),
                                     sequence_of(together, i));
            }
        }
    }
}

static void many_tiny_sequences_stay_apart(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *batch = specimen_batch(s, rounds(150), s->rows / 12, CONTIGUOUS);
        const sqw_tensor *output = run_forward(plan, batch, CONTIGUOUS);
        const sqw_tensor *gradient = run_backward(plan, batch, output, CONTIGUOUS);
        for (int64_t i = 0; i < batch->sequences; i += random_int(1, 12)) {
            const sqw_tensor *alone = sequence_of(batch, i), *result = sequence_of(output, i);
            if (alone->shape[0] == 0)
                continue;
            assert_same_bits(run_forward(plan, alone, CONTIGUOUS), result);
            assert_close(run_backward(plan, alone, result, CONTIGUOUS),
                         scalars_of(sequence_of(gradient, i)), 1e-5);
        }
    }
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        /* Enough work that the library does not keep it to one thread. */
        const sqw_tensor *batch = specimen_batch(s, 5, (s->columns ? 60 : 8) * s->rows, CONTIGUOUS);
        const sqw_plan *plan = specimen_plan(s);
        sqw_args forward = forward_args(plan, batch), backward = backward_args(plan, batch);
        const sqw_tensor *output = forward.output, *gradient = backward.grad_input;
        forward.threads = backward.threads = 1;
        assert_ok(try_run(plan, &forward));
        assert_ok(try_backward(plan, &backward));

        forward.threads = backward.threads = random_int(2, 5);
        forward.output = new_like(output, CONTIGUOUS);
        backward.grad_input = new_like(gradient, CONTIGUOUS);
        assert_ok(try_run(plan, &forward));
        assert_ok(try_backward(plan, &backward));
        assert_same_bits(forward.output, output);
        assert_same_bits(backward.grad_input, gradient);
    }
}

static void a_batch_may_hold_over_65535_sequences(void **state)
{
    (void)state;
    enum { SEQUENCES = 70000 };
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        int64_t *offsets = arena_array(SEQUENCES + 1, sizeof *offsets);
        for (int64_t i = 1; i <= SEQUENCES; i++)
            offsets[i] = i < SEQUENCES ? s->rows : 2 * s->rows;
        const sqw_tensor *values = specimen_clip(s, 2 * s->rows, CONTIGUOUS);
        const sqw_tensor *batch = as_ragged(values, SEQUENCES, offsets);
        const sqw_plan *plan = specimen_plan(s);
        assert_same_bits(sequence_of(run_forward(plan, batch, CONTIGUOUS), SEQUENCES - 1),
                         run_forward(plan, sequence_of(batch, SEQUENCES - 1), CONTIGUOUS));
    }
}

#if defined(__x86_64__)
static void flush_subnormals(void)
{
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
}
#elif defined(__aarch64__)
static void flush_subnormals(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1 << 24));
}
#else
static void flush_subnormals(void) {}
#endif

/* Tells rounding modes apart, and whether subnormals are kept. */
static float mode_signature(void)
{
    static volatile float tiny = 0x1p-140F, one = 1;
    const volatile float subnormal = tiny * one, above = one + 0x1p-30F;
    return subnormal * 0x1p100F * 0x1p40F + (above - one) * 0x1p24F;
}

static void a_callers_float_mode_is_ignored_and_kept(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_tensor *clip = specimen_clip(s, s->rows, CONTIGUOUS);
        const long double tiny = scalar_type(s->dtype) == SQW_FLOAT32 ? 0x1p-130L : 0x1p-1030L;
        for (int64_t i = 0; i < scalar_count(clip) / 2; i++)
            set_scalar(clip, i, get_scalar(clip, i) * tiny);
        const sqw_plan *plan = specimen_plan(s);
        const sqw_args forward = forward_args(plan, clip), backward = backward_args(plan, clip);
        const sqw_tensor *streamed = new_like(forward.output, CONTIGUOUS);

        fenv_t usual;
        (void)fegetenv(&usual);
        (void)fesetround(FE_UPWARD);
        flush_subnormals();
        const volatile float before = mode_signature();
        sqw_plan *other = NULL;
        sqw_streamer *streamer = NULL;
        int64_t rows = 0, rest = 0;
        const bool failed =
            s->create(s, &other) || sqw_run(other, &forward) || sqw_backward(other, &backward) ||
            (s->streams &&
             (sqw_streamer_create(other, &streamer) ||
              sqw_streamer_push(streamer, clip, streamed, &rows) ||
              sqw_streamer_flush(streamer, SQW_AUTO, sliced(streamed, 0, rows, streamed->shape[0]),
                                 &rest)));
        const volatile float after = mode_signature();
        (void)fesetenv(&usual);
        arena_plan(other);
        arena_streamer(streamer);

        assert_false(failed);
        assert_true(after == before && before != mode_signature());
        assert_same_bits(forward.output, run_forward(plan, clip, CONTIGUOUS));
        assert_same_bits(backward.grad_input,
                         run_backward(plan, clip, backward.grad_output, CONTIGUOUS));
        if (s->streams)
            assert_same_bits(streamed, forward.output);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_sequence_is_the_same_alone_and_in_a_batch),
        TEST(many_tiny_sequences_stay_apart),
        TEST(threads_change_no_bit),
        TEST(a_batch_may_hold_over_65535_sequences),
        TEST(a_callers_float_mode_is_ignored_and_kept),
    };
    return RUN_TESTS(tests, argc, argv);
}
