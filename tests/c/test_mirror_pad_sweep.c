/* Both passes of mirror_pad against the reference, over types, shapes, strides and threads. */
#include "reference/mirror_pad.h"
#include "support/support.h"

static const char *const modes[] = {"reflect", "symmetric"};
static const sqw_dtype floating_types[] = {SQW_FLOAT16, SQW_BFLOAT16,  SQW_FLOAT32,
                                           SQW_FLOAT64, SQW_COMPLEX64, SQW_COMPLEX128};

static bool has_gradients(sqw_dtype dtype)
{
    return dtype >= SQW_FLOAT16;
}

static void check_forward(const sqw_plan *plan, const sqw_tensor *x, const int64_t *sources,
                          layout order)
{
    const sqw_tensor *y = run_forward(plan, x, order);
    const size_t size = sqw_dtype_size(x->dtype);
    for (int64_t o = 0, count = element_count(y); o < count; o++)
        if (memcmp(element_at(y, o), element_at(x, sources[o]), size) != 0)
            FAIL("output %" PRId64 " is not input %" PRId64, o, sources[o]);
}

/* The sums run in the output's order and in float32 or float64, so their bits are known. */
static void check_backward(const sqw_plan *plan, const sqw_tensor *x, const int64_t *sources,
                           layout order)
{
    const sqw_tensor *grad_y = new_output(plan, x, order);
    fill_random(grad_y);
    const long double *terms = scalars_of(grad_y);
    const int parts = is_complex(x->dtype) ? 2 : 1;
    const bool wide = scalar_type(x->dtype) == SQW_FLOAT64;
    long double *sums = arena_array(scalar_count(x), sizeof *sums);
    for (int64_t o = 0, count = scalar_count(grad_y); o < count; o++) {
        long double *sum = &sums[sources[o / parts] * parts + o % parts];
        *sum = wide ? (double)*sum + (double)terms[o] : (float)*sum + (float)terms[o];
    }
    const sqw_tensor *expected = new_like(x, CONTIGUOUS);
    set_scalars(expected, sums);
    assert_values(run_backward(plan, x, grad_y, order), 0, scalar_count(x), scalars_of(expected));
}

static const sqw_plan *plan_of(sqw_mirror_pad_options options)
{
    options.device = test_device();
    sqw_plan *plan;
    assert_ok(sqw_mirror_pad_create(&options, &plan));
    return arena_plan(plan);
}

/* `order` is that of the output and both gradients. */
static void check_both_passes(const sqw_mirror_pad_options *options, const sqw_tensor *x,
                              layout order)
{
    const sqw_plan *plan = plan_of(*options);
    const int64_t count = reference_pad_sources(options, x, NULL);
    int64_t *sources = arena_array(count, sizeof *sources);
    reference_pad_sources(options, x, sources);
    assert_int_equal(element_count(new_output(plan, x, CONTIGUOUS)), count);
    check_forward(plan, x, sources, order);
    if (has_gradients(x->dtype))
        check_backward(plan, x, sources, order);
}

/* Draws options and an input, with an output of a few thousand elements at most. */
static const sqw_tensor *draw_case(sqw_mirror_pad_options *options, sqw_dtype dtype, layout order)
{
    static const int64_t longest[SQW_MAX_RANK] = {150, 30, 9, 5, 4, 3, 3, 2};
    sqw_tensor model;
    do {
        *options = sqw_mirror_pad_defaults();
        options->mode = RANDOM_PICK(modes);
        options->repeat = true;
        options->rank = (int)random_int(1, one_in(3) ? SQW_MAX_RANK : 3);
        model = (sqw_tensor){.rank = options->rank};
        for (int axis = 0; axis < model.rank; axis++) {
            model.shape[axis] = random_int(1, longest[model.rank - 1]);
            const int64_t widest = one_in(4) ? 3 * model.shape[axis] : model.shape[axis] / 2;
            for (int side = one_in(2) ? 0 : 2; side < 2; side++)
                options->paddings[axis][side] = random_int(0, widest);
        }
        if (one_in(3)) {
            model.sequences = random_int(1, 5);
            model.offsets = random_offsets(model.sequences, model.shape[0]);
            model.shape[0] = model.offsets[model.sequences];
        }
    } while (reference_pad_sources(options, &model, NULL) > 4000);
    const sqw_tensor *x = random_tensor(dtype, model.rank, model.shape, order);
    return model.offsets ? as_ragged(x, model.sequences, model.offsets) : x;
}

