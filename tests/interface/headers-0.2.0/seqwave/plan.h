/* The verbs that all operators share.
 *
 * A plan holds an operator's options and constants, and no batch shape. It belongs to the device
 * in its options, never changes, and may be run by many threads at once. Arrays in the options are
 * in host memory and are copied. Named choices are strings, in any letter case.
 *
 * Options and arguments start with their own size, so that later releases can add fields at the
 * end and still accept programs built before. Always start from the matching sqw_*_defaults
 * function. */
#ifndef SEQWAVE_PLAN_H
#define SEQWAVE_PLAN_H

#include <stdbool.h>
#include <string.h>

#include "seqwave/tensor.h"

typedef struct sqw_plan sqw_plan;

/* The tensors of one run, by role, all on the plan's device. A tensor that is written may overlap
 * no other, nor the workspace. */
typedef struct sqw_args {
    size_t size;
    const sqw_tensor *input;
    const sqw_tensor *output;

    /* Arrays that change from run to run, in place of the plan's own. */
    const sqw_tensor *window;       /* stft */
    const sqw_tensor *weight;       /* sequence_conv */
    const sqw_tensor *bias;         /* sequence_conv */
    const sqw_tensor *padding_data; /* sequence_conv */

    /* For sqw_backward, each shaped like its namesake. It reads the first and overwrites those of
     * the others that are not NULL. */
    const sqw_tensor *grad_output;
    const sqw_tensor *grad_input;
    const sqw_tensor *grad_weight;
    const sqw_tensor *grad_bias;
    const sqw_tensor *grad_padding_data;

    /* Scratch memory on the plan's device, of any alignment. Given one, a run allocates nothing
     * and uses as many threads as fit in it. With NULL, a run on the CPU allocates its own. */
    void *workspace;
    size_t workspace_size;

    void *stream;    /* a cudaStream_t; a run only enqueues work and never waits for the GPU */
    int64_t threads; /* at most this many; 0 for sqw_get_num_threads() */
} sqw_args;

static inline sqw_args sqw_args_defaults(void)
{
    sqw_args args;
    memset(&args, 0, sizeof args);
    args.size = sizeof args;
    return args;
}

/* Describes the result for `input` as a contiguous tensor with no data and no offsets. For a
 * ragged result `sequences` is set, and sqw_output_offsets gives its [sequences + 1] offsets.
 * Neither call reads the input's data. */
SQW_API sqw_status sqw_output_shape(const sqw_plan *plan, const sqw_tensor *input,
                                    sqw_tensor *output);
SQW_API sqw_status sqw_output_offsets(const sqw_plan *plan, const sqw_tensor *input,
                                      int64_t *offsets);

/* The workspace with which sqw_run uses all its threads. It depends on the options, the threads
 * and the number of sequences, never on their lengths. `args` needs `input` and the arrays that
 * the run will bring; no data is read. */
SQW_API sqw_status sqw_workspace_size(const sqw_plan *plan, const sqw_args *args, size_t *bytes);

/* Computes args->output, which has the type, shape and offsets given above and any strides. */
SQW_API sqw_status sqw_run(const sqw_plan *plan, const sqw_args *args);

/* The short way, on the CPU: allocates the result and its offsets, and runs. */
SQW_API sqw_status sqw_apply(const sqw_plan *plan, const sqw_tensor *input, sqw_tensor *output);

/* Frees a result of sqw_apply, and no other tensor. */
SQW_API void sqw_tensor_free(sqw_tensor *tensor);

/* Computes gradients from args->grad_output, with the same bits at any thread count. A complex
 * gradient is d/d(real) + i d/d(imaginary), as in PyTorch.
 *
 * mirror_pad, stft and istft are linear, so `input` may be NULL. The other operators read it.
 * `output`, if given, is the forward result, which can save computing it again. The workspace may
 * grow with the input; its query takes the tensors of the call, with or without data. */
SQW_API sqw_status sqw_backward(const sqw_plan *plan, const sqw_args *args);
SQW_API sqw_status sqw_backward_workspace_size(const sqw_plan *plan, const sqw_args *args,
                                               size_t *bytes);

/* The plan in words, for people: its operator and options, then the kernel that it chose. The text
 * lasts as long as the plan, and its form may change between releases. */
SQW_API const char *sqw_plan_text(const sqw_plan *plan);

/* Likely mistakes in the options, each with what to write instead. They count from 0, with NULL
 * past the last, and last as long as the plan. */
SQW_API const char *sqw_plan_warning(const sqw_plan *plan, int index);

/* A likely mistake in the shape of an input that the plan accepts, or NULL. It reads no data, and
 * the text lasts until the thread's next call of this function. */
SQW_API const char *sqw_input_warning(const sqw_plan *plan, const sqw_tensor *input);

/* NULL is ignored. On a GPU it may wait for the device, so that enqueued runs stay valid. */
SQW_API void sqw_plan_destroy(sqw_plan *plan);

#endif
