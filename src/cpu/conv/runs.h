/* Cuts a convolution of few channels into runs, whose input is read in place where it can be. */
#ifndef SQW_CPU_CONV_RUNS_H
#define SQW_CPU_CONV_RUNS_H

#include "cpu/conv/blocks.h"

/* The most results of a run whose input has room in a block, or 0 if runs would not pay. */
int64_t sqw_run_rows(const sqw_conv_io *io, const sqw_block_limits *limits);

/* The run for a segment. Its input is copied to `staged` unless it lies whole and contiguous in the
 * sequence. */
sqw_conv_run sqw_make_run(const sqw_conv_io *io, const sqw_conv_segment *segment, char *staged);

#endif
