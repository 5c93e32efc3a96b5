/* A tensor as the back ends see it: sequences of rows of columns, dense and ragged alike.
 *
 * Rows are also numbered across the whole batch, sequence after sequence. Work is split by these
 * numbers, so a vector or a tile can hold rows of several sequences. */
#ifndef SQW_BASE_BATCH_H
#define SQW_BASE_BATCH_H

#include <stdbool.h>

#include "base/sizes.h"
#include "seqwave/tensor.h"

/* Where a dense tensor keeps time. A ragged one always has it first. */
typedef enum sqw_axes {
    SQW_AXES_WHOLE,      /* no such view: the operator takes the tensor as it is */
    SQW_AXES_SAMPLES,    /* [..., time] */
    SQW_AXES_TIME_MAJOR, /* [..., time, columns], or [time] for one column */
    SQW_AXES_TIME_MINOR, /* [..., columns, time] */
} sqw_axes;

typedef struct sqw_layout {
    sqw_axes axes;
    bool is_complex; /* so a tensor of a real type has one more axis, of 2, at the end */
} sqw_layout;

/* Where a stream's rows lie, from its row `origin` on. */
typedef struct sqw_piece {
    char *data;
    int64_t origin;
} sqw_piece;

typedef struct sqw_batch {
    char *data;
    sqw_dtype dtype; /* of one scalar: never complex */
    int parts;       /* scalars in an element: 2 if complex */
    int64_t sequences, rows, columns;
    int64_t row_stride, column_stride, part_stride; /* in bytes */

    const int64_t *offsets, *device_offsets; /* NULL if dense */

    /* Dense only: the rows of each sequence, and the axes that number the sequences. */
    int64_t length;
    int outer_rank;
    int64_t outer_shape[SQW_MAX_RANK], outer_strides[SQW_MAX_RANK];

    /* A stream's batch holds its sequence from this row on; elsewhere it is 0. An input's length
     * counts from the sequence's start, and an output's is the rows to write. */
    int64_t origin;
    /* Several streams have offsets that add up such lengths, and these in place of `data` and
     * `origin`. Elsewhere it is NULL. */
    const sqw_piece *pieces;
} sqw_batch;

/* The tensor is checked, and has the axes that the layout needs. */
sqw_batch sqw_batch_of(const sqw_tensor *tensor, sqw_layout layout);

/* For a tensor of samples or rows whose time is axis `time`. A third axis from there on holds the
 * parts of complex numbers. */
sqw_batch sqw_time_first(const sqw_tensor *tensor, int time);

/* A contiguous time-major batch with the sequences of `like`, for intermediate results. */
sqw_batch sqw_batch_like(const sqw_batch *like, void *data, sqw_dtype dtype, int64_t columns);

/* Some rows of one sequence, as a batch of their own. */
sqw_batch sqw_batch_slice(const sqw_batch *batch, int64_t sequence, int64_t first, int64_t count);

/* Converts `count` rows from row `from_row` of one single-sequence batch into another. */
void sqw_copy_rows(const sqw_batch *to, int64_t to_row, const sqw_batch *from, int64_t from_row,
                   int64_t count);

/* The batch-wide number of a sequence's first row; sequence == sequences gives `rows`. */
SQW_INLINE int64_t sqw_first_row(const sqw_batch *batch, int64_t sequence)
{
    return batch->offsets ? batch->offsets[sequence] : sequence * batch->length;
}

SQW_INLINE int64_t sqw_length(const sqw_batch *batch, int64_t sequence)
{
    return sqw_first_row(batch, sequence + 1) - sqw_first_row(batch, sequence);
}

/* The sequence that holds a batch-wide row. */
SQW_INLINE int64_t sqw_sequence_of(const sqw_batch *batch, int64_t row)
{
    if (!batch->offsets)
        return row / batch->length;
    int64_t low = 0, high = batch->sequences;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        if (batch->offsets[middle] <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* The first row of a sequence that the batch holds. */
SQW_INLINE int64_t sqw_origin(const sqw_batch *batch, int64_t sequence)
{
    return batch->pieces ? batch->pieces[sequence].origin : batch->origin;
}

/* The address of a row, counted from its sequence's start. */
SQW_INLINE char *sqw_row(const sqw_batch *batch, int64_t sequence, int64_t row)
{
    int64_t offset = (row - sqw_origin(batch, sequence)) * batch->row_stride;
    if (batch->pieces)
        return batch->pieces[sequence].data + offset;
    if (batch->offsets)
        return batch->data + (offset + batch->offsets[sequence] * batch->row_stride);
    for (int axis = batch->outer_rank - 1; axis > 0; axis--) {
        offset += sequence % batch->outer_shape[axis] * batch->outer_strides[axis];
        sequence /= batch->outer_shape[axis];
    }
    return batch->data + (offset + sequence * batch->outer_strides[0]);
}

/* Consecutive rows of one sequence: `count` of them, from its row `first`. */
typedef struct sqw_span {
    int64_t sequence, first, count;
} sqw_span;

/* Walks a range of an output's batch-wide rows, span by span. */
typedef struct sqw_walk {
    const sqw_batch *batch;
    int64_t sequence, row, end;
} sqw_walk;

SQW_INLINE sqw_walk sqw_walk_rows(const sqw_batch *batch, int64_t first, int64_t end)
{
    const sqw_walk walk = {batch, first < end ? sqw_sequence_of(batch, first) : 0, first, end};
    return walk;
}

/* Takes the next span, of at most `limit` rows. False when the range is used up or limit is 0. */
SQW_INLINE bool sqw_next_span(sqw_walk *walk, int64_t limit, sqw_span *span)
{
    if (walk->row >= walk->end || limit <= 0)
        return false;
    while (sqw_first_row(walk->batch, walk->sequence + 1) <= walk->row)
        walk->sequence++;
    const int64_t end = sqw_min(sqw_first_row(walk->batch, walk->sequence + 1), walk->end);
    span->sequence = walk->sequence;
    span->first = walk->row - sqw_first_row(walk->batch, walk->sequence) +
                  sqw_origin(walk->batch, walk->sequence);
    span->count = sqw_min(end - walk->row, limit);
    walk->row += span->count;
    return true;
}

#endif
