/* Random convolutions with their exact results, for the tests of sequence_conv. */
#ifndef TESTS_CONV_CASES_H
#define TESTS_CONV_CASES_H

#include <math.h>

#include "reference/activations.h"
#include "reference/sequence_conv.h"
#include "support/support.h"

/* Values or their gradients. */
typedef struct conv_tensors {
    const sqw_tensor *input, *weight, *bias, *padding_data;
} conv_tensors;

typedef struct conv_case {
    reference_conv sizes;
    sqw_dtype dtype;
    const char *act;
    conv_tensors values;
    bool in_arguments; /* the plan holds no arrays */
    bool fast;
} conv_case;

static inline double conv_tolerance(sqw_dtype dtype)
{
    return dtype == SQW_FLOAT32 ? 1e-5 : 2e-14;
}

/* Sizes with one group, no stride or dilation, and as many rows out as in. */
static inline reference_conv plain_sizes(int64_t taps, int64_t channels, int64_t filters)
{
    return (reference_conv){taps, channels, filters, 1, 1, 1, -(taps / 2), (taps - 1) / 2, NULL};
}

static inline int64_t random_width(void)
{
    return one_in(2) ? random_int(1, 5) : random_int(1, one_in(4) ? 70 : 20);
}

static inline reference_conv random_sizes(void)
{
    reference_conv sizes = plain_sizes(random_int(1, one_in(4) ? 12 : 4), 1, 1);
    if (one_in(3)) {
        sizes.groups = sizes.channels = sizes.filters = random_int(1, 70);
    } else {
        sizes.groups = one_in(3) ? random_int(2, 4) : 1;
        sizes.channels = sizes.groups * (1 + random_width() / sizes.groups) - (sizes.groups == 1);
        sizes.filters = sizes.groups * random_width();
    }
    sizes.stride = one_in(2) ? 1 : random_int(1, one_in(4) ? 13 : 4);
    sizes.dilation = one_in(2) ? 1 : random_int(1, one_in(4) ? 30 : 4);
    const int64_t span = (sizes.taps - 1) * sizes.dilation + 1;
    sizes.padding_start = one_in(3) ? -(span / 2) : random_int(-span - 3, 4);
    sizes.padding_end = one_in(2) ? sizes.padding_start + span - 1 : random_int(-4, span + 3);
    static const char *const modes[] = {"reflect", "symmetric", "replicate"};
    if (one_in(4) && test_device().kind == SQW_CPU)
        sizes.pad_mode = RANDOM_PICK(modes);
    return sizes;
}

/* Rows that are contiguous, strided in any way, the transpose of a contiguous tensor, or cut from
 * longer sequences. */
static inline sqw_tensor *new_rows_like(const sqw_tensor *model)
{
    if (model->rank == 3 && one_in(4)) {
        const int64_t *shape = model->shape;
        return sliced(new_tensor(model->dtype, SHAPE(shape[0], shape[1] + 1, shape[2]), CONTIGUOUS),
                      1, 0, shape[1]);
    }
    if (!one_in(4))
        return new_like(model, random_layout());
    const int last = model->rank - 1;
    const sqw_tensor *turned = new_like(transposed(model, last - 1, last), CONTIGUOUS);
    const sqw_tensor *rows = transposed(turned, last - 1, last);
    return view_of(sqw_ragged(*rows, model->sequences, model->offsets));
}

static inline sqw_tensor *random_rows_like(const sqw_tensor *model)
{
    sqw_tensor *rows = new_rows_like(model);
    fill_random(rows);
    return rows;
}

/* A ragged or dense batch. */
static inline sqw_tensor *random_rows(sqw_dtype dtype, int64_t columns, int64_t longest)
{
    const int64_t sequences = random_int(0, 6), length = random_int(0, longest);
    const int64_t *offsets = random_offsets(sequences, longest);
    const sqw_tensor models[] = {
        sqw_ragged(sqw_matrix(NULL, dtype, offsets[sequences], columns), sequences, offsets),
        sqw_dense(NULL, dtype, SHAPE(sequences, length, columns)),
        sqw_matrix(NULL, dtype, length, columns),
    };
    return random_rows_like(&models[one_in(2) ? 0 : random_int(1, 2)]);
}

