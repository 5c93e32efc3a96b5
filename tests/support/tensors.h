/* Host tensors in the arena: between guard pages, and poisoned until they are written. */
#ifndef SUPPORT_TENSORS_H
#define SUPPORT_TENSORS_H

#include "seqwave/tensor.h"
#include "support/harness.h"

/* STRIDED draws the order of the axes in memory, their directions and the gaps between elements. */
typedef enum layout { CONTIGUOUS, STRIDED } layout;

layout random_layout(void);

/* Each is two arguments: new_tensor(SQW_FLOAT32, SHAPE(3, 4), STRIDED). */
#define SHAPE(...) (int)COUNT(((int64_t[]){__VA_ARGS__})), ((const int64_t[]){__VA_ARGS__})
#define VALUES(...) COUNT(((long double[]){__VA_ARGS__})), ((const long double[]){__VA_ARGS__})
#define OFFSETS(...) (COUNT(((int64_t[]){__VA_ARGS__})) - 1), ((const int64_t[]){__VA_ARGS__})

sqw_tensor *new_tensor(sqw_dtype dtype, int rank, const int64_t *shape, layout order);
sqw_tensor *random_tensor(sqw_dtype dtype, int rank, const int64_t *shape, layout order);
sqw_tensor *tensor_of(sqw_dtype dtype, int rank, const int64_t *shape, int64_t count,
                      const long double *scalars);

/* With the type, shape and offsets of `model`. */
sqw_tensor *new_like(const sqw_tensor *model, layout order);
sqw_tensor *random_like(const sqw_tensor *model, layout order);
sqw_tensor *copy_of(const sqw_tensor *model, layout order);

/* A contiguous copy, with each scalar rounded to `dtype`. */
sqw_tensor *converted(const sqw_tensor *model, sqw_dtype dtype);

/* Views, which share their tensor's data. as_ragged copies the offsets; the last four are dense. */
sqw_tensor *view_of(sqw_tensor tensor);
sqw_tensor *as_ragged(const sqw_tensor *values, int64_t sequences, const int64_t *offsets);
sqw_tensor *sequence_of(const sqw_tensor *batch, int64_t index); /* ragged, or along axis 0 */
sqw_tensor *sliced(const sqw_tensor *tensor, int axis, int64_t first, int64_t end);
sqw_tensor *selected(const sqw_tensor *tensor, int axis, int64_t index);
sqw_tensor *transposed(const sqw_tensor *tensor, int axis, int other_axis);

/* The bytes from a tensor's lowest element to the end of its highest, as a uint8 vector. */
sqw_tensor span_of(const sqw_tensor *tensor);

/* The span's size, and how far into it element 0 lies. */
int64_t span_bytes(const sqw_tensor *tensor, int64_t *origin);

#endif
