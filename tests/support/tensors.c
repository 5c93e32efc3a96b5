#include "support/tensors.h"

#include <string.h>

#include "support/arena.h"
#include "support/elements.h"
#include "support/random.h"

layout random_layout(void)
{
    return one_in(2) ? STRIDED : CONTIGUOUS;
}

sqw_tensor *view_of(sqw_tensor tensor)
{
    sqw_tensor *view = arena_array(1, sizeof *view);
    *view = tensor;
    return view;
}

static void draw_strides(sqw_tensor *tensor)
{
    int axes[SQW_MAX_RANK] = {0};
    const bool shuffle = one_in(2);
    for (int i = 0; i < tensor->rank; i++) {
        const int place = shuffle ? (int)random_int(0, i) : i;
        axes[i] = axes[place];
        axes[place] = i;
    }
    int64_t extent = 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        const int axis = axes[i];
        const int64_t stride = extent + (one_in(2) ? random_int(1, 2) : 0);
        tensor->strides[axis] = one_in(4) ? -stride : stride;
        extent = stride * (tensor->shape[axis] ? tensor->shape[axis] : 1);
    }
}

int64_t span_bytes(const sqw_tensor *tensor, int64_t *origin)
{
    const int64_t size = (int64_t)sqw_dtype_size(tensor->dtype);
    *origin = 0;
    if (element_count(tensor) == 0)
        return 0;
    int64_t above = size;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t reach = (tensor->shape[axis] - 1) * tensor->strides[axis] * size;
        if (reach < 0)
            *origin -= reach;
        else
            above += reach;
    }
    return *origin + above;
}

sqw_tensor span_of(const sqw_tensor *tensor)
{
    int64_t origin;
    const int64_t bytes = span_bytes(tensor, &origin);
    return sqw_vector(bytes ? (char *)tensor->data - origin : tensor->data, SQW_UINT8, bytes);
}

sqw_tensor *new_tensor(sqw_dtype dtype, int rank, const int64_t *shape, layout order)
{
    sqw_tensor *tensor = view_of(sqw_dense(NULL, dtype, rank, shape));
    if (order == STRIDED)
        draw_strides(tensor);
    int64_t origin;
    const int64_t bytes = span_bytes(tensor, &origin);
    tensor->data = (char *)arena_guarded((size_t)bytes) + origin;
    return tensor;
}

sqw_tensor *random_tensor(sqw_dtype dtype, int rank, const int64_t *shape, layout order)
{
    sqw_tensor *tensor = new_tensor(dtype, rank, shape, order);
    fill_random(tensor);
    return tensor;
}

sqw_tensor *tensor_of(sqw_dtype dtype, int rank, const int64_t *shape, int64_t count,
                      const long double *scalars)
{
    sqw_tensor *tensor = new_tensor(dtype, rank, shape, CONTIGUOUS);
    assert_int_equal(count, scalar_count(tensor));
    set_scalars(tensor, scalars);
    return tensor;
}

sqw_tensor *new_like(const sqw_tensor *model, layout order)
{
    sqw_tensor *tensor = new_tensor(model->dtype, model->rank, model->shape, order);
    tensor->sequences = model->sequences;
    tensor->offsets = model->offsets;
    return tensor;
}

sqw_tensor *random_like(const sqw_tensor *model, layout order)
{
    sqw_tensor *tensor = new_like(model, order);
    fill_random(tensor);
    return tensor;
}

sqw_tensor *copy_of(const sqw_tensor *model, layout order)
{
    sqw_tensor *tensor = new_like(model, order);
    copy_elements(tensor, model);
    return tensor;
}

sqw_tensor *converted(const sqw_tensor *model, sqw_dtype dtype)
{
    sqw_tensor retyped = *model;
    retyped.dtype = dtype;
    sqw_tensor *tensor = new_like(&retyped, CONTIGUOUS);
    assert_int_equal(scalar_count(tensor), scalar_count(model));
    set_scalars(tensor, scalars_of(model));
    return tensor;
}

sqw_tensor *as_ragged(const sqw_tensor *values, int64_t sequences, const int64_t *offsets)
{
    const size_t bytes = (size_t)(sequences + 1) * sizeof *offsets;
    return view_of(sqw_ragged(*values, sequences, memcpy(arena_guarded(bytes), offsets, bytes)));
}

static sqw_tensor *dense_view(const sqw_tensor *tensor)
{
    sqw_tensor *view = view_of(*tensor);
    view->sequences = 0;
    view->offsets = NULL;
    return view;
}

sqw_tensor *sliced(const sqw_tensor *tensor, int axis, int64_t first, int64_t end)
{
    assert_true(0 <= first && first <= end && end <= tensor->shape[axis]);
    sqw_tensor *view = dense_view(tensor);
    view->shape[axis] = end - first;
    if (element_count(view))
        view->data =
            (char *)view->data + first * view->strides[axis] * (int64_t)sqw_dtype_size(view->dtype);
    return view;
}

sqw_tensor *selected(const sqw_tensor *tensor, int axis, int64_t index)
{
    sqw_tensor *view = sliced(tensor, axis, index, index + 1);
    view->rank--;
    for (int i = axis; i < view->rank; i++) {
        view->shape[i] = view->shape[i + 1];
        view->strides[i] = view->strides[i + 1];
    }
    return view;
}

sqw_tensor *sequence_of(const sqw_tensor *batch, int64_t index)
{
    if (!batch->offsets)
        return selected(batch, 0, index);
    return sliced(batch, 0, batch->offsets[index], batch->offsets[index + 1]);
}

sqw_tensor *transposed(const sqw_tensor *tensor, int axis, int other_axis)
{
    sqw_tensor *view = dense_view(tensor);
    view->shape[axis] = tensor->shape[other_axis];
    view->strides[axis] = tensor->strides[other_axis];
    view->shape[other_axis] = tensor->shape[axis];
    view->strides[other_axis] = tensor->strides[axis];
    return view;
}
