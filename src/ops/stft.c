#include "ops/stft.h"

#include <math.h>

#include "base/tensor.h"

typedef sqw_stft_options options_type;

static const sqw_option option_table[] = {
    {SQW_OPTION(dtype, "of the samples"), SQW_INPUT_DTYPE,
     SQW_DEFAULT(DTYPE, integer, SQW_FLOAT32)},
    {SQW_OPTION(window_values, "[win_length], in place of a named window"),
     SQW_ARRAY("window", SQW_OPTION_NULLABLE | SQW_OPTION_PER_RUN)},
    SQW_FRAME_OPTIONS,
    {SQW_OPTION(return_complex, "complex bins, and not reals with a last axis of 2"), SQW_SWITCH,
     SQW_DEFAULT(BOOL, integer, true)},
    SQW_LAYOUT_OPTIONS,
    {SQW_OPTION(pad_mode, "what frames read outside the clip"), SQW_CHOICE(sqw_stft_pad_mode_names),
     SQW_DEFAULT(TEXT, text, "reflect")},
};

/* What samples of this type are computed as; int16 becomes float32. */
static sqw_dtype working_dtype(sqw_dtype dtype)
{
    return dtype == SQW_INT16 ? SQW_FLOAT32 : dtype;
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_stft_problem *stft = (sqw_stft_problem *)problem;
    options_type *options = given;
    const bool complex_samples = sqw_is_complex(options->dtype);
    const bool complex_window =
        options->window_values && sqw_is_complex(options->window_values->dtype);
    const bool is_complex = complex_samples || complex_window;
    const sqw_dtype precision = sqw_part_dtype(working_dtype(options->dtype));
    if (precision != SQW_FLOAT32 && precision != SQW_FLOAT64)
        return sqw_fail(SQW_INVALID_TYPE,
                        "the samples' dtype is %s, but must be float32, float64, complex64, "
                        "complex128 or int16",
                        sqw_dtype_name(options->dtype));
    if (is_complex && options->onesided == 1)
        return sqw_invalid("onesided is true, but %s only a two-sided spectrum",
                           complex_samples ? "complex samples have" : "a complex window gives");
    if (complex_window && problem->device.kind == SQW_CUDA)
        return sqw_fail(SQW_UNSUPPORTED, "window is complex, which stft allows only on the CPU");

    const sqw_transform_options common = {
        .n_fft = options->n_fft,
        .hop_length = options->hop_length,
        .win_length = options->win_length,
        .window = options->window,
        .window_align = options->window_align,
        .pad_mode = options->pad_mode,
        .window_values = options->window_values,
        .center = options->center,
        .is_complex = is_complex,
        .has_complex_window = complex_window,
        .precision = precision,
    };
    SQW_TRY(sqw_transform_init(&stft->transform, &common));
    options->hop_length = stft->transform.framing.hop;
    options->win_length = stft->transform.framing.win_length;

    sqw_set_frame_rule(&stft->transform);
    problem->input_layout = (sqw_layout){SQW_AXES_SAMPLES, complex_samples};
    problem->output_layout =
        (sqw_layout){options->time_major == 1 ? SQW_AXES_TIME_MAJOR : SQW_AXES_TIME_MINOR, true};
    problem->insists_on_time_minor = options->time_major == 0;
    stft->output_dtype = options->return_complex ? sqw_complex_dtype(precision) : precision;
    stft->bins = is_complex || options->onesided == 0 ? options->n_fft : options->n_fft / 2 + 1;
    return sqw_transform_scale_window(&stft->transform,
                                      options->normalized ? 1 / sqrt((double)options->n_fft) : 1);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_stft_problem *stft = (const sqw_stft_problem *)problem;
    const sqw_framing *framing = &stft->transform.framing;
    const sqw_dtype expected = sqw_clip_dtype(&stft->transform);
    if (working_dtype(input->dtype) != expected)
        return sqw_fail(SQW_INVALID_TYPE, "input is %s, but this plan takes %s%s",
                        sqw_dtype_name(input->dtype), sqw_dtype_name(expected),
                        expected == SQW_FLOAT32 ? " or int16" : "");

    const int64_t length = input->shape[input->rank - 1];
    if (!input->offsets && !sqw_frame_count(framing, length))
        return sqw_invalid("input has %" PRId64 " samples, but a dense clip needs at least %" PRId64
                           " for one frame with n_fft %" PRId64 "%s",
                           length, sqw_max(framing->hop - framing->slack, 1), framing->n_fft,
                           input->rank > 1 ? "; time must be the last axis" : "");
    return sqw_describe_frames(&stft->transform, input, stft->output_dtype, stft->bins, output);
}

static sqw_status check(const sqw_problem *problem, const sqw_args *args)
{
    const sqw_transform *transform = (const sqw_transform *)problem;
    if (!args->window)
        return SQW_OK;
    if (sqw_is_complex(args->window->dtype) && !transform->has_complex_window)
        return sqw_fail(SQW_INVALID_TYPE, "window is %s, but the plan was made with a real window",
                        sqw_dtype_name(args->window->dtype));
    return sqw_check_window(args->window, transform->framing.win_length, true);
}

static const sqw_stream_rules stream_rules = {
    .open = sqw_open_frame_stream,
    .ready = sqw_frames_ready,
    .first_needed = sqw_first_sample_needed,
};

const sqw_operator sqw_stft_operator = {
    .info = {"stft", "Compute the short-time Fourier transform", SQW_IS_LINEAR | SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, pad_mode)},
    .problem_size = sizeof(sqw_stft_problem),
    .init = init,
    .release = sqw_transform_release,
    .describe = describe,
    .doubt_input = sqw_doubt_samples,
    .check = check,
    .stream = &stream_rules,
};
