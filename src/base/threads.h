/* The library's own threads, from openmp.c if the build has OpenMP and else from workers.c. */
#ifndef SQW_BASE_THREADS_H
#define SQW_BASE_THREADS_H

#include "seqwave/runtime.h"

extern const sqw_thread_pool sqw_own_threads;

#endif
