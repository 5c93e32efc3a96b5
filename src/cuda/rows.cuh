/* How kernels find rows in a batch.
 *
 * Only the host's offsets were checked, and the device's copy may hold anything. So it is read
 * only here, and clamped to the batch. A wrong copy then gives wrong numbers, and never a wrong
 * address. */
#ifndef SQW_CUDA_ROWS_CUH
#define SQW_CUDA_ROWS_CUH

#include "cuda/device.cuh"

namespace sqw
{

/* The batch as a kernel's argument. */
static inline sqw_batch on_device(sqw_batch batch)
{
    batch.offsets = batch.device_offsets = batch.offsets ? batch.device_offsets : nullptr;
    return batch;
}

/* One sequence: the address and batch-wide number of its first row, and how many it has. */
struct extent {
    char *data;
    int64_t first, length;
};

DEVICE extent extent_of(const sqw_batch &batch, int64_t sequence)
{
    if (!batch.offsets)
        return {batch.length ? sqw_row(&batch, sequence, 0) : nullptr, sequence * batch.length,
                batch.length};
    const int64_t first = sqw_clamp(batch.offsets[sequence], 0, batch.rows);
    const int64_t end = sqw_clamp(batch.offsets[sequence + 1], first, batch.rows);
    return {first < end ? batch.data + first * batch.row_stride : nullptr, first, end - first};
}

/* One row: its address, its sequence, and its number there. */
struct row_location {
    char *data;
    int64_t sequence, row;
};

DEVICE row_location locate_row(const sqw_batch &batch, int64_t row)
{
    const int64_t sequence = sqw_sequence_of(&batch, row);
    if (batch.offsets)
        return {batch.data + row * batch.row_stride, sequence,
                row - sqw_clamp(batch.offsets[sequence], 0, row)};
    row -= sequence * batch.length;
    return {sqw_row(&batch, sequence, row), sequence, row};
}

static inline bool is_row_major(const sqw_batch &batch)
{
    return batch.columns > 1 && llabs(batch.column_stride) <= llabs(batch.row_stride);
}

/* The least shift for which 2^shift >= min(count, limit). */
static inline int shift_for(int64_t count, int limit)
{
    int shift = 0;
    while (1 << shift < sqw_min(count, limit))
        shift++;
    return shift;
}

/* Assigns 2^shift neighbouring threads to each row, for a grid-stride loop:
 *
 *     for (int64_t row = s.first_row(); row < rows; row += s.row_step())
 *         for (int64_t column = s.lane(); column < columns; column += s.lanes())
 */
struct thread_layout {
    int shift;

    __device__ int64_t first_row() const { return grid_thread() >> shift; }
    __device__ int64_t row_step() const { return grid_threads() >> shift; }
    __device__ int lanes() const { return 1 << shift; }
    __device__ int lane() const { return (int)threadIdx.x & (lanes() - 1); }
    grid over(int64_t rows) const { return grid_for(rows << shift); }
};

/* The layout in which neighbouring threads touch neighbouring addresses. */
static inline thread_layout coalesced_layout(const sqw_batch &batch)
{
    return {is_row_major(batch) ? shift_for(batch.columns, WARP) : 0};
}

} // namespace sqw

#endif
