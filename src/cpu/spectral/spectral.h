/* What stft, istft and features share on the CPU.
 *
 * Their kernels put one frame in each vector lane, so a block of frames is [point][lane] and no
 * butterfly shuffles. Analysis turns samples into frames; synthesis overlap-adds frames into
 * samples. Each is the other's gradient. */
#ifndef SQW_CPU_SPECTRAL_SPECTRAL_H
#define SQW_CPU_SPECTRAL_SPECTRAL_H

#include "cpu/thread_arena.h"
#include "ops/features.h"

enum { SQW_MOST_LANES = 16 };

typedef struct sqw_spectral_task {
    const sqw_transform *transform;
    const void *taps;
    const sqw_batch *samples; /* written by synthesis, read by analysis */
    const sqw_batch *frames;  /* the other way round */
    bool adjoint;             /* the task is the other direction's gradient */

    int64_t lead;        /* synthesis: row r of `samples` is sample r - lead of the clip */
    const void *squares; /* synthesis: the squared window, to divide by the envelope */

    const sqw_recipe *recipe; /* features */
    const sqw_batch *clips;   /* samples to read, where `samples` is written */
} sqw_spectral_task;

/* One thread's scratch. Lengths are in vectors, or pairs of them for points. */
typedef struct sqw_block {
    void *points;      /* the FFT's, and then the bins */
    void *convolved;   /* Bluestein's second transform */
    void *staging;     /* [win_length][parts]: samples that need converting, or windowed frames */
    void *power;       /* features: [bins] */
    void *values;      /* features: [columns] */
    void *grad_power;  /* their gradient: [bins] */
    void *grad_points; /* their gradient: like `points` */
    void *sums;        /* synthesis: [capacity][parts] reals */
    void *envelope;    /* [envelope_length][parts] reals; the length is a multiple of the hop */
    int64_t capacity, envelope_length;
} sqw_block;

/* Rows `first` to `end` - 1 of what the task writes. */
typedef void sqw_spectral_kernel(const sqw_spectral_task *task, const sqw_block *block,
                                 int64_t first, int64_t end);

typedef struct sqw_spectral_kernels {
    int lanes;
    sqw_spectral_kernel *analyse, *synthesise, *features_backward;
    sqw_spectral_kernel *divide_by_envelope; /* from `clips` to `samples` */

    /* Raises peaks[sequence] to the values that it writes, unless `peaks` is NULL. */
    void (*features)(const sqw_spectral_task *task, const sqw_block *block, int64_t first,
                     int64_t end, double *peaks);

    /* The whole-clip steps of features, on batches of one sequence. `to` may be `from`. */
    void (*add_moments)(const sqw_recipe *recipe, const sqw_batch *from, sqw_clip_summary *summary);
    void (*finish)(const sqw_recipe *recipe, const sqw_batch *from, const sqw_batch *to,
                   double peak, const sqw_normaliser *normalisers);

    /* The gradient of padding and pre-emphasis, for one clip; it uses `padded` up. */
    void (*fold_gradient)(const sqw_framing *framing, const sqw_batch *padded, const sqw_batch *to);
} sqw_spectral_kernels;

/* The engines' state. */
typedef struct sqw_spectral_state {
    const sqw_spectral_kernels *wide, *narrow;
} sqw_spectral_state;

sqw_status sqw_spectral_prepare(const sqw_problem *problem, void *state);

typedef enum sqw_spectral_direction { SQW_ANALYSIS, SQW_SYNTHESIS } sqw_spectral_direction;

/* The kernels that suit a job of so many frames. */
const sqw_spectral_kernels *sqw_spectral_kernels_for(const sqw_job *job, int64_t frames);

/* Cuts a thread's block from the arena; `recipe` is NULL but for features. */
sqw_block sqw_take_block(sqw_arena *arena, const sqw_job *job, const sqw_recipe *recipe,
                         sqw_spectral_direction direction);

/* The scratch of a job that needs a block per thread. */
sqw_scratch sqw_spectral_scratch(const sqw_job *job, const sqw_recipe *recipe,
                                 sqw_spectral_direction direction, int64_t frames);

/* Runs a kernel over all that the task writes, on the job's threads. */
void sqw_run_spectral(const sqw_job *job, const sqw_spectral_task *task,
                      sqw_spectral_direction direction, sqw_spectral_kernel *kernel);

/* The gradient of analysis goes through a batch of the clips with their padding. The first cuts it
 * from the arena. The second synthesises into it with `kernel`, and folds it into grad_input. */
sqw_batch sqw_take_padded_clips(sqw_arena *arena, const sqw_job *job);
void sqw_analysis_backward(const sqw_job *job, sqw_spectral_task task, sqw_spectral_kernel *kernel,
                           const sqw_batch *padded);

#endif
