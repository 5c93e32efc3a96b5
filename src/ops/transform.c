#include "ops/transform.h"

#include "base/memory.h"
#include "base/scalar.h"
#include "base/tensor.h"
#include "ops/fft.h"

const char *const sqw_pad_mode_names[] = {"reflect", "symmetric", "constant", "replicate", NULL};
const char *const sqw_stft_pad_mode_names[] = {"reflect",   "symmetric", "constant",
                                               "replicate", "circular",  NULL};
const char *const sqw_window_align_names[] = {"center", "left", NULL};

sqw_status sqw_check_window(const sqw_tensor *window, int64_t win_length, bool may_be_complex)
{
    if (!may_be_complex || !sqw_is_complex(window->dtype))
        SQW_TRY(sqw_check_float32_or_64("window", window));
    if (window->rank != 1 || window->shape[0] != win_length)
        return sqw_invalid("window has shape %s, but must have one axis of win_length, %" PRId64,
                           sqw_shape_text(window).text, win_length);
    return SQW_OK;
}

static sqw_status resolve_framing(sqw_framing *framing, const sqw_transform_options *options)
{
    const int64_t n_fft = options->n_fft;
    const int64_t hop =
        options->hop_length == SQW_AUTO ? sqw_max(n_fft / 4, 1) : options->hop_length;
    SQW_TRY(sqw_check_range("hop_length", hop, 1, INT32_MAX));

    const sqw_tensor *values = options->window_values;
    if (values)
        SQW_TRY(sqw_check_host_array("window", values));
    const int64_t unless_given = values ? values->shape[values->rank - 1] : n_fft;
    const int64_t win_length = options->win_length == SQW_AUTO ? unless_given : options->win_length;
    if (win_length < 1 || win_length > n_fft)
        return sqw_invalid("win_length, the window's length, is %" PRId64
                           ", but must be from 1 to n_fft, %" PRId64,
                           win_length, n_fft);
    if (values)
        SQW_TRY(sqw_check_window(values, win_length, options->has_complex_window));

    const bool aligned_left = sqw_same_word(options->window_align, "left");
    const int64_t left = aligned_left ? 0 : (n_fft - win_length) / 2;
    const int64_t pad = options->center ? n_fft / 2 : 0;
    *framing = (sqw_framing){
        .n_fft = n_fft,
        .hop = hop,
        .win_length = win_length,
        .left = left,
        .start = left - pad,
        .slack = 2 * pad - n_fft + hop,
        .pad_mode = (sqw_pad_mode)sqw_index_of(options->pad_mode, sqw_stft_pad_mode_names),
    };
    return SQW_OK;
}

static double element(const sqw_tensor *vector, int64_t k, int part)
{
    if (part && !sqw_is_complex(vector->dtype))
        return 0;
    const int64_t size = (int64_t)sqw_dtype_size(vector->dtype);
    const char *at = (const char *)vector->data + k * vector->strides[0] * size + part * size / 2;
    return sqw_read_scalar(at, sqw_part_dtype(vector->dtype));
}

static sqw_status make_window(sqw_transform *transform, const sqw_transform_options *options)
{
    if (options->window && options->window_values)
        return sqw_invalid("window is \"%.40s\" and window_values is given too; give only one",
                           options->window);
    const int shape = options->window ? sqw_index_of(options->window, sqw_window_names) : 0;

    const int64_t length = transform->framing.win_length;
    const int parts = 1 + transform->has_complex_window;
    transform->window = sqw_alloc(length * parts, sizeof *transform->window);
    if (!transform->window)
        return SQW_OUT_OF_MEMORY;
    for (int64_t k = 0; k < length; k++)
        for (int part = 0; part < parts; part++)
            transform->window[k * parts + part] = options->window_values
                                                      ? element(options->window_values, k, part)
                                                      : sqw_window_value(shape, k, length);
    return SQW_OK;
}

static sqw_status make_sample_order(sqw_transform *transform)
{
    const sqw_fft *fft = &transform->fft;
    const int64_t left = transform->framing.left * transform->parts;
    const int64_t count = transform->framing.win_length * transform->parts;
    transform->sample_order = sqw_alloc(count, sizeof *transform->sample_order);
    if (!transform->sample_order)
        return SQW_OUT_OF_MEMORY;
    const int paired = fft->kind != SQW_FFT_REAL_ODD;
    for (int64_t k = 0; k < count; k++) {
        const int64_t point = (left + k) >> paired, part = (left + k) & paired;
        transform->sample_order[k] = 2 * fft->order[point ? fft->size - point : 0] + (int32_t)part;
    }
    return SQW_OK;
}

sqw_status sqw_transform_init(sqw_transform *transform, const sqw_transform_options *options)
{
    transform->precision = options->precision;
    transform->parts = options->is_complex ? 2 : 1;
    transform->has_complex_window = options->has_complex_window;
    SQW_TRY(resolve_framing(&transform->framing, options));
    SQW_TRY(make_window(transform, options));
    SQW_TRY(sqw_fft_init(&transform->fft, options->n_fft, options->is_complex, options->precision));
    return make_sample_order(transform);
}

void sqw_write_scaled_window(const sqw_transform *transform, const sqw_tensor *window, void *scaled)
{
    const int64_t size = (int64_t)sqw_dtype_size(transform->precision);
    for (int64_t k = 0; k < window->shape[0]; k++)
        for (int part = 0; part < transform->parts; part++)
            sqw_write_scalar(
                (char *)scaled + (k * transform->parts + part) * size, transform->precision,
                element(window, k, transform->has_complex_window ? part : 0) * transform->gain);
}

