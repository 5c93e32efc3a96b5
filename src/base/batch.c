#include "base/batch.h"

#include "base/scalar.h"
#include "base/tensor.h"

sqw_batch sqw_batch_of(const sqw_tensor *tensor, sqw_layout layout)
{
    const int64_t size = (int64_t)sqw_dtype_size(tensor->dtype);
    const int64_t *shape = tensor->shape, *strides = tensor->strides;
    const bool pair_axis = layout.is_complex && !sqw_is_complex(tensor->dtype);
    const int rank = tensor->rank - pair_axis;

    int time = rank - 1, column = -1;
    if (rank > 1 && layout.axes != SQW_AXES_SAMPLES &&
        (layout.axes == SQW_AXES_TIME_MAJOR || tensor->offsets))
        time = rank - 2, column = rank - 1;
    else if (layout.axes == SQW_AXES_TIME_MINOR)
        column = rank - 2;

    sqw_batch batch = {
        .data = tensor->data,
        .dtype = sqw_part_dtype(tensor->dtype),
        .parts = layout.is_complex ? 2 : 1,
        .sequences = 1,
        .columns = column < 0 ? 1 : shape[column],
        .row_stride = strides[time] * size,
        .column_stride = column < 0 ? size : strides[column] * size,
        .part_stride = pair_axis ? strides[rank] * size : size / 2,
        .offsets = tensor->offsets,
        .device_offsets = tensor->device_offsets,
    };
    if (tensor->offsets) {
        batch.sequences = tensor->sequences;
        batch.rows = shape[0];
        return batch;
    }
    batch.length = shape[time];
    batch.outer_rank = rank - 1 - (column >= 0);
    for (int axis = 0; axis < batch.outer_rank; axis++) {
        batch.outer_shape[axis] = shape[axis];
        batch.outer_strides[axis] = strides[axis] * size;
        batch.sequences *= shape[axis];
    }
    batch.rows = batch.sequences * batch.length;
    return batch;
}

sqw_batch sqw_time_first(const sqw_tensor *tensor, int time)
{
    const int rank = tensor->rank - time;
    return sqw_batch_of(tensor, (sqw_layout){rank == 1 ? SQW_AXES_SAMPLES : SQW_AXES_TIME_MAJOR,
                                             rank > 2 || sqw_is_complex(tensor->dtype)});
}

sqw_batch sqw_batch_like(const sqw_batch *like, void *data, sqw_dtype dtype, int64_t columns)
{
    const int64_t size = (int64_t)sqw_dtype_size(dtype);
    sqw_batch batch = *like;
    batch.data = data;
    batch.pieces = NULL;
    batch.dtype = sqw_part_dtype(dtype);
    batch.parts = sqw_is_complex(dtype) ? 2 : 1;
    batch.columns = columns;
    batch.row_stride = columns * size;
    batch.column_stride = size;
    batch.part_stride = size / 2;
    batch.outer_rank = 1;
    batch.outer_shape[0] = batch.sequences;
    batch.outer_strides[0] = sqw_size_product(batch.length, batch.row_stride);
    return batch;
}

sqw_batch sqw_batch_slice(const sqw_batch *batch, int64_t sequence, int64_t first, int64_t count)
{
    sqw_batch slice = *batch;
    slice.data = count ? sqw_row(batch, sequence, first) : batch->data;
    slice.offsets = slice.device_offsets = NULL;
    slice.sequences = 1;
    slice.rows = slice.length = count;
    slice.outer_rank = 0;
    slice.origin = 0;
    slice.pieces = NULL;
    return slice;
}

static bool is_contiguous(const sqw_batch *batch)
{
    const int64_t scalar = (int64_t)sqw_dtype_size(batch->dtype), element = scalar * batch->parts;
    return (batch->parts == 1 || batch->part_stride == scalar) && batch->column_stride == element &&
           batch->row_stride == batch->columns * element;
}

void sqw_copy_rows(const sqw_batch *to, int64_t to_row, const sqw_batch *from, int64_t from_row,
                   int64_t count)
{
    char *target = sqw_row(to, 0, to_row);
    const char *source = sqw_row(from, 0, from_row);
    if (to->dtype == from->dtype && to->parts == from->parts && to->columns == from->columns &&
        is_contiguous(to) && is_contiguous(from)) {
        memcpy(target, source, (size_t)(count * to->row_stride));
        return;
    }
    for (int64_t column = 0; column < to->columns; column++) {
        for (int part = 0; part < to->parts; part++) {
            char *out = target + column * to->column_stride + part * to->part_stride;
            const char *in = source + column * from->column_stride + part * from->part_stride;
            for (int64_t row = 0; row < count; row++)
                if (to->dtype == SQW_INT16) /* and so is the source */
                    memcpy(out + row * to->row_stride, in + row * from->row_stride,
                           sizeof(int16_t));
                else
                    sqw_write_scalar(out + row * to->row_stride, to->dtype,
                                     sqw_read_scalar(in + row * from->row_stride, from->dtype));
        }
    }
}
