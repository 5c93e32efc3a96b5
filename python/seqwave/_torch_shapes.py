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


def _example(size: Any) -> Any:
    """The value that a size has in the call being traced, or None if it depends on data."""
    return size.node.hint if isinstance(size, torch.SymInt) else size


def ragged_result(plan: _core.Plan, x: Array, rows: Any) -> Array:
    """A result of `rows` rows, which are as wide as those for an empty batch."""
    values = _core.tensor((0, *map(int, x.shape[1:])), framework.dtype(x))
    empty = _core.ragged(values, _core.tensor(np.zeros(1, np.int64), "int64"), None)
    dtype, shape = _core.output_shape(plan, empty)
    return x.new_empty((rows, *shape[1:]), dtype=getattr(torch, dtype))


def dense_result(plan: _core.Plan, x: Array, length: Any) -> Array:
    """The result for `x`, whose symbolic sizes stay symbolic. `length` is istft's."""
    example = [_example(size) for size in x.shape]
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

        def differs(more: int) -> bool:
            try:
                return answer(n + more) != here
            except (TypeError, ValueError, MemoryError):  # the real call refuses that size too
                return False

        while reach < _FAR and not differs(reach):
            reach *= 2
        return n + bisect.bisect(range(reach), False, key=differs)

    if (first := next_step(example)) == example + _FAR:
        return
    if (run := next_step(first) - first) < _FAR:
        steps = zip(answer(example), answer(first), answer(first + run), strict=True)
        for axis, (now, low, high) in enumerate(steps):
            if (rise := high - low) and now > 0:
                # Counted from the foot of the stairs, so that nothing negative is divided.
                formula = low % rise + (size - first + low // rise * run) // run * rise
                if formula > 0 and _example(formula) == now:  # the first test becomes a guard
                    shape[axis] = formula
                    return
    symbolic_shapes.guard_int(size)
