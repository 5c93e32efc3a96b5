"""While torch.onnx.export runs, a call becomes torch's own operators, which it can translate."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from seqwave import _core
from seqwave._frameworks import CPU, Array
from seqwave._operator import Operator
from seqwave._options import Length
from seqwave._passes import Arrays
from seqwave._ragged import Ragged
from seqwave.onnx._lowering import Operation, enter, leave, lower, mirror_pad


def _conv(
    x: Array,
    *arrays: Array,
    pads: Any = (0, 0),
    strides: Any = 1,
    dilations: Any = 1,
    group: int = 1,
) -> Array:
    x, edge = (x, pads[0]) if pads[0] == pads[1] else (F.pad(x, pads), 0)
    return F.conv1d(x, *arrays, stride=strides, padding=edge, dilation=dilations, groups=group)


def _conv_transpose(
    x: Array,
    *arrays: Array,
    strides: Any,
    pads: Any = (0, 0),
    output_padding: Any = 0,
    dilations: Any = 1,
    group: int = 1,
) -> Array:
    y = F.conv_transpose1d(
        x, *arrays, stride=strides, output_padding=output_padding, groups=group, dilation=dilations
    )
    return y[..., pads[0] : -pads[1] or None]


def _extreme(of_tensors: Callable[..., Array], bound: str) -> Callable[..., Array]:
    return lambda x, y: of_tensors(x, y) if isinstance(y, torch.Tensor) else x.clamp(**{bound: y})


_OPERATORS: dict[str, Callable[..., Array]] = {
    "Celu": F.celu,
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Elu": F.elu,
    "Erf": torch.erf,
    "Exp": torch.exp,
    "Gather": lambda x, places, axis: x.index_select(axis, places),
    "HardSigmoid": lambda x, alpha: (x * alpha + 0.5).clamp(0, 1),
    "HardSwish": F.hardswish,
    "LeakyRelu": lambda x, alpha: F.leaky_relu(x, alpha),
    "Log": torch.log,
    "LogSoftmax": lambda x, axis: x.log_softmax(axis),
    "MatMul": torch.matmul,
    "Max": _extreme(torch.maximum, "min"),
    "Min": _extreme(torch.minimum, "max"),
    "Mish": F.mish,
    "Pad": lambda x, pads: F.pad(x, (pads[2], pads[5])),
    "Pow": torch.pow,
    "ReduceMax": functools.partial(torch.amax, keepdim=True),
    "ReduceMean": functools.partial(torch.mean, keepdim=True),
    "ReduceSum": functools.partial(torch.sum, keepdim=True),
    "Relu": F.relu,
    "Reshape": lambda x, shape: x.reshape(x.shape[0], *shape[1:]),
    "Selu": F.selu,
    "Shrink": lambda x, lambd: x * (x.abs() > lambd),
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x, axis: x.softmax(axis),
    "Softplus": F.softplus,
    "Softsign": F.softsign,
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes: x.squeeze(axes[0]),
    "Tanh": torch.tanh,
    "ThresholdedRelu": lambda x, alpha: x * (x > alpha),
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": lambda x, axes: x.unsqueeze(axes[0]),
}


class _TorchGraph:
    has_stft = False

    def __init__(self, device: Any) -> None:
        self._device = device

    def constant(self, array: Any) -> Array:
        if isinstance(array, torch.Tensor):
            return array
        return torch.from_numpy(np.array(array, np.float32)).to(self._device)

    def op(self, name: str, *inputs: Any, **attributes: Any) -> Array:
        return _OPERATORS[name](*inputs, **attributes)

    def length(self, x: Array, axis: int = 2) -> Any:
        return x.shape[axis]

    def arange(self, start: int, stop: int) -> Array:
        return torch.arange(start, stop, device=self._device)

    def cut(self, x: Array, axis: int, start: int, stop: Any, step: int = 1) -> Array:
        return x[(*[slice(None)] * axis, slice(start, stop, step))]

    def filled(self, like: Array, length: Any, value: float) -> Array:
        return like.new_full((like.shape[0], like.shape[1], length), value)


def _operation(operator: Operator, x: Array, arrays: Arrays, length: Length) -> Operation:
    if operator.table.name == "chain":
        return Operation.of(operator.plan("float32", CPU))
    options: dict[str, Any] = {key: c.values for key, c in (operator.constants or {}).items()}
    options |= {operator.table.arrays[role].key: array for role, array in arrays.items()}
    options |= {key: value for key, value in operator.options.items() if value is not None}
    if operator.table.name == "sequence_conv":
        options["channels"] = int(x.shape[-1])
    return Operation(operator.table.name, options | ({} if length is None else {"length": length}))


def _ranks(operator: Operator, x: Array) -> tuple[int, int]:
    """The axes of one sequence, and of its result. The parts of a complex number are an axis."""
    taken = made = min(x.ndim, 2)
    if operator.table.name == "chain":
        info = _core.describe_chain(operator.plan("float32", CPU))
        taken, made = (
            taken if rows is None else len(rows[1]) + rows[0].startswith("complex")
            for rows in (info["input"], info["output"])
        )
    ranks = {"features": (1, 2), "resample": (1, 1), "stft": (1, 3), "istft": (3, 1)}
    return ranks.get(
        operator.table.name, (min(taken, x.ndim), 1 if operator.table.reduces else made)
    )


def decompose(operator: Operator, x: Array | Ragged, arrays: Arrays, length: Length) -> Array:
    name = operator.table.name
    if isinstance(x, Ragged):
        raise NotImplementedError(
            f"{name} cannot be exported to ONNX on a Ragged; pass a dense batch"
        )
    g, operation = _TorchGraph(x.device), _operation(operator, x, arrays, length)
    if name == "mirror_pad":
        return mirror_pad(g, x, operation.options, range(x.ndim))
    if x.dtype != torch.float32 and (x.dtype != torch.complex64 or name == "stft"):
        raise NotImplementedError(
            f"{name} cannot be exported to ONNX on {x.dtype}, only on float32"
        )
    x = torch.view_as_real(x) if x.is_complex() else x
    taken, made = _ranks(operator, x)
    outer = x.shape[: x.ndim - taken]
    x = x if len(outer) == 1 else x.reshape(-1, *x.shape[len(outer) :])
    y = leave(g, lower(g, enter(g, x, taken + 1, operation), operation), made + 1, operation)
    y = y if len(outer) == 1 else y.reshape(*outer, *y.shape[1:])
    is_complex = made == 3 and operation.options.get("return_complex", True)
    return torch.view_as_complex(y.contiguous()) if is_complex else y
