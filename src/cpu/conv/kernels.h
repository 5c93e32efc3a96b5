/* The interface of the convolution's kernels.
 *
 * The names are those of BLIS and XNNPACK. A micro-kernel keeps a tile of mr output rows by nr
 * filters in registers. It sums along k, which runs over taps and channels, at most kc at a time.
 *
 * All the direct methods compute each result by the same chain of operations: start from the bias,
 * then one fused multiply-add per tap and channel, channels running fastest. Rows outside a
 * sequence are multiplied like any other. So the choice of method never changes a bit. */
#ifndef SQW_CPU_CONV_KERNELS_H
#define SQW_CPU_CONV_KERNELS_H

#include "cpu/matrix/matrix.h"

enum {
    SQW_MR = 6,       /* rows of the usual tile */
    SQW_MAX_MR = 8,   /* the most rows that a kernel looks up in a block at once */
    SQW_MIN_KC = 256, /* no tier's kc is smaller */
};

/* Output rows from any number of sequences, with an indirection buffer of pointers to their input
 * rows. Tap j of row r reads indirection[starts[r] + j*tap_step], so no im2col matrix exists and
 * kernels know nothing of boundaries. Each input and output row is contiguous. */
typedef struct sqw_conv_block {
    int64_t rows, positions, tap_step;
    const char **indirection; /* [positions] */
    intptr_t *starts;         /* [rows + SQW_MAX_MR], never decreasing */
    char **outputs;           /* [rows + SQW_MAX_MR] */
    /* For prefetching: where the next block's contiguous input probably starts, or NULL. */
    const char *next_input;
} sqw_conv_block;

/* Repeats a block's last row, so that kernels need only whole tiles. */
static inline void sqw_pad_block(const sqw_conv_block *block)
{
    for (int64_t i = 0; i < SQW_MAX_MR; i++) {
        block->starts[block->rows + i] = block->starts[block->rows - 1];
        block->outputs[block->rows + i] = block->outputs[block->rows - 1];
    }
}

/* What every kernel asserts of its block: it is not empty, it is padded, and the last tap of its
 * last row lies inside the indirection buffer. */
static inline bool sqw_is_valid_block(const sqw_conv_block *block, int64_t taps)
{
    const int64_t last = block->rows - 1;
    return last >= 0 && block->starts[last + SQW_MAX_MR] == block->starts[last] &&
           block->outputs[last + SQW_MAX_MR] == block->outputs[last] &&
           block->starts[last] + (taps - 1) * block->tap_step < block->positions;
}

/* A block without an indirection buffer. The batch's rows are evenly spaced, and are treated as one
 * long sequence: tap j of row r reads position r + j*tap_step. Where that would cross into another
 * sequence, masks[j][r] is all zero bits and the tap reads zero. */
typedef struct sqw_masked_block {
    int64_t rows, positions, tap_step;
    int64_t inside_first, inside_end; /* the positions that `input` has; the others are masked */
    sqw_matrix_view input, output;
    sqw_matrix_view masks; /* a scalar per tap and row; rows are rounded up to SQW_MASK_GRAIN */
    int64_t center_tap;    /* reads the output's own row, and so needs no mask; -1 if none does */
} sqw_masked_block;

enum { SQW_MASK_GRAIN = 64 };

/* Output rows of one sequence whose input is one contiguous array: tap j of row r reads the scalars
 * from r*row_step + j*tap_step on. Each output row is contiguous. */
typedef struct sqw_conv_run {
    const char *input;
    int64_t rows, row_step, tap_step;
    sqw_matrix_view output;
} sqw_conv_run;

/* With no more channels than this, an indirection buffer would cost more than the products. */
enum { SQW_FEW_CHANNELS = 4 };

typedef struct sqw_filter_shape {
    int64_t taps, groups;
    int64_t channels, filters; /* of one group */
} sqw_filter_shape;

/* What a kernel does with its finished sums. */
typedef enum sqw_epilogue {
    SQW_EPILOGUE_STORE,
    SQW_EPILOGUE_RELU,
    SQW_EPILOGUE_ADD /* to the output; only in weight_gradient, and in the GEMM if k <= SQW_MIN_KC
                      */
} sqw_epilogue;

/* The weights of each group are packed into panels of nr filters, each laid out as
 * [tap][channel][filter]. The last panel is filled with zeros up to a multiple of nr_step.
 * Depthwise weights are packed as one group of one channel. */
typedef struct sqw_conv_params {
    sqw_filter_shape shape;
    const char *weights;
    const char *bias; /* [groups * filters] */
    sqw_epilogue epilogue;
} sqw_conv_params;

typedef struct sqw_conv_method {
    const char *name;
    int64_t mr, nr, nr_step;
    /* The bytes of scratch for blocks of at most this many positions. */
    int64_t (*scratch)(const sqw_filter_shape *shape, int64_t positions);
    void (*convolve)(const sqw_conv_params *params, const sqw_conv_block *block, char *scratch);
    /* Optional. The block's outputs hold their gradient. For channels c from `first` to `end` - 1,
     * sums input times gradient over the block's rows, in order and from zero like the GEMM, and
     * stores or adds that to sums[tap][c]. Of `params` it reads only the shape and the epilogue. */
    void (*weight_gradient)(const sqw_conv_params *params, const sqw_conv_block *block, char *sums,
                            int64_t first, int64_t end, char *scratch);
    /* Optional, for methods so quick that filling an indirection buffer would dominate. */
    void (*convolve_masked)(const sqw_conv_params *params, const sqw_masked_block *masked_block,
                            char *scratch);
    /* Optional, likewise, for one group of few channels. */
    void (*convolve_run)(const sqw_conv_params *params, const sqw_conv_run *run);
} sqw_conv_method;

#endif
