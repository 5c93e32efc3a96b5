/* What stft, istft and features share on the GPU.
 *
 * A block of threads keeps a tile of frames in shared memory, as [point][frame], from their samples
 * to their results. Analysis turns samples into frames; synthesis overlap-adds frames into samples.
 * Each is the other's gradient. */
#ifndef SQW_CUDA_SPECTRAL_SPECTRAL_CUH
#define SQW_CUDA_SPECTRAL_SPECTRAL_CUH

#include "cuda/rows.cuh"

extern "C" {
#include "ops/features.h"
}

namespace sqw
{

/* The mel filters whose bands may cover a bin. */
struct column_range {
    int32_t first, end;
};

/* The problem's constants, with their arrays on the device. */
struct spectral_tables {
    sqw_fft fft;
    const void *window;
    const int32_t *sample_order;
    const void *squares; /* istft */
    sqw_recipe recipe;   /* features; all zeros otherwise */
    const column_range *readers;
};

struct spectral_state {
    gpu device;
    spectral_tables tables;
};

constexpr int FRAME_INFO_BYTES = 176; /* for each frame's frame_info, before the arrays */

/* A tile has 2^shift frames, and each of its arrays a row for each point, bin or column. A frame
 * that shared memory cannot hold is spilled: each block then has its arrays in the workspace. */
struct tiling {
    int shift, threads;
    int64_t convolved, power, spectrum, values; /* bytes from the points */
    int64_t bytes;
    int64_t spilled_blocks;
    char *spill;
};

/* One more than the frames, which spreads a column over the banks. */
static __host__ __device__ constexpr int pitch_of(int shift)
{
    return shift ? (1 << shift) + 1 : 1;
}

static __host__ __device__ constexpr int info_bytes(int shift)
{
    return ((FRAME_INFO_BYTES << shift) + 127) / 128 * 128;
}

/* What is known of one column of one clip. */
struct column_summary {
    sqw_moments moments;
    sqw_statistics statistics;
    double to_peak;     /* backward: the column's share of the gradient of the clip's peak */
    int64_t peak_frame; /* backward: the first that holds the clip's peak, or -1 */
};

/* What a pass over the frames does with their features. */
enum feature_use { STORE, ONLY_FIND_PEAKS, FINISH_AND_STORE };

struct spectral_task : spectral_tables {
    sqw_framing framing;
    int parts;
    tiling tiles;

    sqw_batch clips;   /* read by analysis, and by the gradient of features */
    sqw_batch samples; /* written by synthesis */
    sqw_batch frames;  /* written by analysis, read by synthesis */
    bool adjoint;      /* the task is the other direction's gradient */
    bool by_rows;      /* a frame's columns are neighbours in `frames` */
    bool in_pairs;     /* and its complex numbers are whole and aligned */

    int64_t left_pad; /* synthesis: row r of `samples` is the clip's sample r - left_pad */
    int64_t run;      /* synthesis: the rows that a block takes at a time */

    feature_use use;
    void *peaks;               /* [sequences], if the recipe needs them */
    column_summary *summaries; /* [sequences][columns] */
};

sqw_status upload_transform(const sqw_problem *problem, gpu *state, queue q);
void name_spectral_kernel(const sqw_problem *problem, const void *state, char *text,
                          size_t capacity);

static inline const sqw_transform *transform_of(const sqw_job *job)
{
    return (const sqw_transform *)job->problem;
}

/* A task on `frames`. Spilled tiles are cut from the arena, here and below. */
spectral_task take_task(sqw_arena *arena, const sqw_job *job, const sqw_batch &frames);
void set_frames(spectral_task *task, const sqw_batch &frames);

/* The gradient of analysis needs a temporary batch of the clips with their padding. The first
 * function makes that the task's samples. The second synthesises into it, and then adds the
 * padding's gradient to the samples that it came from, giving grad_input. */
void take_padded_clips(sqw_arena *arena, const sqw_job *job, spectral_task *task);
typedef sqw_status spectral_step(queue q, const spectral_task &task);
sqw_status analysis_backward(const sqw_job *job, queue q, const spectral_task &task,
                             spectral_step *synthesis);

/* kernels/stft.cu */
template <typename Real> sqw_status analyse(queue q, const spectral_task &task);
template <typename Real> sqw_status synthesise(queue q, const spectral_task &task);

/* kernels/features.cu. The second fills the summaries from the clips, without storing a frame. */
template <typename Real> sqw_status compute_features(queue q, const spectral_task &task);
template <typename Real> sqw_status summarise_clips(queue q, const spectral_task &task);
template <typename Real> sqw_status features_backward(queue q, const spectral_task &task);

/* kernels/clips.cu. The first three work on the stored frames, in place. */
template <typename Real> sqw_status summarise_frames(queue q, const spectral_task &task);
template <typename Real> sqw_status finish_frames(queue q, const spectral_task &task);
template <typename Real>
sqw_status finish_backward(queue q, const spectral_task &task, const sqw_batch &grad_output);
template <typename Real>
sqw_status fold_gradient(queue q, const spectral_task &task, const sqw_batch &grad_input);
template <typename Real>
sqw_status divide_by_envelope(queue q, const spectral_task &task, const sqw_batch &grad_output);

} // namespace sqw

#endif
