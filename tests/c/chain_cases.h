/* Random networks, each with a plain evaluation that calls its steps one by one. */
#ifndef C_CHAIN_CASES_H
#define C_CHAIN_CASES_H

#include <math.h>

#include "seqwave/seqwave.h"
#include "support/support.h"

enum { MOST_PARTS = 4 };

typedef struct network {
    sqw_plan *plan;
    bool is_composite, is_sum;
    double scale;
    int count;
    const struct network *parts[MOST_PARTS];
} network;

static inline sqw_plan *plan_of(const char *name, int count, const sqw_value *values)
{
    sqw_plan *plan;
    assert_ok(sqw_plan_create(name, values, count, (sqw_device){SQW_CPU, 0}, &plan));
    return arena_plan(plan);
}

#define PLAN(name, ...)                                                                            \
    plan_of(name, COUNT(((sqw_value[]){__VA_ARGS__})), (sqw_value[]){__VA_ARGS__})
#define STEPS(...) ((sqw_plan *[]){__VA_ARGS__}), COUNT(((sqw_plan *[]){__VA_ARGS__}))

static inline sqw_plan *chain_of(sqw_plan *const *steps, int count)
{
    sqw_plan *plan;
    assert_ok(sqw_chain_create(steps, count, &plan));
    return arena_plan(plan);
}

static inline sqw_plan *sum_of(sqw_plan *const *branches, int count, double scale)
{
    sqw_plan *plan;
    assert_ok(sqw_sum_create(branches, count, scale, &plan));
    return arena_plan(plan);
}

/* Small enough that a deep network's numbers stay near 1. */
static inline const sqw_tensor *random_weight(sqw_dtype dtype, int64_t taps, int64_t channels,
                                              int64_t filters)
{
    const sqw_tensor *weight = random_tensor(dtype, SHAPE(taps, channels, filters), CONTIGUOUS);
    const long double *values = scalars_of(weight);
    for (int64_t i = 0; i < element_count(weight); i++)
        set_scalar(weight, i, values[i] / sqrtl(taps * channels));
    return weight;
}

static inline sqw_plan *plain_conv(int64_t taps, int64_t channels, int64_t filters, int64_t stride)
{
    return PLAN("sequence_conv",
                sqw_array_value("weight", random_weight(SQW_FLOAT32, taps, channels, filters)),
                sqw_integer_value("stride", stride));
}

static inline network *new_network(sqw_plan *plan)
{
    network *made = arena_array(1, sizeof *made);
    made->plan = plan;
    return made;
}

static inline sqw_value random_act(void)
{
    static const char *const acts[] = {"relu", "tanh", "gelu", "leaky_relu"};
    return sqw_text_value("act", RANDOM_PICK(acts));
}

static inline const network *random_conv(sqw_dtype dtype, int64_t channels, int64_t filters,
                                         int64_t stride)
{
    static const char *const modes[] = {"constant", "constant", "reflect", "replicate"};
    const int64_t taps = random_int(1, 5), dilation = one_in(3) ? random_int(2, 7) : 1;
    return new_network(PLAN(
        "sequence_conv", sqw_array_value("weight", random_weight(dtype, taps, channels, filters)),
        sqw_array_value("bias", random_tensor(dtype, SHAPE(filters), CONTIGUOUS)),
        sqw_integer_value("stride", stride), sqw_integer_value("dilation", dilation),
        sqw_integer_value("padding_start", -random_int(-1, (taps - 1) * dilation + 1)),
        sqw_text_value("pad_mode", RANDOM_PICK(modes)),
        sqw_text_value("algorithm", one_in(2) ? "fast" : "direct"),
        one_in(4) ? random_act() : sqw_none_value("act")));
}

static inline const network *join(network *whole)
{
    sqw_plan *plans[MOST_PARTS];
    for (int i = 0; i < whole->count; i++)
        plans[i] = whole->parts[i]->plan;
    whole->is_composite = true;
    whole->plan =
        whole->is_sum ? sum_of(plans, whole->count, whole->scale) : chain_of(plans, whole->count);
    return whole;
}

/* One that keeps the width and the length. Unless it `streams`, it may hold an instance norm. */
static inline const network *random_block(sqw_dtype dtype, int64_t channels, int depth,
                                          bool streams)
{
    if (!depth || one_in(4)) {
        if (one_in(3))
            return new_network(PLAN("activation", random_act()));
        if (one_in(6))
            return new_network(
                PLAN("sequence_norm",
                     sqw_text_value("kind", streams || one_in(2) ? "layer" : "instance")));
        return random_conv(dtype, channels, channels, 1);
    }
    network *whole = new_network(NULL);
    whole->is_sum = one_in(2);
    whole->scale = one_in(3) ? 1.0 / 3 : 1;
    whole->count = (int)random_int(whole->is_sum, 3);
    for (int i = 0; i < whole->count; i++)
        whole->parts[i] = whole->is_sum && one_in(3)
                              ? join(new_network(NULL))
                              : random_block(dtype, channels, depth - 1, streams);
    return join(whole);
}

static inline const network *random_network(sqw_dtype dtype, int64_t channels, bool streams)
{
    const int64_t middle = one_in(2) ? 48 : random_int(1, 20), filters = random_int(1, 9);
    network *whole = new_network(NULL);
    whole->parts[whole->count++] = random_block(dtype, channels, 1, streams);
    whole->parts[whole->count++] = random_conv(dtype, channels, middle, random_int(1, 3));
    whole->parts[whole->count++] = random_block(dtype, middle, 3, streams);
    if (one_in(2))
        whole->parts[whole->count++] =
            new_network(PLAN("sequence_conv_transpose",
                             sqw_array_value("weight", random_weight(dtype, 6, middle, filters)),
                             sqw_integer_value("stride", random_int(1, 4)),
                             sqw_integer_value("padding", random_int(0, 2))));
    return join(whole);
}

/* x + y, or without `y`, x*scale, rounded as the tensors' own type rounds. */
static inline const sqw_tensor *combined(const sqw_tensor *x, double scale, const sqw_tensor *y)
{
    const sqw_tensor *result = new_like(x, CONTIGUOUS);
    const long double *first = scalars_of(x), *second = y ? scalars_of(y) : NULL;
    for (int64_t i = 0; i < element_count(x); i++) {
        const double a = (double)first[i], b = y ? (double)second[i] : 0;
        if (x->dtype == SQW_FLOAT32)
            set_scalar(result, i, y ? (float)a + (float)b : (float)a * (float)scale);
        else
            set_scalar(result, i, y ? a + b : a * scale);
    }
    return result;
}

static inline const sqw_tensor *step_by_step(const network *net, const sqw_tensor *input)
{
    if (!net->is_composite)
        return run_forward(net->plan, input, CONTIGUOUS);
    const sqw_tensor *result = input;
    for (int i = 0; i < net->count; i++) {
        const sqw_tensor *part = step_by_step(net->parts[i], net->is_sum ? input : result);
        result = net->is_sum && i ? combined(result, 1, part) : part;
    }
    return net->is_sum ? combined(result, net->scale, NULL) : result;
}

static inline const sqw_tensor *random_batch(sqw_dtype dtype, int64_t channels, int64_t longest)
{
    const int64_t sequences = random_int(1, 5), *offsets = random_offsets(sequences, longest);
    return as_ragged(random_tensor(dtype, SHAPE(offsets[sequences], channels), random_layout()),
                     sequences, offsets);
}

#endif
