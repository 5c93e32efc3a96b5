"""Results without data, for torch's tracers. Their sizes follow the C library's rules."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from seqwave import _core
from seqwave._frameworks import Array
from seqwave.torch import _framework


def _example(x: Array, ragged: bool) -> _core.Tensor:
    """`x` with the sizes of the call being traced. For a ragged batch an empty one stands in."""
    shape = [size.node.hint if isinstance(size, torch.SymInt) else size for size in x.shape]
    if ragged:
        shape[0] = 0
    if None in shape:
        raise ValueError(f"x has shape {list(x.shape)}, but a dense size must not depend on data")
    values = _core.tensor(tuple(shape), _framework.dtype(x))
    if ragged:
        return _core.ragged(values, _core.tensor(np.zeros(1, np.int64), "int64"), None)
    return values


def _size(rule: _core.AxisRule, x: Array, offsets: Array | None) -> Any:
    """Applies an `sqw_axis_rule`. On a symbolic size, each comparison becomes a guard."""
    axis, multiplier, offset, divisor = rule
    if axis == _core.FIXED_SIZE:
        return offset
    if offsets is not None and axis == _core.SEQUENCE_COUNT:
        return offsets.shape[0] - 1
    size = x.shape[axis]
    total = size * multiplier + offset
    return total // divisor if size > 0 and total > 0 else 0


def fake_result(
    plan: _core.Plan, x: Array, offsets: Array | None, ragged: bool, length: Any
) -> Any:
    """The result for `x` and its `offsets`. `ragged` says whether the result is ragged too."""
    example = _example(x, offsets is not None)
    dtype, _ = _core.output_shape(plan, example)
    rules = _core.output_rules(plan, example)
    if ragged:  # The number of rows depends on the values of the offsets.
        rows = torch.library.get_ctx().new_dynamic_size()
        shape = [rows, *(_size(rule, x, offsets) for rule in rules[1:])]
    else:
        shape = [_size(rule, x, offsets) for rule in rules]
        if length is not None:
            shape[-1] = length
    return x.new_empty(shape, dtype=getattr(torch, dtype))