static inline int64_t count_sequences(const sqw_tensor *rows)
{
    return rows->offsets ? rows->sequences : rows->rank == 3 ? rows->shape[0] : 1;
}

static inline int64_t length_of(const sqw_tensor *rows, int64_t sequence)
{
    return rows->offsets ? rows->offsets[sequence + 1] - rows->offsets[sequence]
                         : rows->shape[rows->rank - 2];
}

static inline conv_case case_with(reference_conv sizes, const char *act, const sqw_tensor *input)
{
    const sqw_dtype dtype = input->dtype;
    const int64_t depth = sizes.channels / sizes.groups;
    conv_case c = {sizes, dtype, act, {.input = input}, one_in(2), false};
    c.values.weight =
        one_in(3) ? random_tensor(dtype, SHAPE(sizes.taps * depth, sizes.filters), random_layout())
                  : random_rows_like(
                        view_of(sqw_dense(NULL, dtype, SHAPE(sizes.taps, depth, sizes.filters))));
    /* Results of about 1 keep the activations away from their flat tails. */
    const long double scale = 1 / sqrtl((long double)(sizes.taps * depth));
    for (int64_t i = 0; i < element_count(c.values.weight); i++)
        set_scalar(c.values.weight, i, get_scalar(c.values.weight, i) * scale);
    if (!one_in(3))
        c.values.bias = random_tensor(dtype, SHAPE(sizes.filters), random_layout());
    if (one_in(2) && !sizes.pad_mode)
        c.values.padding_data = random_tensor(
            dtype, SHAPE(reference_padding_rows(&sizes), sizes.channels), random_layout());
    describe_case("%s, %s, %" PRId64 " taps, %" PRId64 " -> %" PRId64 ", groups %" PRId64
                  ", stride %" PRId64 ", dilation %" PRId64 ", padding %" PRId64 " and %" PRId64
                  ", %s",
                  sqw_dtype_name(dtype), act ? act : "no act", sizes.taps, sizes.channels,
                  sizes.filters, sizes.groups, sizes.stride, sizes.dilation, sizes.padding_start,
                  sizes.padding_end, sizes.pad_mode ? sizes.pad_mode : "constant");
    return c;
}

static inline sqw_dtype random_real_type(void)
{
    return one_in(3) ? SQW_FLOAT64 : SQW_FLOAT32;
}

/* The activations stand for the ways in which one is applied; each has its own test elsewhere. */
static inline conv_case random_case(void)
{
    static const char *const acts[] = {NULL, NULL, "relu", "relu", "tanh", "gelu", "softmax"};
    const reference_conv sizes = random_sizes();
    const sqw_dtype dtype = random_real_type();
    const int64_t products = sizes.taps * sizes.channels / sizes.groups * sizes.filters;
    const sqw_tensor *input =
        random_rows(dtype, sizes.channels, products < 200 && one_in(3) ? 300 : 30);
    return case_with(sizes, RANDOM_PICK(acts), input);
}

/* Wide enough for Winograd's method to be chosen, as it nearly always then is. */
static inline reference_conv random_fast_sizes(void)
{
    reference_conv sizes = random_sizes();
    const int64_t span_before = (sizes.taps - 1) * sizes.dilation;
    sizes.stride = one_in(3) ? random_int(2, 3) : 1;
    sizes.dilation = one_in(2) ? 1 : random_int(2, one_in(5) ? 70 : 6);
    sizes.taps = sizes.stride + random_int(1, one_in(4) ? 14 : 6);
    sizes.groups = one_in(5) ? 2 : 1;
    sizes.channels = sizes.groups * (one_in(8) ? random_int(180, 420) : random_int(40, 72));
    sizes.filters = sizes.groups * random_int(40, one_in(4) ? 140 : 64);
    const int64_t growth = (sizes.taps - 1) * sizes.dilation - span_before;
    sizes.padding_start -= growth / 2;
    sizes.padding_end += growth - growth / 2;
    return sizes;
}

