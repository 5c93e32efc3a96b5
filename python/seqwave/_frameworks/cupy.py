"""CuPy arrays, through DLPack."""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from seqwave._frameworks import Array, slices

split = slices


def dtype(x: Array) -> str:
    return str(x.dtype.name)


def device(x: Array) -> int:
    return int(x.device.id)


def needs_gradient(x: Array) -> bool:
    return False


def plain(name: str, x: Array) -> Array:
    # CuPy's DLPack divides a stride as an unsigned number, so a negative one comes out huge.
    return x.copy() if any(stride < 0 or stride % x.itemsize for stride in x.strides) else x


def export(x: Array) -> object:
    # -1 asks for no synchronisation: the run goes on CuPy's own current stream.
    return x.__dlpack__(stream=-1)


def empty(shape: tuple[int, ...], dtype: str, device: int) -> Array:
    with cupy.cuda.Device(device):
        return cupy.empty(shape, dtype)


def stream(device: int) -> int:
    with cupy.cuda.Device(device):
        return int(cupy.cuda.get_current_stream().ptr)


def is_capturing(device: int) -> bool:
    with cupy.cuda.Device(device):
        return bool(cupy.cuda.get_current_stream().is_capturing())


def to_host(x: Array) -> NDArray[Any]:
    return np.asarray(x.get())


def from_host(x: NDArray[Any], device: int) -> Array:
    with cupy.cuda.Device(device):
        return cupy.asarray(x)


def concatenate(arrays: Sequence[Array]) -> Array:
    return cupy.concatenate(arrays)
