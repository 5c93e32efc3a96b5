/* Failing with a message. */
#ifndef SQW_BASE_ERROR_H
#define SQW_BASE_ERROR_H

#include <inttypes.h>

#include "seqwave/status.h"

__attribute__((format(printf, 1, 2))) void sqw_set_error(const char *format, ...);

/* Puts the place of a failure before its message. */
__attribute__((format(printf, 1, 2))) void sqw_prefix_error(const char *format, ...);

/* Leaves the thread's message and yields `status`. A macro, so that analysers see the value. */
#define sqw_fail(status, ...) (sqw_set_error(__VA_ARGS__), (status))
#define sqw_invalid(...) sqw_fail(SQW_INVALID_VALUE, __VA_ARGS__)

#define SQW_TRY(call)                                                                              \
    do {                                                                                           \
        const sqw_status tried = (call);                                                           \
        if (tried != SQW_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

#define SQW_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return sqw_invalid("%s is NULL", #pointer);                                            \
    } while (0)

#endif
