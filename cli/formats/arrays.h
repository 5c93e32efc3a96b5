/* Arrays from and to .npy files. Failures name the file. */
#ifndef SEQWAVE_CLI_ARRAYS_H
#define SEQWAVE_CLI_ARRAYS_H

#include "base/memory.h"
#include "seqwave/tensor.h"

/* All zeros is an array that was not given. */
typedef struct array {
    sqw_tensor tensor;
    buffer memory;
} array;

/* A NULL path loads nothing, and array_or_null is then NULL. */
bool array_load(array *loaded, const char *path);
const sqw_tensor *array_or_null(const array *loaded);

/* Allocates contiguous memory for a tensor that has only a type and a shape. */
bool array_allocate(array *made);
void array_free(array *owned);

/* Flat int64 values, from a .npy file of integers or from text such as "0,3,4" or "[[1,2]]".
 * NULL loads nothing. */
bool array_load_integers(array *loaded, const char *path_or_text);

/* `tensor` is contiguous. */
bool array_save(const sqw_tensor *tensor, const char *path);
bool array_save_wav(const sqw_tensor *tensor, int64_t sample_rate, const char *path);

#endif
