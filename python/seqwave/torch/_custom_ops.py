"""The custom operators `torch.ops.seqwave.<name>` and `<name>_backward`, a pair for each table.

Each takes `x`, its host `offsets` or None, and its options, and returns the result and the result's
offsets, which are empty if it is dense. No argument refers to a Python object, so a traced graph
means the same in any process.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from seqwave import _core, _passes
from seqwave._arrays import Constant
from seqwave._frameworks import Array
from seqwave._offsets import Offsets
from seqwave._operator import Operator
from seqwave._ragged import Ragged
from seqwave._recorded import refuse_second_derivative
from seqwave._tables import TABLES, Table
from seqwave.torch import _framework, _schemas, _shapes


class _Call(NamedTuple):
    """A custom operator's arguments, in the form that _passes takes."""

    operator: Operator
    x: Array
    offsets: Array | None
    arrays: dict[str, Array]
    length: Any

    @classmethod
    def of(cls, table: Table, arguments: tuple[Any, ...]) -> _Call:
        named = _schemas.by_name(table.name, arguments)
        options: dict[str, Any] = {}
        arrays = {}
        for key, option in table.options.items():
            value = named[key]
            if value is None:
                if option.nullable and option.default is not None:
                    options[key] = None
            elif option.type == "array":
                arrays[option.role] = value
            elif option.type == "pairs":
                options[key] = tuple(zip(value[::2], value[1::2], strict=True))
            else:
                options[key] = value
        length = None
        if table.any_length:
            length = named["length"] if named["lengths"] is None else named["lengths"]
        return cls(Operator(table.name, options), named["x"], named["offsets"], arrays, length)

    def plan_without_data(self) -> _core.Plan:
        """A plan to ask about shapes and traits. Ones stand in for the arrays that it copies."""
        table, run_arrays, constants = self.operator.table, [], []
        for role, array in self.arrays.items():
            dtype, shape = _framework.dtype(array), tuple(map(int, array.shape))
            if table.arrays[role].per_run:
                run_arrays.append((role, dtype, shape))
            else:
                constants.append(Constant.ones(shape, dtype).frozen(table.arrays[role].key))
        dtype, device = _framework.dtype(self.x), _framework.device(self.x)
        return self.operator.plan(dtype, device, tuple(run_arrays), tuple(constants))


def _batch(values: Array, offsets: Array | None) -> Array | Ragged:
    if offsets is None or not len(offsets):
        return values
    return Ragged._of(values, Offsets(offsets.numpy(), _framework, _framework.device(values)))


def _forward(table: Table, *arguments: Any) -> tuple[Array, Array]:
    operator, x, offsets, arrays, length = _Call.of(table, arguments)
    if isinstance(length, torch.Tensor):
        length = length.numpy()
    result = _passes.forward(operator, _batch(x, offsets), arrays, length)
    if isinstance(result, Ragged):
        return result.values, torch.tensor(result.offsets, device="cpu")
    return result, torch.empty(0, dtype=torch.int64, device="cpu")


def _fake_forward(table: Table, *arguments: Any) -> tuple[Array, Array]:
    call = _Call.of(table, arguments)
    ragged = call.offsets is not None and not table.reduces
    count = call.offsets.shape[0] if call.offsets is not None and ragged else 0
    result = _shapes.fake_result(
        call.plan_without_data(), call.x, call.offsets, ragged, call.length
    )
    return result, torch.empty(count, dtype=torch.int64, device="cpu")


def _backward(
    table: Table, grad: Array, output: Array | None, offsets: Array, wanted: str, *arguments: Any
) -> list[Array]:
    call = _Call.of(table, arguments)
    grad = _batch(grad, offsets)
    if output is not None and isinstance(grad, Ragged):
        output = Ragged._of(output, grad._offsets)
    x = _batch(call.x, call.offsets)
    gradients = _passes.backward(call.operator, x, call.arrays, grad, wanted.split(), output)
    return list(gradients.values())


def _fake_backward(
    table: Table, grad: Array, output: Array | None, offsets: Array, wanted: str, *arguments: Any
) -> list[Array]:
    call = _Call.of(table, arguments)
    by_role = {"input": call.x, **call.arrays}
    return [call.x.new_empty(by_role[role].shape) for role in wanted.split()]


def check_constants(table: Table, arrays: Mapping[str, Array]) -> None:
    """Refuses an array that requires a gradient which the operator does not compute."""
    for role, array in arrays.items():
        if not table.arrays[role].has_gradient and getattr(array, "requires_grad", False):
            raise ValueError(
                f"{role} requires a gradient, but it is a constant; pass {role}.detach()"
            )


def _save(table: Table, ctx: Any, inputs: tuple[Any, ...], output: tuple[Array, Array]) -> None:
    call, kept = _Call.of(table, inputs), list(inputs)
    check_constants(table, call.arrays)  # Under vmap, requires_grad is hidden until here.
    result, offsets = output
    if table.is_linear:  # Backward reads only the shape, so the input may be freed or overwritten.
        kept[0] = call.x.new_empty(()).expand(call.x.shape)
    if table.is_linear or not _core.backward_uses_output(call.plan_without_data()):
        result = None
    ctx.positions = [i for i, value in enumerate(kept) if isinstance(value, torch.Tensor)]
    ctx.save_for_backward(result, offsets, *(kept[i] for i in ctx.positions))
    for i in ctx.positions:
        kept[i] = None
    ctx.arguments = kept


def _differentiate(table: Table, ctx: Any, grad: Array, _: Array) -> tuple[Array | None, ...]:
    if _framework.has_tangent(grad):
        refuse_second_derivative(table)
    output, offsets, *tensors = ctx.saved_tensors
    arguments = list(ctx.arguments)
    for i, tensor in zip(ctx.positions, tensors, strict=True):
        arguments[i] = tensor

    needed, parameters = ctx.needs_input_grad, _schemas.PARAMETERS[table.name]
    wanted = [i for i in range(len(needed)) if needed[i]]
    roles = " ".join(table.options[parameters[i].name].role if i else "input" for i in wanted)
    backward = getattr(torch.ops.seqwave, f"{table.name}_backward").default
    gradients = dict(zip(wanted, backward(grad, output, offsets, roles, *arguments), strict=True))
    return tuple(map(gradients.get, range(len(needed))))


def _register(table: Table) -> Any:
    def bound(function: Any) -> Any:
        return functools.partial(function, table)

    def define(name: str, schema: str, kernel: Any, fake: Any) -> Any:
        op = torch.library.custom_op(
            f"seqwave::{name}", bound(kernel), mutates_args=(), schema=schema
        )
        op.register_fake(bound(fake))
        return op

    parameters = _schemas.declaration(table.name)
    forward = define(table.name, f"({parameters}) -> (Tensor, Tensor)", _forward, _fake_forward)
    forward.register_autograd(bound(_differentiate), setup_context=bound(_save))

    schema = f"(Tensor grad, Tensor? output, Tensor output_offsets, str wanted, {parameters})"
    backward = define(f"{table.name}_backward", f"{schema} -> Tensor[]", _backward, _fake_backward)
    backward.register_autograd(bound(refuse_second_derivative))
    return getattr(torch.ops.seqwave, table.name).default


CUSTOM_OPS = {name: _register(table) for name, table in TABLES.items()}
