#include "ops/resample.h"

#include "base/tensor.h"
#include "ops/transform.h"
#include "seqwave/resample.h"

typedef sqw_resample_options options_type;

enum { HQ, TORCHAUDIO, SCIPY };
static const char *const method_names[] = {"hq", "torchaudio", "scipy", NULL};
static const char *const window_names[] = {"sinc_interp_hann", "sinc_interp_kaiser", NULL};

static const sqw_option option_table[] = {
    {SQW_OPTION(dtype, "of the samples"), SQW_INPUT_DTYPE,
     SQW_DEFAULT(DTYPE, integer, SQW_FLOAT32)},
    {SQW_OPTION(orig_rate, "the input's sample rate"), SQW_INTEGER(1, SQW_MAX_RESAMPLE_RATE),
     SQW_REQUIRED},
    {SQW_OPTION(new_rate, "the result's sample rate"), SQW_INTEGER(1, SQW_MAX_RESAMPLE_RATE),
     SQW_REQUIRED},
    {SQW_OPTION(method, "the filter"), SQW_CHOICE(method_names), SQW_DEFAULT(TEXT, text, "hq")},
    {SQW_OPTION(lowpass_filter_width, "for torchaudio: zero crossings a side; unless given, 6"),
     SQW_INTEGER(1, SQW_MAX_RESAMPLE_TAPS / 2), SQW_NULLABLE},
    {SQW_OPTION(rolloff, "for torchaudio: the cutoff, up to 1; unless given, 0.99"), SQW_REAL,
     SQW_NULLABLE},
    {SQW_OPTION(resampling_method, "for torchaudio: the window; unless given, Hann's"),
     SQW_CHOICE(window_names), SQW_NULLABLE},
    {SQW_OPTION(beta, "for torchaudio: of the Kaiser window; unless given, 14.77"), SQW_REAL,
     SQW_NULLABLE},
};

static const sqw_lowpass scipy_lowpass = {1, 10, .is_kaiser = true, .beta = 5, .unit_mean = true};

/* The shortest Kaiser window that keeps hq's promise with 0.001 dB and 2 dB to spare. */
static const sqw_lowpass hq_lowpass = {0.9497, 80, .is_kaiser = true, .beta = 12.6};

/* That filter is long, so between distant rates it runs at only 5/4 of the lower one. This short
 * filter covers the rest of the way. Whatever it lets alias lands in the long one's stopband. */
static const sqw_lowpass hq_wide_lowpass = {0.955, 16.5, .is_kaiser = true, .beta = 12.6};

/* What samples of this type are computed as; int16 becomes float32. */
static sqw_dtype working_dtype(sqw_dtype dtype)
{
    return dtype == SQW_INT16 ? SQW_FLOAT32 : dtype;
}

/* Fills in torchaudio's defaults, so that the plan prints them. */
static sqw_status torchaudio_lowpass(options_type *options, sqw_lowpass *lowpass)
{
    static const double default_rolloff = 0.99, default_beta = 14.769656459379492;
    if (options->lowpass_filter_width == SQW_AUTO)
        options->lowpass_filter_width = 6;
    if (!options->rolloff)
        options->rolloff = &default_rolloff;
    if (!options->resampling_method)
        options->resampling_method = window_names[0];
    const bool is_kaiser = sqw_same_word(options->resampling_method, window_names[1]);
    if (options->beta && !is_kaiser)
        return sqw_invalid("beta is given, but only resampling_method \"%s\" takes it",
                           window_names[1]);
    if (is_kaiser && !options->beta)
        options->beta = &default_beta;

    const double rolloff = *options->rolloff, beta = is_kaiser ? *options->beta : 0;
    if (!(rolloff > 0 && rolloff <= 1))
        return sqw_invalid("rolloff is %g, but must be above 0 and at most 1", rolloff);
    if (!(beta >= 0 && beta <= SQW_MAX_BETA))
        return sqw_invalid("beta is %g, but must be from 0 to %d", beta, SQW_MAX_BETA);
    *lowpass = (sqw_lowpass){.cutoff = rolloff,
                             .half_width = (double)options->lowpass_filter_width / rolloff,
                             .is_kaiser = is_kaiser,
                             .beta = beta};
    return SQW_OK;
}

static sqw_status choose_lowpass(options_type *options, int method, sqw_lowpass *lowpass)
{
    if (method == TORCHAUDIO)
        return torchaudio_lowpass(options, lowpass);
    const char *stray = options->lowpass_filter_width != SQW_AUTO ? "lowpass_filter_width"
                        : options->rolloff                        ? "rolloff"
                        : options->resampling_method              ? "resampling_method"
                        : options->beta                           ? "beta"
                                                                  : NULL;
    if (stray)
        return sqw_invalid("%s is given, but method is \"%s\", and only \"torchaudio\" takes it",
                           stray, method_names[method]);

    *lowpass = method == HQ ? hq_lowpass : scipy_lowpass;
    return SQW_OK;
}

static sqw_status check_size(const options_type *options, const sqw_lowpass *lowpass)
{
    const int64_t lower = sqw_min(options->orig_rate, options->new_rate);
    const int64_t higher = sqw_max(options->orig_rate, options->new_rate);
    if (higher > lower * SQW_MAX_RESAMPLE_RATIO)
        return sqw_invalid("orig_rate is %" PRId64 " and new_rate is %" PRId64
                           ", but neither may be more than %d times the other",
                           options->orig_rate, options->new_rate, SQW_MAX_RESAMPLE_RATIO);
    const double taps = 2 * lowpass->half_width * (double)higher / (double)lower;
    if (taps > SQW_MAX_RESAMPLE_TAPS)
        return sqw_invalid("lowpass_filter_width and rolloff give a filter of %.6g taps at these "
                           "rates, but it may have at most %d",
                           taps, SQW_MAX_RESAMPLE_TAPS);
    return SQW_OK;
}

