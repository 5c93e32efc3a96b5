/* Turns a fuzzer's bytes into arguments: mostly plausible, at times extreme. Once the bytes run
 * out, each choice is the plainest. Results are in the arena. */
#ifndef FUZZ_CHOICES_H
#define FUZZ_CHOICES_H

#include "support/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void start_choices(const uint8_t *data, size_t size);

int choose(int count); /* from 0 to count - 1 */
bool rarely(void);
#define CHOOSE_FROM(array) ((array)[choose(COUNT(array))])

/* From `low` to `high`, or rarely a value at which arithmetic overflows. */
int64_t choose_size(int low, int high);

/* `usual`, or rarely anything. */
int64_t choose_like(int64_t usual);
sqw_dtype choose_dtype(sqw_dtype usual);

/* Like `model`, with any strides. What it claims about memory is true; if that would take too
 * much, or it is malformed, its data is NULL. */
sqw_tensor *choose_tensor(sqw_tensor model);

/* The same, cut into sequences if the bytes say so. */
sqw_tensor *choose_batch(sqw_tensor model);

#endif
