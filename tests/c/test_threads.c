/* Callers' own threads, which ThreadSanitizer watches in CI, and forks. */
#include <pthread.h>
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "support/specimens.h"
#include "support/spectral.h"
#include "support/support.h"

#ifdef _WIN32
#define CANNOT_FORK
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) /* which lets the child start no thread */
#define CANNOT_FORK
#endif
#endif

enum { CALLERS = 4 };

/* The arena and the checks are for the main thread alone. */
typedef struct caller {
    pthread_t thread;
    const specimen *kind;
    const sqw_plan *plan;
    sqw_args forward, backward;
    const sqw_tensor *streamed;
    int64_t streamed_rows;
    bool failed;
} caller;

static void *use_the_plan(void *argument)
{
    caller *self = argument;
    sqw_plan *own = NULL;
    sqw_streamer *streamer = NULL;
    self->failed = self->kind->create(self->kind, &own) || sqw_run(own, &self->forward) ||
                   sqw_run(self->plan, &self->forward) || sqw_backward(self->plan, &self->backward);
    if (self->kind->streams)
        self->failed |=
            sqw_streamer_create(self->plan, &streamer) ||
            sqw_streamer_push(streamer, self->forward.input, self->streamed, &self->streamed_rows);
    sqw_streamer_destroy(streamer);
    sqw_plan_destroy(own);
    return NULL;
}

static void threads_may_share_a_plan(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        caller callers[CALLERS];
        for (caller *c = callers; c < callers + CALLERS; c++) {
            const sqw_tensor *clip = specimen_clip(s, 2 * s->rows, CONTIGUOUS);
            *c = (caller){.kind = s, .plan = plan, .forward = forward_args(plan, clip)};
            c->backward = backward_args(plan, clip);
            c->streamed = new_like(c->forward.output, CONTIGUOUS);
        }
        for (caller *c = callers; c < callers + CALLERS; c++)
            assert_int_equal(pthread_create(&c->thread, NULL, use_the_plan, c), 0);
        for (caller *c = callers; c < callers + CALLERS; c++)
            assert_int_equal(pthread_join(c->thread, NULL), 0);

        for (const caller *c = callers; c < callers + CALLERS; c++) {
            assert_false(c->failed);
            const sqw_tensor *clip = c->forward.input, *expected = run_forward(plan, clip, STRIDED);
            assert_same_bits(c->forward.output, expected);
            assert_same_bits(sliced(c->streamed, 0, 0, c->streamed_rows),
                             sliced(expected, 0, 0, c->streamed_rows));
            assert_same_bits(c->backward.grad_input,
                             run_backward(plan, clip, c->backward.grad_output, STRIDED));
        }
    }
}

static void *fail_differently(void *heard)
{
    *(bool *)heard = sqw_set_num_threads(-2) != SQW_OK && strstr(sqw_last_error(), "-2");
    return NULL;
}

static void each_thread_keeps_its_own_message(void **state)
{
    (void)state;
    const sqw_status status = sqw_set_num_threads(-1);
    pthread_t thread;
    bool heard = false;
    assert_int_equal(pthread_create(&thread, NULL, fail_differently, &heard), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(heard);
    assert_refused(status, SQW_INVALID_VALUE, "-1");
}

static void a_forked_child_runs_on_threads_too(void **state)
{
    (void)state;
#ifdef CANNOT_FORK
    skip();
#else
    require_cpu();
    assert_ok(sqw_set_num_threads(3));
    const sqw_plan *plan = preset_plan("whisper", NULL);
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(160000), CONTIGUOUS);
    const sqw_tensor *expected = run_forward(plan, clip, CONTIGUOUS);
    const sqw_args args = forward_args(plan, clip);

    const pid_t child = fork();
    if (child == 0) {
        alarm(120); /* turns a hang into a failure */
        _exit(sqw_run(plan, &args) != SQW_OK ||
              memcmp(args.output->data, expected->data, sqw_tensor_bytes(expected)) != 0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_same_bits(run_forward(plan, clip, CONTIGUOUS), expected);
#endif
}

typedef struct clip_caller {
    pthread_t thread;
    const sqw_plan *plan;
    sqw_args args;
    bool failed;
} clip_caller;

static void *run_many_times(void *argument)
{
    clip_caller *self = argument;
    for (int i = 0; i < 10; i++)
        self->failed |= sqw_run(self->plan, &self->args) != SQW_OK;
    return NULL;
}

static void callers_share_the_librarys_threads(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan = preset_plan("whisper", NULL);
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(80000), CONTIGUOUS);
    clip_caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = (clip_caller){.plan = plan, .args = forward_args(plan, clip)};
        callers[i].args.threads = 2 + i;
    }
    for (clip_caller *c = callers; c < callers + CALLERS; c++)
        assert_int_equal(pthread_create(&c->thread, NULL, run_many_times, c), 0);
    for (const clip_caller *c = callers; c < callers + CALLERS; c++) {
        assert_int_equal(pthread_join(c->thread, NULL), 0);
        assert_false(c->failed);
        assert_same_bits(c->args.output, run_forward(plan, clip, CONTIGUOUS));
    }
}

/* A pool that makes only the last of its calls, and records how many it was asked for. */
static void run_the_last(void *asked, int threads, sqw_work *work, void *argument)
{
    *(int *)asked = threads;
    work(argument, threads - 1);
}

static int five_threads(void *context)
{
    (void)context;
    return 5;
}

static void an_application_may_supply_the_threads(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan = preset_plan("kaldi", NULL);
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(160000), CONTIGUOUS);
    const sqw_tensor *expected = run_forward(plan, clip, CONTIGUOUS);
    static int asked;
    static sqw_thread_pool pool = {sizeof pool, run_the_last, five_threads, &asked};
    sqw_args args = forward_args(plan, clip);
    args.threads = 3;

    assert_ok(sqw_set_thread_pool(&pool));
    assert_ok(sqw_set_num_threads(0));
    const int by_default = sqw_get_num_threads();
    const sqw_status status = sqw_run(plan, &args);
    assert_ok(sqw_set_thread_pool(NULL));
    assert_ok(status);
    assert_in_range(by_default, 1, 5); /* a container's quota may lower it */
    assert_int_equal(asked, 3);
    assert_same_bits(args.output, expected);

    pool = (sqw_thread_pool){.size = sizeof pool};
    assert_ok(sqw_set_thread_pool(&pool));
    assert_same_bits(run_forward(plan, clip, CONTIGUOUS), expected);
    assert_ok(sqw_set_thread_pool(NULL));
    pool.size = 0;
    assert_refused(sqw_set_thread_pool(&pool), SQW_INVALID_VALUE, "pool.size");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(threads_may_share_a_plan),
        TEST(each_thread_keeps_its_own_message),
        TEST(a_forked_child_runs_on_threads_too),
        TEST(callers_share_the_librarys_threads),
        TEST(an_application_may_supply_the_threads),
    };
    return RUN_TESTS(tests, argc, argv);
}
