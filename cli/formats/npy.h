/* NumPy's .npy format, versions 1.0 to 3.0, in memory. */
#ifndef SEQWAVE_CLI_NPY_H
#define SEQWAVE_CLI_NPY_H

#include <stdbool.h>

#include "seqwave/tensor.h"

#define NPY_MAGIC "\x93NUMPY"

enum {
    NPY_MAX_HEADER_READ = 1 << 16,
    NPY_MAX_DATA_START = 12 + NPY_MAX_HEADER_READ,
    NPY_MAX_HEADER_WRITTEN = 256
};

/* Checks the header in a file's first NPY_MAX_DATA_START bytes, and finds where the array ends. */
bool npy_measure(const char *file, size_t size, size_t *total_size);

/* Describes the array in the `size` bytes of a file, which are aligned as by malloc. The elements
 * stay there, but are aligned and put in this machine's byte order. */
bool npy_parse(char *file, size_t size, sqw_tensor *array);

/* Writes the header of a C-ordered array and returns its size, which up to rank 3 does not depend
 * on the shape. NumPy has no bfloat16, so that is labelled uint16. */
size_t npy_header(const sqw_tensor *array, char header[NPY_MAX_HEADER_WRITTEN]);

#endif
