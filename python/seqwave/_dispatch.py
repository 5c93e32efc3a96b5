"""The one way from a function or a plan to a result."""

import sys
from typing import Any, cast

from seqwave._frameworks import Array
from seqwave._offsets import NestedOffsets
from seqwave._operator import Operator
from seqwave._options import Length
from seqwave._passes import Arrays, forward
from seqwave._ragged import Batch, Ragged
from seqwave._tables import TABLES


def apply(
    operator: Operator,
    x: Batch,
    arrays: Arrays,
    length: Length = None,
    out: Array | Ragged | None = None,
) -> Batch:
    """Runs `operator`, by way of autograd if any argument is a torch tensor."""
    run = forward
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    for argument in (x, out, *arrays.values()):
        if isinstance(argument.values if isinstance(argument, Ragged) else argument, tensor):
            import seqwave.torch

            run = seqwave.torch._routing.apply
            break
    result: Any = run(operator, x, arrays, length, out)
    if isinstance(x, Ragged) and isinstance(x._offsets, NestedOffsets) and operator.table.reduces:
        result = Ragged._of(result, x._offsets.outer)
    return cast(Batch, result)


def call(
    name: str,
    x: Batch,
    given: dict[str, Any],
    length: Length = None,
    out: Array | Ragged | None = None,
) -> Batch:
    """Runs the operator `name` once, with the options that a caller gave."""
    options, arrays = TABLES[name].convert(given)
    return apply(Operator(name, options), x, arrays, length, out)
