"""Keeps NumPy and torch from taking a ragged batch for an array.

Both read any object that has a length and items as a nested list. That happens to work when the
sequences are equally long, as in a batch of one, and gives a dense result with another axis.
"""

import numbers
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from seqwave._arrays import framework_of
from seqwave._frameworks import Array
from seqwave._warnings import warn

_ADVICE = (
    "use batch.values for all its rows, batch.with_values(f(batch.values)) for a Ragged of new "
    "rows, or batch.to_padded() for a dense array"
)


def _refuse(what: str) -> NoReturn:
    raise TypeError(f"{what} does not take a Ragged; {_ADVICE}")


def _arithmetic(self: object, other: object = 0) -> Any:
    if isinstance(other, numbers.Number | NotAnArray) or framework_of(other):
        _refuse("arithmetic")
    return NotImplemented  # so that `clips += batch` still extends a list


class NotAnArray:
    """A sequence of arrays that refuses the functions and operators of one array."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Array]:
        raise NotImplementedError

    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = __neg__ = _arithmetic
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __rmatmul__ = __abs__ = _arithmetic

    def __array_ufunc__(self, ufunc: np.ufunc, *_: object, **__: object) -> NoReturn:
        _refuse(f"NumPy's {ufunc.__name__}")

    def __array_function__(self, function: Any, *_: object) -> NoReturn:
        _refuse(f"NumPy's {function.__name__}")

    @classmethod
    def __torch_function__(cls, function: Any, *_: object, **__: object) -> NoReturn:
        _refuse(f"torch's {getattr(function, '__name__', function)}")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Serves `np.array(batch)`, and libraries that call `np.asarray` on what they are given."""
        if copy is False:
            raise ValueError(f"a Ragged cannot be viewed as one array; {_ADVICE}")
        sequences = list(self)
        if dtype is None or np.dtype(dtype) != object:
            if len({len(sequence) for sequence in sequences}) > 1:
                raise ValueError(f"the sequences of this Ragged differ in length; {_ADVICE}")
            warn(f"a Ragged became a dense array, which needs equal lengths; {_ADVICE}")
        return np.array(sequences, dtype)
