/* sequence_conv_transpose, validated.
 *
 * It is one ordinary convolution for each of its phases (see phases.h). If the stride divides the
 * taps, all phases read the same rows. They then merge into one convolution with stride*N filters,
 * each of whose results is `stride` rows of the output. */
#ifndef SQW_OPS_SEQUENCE_CONV_TRANSPOSE_H
#define SQW_OPS_SEQUENCE_CONV_TRANSPOSE_H

#include "math/activation_kinds.h"
#include "ops/operator.h"
#include "ops/winograd.h"

typedef struct sqw_transpose_problem {
    sqw_problem base;
    sqw_taps taps; /* tap j of input row t goes to output row sqw_tap_position(t, j) */
    int64_t channels, filters, groups; /* the first two count all groups */
    sqw_activation activation;
    bool is_fast; /* Winograd's method may be used, forward and backward */

    bool merges_phases; /* and if so, these describe that convolution: */
    sqw_taps merged_taps;
    int64_t first_row; /* of its result 0; at most 0 */
    sqw_winograd_form winograd;

    /* The plan's own arrays, contiguous; `data` is NULL for one that it lacks. */
    sqw_tensor weight, bias;
} sqw_transpose_problem;

extern const sqw_operator sqw_sequence_conv_transpose_operator;

#endif
