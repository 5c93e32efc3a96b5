"""Every call that has a torch tensor among its arguments comes through here."""

from typing import Any

import torch

from seqwave._frameworks import Array
from seqwave._operator import Operator
from seqwave._passes import Arrays, Length, forward, values_of
from seqwave._ragged import Ragged


def apply(
    operator: Operator,
    x: Array | Ragged,
    arrays: Arrays,
    length: Length = None,
    out: Array | Ragged | None = None,
) -> Any:
    if torch.is_grad_enabled():
        for name, array in (("x", values_of(x)), ("out", values_of(out)), *arrays.items()):
            if getattr(array, "requires_grad", False):
                raise ValueError(f"{name} requires a gradient, but none is recorded; detach it")
    result = forward(operator, x, arrays, length, out)
    if isinstance(values_of(out), torch.Tensor):
        torch.autograd.graph.increment_version(values_of(out))
    return result
