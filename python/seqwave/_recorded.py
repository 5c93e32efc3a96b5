"""One call of an operator, as a framework's autograd keeps it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

from seqwave import _passes
from seqwave._frameworks import Array
from seqwave._offsets import Offsets
from seqwave._operator import Operator
from seqwave._options import Length
from seqwave._ragged import Ragged
from seqwave._tables import Table


@dataclass(slots=True)
class Call:
    """All of a call but its arrays, which autograd saves so that it can see them change.

    The arrays are the input and then those that `roles` name.
    """

    operator: Operator
    roles: tuple[str, ...] = ()
    offsets: Offsets | None = None
    length: Length = None
    output_offsets: Offsets | None = None

    def operands(self, x: Array, *arrays: Array) -> tuple[Operator, Array, _passes.Arrays]:
        return self.operator, batch(x, self.offsets), dict(zip(self.roles, arrays, strict=True))

    def forward(self, *arrays: Array) -> Array:
        result = _passes.forward(*self.operands(*arrays), self.length)
        if isinstance(result, Ragged):
            result, self.output_offsets = result.values, result._offsets
        return result

    def gradients(self, wanted: list[str], grad: Array, output: Array, *arrays: Array) -> Any:
        """Those of the `wanted` roles. `output` may be None."""
        grad, output = batch(grad, self.output_offsets), batch(output, self.output_offsets)
        return tuple(_passes.backward(*self.operands(*arrays), grad, wanted, output).values())


def batch(values: Array | None, offsets: Offsets | None) -> Any:
    return values if values is None or offsets is None else Ragged._of(values, offsets)


def refuse_second_derivative(table: Table, *_: object) -> NoReturn:
    raise RuntimeError(
        f"seqwave's {table.name} has no second derivative, so its gradient cannot be differentiated"
    )
