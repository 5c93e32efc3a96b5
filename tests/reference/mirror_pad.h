/* mirror_pad as a table, from which both passes follow: output element o is input element
 * sources[o], both counted in row-major order. */
#ifndef REFERENCE_MIRROR_PAD_H
#define REFERENCE_MIRROR_PAD_H

#include "seqwave/mirror_pad.h"

/* Returns the number of output elements, and fills `sources` unless it is NULL. It reads only the
 * input's shape and offsets. */
int64_t reference_pad_sources(const sqw_mirror_pad_options *options, const sqw_tensor *input,
                              int64_t *sources);

#endif