sqw_status sqw_transform_scale_window(sqw_transform *transform, double scale)
{
    const int64_t length = transform->framing.win_length;
    transform->gain = transform->parts == 1 ? scale / 2 : scale;
    transform->scaled_window = sqw_alloc(length, sqw_dtype_size(sqw_sample_dtype(transform)));
    if (!transform->scaled_window)
        return SQW_OUT_OF_MEMORY;
    const sqw_tensor window = sqw_vector(
        transform->window, transform->has_complex_window ? SQW_COMPLEX128 : SQW_FLOAT64, length);
    sqw_write_scaled_window(transform, &window, transform->scaled_window);
    return SQW_OK;
}

void sqw_transform_release(sqw_problem *problem)
{
    sqw_transform *transform = (sqw_transform *)problem;
    sqw_fft_release(&transform->fft);
    sqw_free(transform->window);
    sqw_free(transform->scaled_window);
    sqw_free(transform->sample_order);
}

static const sqw_framing *framing_of(const sqw_problem *problem)
{
    return &((const sqw_transform *)problem)->framing;
}

void sqw_set_frame_rule(sqw_transform *transform)
{
    const sqw_framing *framing = &transform->framing;
    transform->base.length =
        framing->pad_to
            ? (sqw_axis_rule){SQW_FIXED_SIZE, 0, sqw_frame_count(framing, framing->pad_to), 1}
            : (sqw_axis_rule){0, 1, framing->slack, framing->hop};
}

sqw_status sqw_describe_frames(const sqw_transform *transform, const sqw_tensor *input,
                               sqw_dtype dtype, int64_t columns, sqw_shape_rule *output)
{
    const sqw_layout layout = transform->base.output_layout;
    const bool pair_axis = layout.is_complex && !sqw_is_complex(dtype);
    const int largest_rank = input->offsets ? 1 : SQW_MAX_RANK - 1 - pair_axis;
    if (input->rank > largest_rank)
        return sqw_invalid("input has shape %s, but %s must have rank %s%d",
                           sqw_shape_text(input).text,
                           input->offsets ? "ragged or streamed samples" : "dense samples",
                           input->offsets ? "" : "1 to ", largest_rank);

    const int last = input->rank - 1;
    const bool time_major = input->offsets || layout.axes == SQW_AXES_TIME_MAJOR;
    *output = sqw_leading_axes(dtype, last);
    if (!time_major)
        sqw_append_fixed_axis(output, columns);
    sqw_append_time_axis(output, &transform->base, last);
    if (time_major)
        sqw_append_fixed_axis(output, columns);
    if (pair_axis)
        sqw_append_fixed_axis(output, 2);
    return SQW_OK;
}

/* Audio files are often read as [time, channels]. That shows as clips far shorter than a frame, in
 * a batch that is at least a frame long. */
void sqw_doubt_channels_last(const sqw_tensor *input, int64_t frame, sqw_writer *out)
{
    enum { MOST_CHANNELS = 64 };
    if (input->offsets || input->rank < 2)
        return;
    const int64_t last = input->shape[input->rank - 1];
    if (last > 0 && last <= sqw_min(frame / 8, MOST_CHANNELS) &&
        input->shape[input->rank - 2] >= frame)
        sqw_write(
            out,
            "input has shape %s, and time must be the last axis, so each clip has only %" PRId64
            " sample%s; if the channels come last, swap the last two axes or mix them down",
            sqw_shape_text(input).text, last, last > 1 ? "s" : "");
}

void sqw_doubt_samples(const sqw_problem *problem, const sqw_tensor *input, sqw_writer *out)
{
    sqw_doubt_channels_last(input, framing_of(problem)->win_length, out);
}

sqw_status sqw_open_frame_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    const sqw_framing *framing = framing_of(problem);
    if (framing->pad_mode == SQW_PAD_CIRCULAR &&
        sqw_reach_before(framing) + sqw_reach_after(framing))
        return sqw_invalid(
            "a stream cannot see the whole clip; set pad_mode to other than circular");
    *chunk = sqw_vector(NULL, sqw_clip_dtype((const sqw_transform *)problem), 0);
    /* A frame waits for its last sample, for the length at which it exists, or for the sample that
     * its start mirrors. */
    const int64_t waiting =
        sqw_max(sqw_max(framing->win_length, framing->hop - framing->slack - framing->start),
                2 * sqw_reach_before(framing));
    *history = sqw_max(waiting, sqw_reach_after(framing)) + 2;
    return SQW_OK;
}

int64_t sqw_frames_ready(const sqw_problem *problem, int64_t seen)
{
    const sqw_framing *framing = framing_of(problem);
    const int64_t existing = sqw_frame_count(framing, seen);
    if (framing->pad_to && seen >= framing->pad_to)
        return existing;

    /* The first frame's first sample is the furthest that the mirror at the start reaches. */
    if (framing->start < 0 && sqw_fold(framing->start, SQW_MAX_SIZE, framing->pad_mode) >= seen)
        return 0;
    return sqw_min(sqw_first_frame_over(framing, seen), existing);
}

int64_t sqw_first_sample_needed(const sqw_problem *problem, int64_t done, int64_t seen)
{
    const sqw_framing *framing = framing_of(problem);
    if (framing->pad_to && done == sqw_frame_count(framing, seen))
        return seen;
    const int64_t mirrored_at_end = seen - 1 - sqw_reach_after(framing);
    return sqw_min(done * framing->hop + framing->start, mirrored_at_end) - 1; /* pre-emphasis */
}
