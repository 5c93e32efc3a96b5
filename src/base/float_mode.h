/* Results must not depend on a caller that flushes subnormals or rounds otherwise, so all
 * arithmetic runs between these two calls. */
#ifndef SQW_BASE_FLOAT_MODE_H
#define SQW_BASE_FLOAT_MODE_H

#include <stdint.h>

/* Sets IEEE 754's default mode, and returns the one to restore. */
uint64_t sqw_enter_float_mode(void);
void sqw_leave_float_mode(uint64_t saved);

#endif
