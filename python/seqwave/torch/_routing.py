"""Every call that has a torch tensor among its arguments comes through here.

A call that autocast or a tracer must see goes through a custom operator. The others skip torch's
dispatcher, which would cost more than the transform of a short clip.
"""

from __future__ import annotations

import sys
import weakref
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from seqwave import _core
from seqwave._frameworks import Array
from seqwave._offsets import Offsets
from seqwave._operator import Operator
from seqwave._options import Length
from seqwave._passes import Arrays, forward, values_of
from seqwave._ragged import Ragged
from seqwave._tables import Table
from seqwave.torch import _eager, _framework, _schemas
from seqwave.torch._custom_ops import CUSTOM_OPS, check_constants

_UPLOADED: weakref.WeakKeyDictionary[Operator, dict[Any, dict[str, Array]]]
_UPLOADED = weakref.WeakKeyDictionary()


class _TensorOffsets(Offsets):
    """Offsets that an operator returned. While a graph is traced, they have no values."""

    def __init__(self, tensor: Array, device: int) -> None:
        self.tensor, self._device = tensor, device
        self._offsets: Offsets | None = None

    @property
    def host(self) -> NDArray[np.int64]:  # type: ignore[override]
        return self.tensor.numpy() if torch.compiler.is_compiling() else self._real().host

    def attach(self, values: _core.Tensor) -> _core.Tensor:
        return self._real().attach(values)

    def _real(self) -> Offsets:
        if self._offsets is None:
            self._offsets = Offsets(self.tensor.numpy(), _framework, self._device)
        return self._offsets


def apply(
    operator: Operator,
    x: Array | Ragged,
    arrays: Arrays,
    length: Length = None,
    out: Array | Ragged | None = None,
) -> Any:
    values = values_of(x)
    operands = {"x": values, "out": values_of(out), **arrays}
    tracked = _tracked(operands)
    recordable = out is None and isinstance(values, torch.Tensor)
    if tracked:
        _check_gradients(tracked[0], operator.table, values, arrays, out)
    intercepted = _is_intercepted()
    if intercepted and recordable and _exports_to_onnx():
        from seqwave.torch._onnx import decompose

        return decompose(operator, x, arrays, length)
    if tracked and not intercepted and _framework.runs_eagerly(values, *arrays.values()):
        return _eager.record(operator, x, arrays, length)
    if recordable and (tracked or intercepted or values.is_meta):
        if operator.table.name not in CUSTOM_OPS:
            return torch.compiler.disable(_run_outside_the_graph)(operator, x)
        return _record(operator, x, arrays, length)
    run = torch.compiler.disable(_run) if torch.compiler.is_compiling() else _run
    return run(operator, x, arrays, length, out)


def _tracked(operands: Arrays) -> list[str]:
    """The names of the operands that need a gradient."""
    if _framework.in_forward_mode():
        for name, array in operands.items():
            if isinstance(array, torch.Tensor) and _framework.has_tangent(array):
                raise ValueError(
                    f"{name} has a tangent, but seqwave has only reverse-mode autograd"
                )
    if not torch.is_grad_enabled():
        return []
    return [name for name, array in operands.items() if getattr(array, "requires_grad", False)]


def _check_gradients(name: str, table: Table, values: Array, arrays: Arrays, out: object) -> None:
    if out is not None:
        raise ValueError(
            f"{name} requires a gradient, but a call with out= records none; "
            "leave out= away, or use torch.no_grad()"
        )
    check_constants(table, arrays)
    if not isinstance(values, torch.Tensor):
        raise TypeError(
            f"{name} requires a gradient, but x is of type {type(values).__name__}, and so would "
            "be the result; pass x as a torch tensor"
        )


def _exports_to_onnx() -> bool:
    """Traced, torch's own function always says no, and a refusal by name would be lost."""
    return "torch.onnx" in sys.modules and bool(torch.onnx.is_in_onnx_export())


