"""Every call that has a torch tensor among its arguments comes through here.

One that torch has to see becomes a custom operator. The rest skip its dispatcher, which would cost
more than a short clip's transform.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from seqwave import _core
from seqwave._frameworks import Array
from seqwave._frameworks import torch as framework
from seqwave._offsets import Offsets
from seqwave._operator import Operator
from seqwave._passes import Arrays, Length, forward, values_of
from seqwave._ragged import Ragged
from seqwave._torch_ops import OPERATORS, PARAMETERS, check_window


class _TensorOffsets(Offsets):
    """Offsets that an operator returned. While a graph is traced, they have no values."""

    def __init__(self, tensor: Array, device: int) -> None:
        self.tensor, self._device = tensor, device
        self._offsets: Offsets | None = None

    @property
    def host(self) -> NDArray[np.int64]:  # type: ignore[override]
        return self.tensor.numpy() if torch.compiler.is_compiling() else self._real().host

    def cut(self, values: _core.Tensor) -> _core.Tensor:
        return self._real().cut(values)

    def _real(self) -> Offsets:
        if self._offsets is None:
            self._offsets = Offsets(self.tensor.numpy(), framework, self._device)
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
        _check_gradients(tracked[0], values, arrays.get("window"), out)
    if recordable and (tracked or values.is_meta or _is_watched()):
        return _record(operator, x, arrays, length)
    run = torch.compiler.disable(_run) if torch.compiler.is_compiling() else _run
    return run(operator, x, arrays, length, out)


def _tracked(operands: Arrays) -> list[str]:
    """The names of the operands that need a gradient."""
    for name, array in operands.items():
        if isinstance(array, torch.Tensor) and framework.has_tangent(array):
            raise ValueError(f"{name} has a tangent, but seqwave has only reverse-mode autograd")
    if not torch.is_grad_enabled():
        return []
    return [name for name, array in operands.items() if getattr(array, "requires_grad", False)]


def _check_gradients(name: str, values: Array, window: Array | None, out: object) -> None:
    if out is not None:
        raise ValueError(
            f"{name} requires a gradient, but a call with out= records none; "
            "leave out= away, or use torch.no_grad()"
        )
    check_window(window)
    if not isinstance(values, torch.Tensor):
        raise TypeError(
            f"{name} requires a gradient, but x is of type {type(values).__name__}, and so would "
            "be the result; pass x as a torch tensor"
        )


def _is_watched() -> bool:
    """Whether a tracer, a transform or autocast is at work."""
    return bool(
        torch.compiler.is_compiling()
        or torch._C._is_any_autocast_enabled()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
    )


def _run(
    operator: Operator, x: Array | Ragged, arrays: Arrays, length: Length, out: Array | Ragged
) -> Any:
    result = forward(operator, x, arrays, length, out)
    if isinstance(values_of(out), torch.Tensor):
        torch.autograd.graph.increment_version(values_of(out))
    return result


def _record(operator: Operator, x: Array | Ragged, arrays: Arrays, length: Length) -> Any:
    kind, values = operator.kind, values_of(x)
    tensors = {"x": values, **_constants(operator, values.device)}
    for role, array in arrays.items():
        tensor = array if isinstance(array, torch.Tensor) else torch.from_numpy(np.array(array))
        tensors["window_values" if role == "window" else role] = tensor
    for name, tensor in tensors.items():
        framework.check_layout(name, tensor)

    named = {**operator.options, **_autocast(kind, tensors)}
    if isinstance(x, Ragged):
        named["offsets"] = offsets_tensor(x)
    if kind == "mirror_pad":
        named["paddings"] = [pad for pair in named["paddings"] for pad in pair]
    if isinstance(length, np.ndarray):
        named["lengths"] = torch.from_numpy(length.copy())
    else:
        named["length"] = length

    result, offsets = OPERATORS[kind](*[named.get(name) for name in PARAMETERS[kind]])
    if isinstance(x, Ragged) and kind != "sequence_pool":
        return Ragged._of(result, _TensorOffsets(offsets, framework.device(values)))
    return result


def offsets_tensor(batch: Ragged) -> Array:
    """The offsets on the host, as a tensor that nothing may write to."""
    if isinstance(batch._offsets, _TensorOffsets):
        return batch._offsets.tensor
    return torch.from_numpy(batch.offsets.copy())


def _constants(operator: Operator, device: Any) -> dict[str, Array]:
    """A plan's own arrays. istft reads its window on the host."""
    place = "cpu" if operator.kind == "istft" else device
    return {
        name: torch.from_numpy(constant.values).view(getattr(torch, constant.dtype)).to(place)
        for name, constant in (operator.constants or {}).items()
    }


def _autocast(kind: str, tensors: dict[str, Array]) -> dict[str, Array]:
    """Only a GPU's convolution runs in half precision. Other arithmetic is float32."""
    device = tensors["x"].device.type
    if kind == "mirror_pad" or device == "meta" or not torch.is_autocast_enabled(device):
        return tensors
    halved = kind == "sequence_conv" and device == "cuda"
    dtype = torch.get_autocast_dtype(device) if halved else torch.float32
    return {
        name: tensor.to(dtype) if tensor.is_floating_point() and tensor.itemsize < 8 else tensor
        for name, tensor in tensors.items()
    }
