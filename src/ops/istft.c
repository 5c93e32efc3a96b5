#include "ops/istft.h"

#include "base/memory.h"
#include "base/scalar.h"
#include "base/tensor.h"
#include "math/doubles.h"
#include "math/envelope.h"
#include "seqwave/istft.h"

typedef sqw_istft_options options_type;

static const sqw_option option_table[] = {
    {SQW_OPTION(dtype, "of the spectrum"), SQW_INPUT_DTYPE,
     SQW_DEFAULT(DTYPE, integer, SQW_COMPLEX64)},
    {SQW_OPTION(window_values, "[win_length], in place of a named window"),
     SQW_ARRAY("window", SQW_OPTION_NULLABLE)},
    SQW_FRAME_OPTIONS,
    {SQW_OPTION(return_complex, "complex samples, from a two-sided spectrum"), SQW_SWITCH,
     SQW_DEFAULT(BOOL, integer, false)},
    SQW_LAYOUT_OPTIONS,
};

static sqw_status check_overlap(const sqw_transform *transform, const options_type *options)
{
    const sqw_framing *framing = &transform->framing;
    for (int64_t phase = 0; phase < framing->hop; phase++) {
        double sum = 0;
        for (int64_t k = phase; k < framing->win_length; k += framing->hop)
            sum += transform->window[k] * transform->window[k];
        if (sum >= SQW_SMALLEST_ENVELOPE)
            continue;
        const char *unnamed = options->window_values ? "given" : "rectangular";
        return sqw_invalid("the %s window of length %" PRId64
                           " cannot be inverted at hop_length %" PRId64
                           ": its overlapping squares sum to %g at offset %" PRId64
                           ", but must reach 1e-11 everywhere",
                           options->window ? options->window : unnamed, framing->win_length,
                           framing->hop, sum, phase);
    }
    return SQW_OK;
}

static sqw_status make_squares(sqw_istft_problem *istft)
{
    const sqw_transform *transform = &istft->transform;
    const int64_t count = transform->framing.win_length * transform->parts;
    const size_t size = sqw_dtype_size(transform->precision);
    istft->squares = sqw_alloc(count, size);
    if (!istft->squares)
        return SQW_OUT_OF_MEMORY;
    for (int64_t k = 0; k < count; k++) {
        const double value = transform->window[k / transform->parts];
        sqw_write_scalar((char *)istft->squares + (size_t)k * size, transform->precision,
                         value * value);
    }
    return SQW_OK;
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_istft_problem *istft = (sqw_istft_problem *)problem;
    options_type *options = given;
    const sqw_dtype precision = sqw_part_dtype(options->dtype);
    if (precision != SQW_FLOAT32 && precision != SQW_FLOAT64)
        return sqw_fail(SQW_INVALID_TYPE,
                        "the spectrum's dtype is %s, but must be complex64 or complex128, or "
                        "float32 or float64 with a last axis of 2",
                        sqw_dtype_name(options->dtype));
    if (options->return_complex && options->onesided == 1)
        return sqw_invalid("onesided is true, but return_complex needs a two-sided spectrum");

    const sqw_transform_options common = {
        .n_fft = options->n_fft,
        .hop_length = options->hop_length,
        .win_length = options->win_length,
        .window = options->window,
        .window_align = options->window_align,
        .pad_mode = "constant", /* the gradient is an STFT that sees zeros outside the clip */
        .window_values = options->window_values,
        .center = options->center,
        .is_complex = options->return_complex,
        .precision = precision,
    };
    SQW_TRY(sqw_transform_init(&istft->transform, &common));
    SQW_TRY(check_overlap(&istft->transform, options));
    SQW_TRY(make_squares(istft));
    options->hop_length = istft->transform.framing.hop;
    options->win_length = istft->transform.framing.win_length;

    problem->input_layout =
        (sqw_layout){options->time_major == 1 ? SQW_AXES_TIME_MAJOR : SQW_AXES_TIME_MINOR, true};
    problem->output_layout = (sqw_layout){SQW_AXES_SAMPLES, options->return_complex};
    problem->insists_on_time_minor = options->time_major == 0;
    istft->onesided = options->return_complex ? 0 : options->onesided;
    const int64_t pad = options->center ? options->n_fft / 2 : 0;
    problem->length.multiplier = options->hop_length;
    problem->length.offset = options->n_fft - 2 * pad - options->hop_length;

    /* The real inverse is not doubled, so the halving of its window is undone here. */
    const double n_fft = (double)options->n_fft;
    return sqw_transform_scale_window(&istft->transform,
                                      (options->return_complex ? 1 : 2) /
                                          (options->normalized ? sqrt(n_fft) : n_fft));
}

