"""Indexing a ragged batch whose values need a gradient.

The gradient of a slice is as large as the whole tensor, so backward through a slice for each
sequence would be quadratic. The views that one `split` makes share one such gradient.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seqwave._frameworks import Array
from seqwave.torch import _framework

_VIEW_COST = 2048  # Making a view takes about as long as writing this many elements.


class Sequences:
    """The sequences of one batch, split once for as long as its values stay the same."""

    def __init__(self) -> None:
        self._slices = 0
        self._split: tuple[object, Sequence[Array]] = (None, ())

    @staticmethod
    def serves(values: Array) -> bool:
        return _framework.needs_gradient(values) and _framework.runs_eagerly(values)

    def get(self, values: Array, offsets: NDArray[np.int64], index: int) -> Array:
        state = (values._version, values.data_ptr(), values.grad_fn)
        split_state, views = self._split
        if state != split_state:
            # One index into many short sequences should not pay for a view of each.
            self._slices += 1
            if self._slices * values.numel() < len(offsets) * _VIEW_COST:
                return values[int(offsets[index]) : int(offsets[index + 1])]
            views = list(_framework.split(values, np.diff(offsets).tolist()))
            self._split, self._slices = (state, views), 0
        return views[index][...]  # a new view, on which the caller may put hooks
