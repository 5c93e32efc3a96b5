"""Records a call that only autograd must see.

Unlike a custom operator's arguments, a node of autograd may hold Python objects. So a plan keeps
its tables and packed weights, and the call avoids the cost of torch's dispatcher.
"""

from __future__ import annotations

from typing import Any, NoReturn

import torch

from seqwave import _passes
from seqwave._frameworks import Array
from seqwave._operator import Operator
from seqwave._options import Length
from seqwave._ragged import Ragged
from seqwave._recorded import Call, batch, refuse_second_derivative
from seqwave.torch import _framework


class Seqwave(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: Call, x: Array, *arrays: Array) -> Array:
        result, ctx.call = call.forward(x, *arrays), call
        if call.operator.table.is_linear:  # The input may then be freed or overwritten.
            ctx.save_for_backward(None, x.new_empty(()).expand(x.shape), *arrays)
        else:
            output = result if _passes.backward_uses_output(*call.operands(x, *arrays)) else None
            ctx.save_for_backward(output, x, *arrays)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array | None, ...]:
        call = ctx.call
        if _framework.has_tangent(grad):
            refuse_second_derivative(call.operator.table)
        roles = ("input", *call.roles)
        wanted = [r for r, needed in zip(roles, ctx.needs_input_grad[1:], strict=True) if needed]
        run = _Gradients.apply if torch.is_grad_enabled() else Call.gradients
        gradients = dict(zip(wanted, run(call, wanted, grad, *ctx.saved_tensors), strict=True))
        return (None, *map(gradients.get, roles))


class _Gradients(torch.autograd.Function):
    """Under `create_graph=True`, makes gradients that raise an error if they are differentiated."""

    @staticmethod
    def forward(ctx: Any, call: Call, *arguments: Any) -> Any:
        ctx.table = call.operator.table
        return call.gradients(*arguments)

    @staticmethod
    def backward(ctx: Any, *_: Array) -> NoReturn:
        refuse_second_derivative(ctx.table)


def record(operator: Operator, x: Array | Ragged, arrays: _passes.Arrays, length: Length) -> Any:
    call = Call(operator, tuple(arrays), x._offsets if isinstance(x, Ragged) else None, length)
    result = Seqwave.apply(call, _passes.values_of(x), *arrays.values())
    return batch(result, call.output_offsets)