static void random_cases_match_the_reference(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(1500); round++) {
        const int64_t mark = arena_mark();
        const sqw_dtype dtype = (sqw_dtype)random_int(SQW_BOOL, SQW_COMPLEX128);
        sqw_mirror_pad_options options;
        const sqw_tensor *x = draw_case(&options, dtype, one_in(3) ? STRIDED : CONTIGUOUS);
        describe_case("round %" PRId64 ": %s, rank %d, %s", round, sqw_dtype_name(dtype), x->rank,
                      options.mode);
        check_both_passes(&options, x, one_in(3) ? STRIDED : CONTIGUOUS);
        release_to(mark);
    }
}

/* Contiguous rows are copied in whole words, which must stay inside the row whatever is left. */
static void short_rows_of_every_pixel_size_match_the_reference(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(3000); round++) {
        const int64_t mark = arena_mark(), pixels = random_int(1, 5);
        const int64_t channels = one_in(8) ? random_int(120, 136) : random_int(1, 34);
        sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
        options.mode = RANDOM_PICK(modes);
        options.repeat = true;
        options.rank = 2;
        int64_t *pads = options.paddings[0];
        pads[0] = random_int(0, pixels + 1);
        pads[1] = random_int(0, pixels + 1);
        describe_case("[%" PRId64 ", %" PRId64 "] by (%" PRId64 ", %" PRId64 "), %s", pixels,
                      channels, pads[0], pads[1], options.mode);
        check_both_passes(&options, random_tensor(SQW_UINT8, SHAPE(pixels, channels), CONTIGUOUS),
                          CONTIGUOUS);
        release_to(mark);
    }
}

/* Large enough for several threads, whose tasks then start in mid-row, in an edge and in the
 * middle of a sequence. */
static void tasks_may_be_cut_anywhere(void **state)
{
    (void)state;
    static const struct {
        int64_t shape[3], pads[3][2];
        int rank;
        bool ragged;
    } cases[] = {
        {{90001}, {{30011, 40009}}, 1, false},
        {{2500}, {{70001, 80021}}, 1, false},
        {{7, 61, 211}, {{2, 1}, {3, 5}, {9, 2}}, 3, false},
        {{6007, 13}, {{700, 40}, {0, 3}}, 2, true},
    };
    assert_ok(sqw_set_num_threads(3));
    for (int i = 0; i < COUNT(cases); i++) {
        const int64_t mark = arena_mark();
        describe_case("case %d", i);
        sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
        options.mode = modes[i % 2];
        options.repeat = true;
        options.rank = cases[i].rank;
        memcpy(options.paddings, cases[i].pads, sizeof cases[i].pads);
        const sqw_tensor *x =
            random_tensor(SQW_COMPLEX128, options.rank, cases[i].shape, CONTIGUOUS);
        if (cases[i].ragged)
            x = as_ragged(x, OFFSETS(0, 0, 1, 2500, 2500, 2500, 2503, 6007, 6007));
        check_both_passes(&options, x, CONTIGUOUS);
        release_to(mark);
    }
    assert_ok(sqw_set_num_threads(0));
}

