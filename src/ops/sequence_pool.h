/* sequence_pool, validated. */
#ifndef SQW_OPS_SEQUENCE_POOL_H
#define SQW_OPS_SEQUENCE_POOL_H

#include "ops/operator.h"

typedef enum sqw_pool_type {
    SQW_POOL_SUM,
    SQW_POOL_AVERAGE,
    SQW_POOL_SQRT,
    SQW_POOL_MAX,
    SQW_POOL_FIRST,
    SQW_POOL_LAST,
    SQW_POOL_STD
} sqw_pool_type;

/* The type is each input's own. */
typedef struct sqw_pool_problem {
    sqw_problem base;
    sqw_pool_type type;
    double pad_value;
} sqw_pool_problem;

extern const sqw_operator sqw_sequence_pool_operator;

/* In the backward pass, the output's gradient stands for the output. */
typedef enum sqw_pool_operand {
    SQW_POOL_INPUT,
    SQW_POOL_OUTPUT,
    SQW_POOL_GRAD_INPUT,
    SQW_POOL_OPERANDS
} sqw_pool_operand;

typedef struct sqw_pool_axis {
    int64_t size, strides[SQW_POOL_OPERANDS]; /* in bytes */
} sqw_pool_axis;

/* A job's tensors, axis by axis. */
typedef struct sqw_pool_geometry {
    char *data[SQW_POOL_OPERANDS];
    sqw_pool_axis time;  /* the rows of all sequences if ragged, and of each if dense */
    sqw_pool_axis batch; /* the sequences; a ragged input steps by its offsets instead */
    int rank;            /* of a row */
    sqw_pool_axis axes[SQW_MAX_RANK];
    int64_t columns; /* the elements of a row */
} sqw_pool_geometry;

/* An absent tensor has no data, and strides of 0. */
sqw_pool_geometry sqw_pool_geometry_of(const sqw_job *job);

/* Where the element `index` of some axes lies, counting in row-major order. */
SQW_INLINE int64_t sqw_pool_offset(const sqw_pool_axis *axes, int rank, sqw_pool_operand operand,
                                   int64_t index)
{
    int64_t offset = 0;
    for (int axis = rank - 1; axis > 0; axis--) {
        offset += index % axes[axis].size * axes[axis].strides[operand];
        index /= axes[axis].size;
    }
    return offset + index * axes[0].strides[operand];
}

#endif
