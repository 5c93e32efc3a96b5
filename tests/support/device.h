/* The device under test: SEQWAVE_TEST_DEVICE is "cpu", the default, or "cuda". Only device.c knows
 * how to reach it. */
#ifndef SUPPORT_DEVICE_H
#define SUPPORT_DEVICE_H

#include <stdbool.h>
#include <stdlib.h>

#include "seqwave/tensor.h"

/* For every plan's options. */
sqw_device test_device(void);
bool on_cpu(void);

/* Skips the current test on another device: for streamers, sqw_apply and direct calls of sqw_run.
 */
void require_cpu(void);

/* For tests/cuda, whose programs test the GPU whatever the environment says, and change devices to
 * run a case on both. */
#define RUN_GPU_TESTS(...) (setenv("SEQWAVE_TEST_DEVICE", "cuda", 1), RUN_TESTS(__VA_ARGS__))
void choose_device(sqw_device_kind kind);

#define assert_cuda_ok(call) check_cuda(__FILE__, __LINE__, call)
void check_cuda(const char *file, int line, int error);

/* The rest serves harness.c and run.c. */

/* NULL, or why the device cannot be tested. */
const char *open_test_device(void);

/* The tensor as the device sees it, in the arena: the same strides over a copy of its span, and
 * its offsets. NULL stays NULL. */
const sqw_tensor *to_device(const sqw_tensor *host);

/* Waits for the device, and copies the span of to_device(host) back. */
void from_device(const sqw_tensor *host, const sqw_tensor *moved);

void *device_stream(void);

#endif
