"""Runs an operator forward or backward, on arrays of any framework. Nothing is recorded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from seqwave import _core
from seqwave._arrays import Constant, Operand, adopt, allocate, framework_of
from seqwave._frameworks import CPU, Array
from seqwave._offsets import NestedOffsets, Offsets, from_lengths
from seqwave._operator import Operator
from seqwave._options import Length
from seqwave._ragged import Ragged
from seqwave._warnings import warn_of_input

Arrays: TypeAlias = Mapping[str, Array]
"""The arrays of one call other than its input, by role, such as "weight"."""

_CAPTURED: set[_core.Plan] = set()
"""Plans of the cache that a CUDA graph reads. Nothing tells when a graph ends, so they stay."""


def values_of(x: Array | Ragged) -> Array:
    return x.values if isinstance(x, Ragged) else x


def _view(name: str, x: Array | Ragged) -> tuple[Operand, _core.Tensor]:
    if isinstance(x, Ragged):
        values = Operand(name, x.values)
        return values, x._offsets.attach(values.tensor)
    values = Operand(name, x)
    return values, values.tensor


def _prepare(
    operator: Operator, x: Array | Ragged, arrays: Arrays
) -> tuple[_core.Plan, Operand, dict[str, _core.Tensor]]:
    """The plan for this call, its input, and the tensors that the run takes, by role."""
    if (
        isinstance(x, Ragged)
        and isinstance(x._offsets, NestedOffsets)
        and not operator.table.reduces
    ):
        raise ValueError(f"x has 2 LoD levels, but {operator.table.name} takes one")
    values, tensor = _view("x", x)
    tensors = {"input": tensor}
    if not arrays:
        return operator.plan(values.dtype, values.device), values, tensors

    table, run_arrays, constants = operator.table, [], []
    for role, array in arrays.items():
        operand, option = Operand(role, array), table.arrays[role]
        if option.per_run:
            tensors[role] = operand.tensor
            run_arrays.append((role, operand.dtype, array.shape))
        elif operand.device in (CPU, values.device):
            constants.append(Constant.of(role, array).frozen(option.key))
        else:
            raise ValueError(f"{role} is on cuda:{operand.device}, but the input is not")
    plan = operator.plan(values.dtype, values.device, tuple(run_arrays), tuple(constants))
    return plan, values, tensors


def _run(
    operator: Operator,
    plan: _core.Plan,
    tensors: dict[str, _core.Tensor],
    x: Operand,
    backward: bool,
) -> None:
    if x.device == CPU:
        _core.run(plan, tensors, backward)
        return
    if operator.constants is None and x.framework.is_capturing(x.device):
        _CAPTURED.add(plan)
    # The framework's allocator reuses freed memory in stream order, so the workspace, like any
    # other temporary, can be dropped as soon as the run is enqueued.
    if size := _core.workspace_size(plan, tensors, backward):
        _, tensors["workspace"] = allocate(x.framework, (size,), "uint8", x.device)
    _core.run(plan, tensors, backward, x.framework.stream(x.device))


def _with_length(
    length: int | NDArray[np.int64],
    dtype: str,
    shape: tuple[int, ...],
    offsets: NDArray[np.int64] | None,
) -> tuple[tuple[int, ...], NDArray[np.int64] | None]:
    """The shape and offsets of a result, at the length that the caller chose."""
    if offsets is not None:
        clips = len(offsets) - 1
        if np.shape(length) not in ((), (clips,)):
            raise ValueError(f"length has {np.size(length)} numbers, but there are {clips} clips")
        offsets = from_lengths("length", np.broadcast_to(length, clips))
        shape = (int(offsets[-1]), *shape[1:])
    elif isinstance(length, int):
        shape = (*shape[:-1], length)
    else:
        raise ValueError("length has a number per clip, but a dense batch takes one; use a Ragged")
    _core.check(_core.tensor(shape, dtype))
    return shape, offsets


def _open_out(
    out: Array | Ragged, shape: tuple[int, ...], offsets: NDArray[np.int64] | None
) -> Operand:
    if isinstance(out, Ragged):
        if offsets is None:
            raise TypeError("out is a Ragged, but the result is dense")
        if not np.array_equal(out.offsets, offsets):
            raise ValueError(f"out has the offsets {out.offsets}, but must have {offsets}")
    elif hasattr(out, "__dlpack__") and not framework_of(out):
        raise TypeError(
            f"out is of type {type(out).__name__}, which DLPack may export as a copy, "
            "but must be a NumPy, torch or CuPy array"
        )
    target = Operand("out", values_of(out))
    if (given := tuple(target.array.shape)) != shape:
        raise ValueError(f"out has shape {list(given)}, but must have shape {list(shape)}")
    return target


def forward(
    operator: Operator,
    x: Array | Ragged,
    arrays: Arrays,
    length: Length = None,
    out: Array | Ragged | None = None,
) -> Any:
    """The result, in the framework and on the device of `x`."""
    plan, values, tensors = _prepare(operator, x, arrays)
    given = tensors["input"]
    dtype, shape = _core.output_shape(plan, given)
    offsets = host = None
    if isinstance(x, Ragged) and not operator.table.reduces:
        offsets, changed = x._offsets, _core.output_offsets(plan, given)
        host = offsets.host if changed is None else np.frombuffer(changed, np.int64)
    if length is not None:
        shape, host = _with_length(length, dtype, shape, host)
    if message := _core.input_warning(plan, given):
        warn_of_input(plan, message)
    if out is None:
        result, output = allocate(values.framework, shape, dtype, values.device)
    else:
        target = _open_out(out, shape, host)
        result, output = target.array, target.tensor
    if offsets and host is not None and host is not offsets.host:
        offsets = Offsets(host, values.framework, values.device)
    tensors["output"] = offsets.attach(output) if offsets else output
    _run(operator, plan, tensors, values, backward=False)

    if out is not None:
        _, own = adopt("out", values_of(out))
        if own is not result:  # C wrote to a plain copy, or another view
            own[...] = result
        if isinstance(out, Ragged) or not offsets:
            return out
        result = own
    return Ragged._of(result, offsets) if offsets else result


def backward_uses_output(operator: Operator, x: Array | Ragged, arrays: Arrays) -> bool:
    """Whether `backward` is quicker if it is given the result."""
    return _core.backward_uses_output(_prepare(operator, x, arrays)[0])


def _array(operator: Operator, arrays: Arrays, role: str) -> Array:
    """The call's own, or else the plan's."""
    if role in arrays:
        return arrays[role]
    option, constants = operator.table.arrays.get(role), operator.constants or {}
    if option is None or not option.has_gradient or option.key not in constants:
        raise ValueError(f"wrt has {role!r}, but this plan has no such array with a gradient")
    return constants[option.key].values


def backward(
    operator: Operator,
    x: Array | Ragged,
    arrays: Arrays,
    grad_output: Array | Ragged,
    wanted: Iterable[str] = ("input",),
    output: Array | Ragged | None = None,
) -> dict[str, Array]:
    """The gradients of "input" and of those `arrays` that are `wanted`, as dense arrays.

    `grad_output` is ragged if the result was. `output`, the result, can save computing it again.
    A linear operator reads only the shape of `x`, which may then be one element, broadcast.
    """
    plan, values, tensors = _prepare(operator, x, arrays)
    _, tensors["grad_output"] = _view("grad_output", grad_output)
    if output is not None:
        _, tensors["output"] = _view("output", output)
    gradients = {}
    for role in wanted:
        shape = tuple((values.array if role == "input" else _array(operator, arrays, role)).shape)
        gradients[role], tensor = allocate(values.framework, shape, values.dtype, values.device)
        ragged = role == "input" and isinstance(x, Ragged)
        tensors[f"grad_{role}"] = x._offsets.attach(tensor) if ragged else tensor
    _run(operator, plan, tensors, values, backward=True)
    return gradients
