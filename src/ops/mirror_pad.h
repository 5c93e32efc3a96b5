/* mirror_pad's problem, and a job's tensors reduced to the fewest axes. */
#ifndef SQW_OPS_MIRROR_PAD_H
#define SQW_OPS_MIRROR_PAD_H

#include "math/mirror_pad.h"
#include "ops/operator.h"

typedef struct sqw_mirror_pad_problem {
    sqw_problem base;
    int rank;
    bool repeat;
    sqw_pad_mode mode;
    int64_t paddings[SQW_MAX_RANK][2];
} sqw_mirror_pad_problem;

extern const sqw_operator sqw_mirror_pad_operator;

/* Two tensors of cells. A cell is one element, or a few neighbours that padding never parts, such
 * as a pixel's channels. Axes are sorted by the written tensor's strides, and unpadded ones are
 * merged. In the backward pass padded axes keep their order, and so does a gradient's sum. */
typedef struct sqw_pad_geometry {
    char *plain, *padded;
    sqw_pad_mode mode;
    int64_t cell_bytes;
    int rank; /* at least 1 */
    sqw_pad_axis axes[SQW_MAX_RANK];

    /* 0 if dense. Otherwise axes[0] holds this many sequences, cut by the tensors' offsets, and
     * its pads apply to each that is not empty. */
    int64_t sequences;
} sqw_pad_geometry;

/* For a job with something to write. A cell of several elements has at most `cell_limit` bytes. */
sqw_pad_geometry sqw_pad_geometry_of(const sqw_job *job, int64_t cell_limit);

#endif
