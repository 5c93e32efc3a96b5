"""Paddle's tensors that need a gradient, which a Ragged holds for seqwave.paddle.

Any other tensor of Paddle is read as a NumPy array.
"""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import paddle
from numpy.typing import NDArray

from seqwave._frameworks import CPU, Array, slices

split = slices


def dtype(x: Array) -> str:
    return str(x.dtype).removeprefix("paddle.")


def device(x: Array) -> int:
    return CPU  # or else NumPy refuses to view it


def needs_gradient(x: Array) -> bool:
    return not x.stop_gradient


def plain(name: str, x: Array) -> NoReturn:
    raise TypeError(
        f"{name} needs a gradient, which only seqwave.paddle records; use that, or {name}.detach()"
    )


def export(x: Array) -> object:
    return to_host(x)


def empty(shape: tuple[int, ...], dtype: str, device: int) -> Array:
    return paddle.empty(shape, dtype)


def stream(device: int) -> int:
    return 0


def is_capturing(device: int) -> bool:
    return False


def to_host(x: Array) -> NDArray[Any]:
    return np.from_dlpack(x.detach())


def from_host(x: NDArray[Any], device: int) -> Array:
    return paddle.to_tensor(x)


def concatenate(arrays: Sequence[Array]) -> Array:
    return paddle.concat(list(arrays))
