/* Kaldi's binary archives, and the words that name one as an output. */
#ifndef SEQWAVE_CLI_ARK_H
#define SEQWAVE_CLI_ARK_H

#include <stdbool.h>

#include "seqwave/tensor.h"

enum { ARK_MAX_HEADER = 15 };

/* Whether an output starts as Kaldi's wspecifiers do, as in "ark:" or "ark,t,scp:". */
bool ark_is_specifier(const char *text);

/* Takes "ark:A" and "ark,scp:A,B". The paths are the caller's to free, and `*scp` may be NULL. */
bool ark_parse_specifier(const char *text, char **ark, char **scp);

/* Whether an archive can hold the array: a matrix or a vector, of float32 or float64. */
bool ark_check(const sqw_tensor *array);

/* Writes what stands between a key's space and the values, and returns its size. */
size_t ark_header(const sqw_tensor *array, char header[ARK_MAX_HEADER]);

#endif
