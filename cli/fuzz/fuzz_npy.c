/* An accepted array lies inside its file, aligned, and the header written for it reads back. */
#include "formats/npy.h"
#include "fuzz.h"

static void check_extent(const sqw_tensor *array, const char *file, size_t size)
{
    int64_t last = 0;
    for (int32_t axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] == 0)
            return;
        last += (array->shape[axis] - 1) * array->strides[axis];
    }
    const char *data = array->data;
    require(data >= file && (uintptr_t)data % sizeof(double) == 0);
    require((size_t)(data - file) + (size_t)(last + 1) * sqw_dtype_size(array->dtype) <= size);
}

static void check_round_trip(const sqw_tensor *array, size_t most_bytes)
{
    char *file = zeroed(NPY_MAX_HEADER_WRITTEN + most_bytes);
    const size_t header = npy_header(array, file);
    sqw_tensor again;
    require(header % 64 == 0 && npy_parse(file, header + most_bytes, &again));
    require(again.dtype == array->dtype && again.rank == array->rank);
    require(memcmp(again.shape, array->shape, sizeof again.shape) == 0);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *file = memcpy(zeroed(size), data, size);
    size_t needed = 0;
    const bool measured =
        npy_measure(file, size < NPY_MAX_DATA_START ? size : NPY_MAX_DATA_START, &needed);
    sqw_tensor array;
    if (npy_parse(file, size, &array)) {
        require(measured && needed <= size);
        check_extent(&array, file, needed);
        check_round_trip(&array, size);
    }
    free(file);
    return 0;
}