/* Appends a stage from one rate to another, and puts its transpose first in the gradient. */
static sqw_status add_stage(sqw_resample_problem *resample, const sqw_lowpass *lowpass,
                            int64_t from, int64_t to)
{
    sqw_cascade *forward = &resample->forward, *backward = &resample->backward;
    memmove(backward->stages + 1, backward->stages,
            (size_t)backward->count++ * sizeof *backward->stages);
    return sqw_polyphase_init(&forward->stages[forward->count++], &backward->stages[0], lowpass,
                              from, to, resample->precision);
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_resample_problem *resample = (sqw_resample_problem *)problem;
    options_type *options = given;
    const sqw_dtype precision = resample->precision = working_dtype(options->dtype);
    if (precision != SQW_FLOAT32 && precision != SQW_FLOAT64)
        return sqw_fail(SQW_INVALID_TYPE,
                        "the samples' dtype is %s, but must be float32, float64 or int16",
                        sqw_dtype_name(options->dtype));
    const int method = sqw_index_of(options->method, method_names);
    sqw_lowpass lowpass;
    SQW_TRY(choose_lowpass(options, method, &lowpass));
    SQW_TRY(check_size(options, &lowpass));

    problem->input_rate = options->orig_rate;
    const int64_t from = options->orig_rate, to = options->new_rate, common = sqw_gcd(from, to);
    problem->input_layout.axes = problem->output_layout.axes = SQW_AXES_SAMPLES;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the table has refused a rate of 0
    problem->length = (sqw_axis_rule){0, to / common, from / common - 1, from / common};
    if (method == HQ && from >= 2 * to) {
        SQW_TRY(add_stage(resample, &hq_wide_lowpass, 4 * from, 5 * to));
        return add_stage(resample, &lowpass, 5, 4);
    }
    if (method == HQ && to >= 2 * from) {
        SQW_TRY(add_stage(resample, &lowpass, 4, 5));
        return add_stage(resample, &hq_wide_lowpass, 5 * from, 4 * to);
    }
    return from == to ? SQW_OK : add_stage(resample, &lowpass, from, to);
}

static void release(sqw_problem *problem)
{
    sqw_resample_problem *resample = (sqw_resample_problem *)problem;
    for (int s = 0; s < resample->forward.count; s++) {
        sqw_polyphase_release(&resample->forward.stages[s]);
        sqw_polyphase_release(&resample->backward.stages[s]);
    }
}

static sqw_status check_length(const sqw_problem *problem, int64_t sequence, int64_t length)
{
    (void)problem, (void)sequence;
    return sqw_check_range("a clip's length", length, 0, SQW_MAX_RESAMPLE_LENGTH);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_dtype precision = ((const sqw_resample_problem *)problem)->precision;
    if (working_dtype(input->dtype) != precision)
        return sqw_fail(SQW_INVALID_TYPE, "input is %s, but this plan takes %s%s",
                        sqw_dtype_name(input->dtype), sqw_dtype_name(precision),
                        precision == SQW_FLOAT32 ? " or int16" : "");
    const int last = input->rank - 1;
    if (input->offsets && last)
        return sqw_invalid("input has shape %s, but ragged or streamed samples must have rank 1",
                           sqw_shape_text(input).text);
    if (!input->offsets)
        SQW_TRY(check_length(problem, 0, input->shape[last]));
    *output = sqw_leading_axes(precision, last);
    sqw_append_time_axis(output, problem, last);
    return SQW_OK;
}

static void doubt_input(const sqw_problem *problem, const sqw_tensor *input, sqw_writer *out)
{
    (void)problem;
    sqw_doubt_channels_last(input, 64, out);
}

static const sqw_cascade *cascade_of(const sqw_problem *problem)
{
    return &((const sqw_resample_problem *)problem)->forward;
}

static sqw_status open_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    const sqw_cascade *cascade = cascade_of(problem);
    *chunk = sqw_vector(NULL, ((const sqw_resample_problem *)problem)->precision, 0);
    *history = 1;
    for (int s = cascade->count - 1; s >= 0; s--)
        *history = sqw_inputs_under(&cascade->stages[s], *history);
    return SQW_OK;
}

static int64_t ready(const sqw_problem *problem, int64_t seen)
{
    const sqw_cascade *cascade = cascade_of(problem);
    for (int s = 0; s < cascade->count; s++)
        seen = sqw_first_output_over(&cascade->stages[s], seen);
    return sqw_max(seen, 0);
}

static int64_t first_needed(const sqw_problem *problem, int64_t done, int64_t seen)
{
    (void)seen;
    const sqw_cascade *cascade = cascade_of(problem);
    for (int s = cascade->count - 1; s >= 0; s--)
        done = sqw_first_input(&cascade->stages[s], done);
    return done;
}

static const sqw_stream_rules stream_rules = {
    .open = open_stream,
    .ready = ready,
    .first_needed = first_needed,
};

const sqw_operator sqw_resample_operator = {
    .info = {"resample", "Change the sample rate", SQW_IS_LINEAR | SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, beta)},
    .problem_size = sizeof(sqw_resample_problem),
    .init = init,
    .release = release,
    .describe = describe,
    .check_length = check_length,
    .doubt_input = doubt_input,
    .stream = &stream_rules,
};
