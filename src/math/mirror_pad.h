/* Which input an output of a padded axis reads. The outputs that read an input are its readers.
 *
 * An input's gradient is the sum over its readers, in the output's row-major order. The sum
 * starts from -0, which added to any number leaves it unchanged, and is in float32 for the half
 * types. */
#ifndef SQW_MATH_MIRROR_PAD_H
#define SQW_MATH_MIRROR_PAD_H

#include "math/mirror.h"

/* "Plain" is the input or its gradient, "padded" the output or its gradient. */
typedef struct sqw_pad_axis {
    int64_t size, before, after;
    int64_t plain_stride, padded_stride; /* in bytes */
} sqw_pad_axis;

SQW_INLINE int64_t sqw_padded_size(const sqw_pad_axis *axis)
{
    return axis->before + axis->size + axis->after;
}

SQW_INLINE int64_t sqw_pad_source(const sqw_pad_axis *axis, sqw_pad_mode mode, int64_t output)
{
    return sqw_fold(output - axis->before, axis->size, mode);
}

/* A padded axis alternates between the input and its mirror image. In such a run, `count` outputs
 * read the inputs source, source + step, ... */
typedef struct sqw_pad_run {
    int64_t source, step, count;
} sqw_pad_run;

/* The run from `output` up to the next turn, or to `end`. */
SQW_INLINE sqw_pad_run sqw_pad_run_at(const sqw_pad_axis *axis, sqw_pad_mode mode, int64_t output,
                                      int64_t end)
{
    sqw_pad_run run = {sqw_pad_source(axis, mode, output), 0, end - output};
    if (axis->size == 1)
        return run;
    const int64_t next = sqw_pad_source(axis, mode, output + 1);
    run.step = next > run.source ? 1 : -1;
    /* In reflect mode a descending run stops before input 0, which starts the next run. */
    const int64_t to_turn = next == run.source ? 1
                            : run.step > 0     ? axis->size - run.source
                                               : run.source + (mode == SQW_PAD_SYMMETRIC);
    run.count = sqw_min(run.count, to_turn);
    return run;
}

/* The least number >= 0 that equals `value` modulo `period`. It seldom has to divide. */
SQW_INLINE int64_t sqw_wrap(int64_t value, int64_t period)
{
    if (value < -period || value >= period)
        value %= period;
    return value < 0 ? value + period : value;
}

/* The first output from `output` on that reads `input`; at least the padded size if none does. */
SQW_INLINE int64_t sqw_next_reader(const sqw_pad_axis *axis, sqw_pad_mode mode, int64_t input,
                                   int64_t output)
{
    if (axis->size == 1)
        return output;
    const int64_t doubled_edge = mode == SQW_PAD_SYMMETRIC;
    const int64_t period = 2 * (axis->size - 1 + doubled_edge);
    const int64_t index = output - axis->before, image = period - doubled_edge - input;
    return output + sqw_min(sqw_wrap(input - index, period), sqw_wrap(image - index, period));
}

#endif
