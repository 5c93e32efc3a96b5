/* To AddressSanitizer a workspace is one array. Fences show it the arrays that are cut from it. */
#ifndef SQW_BASE_FENCES_H
#define SQW_BASE_FENCES_H

#if defined(__has_feature) && !defined(__CUDACC__)
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define SQW_FENCE_AFTER(bytes) ((bytes) ? 64 : 0)
#define SQW_SET_FENCE(at, bytes) ASAN_POISON_MEMORY_REGION(at, (size_t)(bytes))
#define SQW_CLEAR_FENCES(at, bytes) ASAN_UNPOISON_MEMORY_REGION(at, (size_t)(bytes))
#endif
#endif

#ifndef SQW_FENCE_AFTER
#define SQW_FENCE_AFTER(bytes) 0
#define SQW_SET_FENCE(at, bytes) ((void)0)
#define SQW_CLEAR_FENCES(at, bytes) ((void)0)
#endif

#endif