# What torch.compiler.assume_constant_result does, without the seconds that its imports take.
_exports_to_onnx._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _is_intercepted() -> bool:
    """Whether a tracer, a transform or autocast is at work."""
    return _framework.is_traced() or bool(torch._C._is_any_autocast_enabled())


def _run(
    operator: Operator, x: Array | Ragged, arrays: Arrays, length: Length, out: Array | Ragged
) -> Any:
    result = forward(operator, x, arrays, length, out)
    if isinstance(values_of(out), torch.Tensor):
        torch.autograd.graph.increment_version(values_of(out))
    return result


def _run_outside_the_graph(operator: Operator, x: Array | Ragged) -> Any:
    """For a chain, whose steps no custom operator's arguments can hold."""
    if not _framework.runs_eagerly(values := values_of(x)):
        raise NotImplementedError(
            "a chain runs only on real tensors, so it cannot be exported, traced or transformed; "
            "call its steps one by one"
        )
    values = _autocast(operator.table, {"x": values})["x"]
    return _eager.record(
        operator, x.with_values(values) if isinstance(x, Ragged) else values, {}, None
    )


def _record(operator: Operator, x: Array | Ragged, arrays: Arrays, length: Length) -> Any:
    """Makes the call through the custom operator."""
    table, values = operator.table, values_of(x)
    tensors = {"x": values, **_constants(operator, values.device)}
    for role, array in arrays.items():
        tensor = array if isinstance(array, torch.Tensor) else torch.from_numpy(np.array(array))
        tensors[table.arrays[role].key] = tensor
    for name, tensor in tensors.items():
        _framework.check_layout(name, tensor)

    named = {**operator.options, **_autocast(table, tensors)}
    for key in table.pairs:  # A schema has no nested lists.
        if named.get(key) is not None:
            named[key] = [item for pair in named[key] for item in pair]
    if isinstance(x, Ragged):
        named["offsets"] = offsets_tensor(x)
    if isinstance(length, np.ndarray):
        named["lengths"] = torch.from_numpy(length.copy())
    elif length is not None:
        named["length"] = length

    result, offsets = CUSTOM_OPS[table.name](*_schemas.by_position(table.name, named))
    if isinstance(x, Ragged) and not table.reduces:
        return Ragged._of(result, _TensorOffsets(offsets, _framework.device(values)))
    return result


def offsets_tensor(batch: Ragged) -> Array:
    """The offsets on the host, as a tensor that nothing may write to."""
    if isinstance(batch._offsets, _TensorOffsets):
        return batch._offsets.tensor
    return torch.from_numpy(batch.offsets.copy())


def _constants(operator: Operator, device: Any) -> dict[str, Array]:
    """A plan's own arrays as tensors. Those that no run can bring are read on the host.

    They are uploaded once, since a CUDA graph cannot capture an upload.
    """
    if not operator.constants:
        return {}
    if _framework.is_traced():
        return _uploaded(operator, device)
    kept = _UPLOADED.setdefault(operator, {})
    if device not in kept:
        with torch.inference_mode(False):  # so that a later call may save them for backward
            kept[device] = _uploaded(operator, device)
    return kept[device]


def _uploaded(operator: Operator, device: Any) -> dict[str, Array]:
    tensors = {}
    for key, constant in (operator.constants or {}).items():
        tensor = torch.from_numpy(constant.values).view(getattr(torch, constant.dtype))
        tensors[key] = tensor.to(device) if operator.table.options[key].per_run else tensor
    return tensors


def _autocast(table: Table, tensors: dict[str, Array]) -> dict[str, Array]:
    """On a GPU, an operator with weights runs in half precision. Other arithmetic is float32."""
    device = tensors["x"].device.type
    if device == "meta" or not torch.is_autocast_enabled(device) or table.any_dtype:
        return tensors
    halved = device == "cuda" and "weight" in table.arrays
    dtype = torch.get_autocast_dtype(device) if halved else torch.float32
    return {
        name: tensor.to(dtype) if tensor.is_floating_point() and tensor.itemsize < 8 else tensor
        for name, tensor in tensors.items()
    }
