/* How calls fail. The library never prints or aborts, and a refused call writes no output. */
#ifndef SEQWAVE_STATUS_H
#define SEQWAVE_STATUS_H

#if defined(_WIN32) && defined(SQW_BUILDING)
#define SQW_EXPORT __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define SQW_EXPORT __attribute__((visibility("default")))
#else
#define SQW_EXPORT
#endif

#ifdef __cplusplus
#define SQW_API extern "C" SQW_EXPORT
#else
#define SQW_API SQW_EXPORT
#endif

typedef enum sqw_status {
    SQW_OK = 0,
    SQW_INVALID_VALUE = 1, /* an option, shape, stride, offset or pointer is wrong */
    SQW_INVALID_TYPE = 2,  /* an element type is wrong */
    SQW_OUT_OF_MEMORY = 3, /* a size overflows or cannot be allocated */
    SQW_UNSUPPORTED = 4,   /* a valid request that this build or machine cannot serve */
    SQW_DEVICE_ERROR = 5   /* the GPU's runtime failed */
} sqw_status;

/* Why this thread's latest failed call failed: the argument, its value and what is allowed.
 * The text lasts until the thread's next failure. */
SQW_API const char *sqw_last_error(void);

#endif
