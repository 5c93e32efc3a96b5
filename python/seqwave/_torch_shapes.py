"""Results without data, for torch's tracers. Every size is the C library's answer."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx.experimental import symbolic_shapes

from seqwave import _core
from seqwave._frameworks import Array
from seqwave._frameworks import torch as framework

_FAR = 1 << 31  # a size that this much more input leaves alone does not depend on the input's


def _ask(plan: _core.Plan, x: Array, shape: Sequence[int]) -> tuple[str, tuple[int, ...]]:
    return _core.output_shape(plan, _core.tensor(tuple(shape), framework.dtype(x)))


def ragged_result(plan: _core.Plan, x: Array, rows: Any) -> Array:
    """A result of `rows` rows, which are as wide as those for an empty batch."""
    values = _core.tensor((0, *map(int, x.shape[1:])), framework.dtype(x))
    empty = _core.ragged(values, _core.tensor(np.zeros(1, np.int64), "int64"), None)
    dtype, shape = _core.output_shape(plan, empty)
    return x.new_empty((rows, *shape[1:]), dtype=getattr(torch, dtype))


def dense_result(plan: _core.Plan, x: Array, length: Any) -> Array:
    """The result for `x`, whose symbolic sizes stay symbolic. `length` is istft's."""
    example = [size.node.hint if isinstance(size, torch.SymInt) else size for size in x.shape]
    if None in example:
        raise ValueError(f"x has shape {list(x.shape)}, but a dense size must not depend on data")
    dtype, known = _ask(plan, x, example)
    shape: list[Any] = list(known)
    for axis, size in enumerate(x.shape):
        if isinstance(size, torch.SymInt):

            def answer(n: int, axis: int = axis) -> tuple[int, ...]:
                return _ask(plan, x, [*example[:axis], n, *example[axis + 1 :]])[1]

            _generalise(shape, size, example[axis], answer)
    if length is not None:
        shape[-1] = length
    return x.new_empty(shape, dtype=getattr(torch, dtype))


def _generalise(
    shape: list[Any], size: Any, example: int, answer: Callable[[int], tuple[int, ...]]
) -> None:
    """Rewrites in terms of `size` the one axis of `shape` that depends on it, if there is one.

    Once it is positive, such an axis climbs a regular staircase, which two of its steps reveal.
    Where that does not hold, `size` is pinned to `example`, and another value is traced anew.
    """

    def next_step(n: int) -> int:
        here, reach = answer(n), 1
        while reach < _FAR and answer(n + reach) == here:
            reach *= 2
        return n + bisect.bisect(range(reach), False, key=lambda more: answer(n + more) != here)

    try:
        if (first := next_step(example)) == example + _FAR:
            return
        second = next_step(first)
        steps = zip(answer(example), answer(first), answer(second), strict=True)
        for axis, (now, low, high) in enumerate(steps):
            rise, run = high - low, second - first
            if rise and now == low + (example - first) // run * rise:
                formula = (size + (low * run // rise - first)) // run if run > 1 else None
                shape[axis] = low + (size - first) * rise if formula is None else formula
                if shape[axis] > 0:  # the comparison becomes a guard of the graph
                    return
                shape[axis] = now
    except (ValueError, MemoryError):  # the operator takes no other size, as with channels
        pass
    symbolic_shapes.guard_int(size)
