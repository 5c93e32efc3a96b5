/* Reads and writes host tensors of any type and strides, in row-major order.
 *
 * A complex element is two scalars, real then imaginary, so a complex tensor reads the same as a
 * real one with a last axis of 2. Integers read as their own value. */
#ifndef SUPPORT_ELEMENTS_H
#define SUPPORT_ELEMENTS_H

#include <stdbool.h>

#include "seqwave/tensor.h"

bool is_complex(sqw_dtype dtype);
sqw_dtype scalar_type(sqw_dtype dtype); /* of a complex type's parts, or the type itself */

int64_t element_count(const sqw_tensor *tensor);
int64_t scalar_count(const sqw_tensor *tensor);
void *element_at(const sqw_tensor *tensor, int64_t index);

/* Storing rounds once, to nearest even. */
long double get_scalar(const sqw_tensor *tensor, int64_t index);
void set_scalar(const sqw_tensor *tensor, int64_t index, long double value);

/* All the scalars, in the arena. */
long double *scalars_of(const sqw_tensor *tensor);
void set_scalars(const sqw_tensor *tensor, const long double *values);

/* Copies the bits between tensors of one type and element count. */
void copy_elements(const sqw_tensor *to, const sqw_tensor *from);

/* Floats uniform in [-1, 1), integers over their whole range. */
void fill_random(const sqw_tensor *tensor);
void fill_with(const sqw_tensor *tensor, long double value);

#endif
