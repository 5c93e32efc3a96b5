/* What stft, istft and features have in common: frames, a window and an FFT. */
#ifndef SQW_OPS_TRANSFORM_H
#define SQW_OPS_TRANSFORM_H

#include "math/fft_layout.h"
#include "math/framing.h"
#include "ops/operator.h"
#include "ops/window.h"
#include "seqwave/stft.h"

/* n_fft and the names have been checked, each on its own. */
typedef struct sqw_transform_options {
    int64_t n_fft, hop_length, win_length; /* the last two may be SQW_AUTO */
    const char *window, *window_align, *pad_mode;
    const sqw_tensor *window_values;
    bool center, is_complex; /* the frames, once they are windowed */
    bool has_complex_window;
    sqw_dtype precision;
} sqw_transform_options;

/* The three operators' problems start with this. */
typedef struct sqw_transform {
    sqw_problem base;
    sqw_dtype precision; /* float32 or float64 */
    int parts;           /* of a windowed sample: 2 if complex */
    bool has_complex_window;
    sqw_framing framing;
    sqw_fft fft;
    double *window; /* [win_length], as the options gave it; of pairs if it is complex */

    /* [win_length][parts] in the working precision: the window times `gain`, which is the
     * operator's scale, halved for real samples because their transform comes out doubled. */
    void *scaled_window;
    double gain;

    /* [win_length][parts]: the place of each sample of a frame, counted in reals, after a forward
     * FFT of its bins. The inverse FFT is the forward one with its output read backwards. */
    int32_t *sample_order;
} sqw_transform;

/* Both are in the order of sqw_pad_mode, and the first lacks `circular`. */
extern const char *const sqw_pad_mode_names[], *const sqw_stft_pad_mode_names[];
extern const char *const sqw_window_align_names[];

/* Validates, and makes all but the scaled window. */
sqw_status sqw_transform_init(sqw_transform *transform, const sqw_transform_options *options);
sqw_status sqw_transform_scale_window(sqw_transform *transform, double scale);
void sqw_transform_release(sqw_problem *problem);

/* Fills `scaled` like scaled_window, from a window in host memory that came with a run. */
void sqw_write_scaled_window(const sqw_transform *transform, const sqw_tensor *window,
                             void *scaled);

sqw_status sqw_check_window(const sqw_tensor *window, int64_t win_length, bool may_be_complex);

/* Rows of the tables of stft and istft, around those in which they differ. */
#define SQW_FRAME_OPTIONS                                                                          \
    {SQW_OPTION(n_fft, "the size of the transform"), SQW_INTEGER(1, SQW_MAX_N_FFT), SQW_REQUIRED}, \
        {SQW_OPTION(hop_length, "samples from one frame to the next; unless given, n_fft/4"),      \
         SQW_INTEGER(1, INT32_MAX), SQW_NULLABLE},                                                 \
        {SQW_OPTION(win_length, "unless given, the window's length, or n_fft"),                    \
         SQW_INTEGER(1, SQW_MAX_N_FFT), SQW_NULLABLE},                                             \
        {SQW_OPTION(window, "the window's name; unless given, rectangular"),                       \
         SQW_CHOICE(sqw_window_names), SQW_NULLABLE},                                              \
        {SQW_OPTION(center, "the clip is padded by n_fft/2 at both ends"), SQW_SWITCH,             \
         SQW_DEFAULT(BOOL, integer, true)},                                                        \
        {SQW_OPTION(normalized, "the spectrum is divided by sqrt(n_fft)"), SQW_SWITCH,             \
         SQW_DEFAULT(BOOL, integer, false)},                                                       \
    {                                                                                              \
        SQW_OPTION(onesided, "the spectrum has n_fft/2 + 1 bins, as for real samples"),            \
            SQW_SWITCH, SQW_NULLABLE                                                               \
    }

#define SQW_LAYOUT_OPTIONS                                                                         \
    {SQW_OPTION(window_align, "where a window shorter than n_fft lies"),                           \
     SQW_CHOICE(sqw_window_align_names), SQW_DEFAULT(TEXT, text, "center")},                       \
    {                                                                                              \
        SQW_OPTION(time_major, "[frames, bins] in place of [bins, frames]"), SQW_SWITCH,           \
            SQW_NULLABLE                                                                           \
    }

/* For the operators that turn samples into frames: the length rule, once the framing is final; the
 * output's shape; and the warning about channels that come last. */
void sqw_set_frame_rule(sqw_transform *transform);
sqw_status sqw_describe_frames(const sqw_transform *transform, const sqw_tensor *input,
                               sqw_dtype dtype, int64_t columns, sqw_shape_rule *output);
void sqw_doubt_samples(const sqw_problem *problem, const sqw_tensor *input, sqw_writer *out);
void sqw_doubt_channels_last(const sqw_tensor *input, int64_t frame, sqw_writer *out);

/* And their stream rules. */
sqw_status sqw_open_frame_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history);
int64_t sqw_frames_ready(const sqw_problem *problem, int64_t seen);
int64_t sqw_first_sample_needed(const sqw_problem *problem, int64_t done, int64_t seen);

static inline sqw_dtype sqw_complex_dtype(sqw_dtype precision)
{
    return precision == SQW_FLOAT64 ? SQW_COMPLEX128 : SQW_COMPLEX64;
}

static inline sqw_dtype sqw_sample_dtype(const sqw_transform *transform)
{
    return transform->parts == 2 ? sqw_complex_dtype(transform->precision) : transform->precision;
}

/* Of an analysis's input, which may be real under a complex window. */
static inline sqw_dtype sqw_clip_dtype(const sqw_transform *transform)
{
    return transform->base.input_layout.is_complex ? sqw_complex_dtype(transform->precision)
                                                   : transform->precision;
}

#endif
