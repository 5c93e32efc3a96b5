/* Every operator fits in a small stack, as OMP_STACKSIZE or a host's own threads may give it. */
#include <pthread.h>
#include <stdlib.h>

#include "support/specimens.h"
#include "support/support.h"

/* Some systems refuse so small a stack, so the thread gets a large one, and its use is measured. */
enum { ALLOWED_BYTES = 64 << 10, STACK_BYTES = 8 << 20, PAINT = 0xA5 };

typedef struct trial {
    const specimen *kind;
    sqw_args forward, backward;
    const sqw_tensor *streamed;
    const char *top;
    bool failed;
} trial;

static void *use_the_operator(void *argument)
{
    trial *self = argument;
    self->top = __builtin_frame_address(0);
    sqw_plan *plan = NULL;
    sqw_streamer *streamer = NULL;
    int64_t rows;
    self->failed = self->kind->create(self->kind, &plan) || sqw_run(plan, &self->forward) ||
                   sqw_backward(plan, &self->backward);
    if (!self->failed && self->kind->streams)
        self->failed = sqw_streamer_create(plan, &streamer) ||
                       sqw_streamer_push(streamer, self->forward.input, self->streamed, &rows);
    sqw_streamer_destroy(streamer);
    sqw_plan_destroy(plan);
    return NULL;
}

static int64_t stack_used_by(trial *t)
{
    unsigned char *stack = aligned_alloc(ALLOWED_BYTES, STACK_BYTES);
    if (!stack)
        FAIL("no memory for a stack");
    memset(stack, PAINT, STACK_BYTES);
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstack(&attributes, stack, STACK_BYTES), 0);
    assert_int_equal(pthread_create(&thread, &attributes, use_the_operator, t), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(pthread_attr_destroy(&attributes), 0);

    const unsigned char *deepest = stack;
    while (*deepest == PAINT)
        deepest++;
    const int64_t used = t->top - (const char *)deepest;
    free(stack);
    return used;
}

static void check_stack(const specimen *s, const char *tier, const sqw_tensor *clip)
{
    const sqw_plan *plan = specimen_plan(s);
    trial t = {s, forward_args(plan, clip), backward_args(plan, clip), NULL, NULL, false};
    t.streamed = new_like(t.forward.output, CONTIGUOUS);
    const int64_t used = stack_used_by(&t);
    assert_false(t.failed);
    if (used > ALLOWED_BYTES)
        FAIL("the tier %s took %" PRId64 " bytes of stack", tier, used);
}

static void every_operator_runs_in_64_kb_of_stack(void **state)
{
    (void)state;
    require_cpu();
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
    skip(); /* the sanitizer's own frames would be counted */
#endif
#endif
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            check_stack(s, tier, specimen_clip(s, s->rows, CONTIGUOUS));
            check_stack(s, tier, specimen_clip(s, s->rows, STRIDED));
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(every_operator_runs_in_64_kb_of_stack)};
    return RUN_TESTS(tests, argc, argv);
}
