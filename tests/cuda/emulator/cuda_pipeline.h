/* Asynchronous copies into shared memory. */
#ifndef EMULATOR_CUDA_PIPELINE_H
#define EMULATOR_CUDA_PIPELINE_H

#include "emulator.h"

#define __pipeline_memcpy_async emulator_start_copy
#define __pipeline_commit emulator_commit_copies
#define __pipeline_wait_prior emulator_await_copies

#endif
