#include "ops/stft.h"

#include <math.h>

#include "base/options.h"
#include "base/tensor.h"
#include "seqwave/stft.h"

/* What samples of this type are computed as; int16 becomes float32. */
static sqw_dtype working_dtype(sqw_dtype dtype)
{
    return dtype == SQW_INT16 ? SQW_FLOAT32 : dtype;
}

static sqw_status init(sqw_problem *problem, const void *given)
{
    sqw_stft_problem *stft = (sqw_stft_problem *)problem;
    sqw_stft_options options = sqw_stft_defaults();
    SQW_TRY(sqw_read_options("options", given, &options, sizeof options));
    SQW_TRY(sqw_check_switch("onesided", options.onesided));
    SQW_TRY(sqw_check_switch("time_major", options.time_major));

    const bool is_complex = sqw_is_complex(options.dtype);
    const sqw_dtype precision = sqw_part_dtype(working_dtype(options.dtype));
    if (precision != SQW_FLOAT32 && precision != SQW_FLOAT64)
        return sqw_fail(SQW_INVALID_TYPE,
                        "the samples' dtype is %s, but must be float32, float64, complex64, "
                        "complex128 or int16",
                        sqw_dtype_name(options.dtype));
    if (is_complex && options.onesided == 1)
        return sqw_invalid("onesided is true, but complex samples have only a two-sided spectrum");

    const sqw_transform_options common = {
        .n_fft = options.n_fft,
        .hop_length = options.hop_length,
        .win_length = options.win_length,
        .window = options.window,
        .window_align = options.window_align,
        .pad_mode = options.pad_mode,
        .window_values = options.window_values,
        .center = options.center,
        .is_complex = is_complex,
        .precision = precision,
    };
    SQW_TRY(sqw_transform_init(&stft->transform, &common));

    problem->device = options.device;
    problem->input_layout = (sqw_layout){SQW_AXES_SAMPLES, is_complex};
    problem->output_layout =
        (sqw_layout){options.time_major == 1 ? SQW_AXES_TIME_MAJOR : SQW_AXES_TIME_MINOR, true};
    problem->insists_on_time_minor = options.time_major == 0;
    stft->output_dtype = options.return_complex ? sqw_complex_dtype(precision) : precision;
    stft->bins = is_complex || options.onesided == 0 ? options.n_fft : options.n_fft / 2 + 1;
    return sqw_transform_scale_window(&stft->transform,
                                      options.normalized ? 1 / sqrt((double)options.n_fft) : 1);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input, sqw_tensor *output)
{
    const sqw_stft_problem *stft = (const sqw_stft_problem *)problem;
    const sqw_framing *framing = &stft->transform.framing;
    const sqw_dtype expected = sqw_sample_dtype(&stft->transform);
    if (working_dtype(input->dtype) != expected)
        return sqw_fail(SQW_INVALID_TYPE, "input is %s, but this plan takes %s%s",
                        sqw_dtype_name(input->dtype), sqw_dtype_name(expected),
                        expected == SQW_FLOAT32 ? " or int16" : "");

    const int64_t length = input->shape[input->rank - 1];
    if (!input->offsets && !sqw_frame_count(framing, length))
        return sqw_invalid("input has %" PRId64 " samples, but a dense clip needs at least %" PRId64
                           " for one frame with n_fft %" PRId64,
                           length, sqw_max(framing->hop - framing->slack, 1), framing->n_fft);
    output->dtype = stft->output_dtype;
    return sqw_describe_frames(&stft->transform, input, stft->bins, output);
}

static sqw_status check(const sqw_problem *problem, const sqw_args *args)
{
    const int64_t win_length = ((const sqw_transform *)problem)->framing.win_length;
    return args->window ? sqw_check_window("window", args->window, win_length) : SQW_OK;
}

static const sqw_stream_rules stream_rules = {
    .open = sqw_open_frame_stream,
    .ready = sqw_frames_ready,
    .first_needed = sqw_first_sample_needed,
};

const sqw_operator sqw_stft_operator = {
    .name = "stft",
    .traits = SQW_TAKES_WINDOW | SQW_IS_LINEAR,
    .problem_size = sizeof(sqw_stft_problem),
    .init = init,
    .release = sqw_transform_release,
    .describe = describe,
    .count_rows = sqw_count_frames,
    .check = check,
    .stream = &stream_rules,
};
