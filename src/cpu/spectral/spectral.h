/* What stft, istft and features share on the CPU.
 *
 * Their kernels put one frame in each vector lane. A block of frames is thus laid out as
 * [point][lane], and no butterfly needs a shuffle. Analysis turns samples into frames, and
 * synthesis overlap-adds frames into samples. Each is the gradient of the other. */
#ifndef SQW_CPU_SPECTRAL_SPECTRAL_H
#define SQW_CPU_SPECTRAL_SPECTRAL_H

#include "cpu/dispatch.h"
#include "cpu/thread_arena.h"
#include "ops/features.h"

enum { SQW_MAX_LANES = 16 };

typedef struct sqw_spectral_task {
    const sqw_transform *transform;
    const void *window;
    const sqw_batch *samples; /* written by synthesis, read by analysis */
    const sqw_batch *frames;  /* written by analysis, read by synthesis */
    bool adjoint;             /* the task computes the gradient of the other direction */

    int64_t left_pad;    /* synthesis: row r of `samples` is the clip's sample r - left_pad */
    const void *squares; /* synthesis: the squared window, to divide by the envelope */

    const sqw_recipe *recipe; /* features */
    bool only_bands;          /* features: `frames` gets the bands and the energy, unconverted */
    const sqw_batch *clips;   /* input samples, for kernels that write `samples` */
} sqw_spectral_task;

/* One thread's scratch for a block of frames. Lengths count vectors; a point is two of them. */
typedef struct sqw_frame_block {
    void *points;      /* the FFT's points, and afterwards the bins */
    void *convolved;   /* Bluestein's second transform */
    void *staging;     /* [win_length][parts]: samples that need converting, or windowed frames */
    void *power;       /* features: [bins] */
    void *values;      /* features: the bands, and then the energy */
    void *converted;   /* features: [frame_columns] */
    void *measured;    /* features backward: [win_length], the samples whose energy was taken */
    void *grad_power;  /* features backward: [bins] */
    void *grad_points; /* features backward: like `points` */
    void *sums;        /* synthesis: [capacity][parts] reals */
    void *envelope;    /* [envelope_length][parts] reals; the length is a multiple of the hop */
    int64_t capacity, envelope_length;
} sqw_frame_block;

/* Frames `first` to `first` + `count` - 1 of a clip that has `frames`; they may reach outside it. A
 * plane is [count][frame_columns] reals. The frames' own is followed by one for each order of
 * deltas. */
typedef struct sqw_frame_tile {
    void *planes;
    int64_t first, count, frames;
} sqw_frame_tile;

/* Computes rows `first` to `end` - 1 of the batch that the task writes. */
typedef void sqw_spectral_kernel(const sqw_spectral_task *task, const sqw_frame_block *block,
                                 int64_t first, int64_t end);

typedef struct sqw_spectral_kernels {
    int lanes;
    sqw_spectral_kernel *analyse, *synthesise, *features_backward;
    sqw_spectral_kernel *divide_by_envelope; /* from `clips` to `samples` */

    /* Also updates peaks[sequence] with the highest value written, unless `peaks` is NULL. */
    void (*features)(const sqw_spectral_task *task, const sqw_frame_block *block, int64_t first,
                     int64_t end, double *peaks);

    /* The later steps of features, on batches of one sequence. `convert` makes frames of bands that
     * were written with only_bands. Its gradient leaves out the steps that need the peak. */
    void (*convert)(const sqw_recipe *recipe, const sqw_frame_block *block, const sqw_batch *bands,
                    double peak, const sqw_batch *frames);
    void (*convert_backward)(const sqw_recipe *recipe, const sqw_frame_block *block,
                             const sqw_batch *grad_frames, const sqw_batch *grad_bands);

    /* Both first raise each value to `floor`. The second works in place. */
    void (*add_moments)(const sqw_batch *from, double floor, sqw_clip_summary *summary);
    void (*finish)(const sqw_batch *rows, double floor, const sqw_normaliser *normalisers);

    /* Writes a clip's rows from `first` on, from a tile whose first plane has those of their frames
     * that lie in the clip. `scratch` holds two vectors for each column. The gradient needs a tile
     * of the whole clip and the deltas' reach, and leaves its result in the first plane. */
    void (*write_rows)(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t first,
                       const sqw_batch *to, void *scratch);
    void (*rows_backward)(const sqw_row_recipe *recipe, const sqw_batch *gradient,
                          const sqw_frame_tile *tile);

    /* The gradient of padding and pre-emphasis, for one clip. It overwrites `padded`. */
    void (*fold_gradient)(const sqw_framing *framing, const sqw_batch *padded, const sqw_batch *to);
} sqw_spectral_kernels;

/* The engines' state. */
typedef struct sqw_spectral_state {
    const sqw_spectral_kernels *wide, *narrow; /* many frames at a time, and one */
    sqw_tier tier;
} sqw_spectral_state;

sqw_status sqw_spectral_prepare(const sqw_problem *problem, void *state);
void sqw_name_spectral_kernel(const sqw_problem *problem, const void *state, char *text,
                              size_t capacity);

typedef enum sqw_spectral_direction { SQW_ANALYSIS, SQW_SYNTHESIS } sqw_spectral_direction;

/* The kernels that suit a job of so many frames. */
const sqw_spectral_kernels *sqw_spectral_kernels_for(const sqw_job *job, int64_t frames);

/* Takes a thread's block from the arena. `recipe` is NULL except for features. */
sqw_frame_block sqw_take_frame_block(sqw_arena *arena, const sqw_job *job, const sqw_recipe *recipe,
                                     sqw_spectral_direction direction);

/* The scratch of a job that needs a block per thread. */
sqw_scratch sqw_spectral_scratch(const sqw_job *job, const sqw_recipe *recipe,
                                 sqw_spectral_direction direction, int64_t frames);

/* Runs a kernel over all that the task writes, on the job's threads. */
void sqw_run_spectral(const sqw_job *job, const sqw_spectral_task *task,
                      sqw_spectral_direction direction, sqw_spectral_kernel *kernel);

/* The gradient of analysis needs a temporary batch of the clips with their padding. The first
 * function takes that batch from the arena. The second synthesises into it with `kernel`, and
 * then adds the padding's gradient to the samples that it came from, giving grad_input. */
sqw_batch sqw_take_padded_clips(sqw_arena *arena, const sqw_job *job);
void sqw_analysis_backward(const sqw_job *job, sqw_spectral_task task, sqw_spectral_kernel *kernel,
                           const sqw_batch *padded);

#endif
