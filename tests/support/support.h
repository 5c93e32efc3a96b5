/* All that a test program includes. c/test_support.c shows it in use.
 *
 * A test keeps its tensors in host memory, gives its plans test_device() and runs them through
 * run.h. The same program then tests whichever device SEQWAVE_TEST_DEVICE names. */
#ifndef SUPPORT_SUPPORT_H
#define SUPPORT_SUPPORT_H

#include "seqwave/seqwave.h"
#include "support/arena.h"
#include "support/checks.h"
#include "support/device.h"
#include "support/elements.h"
#include "support/harness.h"
#include "support/random.h"
#include "support/run.h"
#include "support/stream.h"
#include "support/tensors.h"

#endif
