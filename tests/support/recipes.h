/* Features with every setting drawn at random. */
#ifndef SUPPORT_RECIPES_H
#define SUPPORT_RECIPES_H

#include "reference/features.h"
#include "seqwave/plan.h"

/* Floors and epsilons are large, so that rounding is not magnified. A recipe has options that need
 * the whole clip only if `whole_clip`, and pad_to only with truncate. */
recipe random_recipe(int64_t largest_n_fft, bool whole_clip);

/* On the CPU, it often has energy, cepstra, deltas, stacking and the other later steps too. */
recipe random_full_recipe(int64_t largest_n_fft, bool whole_clip);

/* In the arena. Also describes the case. */
sqw_plan *recipe_plan(const recipe *r, sqw_dtype dtype);

#endif
