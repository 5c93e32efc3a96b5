/* Pads a tensor of any element type with its own mirror image: MindSpore's MirrorPad.
 *
 * On an axis of size n padded by (a, b), output index o reads input index i = o - a, folded:
 *
 *     mode         i < 0     i >= n        limit
 *     reflect      -i        2n - 2 - i    a, b <= n - 1
 *     symmetric    -i - 1    2n - 1 - i    a, b <= n
 *
 * An axis of size 0 takes only (0, 0). In a ragged batch, paddings[0] pads each sequence at its own
 * ends, and an empty sequence stays empty. Gradients need a real or complex floating type. */
#ifndef SEQWAVE_MIRROR_PAD_H
#define SEQWAVE_MIRROR_PAD_H

#include "seqwave/plan.h"

typedef struct sqw_mirror_pad_options {
    size_t size;
    sqw_device device;
    int32_t rank;                      /* of the input */
    bool repeat;                       /* lift the limit and keep folding */
    int64_t paddings[SQW_MAX_RANK][2]; /* before and after, for each axis */
    const char *mode;                  /* "reflect" or "symmetric" */
} sqw_mirror_pad_options;

static inline sqw_mirror_pad_options sqw_mirror_pad_defaults(void)
{
    sqw_mirror_pad_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.rank = 1;
    options.mode = "reflect";
    return options;
}

SQW_API sqw_status sqw_mirror_pad_create(const sqw_mirror_pad_options *options, sqw_plan **plan);

#endif
