"""Arrow list arrays to values and offsets, and back. pyarrow is imported on first use."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _is_list(array: Any) -> bool:
    import pyarrow as pa

    return isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


def _without_nulls(array: Any) -> Any:
    if array.null_count:
        raise ValueError(f"list_array holds {array.null_count} nulls, but must hold none")
    return array


def _offsets(array: Any) -> NDArray[np.int64]:
    """Those of `array.flatten()`; a slice's own do not start at 0."""
    if hasattr(array.type, "list_size"):
        return np.arange(len(array) + 1, dtype=np.int64) * int(array.type.list_size)
    offsets = np.asarray(array.offsets if len(array) else [0], np.int64)
    return offsets - int(offsets[0])


def unpack(array: Any) -> tuple[NDArray[Any], NDArray[np.int64]]:
    import pyarrow as pa

    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if not _is_list(array):
        given = array.type if isinstance(array, pa.Array) else type(array).__name__
        raise TypeError(f"list_array is of type {given}, but must be an Arrow list array")
    offsets = _offsets(_without_nulls(array))
    rows = array.flatten()
    shape = [len(rows)]
    while _is_list(_without_nulls(rows)):
        sizes = np.unique(np.diff(_offsets(rows)))
        if len(sizes) > 1:
            raise ValueError(
                f"list_array has rows of {sizes[0]} and {sizes[1]} values, not one size"
            )
        shape.append(int(sizes[0]) if len(sizes) else getattr(rows.type, "list_size", 0))
        rows = rows.flatten()
    values = rows.to_numpy(zero_copy_only=False)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"list_array holds {rows.type}, but must hold numbers")
    return values.reshape(shape), offsets


def pack(values: NDArray[Any], offsets: NDArray[np.int64]) -> Any:
    import pyarrow as pa

    rows = pa.array(np.ascontiguousarray(values).reshape(-1))
    for axis in range(values.ndim - 1, 0, -1):
        row_type = pa.list_(rows.type, values.shape[axis])
        count = math.prod(values.shape[:axis])
        rows = pa.Array.from_buffers(row_type, count, [None], children=[rows])
    return pa.LargeListArray.from_arrays(offsets, rows)
