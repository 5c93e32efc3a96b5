"""Copies between the rows of a ragged batch and a padded array `[sequences, room, ...]`."""

import math

import numpy as np
from numpy.typing import NDArray

from seqwave import _core
from seqwave._frameworks import Array, Framework

# A mask costs time for each row and element, and slices for each sequence. In units of one element:
_ROW_COST, _SLICE_COST = 32, 1 << 14


def check_room(lengths: NDArray[np.int64], room: int, hint: str = "") -> None:
    if (lengths > room).any():
        first = int(np.argmax(lengths > room))
        raise ValueError(
            f"sequence {first} has length {lengths[first]}, past the padded {room}{hint}"
        )


def _suits_slices(shape: tuple[int, ...]) -> bool:
    return shape[0] > 0 and shape[1] * (_ROW_COST + math.prod(shape[2:])) >= _SLICE_COST


def _mask(framework: Framework, lengths: NDArray[np.int64], room: int, device: int) -> Array:
    return framework.from_host(np.arange(room) < lengths[:, None], device)


def unpad(framework: Framework, x: Array, lengths: NDArray[np.int64]) -> Array:
    if not _suits_slices(x.shape):
        return x[_mask(framework, lengths, x.shape[1], framework.device(x))]
    # torch iterates with one unbind, whereas the gradient of each x[i] would be as large as x.
    return framework.concatenate([rows[:n] for rows, n in zip(x, lengths.tolist(), strict=True)])


def pad(
    framework: Framework, values: Array, lengths: NDArray[np.int64], room: int, fill: complex
) -> Array:
    dtype, device = framework.dtype(values), framework.device(values)
    shape = (len(lengths), room, *values.shape[1:])
    _core.check(_core.tensor(shape[:2], dtype))

    def filled(*sizes: int) -> Array:
        array = framework.empty(sizes, dtype, device)
        try:
            array[...] = fill
        except OverflowError:
            raise ValueError(f"fill is {fill}, which does not fit in {dtype}") from None
        return array

    if not _suits_slices(shape):
        padded = filled(*shape)
        padded[_mask(framework, lengths, room, device)] = values
        return padded
    filler, pieces = filled(room - int(lengths.min()), *shape[2:]), []
    for sequence in framework.split(values, lengths.tolist()):
        pieces += [sequence, filler[: room - sequence.shape[0]]]
    return framework.concatenate(pieces).reshape(shape)
