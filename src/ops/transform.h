/* What stft, istft and features have in common: frames, a window and an FFT. */
#ifndef SQW_OPS_TRANSFORM_H
#define SQW_OPS_TRANSFORM_H

#include "math/fft_layout.h"
#include "math/framing.h"
#include "ops/operator.h"

typedef struct sqw_transform_options {
    int64_t n_fft, hop_length, win_length; /* the last two may be SQW_AUTO */
    const char *window, *window_align, *pad_mode;
    const sqw_tensor *window_values;
    bool center, is_complex;
    sqw_dtype precision;
} sqw_transform_options;

/* The three operators' problems start with this. */
typedef struct sqw_transform {
    sqw_problem base;
    sqw_dtype precision; /* float32 or float64 */
    int parts;           /* of a sample: 2 if complex */
    sqw_framing framing;
    sqw_fft fft;
    double *window; /* [win_length], as the options gave it */

    /* [win_length][parts] in the working precision: the window times `gain`, which is the
     * operator's scale, halved for real samples because their transform comes out doubled. */
    void *scaled_window;
    double gain;

    /* [win_length][parts]: the place of each sample of a frame, counted in reals, after a forward
     * FFT of its bins. The inverse FFT is the forward one with its output read backwards. */
    int32_t *sample_order;
} sqw_transform;

extern const char *const sqw_pad_mode_names[], *const sqw_window_align_names[];

/* Validates, and makes all but the scaled window. */
sqw_status sqw_transform_init(sqw_transform *transform, const sqw_transform_options *options);
sqw_status sqw_transform_scale_window(sqw_transform *transform, double scale);
void sqw_transform_release(sqw_problem *problem);

/* Fills `scaled` like scaled_window, from a window in host memory that came with a run. */
void sqw_write_scaled_window(const sqw_transform *transform, const sqw_tensor *window,
                             void *scaled);

sqw_status sqw_check_window(const char *name, const sqw_tensor *window, int64_t win_length);

/* For the operators that turn samples into frames: the output's rank and shape, and its rows. */
sqw_status sqw_describe_frames(const sqw_transform *transform, const sqw_tensor *input,
                               int64_t columns, sqw_tensor *output);
sqw_status sqw_count_frames(const sqw_problem *problem, int64_t sequence, int64_t length,
                            int64_t *rows);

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

#endif