static void release(sqw_problem *problem)
{
    sqw_transform_release(problem);
    sqw_free(((sqw_istft_problem *)problem)->squares);
}

static sqw_status check_bins(const sqw_istft_problem *istft, int64_t bins)
{
    const int64_t all = istft->transform.framing.n_fft, half = all / 2 + 1;
    if ((bins == half && istft->onesided != 0) || (bins == all && istft->onesided != 1))
        return SQW_OK;
    if (istft->onesided == SQW_AUTO)
        return sqw_invalid("input has %" PRId64 " bins, but n_fft %" PRId64 " needs %" PRId64
                           " (one-sided) or %" PRId64 "; is time_major right?",
                           bins, all, half, all);
    return sqw_invalid("input has %" PRId64 " bins, but a %s-sided spectrum with n_fft %" PRId64
                       " has %" PRId64,
                       bins, istft->onesided ? "one" : "two", all, istft->onesided ? half : all);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_istft_problem *istft = (const sqw_istft_problem *)problem;
    const sqw_dtype precision = istft->transform.precision;
    const bool pair_axis = !sqw_is_complex(input->dtype);
    if (sqw_part_dtype(input->dtype) != precision ||
        (pair_axis && input->shape[input->rank - 1] != 2))
        return sqw_fail(SQW_INVALID_TYPE,
                        "input is %s of shape %s, but must be %s, or %s with a last axis of 2",
                        sqw_dtype_name(input->dtype), sqw_shape_text(input).text,
                        sqw_dtype_name(sqw_complex_dtype(precision)), sqw_dtype_name(precision));
    const int rank = input->rank - pair_axis;
    if (rank < 2 || (input->offsets && rank > 2))
        return sqw_invalid("input has shape %s, but must have an axis of frames and one of bins%s",
                           sqw_shape_text(input).text, input->offsets ? ", and no more" : "");

    const sqw_batch spectrum = sqw_batch_of(input, problem->input_layout);
    SQW_TRY(check_bins(istft, spectrum.columns));
    const bool time_major = input->offsets || problem->input_layout.axes == SQW_AXES_TIME_MAJOR;
    *output = sqw_leading_axes(sqw_sample_dtype(&istft->transform), rank - 2);
    sqw_append_time_axis(output, problem, time_major ? rank - 2 : rank - 1);
    return SQW_OK;
}

static sqw_status open_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    const sqw_istft_problem *istft = (const sqw_istft_problem *)problem;
    const sqw_framing *framing = &istft->transform.framing;
    /* Of a wider chunk, only the bins that are read are kept. */
    *chunk = sqw_matrix(NULL, sqw_complex_dtype(istft->transform.precision), 0,
                        istft->onesided == 0 ? framing->n_fft : framing->n_fft / 2 + 1);
    *history = sqw_ceil_div(framing->n_fft, framing->hop) + 1;
    return SQW_OK;
}

/* Up to where the next frame would start, unless ending here would cut the clip shorter. */
static int64_t samples_ready(const sqw_problem *problem, int64_t seen)
{
    const sqw_framing *framing = &((const sqw_transform *)problem)->framing;
    return sqw_clamp(sqw_size_product(seen, framing->hop) + framing->start, 0,
                     sqw_apply_rule(&problem->length, seen));
}

static int64_t first_frame_needed(const sqw_problem *problem, int64_t done, int64_t seen)
{
    (void)seen;
    return sqw_first_frame_over(&((const sqw_transform *)problem)->framing, done);
}

static const sqw_stream_rules stream_rules = {
    .open = open_stream,
    .ready = samples_ready,
    .first_needed = first_frame_needed,
};

const sqw_operator sqw_istft_operator = {
    .info = {"istft", "Turn a spectrum back into samples",
             SQW_IS_LINEAR | SQW_ANY_LENGTH | SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, window_align)},
    .problem_size = sizeof(sqw_istft_problem),
    .init = init,
    .release = release,
    .describe = describe,
    .stream = &stream_rules,
};
