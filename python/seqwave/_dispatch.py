"""The one way from a function or a plan to a result."""

import sys

from seqwave._frameworks import Array
from seqwave._operator import Operator
from seqwave._passes import Arrays, Length, forward, values_of
from seqwave._ragged import Batch, Ragged


def _has_tensor(*arguments: Array | Ragged) -> bool:
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    for argument in arguments:  # noqa: SIM110 (a generator would double the cost)
        if isinstance(values_of(argument), tensor):
            return True
    return False


def apply(
    operator: Operator,
    x: Batch,
    arrays: Arrays,
    length: Length = None,
    out: Array | Ragged | None = None,
) -> Batch:
    """Runs `operator`, by way of autograd if any argument is a torch tensor."""
    run = forward
    if _has_tensor(x, out, *arrays.values()):
        import seqwave._autograd

        run = seqwave._autograd.apply
    result: Batch = run(operator, x, arrays, length, out)
    return result
