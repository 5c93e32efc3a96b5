"""NumPy arrays, through the buffer protocol."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqwave import _core
from seqwave._frameworks import CPU, ELEMENT_SIZES, Array, slices

_CACHE_LINE = 64
_ALIGN_FROM = 1 << 17  # bytes; a smaller result gains less than aligning it costs
_HUGE_PAGE = 1 << 21
_FRESH_PAGES_FROM = 1 << 25  # bytes; glibc maps a block this large anew each time

# Looked up, because dtype.name and parsing a name each take longer than a small call can spare.
_TYPES = {name: np.dtype(name) for name in ELEMENT_SIZES if name != "bfloat16"}
_NAMES = {element: name for name, element in _TYPES.items()}

split = slices


def dtype(x: Array) -> str:
    return _NAMES.get(x.dtype) or str(x.dtype.name)


def device(x: Array) -> int:
    return CPU


def needs_gradient(x: Array) -> bool:
    return False


def plain(name: str, x: Array) -> Array:
    if type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, but masks are not read; pass {name}.filled()")
    flags = x.flags
    whole_strides = flags.c_contiguous or not any(stride % x.itemsize for stride in x.strides)
    if whole_strides and flags.aligned and x.dtype.isnative:
        return x
    return x.astype(x.dtype.newbyteorder("="), order="C")


def export(x: Array) -> object:
    return x


def empty(shape: tuple[int, ...], dtype: str, device: int) -> Array:
    if dtype == "bfloat16" and dtype not in np.sctypeDict:
        raise TypeError("NumPy has no bfloat16; pass a torch tensor, or import ml_dtypes first")
    size = math.prod(shape) * ELEMENT_SIZES[dtype]
    if size < _ALIGN_FROM:
        return np.empty(shape, _TYPES.get(dtype, dtype))
    # NumPy asks for huge pages by itself, but aligns only to 16 bytes. A result that starts and
    # ends inside huge pages takes hundreds of faults on small ones there.
    unit = _HUGE_PAGE if size >= _FRESH_PAGES_FROM else _CACHE_LINE
    memory = np.empty(size + -size % unit + unit, np.uint8)
    skipped = -_core.address(_core.tensor(memory, "uint8")) % unit
    return np.ndarray(shape, dtype, memory, skipped)


def stream(device: int) -> int:
    return 0


def is_capturing(device: int) -> bool:
    return False


def to_host(x: Array) -> NDArray[Any]:
    return np.asarray(x)


def from_host(x: NDArray[Any], device: int) -> Array:
    return x


def concatenate(arrays: Sequence[Array]) -> Array:
    return np.ascontiguousarray(np.concatenate(arrays))  # which keeps its pieces' order of axes
