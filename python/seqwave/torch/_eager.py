"""Records a call that only autograd must see.

Unlike a custom operator's arguments, a node of autograd may hold Python objects. So a plan keeps
its tables and packed weights, and the call avoids the cost of torch's dispatcher.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from seqwave import _passes
from seqwave._frameworks import Array
from seqwave._offsets import Offsets
from seqwave._operator import Operator
from seqwave._options import Length
from seqwave._ragged import Ragged
from seqwave.torch import _framework
from seqwave.torch._custom_ops import refuse_second_derivative


@dataclass(slots=True)
class _Call:
    """All of a call but its tensors, which autograd saves so that it can see them change."""

    operator: Operator
    roles: tuple[str, ...]
    length: Length
    offsets: Offsets | None
    output_offsets: Offsets | None = None

    def operands(self, x: Array, *arrays: Array) -> tuple[Operator, Array, _passes.Arrays]:
        return self.operator, _batch(x, self.offsets), dict(zip(self.roles, arrays, strict=True))

    def gradients(self, wanted: list[str], grad: Array, output: Array, *inputs: Array) -> Any:
        grad, output = _batch(grad, self.output_offsets), _batch(output, self.output_offsets)
        return tuple(_passes.backward(*self.operands(*inputs), grad, wanted, output).values())


def _batch(values: Array | None, offsets: Offsets | None) -> Any:
    return values if values is None or offsets is None else Ragged._of(values, offsets)


class Seqwave(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, x: Array, *arrays: Array) -> Array:
        operands, ctx.call = call.operands(x, *arrays), call
        result = _passes.forward(*operands, call.length)
        if isinstance(result, Ragged):
            result, call.output_offsets = result.values, result._offsets
        if call.operator.table.is_linear:  # The input may then be freed or overwritten.
            ctx.save_for_backward(None, x.new_empty(()).expand(x.shape), *arrays)
        else:
            output = result if _passes.backward_uses_output(*operands) else None
            ctx.save_for_backward(output, x, *arrays)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array | None, ...]:
        call = ctx.call
        if _framework.has_tangent(grad):
            refuse_second_derivative(call.operator.table)
        roles = ("input", *call.roles)
        wanted = [r for r, needed in zip(roles, ctx.needs_input_grad[1:], strict=True) if needed]
        run = _Gradients.apply if torch.is_grad_enabled() else _Call.gradients
        gradients = dict(zip(wanted, run(call, wanted, grad, *ctx.saved_tensors), strict=True))
        return (None, *map(gradients.get, roles))


class _Gradients(torch.autograd.Function):
    """Under `create_graph=True`, makes gradients that raise an error if they are differentiated."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *arguments: Any) -> Any:
        ctx.table = call.operator.table
        return call.gradients(*arguments)

    @staticmethod
    def backward(ctx: Any, *_: Array) -> NoReturn:
        refuse_second_derivative(ctx.table)


def record(operator: Operator, x: Array | Ragged, arrays: _passes.Arrays, length: Length) -> Any:
    call = _Call(operator, tuple(arrays), length, x._offsets if isinstance(x, Ragged) else None)
    result = Seqwave.apply(call, _passes.values_of(x), *arrays.values())
    return _batch(result, call.output_offsets)