/* Views whose axes lie in another order are copied in tiles, of which these take several. */
static void transposed_views_match_the_reference(void **state)
{
    (void)state;
    assert_ok(sqw_set_num_threads(3));
    for (int64_t round = 0; round < rounds(60); round++) {
        const int64_t mark = arena_mark();
        const sqw_dtype dtype = (sqw_dtype)random_int(SQW_BOOL, SQW_COMPLEX128);
        const int64_t a = random_int(1, 90), b = random_int(1, 3), c = random_int(1, 290);
        sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
        options.mode = RANDOM_PICK(modes);
        options.repeat = true;
        options.rank = 3;
        for (int i = 0; i < 6; i++)
            options.paddings[i / 2][i % 2] = random_int(0, i / 2 != 1 && one_in(3) ? 24 : 1);
        describe_case("round %" PRId64 ": %s", round, sqw_dtype_name(dtype));
        const sqw_tensor *x = transposed(random_tensor(dtype, SHAPE(c, b, a), CONTIGUOUS), 0, 2);
        if (one_in(3))
            x = as_ragged(x, OFFSETS(0, a / 4, a));
        check_both_passes(&options, x, random_layout());
        release_to(mark);
    }
    assert_ok(sqw_set_num_threads(0));
}

static void tiny_inputs_repeat_far(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(100); round++) {
        const int64_t mark = arena_mark(), far = round % 2;
        sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
        options.mode = RANDOM_PICK(modes);
        options.repeat = true;
        options.rank = 2;
        for (int i = 0; i < 4; i++)
            options.paddings[i / 2][i % 2] = random_int(0, i / 2 == far ? 2000 : 2);
        describe_case("round %" PRId64, round);
        const int64_t rows = random_int(1, 3), columns = random_int(1, 5);
        check_both_passes(
            &options, random_tensor(RANDOM_PICK(floating_types), SHAPE(rows, columns), CONTIGUOUS),
            one_in(4) ? STRIDED : CONTIGUOUS);
        release_to(mark);
    }
}

static void the_backward_pass_is_the_adjoint(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(200); round++) {
        const int64_t mark = arena_mark();
        describe_case("round %" PRId64, round);
        sqw_mirror_pad_options options;
        const sqw_tensor *x =
            draw_case(&options, one_in(2) ? SQW_FLOAT64 : SQW_COMPLEX128, random_layout());
        const sqw_plan *plan = plan_of(options);
        const sqw_tensor *y = run_forward(plan, x, random_layout());
        const sqw_tensor *grad_y = random_like(y, random_layout());
        const sqw_tensor *grad_x = run_backward(plan, x, grad_y, random_layout());
        assert_near(inner_product(x, grad_x), inner_product(y, grad_y), 1e-11);
        release_to(mark);
    }
}

static void gradients_of_every_floating_type_match_on_images(void **state)
{
    (void)state;
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.rank = 4;
    memcpy(options.paddings, (const int64_t[][2]){{0, 0}, {2, 1}, {1, 3}}, sizeof(int64_t[3][2]));
    for (int i = 0; i < COUNT(floating_types) * COUNT(modes); i++) {
        options.mode = modes[i % 2];
        const sqw_dtype dtype = floating_types[i / 2];
        describe_case("%s, %s", sqw_dtype_name(dtype), options.mode);
        /* 1,200 scalars take several tiles, whether they are a row or a single pixel. */
        check_both_passes(&options, random_tensor(dtype, SHAPE(1, 3, 4, 1200), CONTIGUOUS),
                          CONTIGUOUS);
        check_both_passes(&options, random_tensor(dtype, SHAPE(2, 6, 400, 3), CONTIGUOUS),
                          CONTIGUOUS);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(random_cases_match_the_reference),
        TEST(short_rows_of_every_pixel_size_match_the_reference),
        TEST(gradients_of_every_floating_type_match_on_images),
        TEST(tasks_may_be_cut_anywhere),
        TEST(transposed_views_match_the_reference),
        TEST(tiny_inputs_repeat_far),
        TEST(the_backward_pass_is_the_adjoint),
    };
    return RUN_TESTS(tests, argc, argv);
}