static inline conv_case random_fast_case(void)
{
    static const char *const acts[] = {NULL, NULL, "relu", "gelu", "softmax"};
    const reference_conv sizes = random_fast_sizes();
    const int64_t products = sizes.taps * sizes.channels / sizes.groups * sizes.filters;
    const sqw_tensor *input =
        random_rows(random_real_type(), sizes.channels, 20 + 3000000 / products);
    conv_case c = case_with(sizes, RANDOM_PICK(acts), input);
    c.fast = true;
    return c;
}

static inline sqw_plan *plan_for(const conv_case *c)
{
    sqw_tensor weight = *c->values.weight;
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.device = test_device();
    options.weight = &weight;
    if (c->in_arguments) {
        weight.data = NULL;
    } else {
        options.bias = c->values.bias;
        options.padding_data = c->values.padding_data;
    }
    options.channels = c->sizes.channels;
    options.groups = c->sizes.groups;
    options.stride = c->sizes.stride;
    options.dilation = c->sizes.dilation;
    options.padding_start = c->sizes.padding_start;
    options.padding_end = c->sizes.padding_end;
    options.act = c->act;
    options.pad_mode = c->sizes.pad_mode ? c->sizes.pad_mode : "constant";
    options.algorithm = c->fast ? "fast" : "direct";
    sqw_plan *plan;
    assert_ok(sqw_sequence_conv_create(&options, &plan));
    return arena_plan(plan);
}

static inline sqw_args args_for(const conv_case *c, int64_t threads)
{
    sqw_args args = sqw_args_defaults();
    args.input = c->values.input;
    args.threads = threads;
    if (c->in_arguments) {
        args.weight = c->values.weight;
        args.bias = c->values.bias;
        args.padding_data = c->values.padding_data;
    }
    return args;
}

/* The result, in a random layout. */
static inline const sqw_tensor *convolve(const conv_case *c, int64_t threads)
{
    const sqw_plan *plan = plan_for(c);
    sqw_args args = args_for(c, threads);
    args.output = new_rows_like(new_output(plan, args.input, CONTIGUOUS));
    assert_ok(try_run(plan, &args));
    assert_gaps_untouched(args.output);
    return args.output;
}

static inline reference_conv_arrays exact_values(const conv_case *c)
{
    const conv_tensors *v = &c->values;
    return (reference_conv_arrays){scalars_of(v->input), scalars_of(v->weight),
                                   v->bias ? scalars_of(v->bias) : NULL,
                                   v->padding_data ? scalars_of(v->padding_data) : NULL};
}

static inline int64_t exact_rows(const conv_case *c)
{
    int64_t rows = 0;
    for (int64_t s = 0; s < count_sequences(c->values.input); s++)
        rows += reference_conv_rows(&c->sizes, length_of(c->values.input, s));
    return rows;
}

/* What the activation is applied to. */
static inline long double *exact_sums(const conv_case *c)
{
    long double *sums = arena_array(exact_rows(c) * c->sizes.filters, sizeof *sums), *next = sums;
    reference_conv_arrays values = exact_values(c);
    for (int64_t s = 0; s < count_sequences(c->values.input); s++) {
        const int64_t length = length_of(c->values.input, s);
        reference_conv_forward(&c->sizes, values, length, next);
        values.input += length * c->sizes.channels;
        next += reference_conv_rows(&c->sizes, length) * c->sizes.filters;
    }
    return sums;
}

/* No scalar is further off than the tolerance times the largest of them, or times 1. Unlike a norm,
 * this notices one wrong value among many, and forgives a result that is small by chance. */
static inline void assert_matches(const sqw_tensor *tensor, const long double *exact)
{
    long double largest = 1;
    for (int64_t i = 0; i < element_count(tensor); i++)
        largest = fmaxl(largest, fabsl(exact[i]));
    check_values(HERE, tensor, conv_tolerance(tensor->dtype) * (double)largest,
                 element_count(tensor), exact);
}

#endif
