/* Plans that between them reach every operator and each kind of kernel, for the promises that all
 * operators share. A new operator adds a row to the table. */
#ifndef SUPPORT_SPECIMENS_H
#define SUPPORT_SPECIMENS_H

#include "seqwave/plan.h"
#include "support/tensors.h"

typedef struct specimen specimen;

/* Its dense results have time first, like its ragged ones. */
struct specimen {
    const char *name;
    sqw_status (*create)(const specimen *self, sqw_plan **plan); /* leaves the arena alone */
    const char *choice; /* the mode, window, preset, activation, pool type or method */
    int64_t size;       /* n_fft, a convolution's groups or stride, or the rate to resample from */
    int64_t columns;    /* of the input; 0 for samples */
    int64_t rows;       /* of input that give some tens of output rows */
    sqw_dtype dtype;
    bool streams;
};

/* for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) names each case, and
 * empties the arena between them. */
const specimen *next_specimen(const specimen *previous);

/* In the arena. The batch has `sequences` of up to `longest` rows. */
sqw_plan *specimen_plan(const specimen *self);
sqw_tensor *specimen_clip(const specimen *self, int64_t rows, layout order);
sqw_tensor *specimen_batch(const specimen *self, int64_t sequences, int64_t longest, layout order);

/* Forward or backward arguments for `input`, with contiguous poisoned results. */
sqw_args forward_args(const sqw_plan *plan, const sqw_tensor *input);
sqw_args backward_args(const sqw_plan *plan, const sqw_tensor *input);

#endif
