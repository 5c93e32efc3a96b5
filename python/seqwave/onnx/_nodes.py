"""What each known ONNX operator does to a sequence."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqwave.onnx import _steps


@dataclass(frozen=True)
class Sequence:
    """A tensor of three axes that depends on the input. The first axis is the batch."""

    path: _steps.Path
    is_transposed: bool  # from the input's order of the other two


class Layout:
    """Where the input has its channels. The first node that depends on that decides."""

    def __init__(self) -> None:
        self.channel_axis: int | None = None

    def require(self, x: Sequence, channel_axis: int) -> None:
        of_input = 3 - channel_axis if x.is_transposed else channel_axis
        if channel_axis == 0 or self.channel_axis not in (None, of_input):
            raise ValueError(
                f"it takes axis {channel_axis} for the channels, but they are not there"
            )
        self.channel_axis = of_input


@dataclass(frozen=True)
class Node:
    place: str
    operator: str
    inputs: list[Any]  # each a Sequence, a NumPy array or None
    attributes: dict[str, Any]
    opset: int
    layout: Layout

    @property
    def x(self) -> Sequence:
        if not isinstance(self.inputs[0], Sequence):
            raise ValueError("its first input is a constant, and another one is not")
        return self.inputs[0]

    def constant(self, index: int, default: Any = None) -> Any:
        value = self.inputs[index] if index < len(self.inputs) else None
        if isinstance(value, Sequence):
            raise ValueError(f"its input {index} is not a constant")
        return default if value is None else value

    def single(self, key: str, default: int) -> int:
        """An attribute with a number for each axis of a kernel."""
        return int(self.attributes.get(key, [default])[0])

    def require(self, key: str, only: Any) -> None:
        """Refuses any value of an attribute but its default."""
        found = self.attributes.get(key, only)
        if not (math.isclose(found, only, rel_tol=1e-6) if type(only) is float else found == only):
            raise ValueError(f"its {key} is {found!r}, but a chain knows only {only!r}")

    def then(self, kind: str, /, x: Sequence | None = None, **options: Any) -> Sequence:
        x = x or self.x
        return replace(x, path=(*x.path, _steps.Step(self.place, kind, options)))


def _kernel(node: Node) -> tuple[Any, int, int, dict[str, Any]]:
    """The weight, the pads, and the options that both convolutions have."""
    weight = node.constant(1)
    if weight.ndim != 3:
        raise ValueError(f"it is {weight.ndim - 2}-D, but a chain's convolutions are 1-D")
    if weight.dtype not in (np.float32, np.float64):
        raise ValueError(f"its weight is {weight.dtype}, but must be float32 or float64")
    node.layout.require(node.x, 1)
    stride, dilation = node.single("strides", 1), node.single("dilations", 1)
    before, after = node.attributes.get("pads", (0, 0))
    mode = node.attributes.get("auto_pad", "NOTSET")
    if mode.startswith("SAME") and stride == 1 and node.operator == "Conv":
        total = (weight.shape[2] - 1) * dilation
        before = (total + (mode == "SAME_LOWER")) // 2
        after = total - before
    elif mode != "VALID":
        node.require("auto_pad", "NOTSET")
    groups = node.attributes.get("group", 1)
    options = {"bias": node.constant(2), "stride": stride, "dilation": dilation, "groups": groups}
    return weight, before, after, options


def _conv(node: Node) -> Sequence:
    weight, before, after, options = _kernel(node)
    return node.then("conv", weight=weight.T, padding_start=-before, padding_end=after, **options)


def _conv_transpose(node: Node) -> Sequence:
    weight, before, after, options = _kernel(node)
    node.require("output_shape", None)
    options["output_padding"] = node.single("output_padding", 0)
    return node.then("conv_transpose", conv=weight, padding=before, padding_end=after, **options)


def _pad(node: Node) -> Sequence:
    given = np.reshape(node.constant(1, node.attributes.get("pads")), (2, -1))
    axes = node.constant(3, np.arange(3))
    if given.shape[1] != len(axes):
        raise ValueError(f"it pads a tensor of {given.shape[1]} axes, but a chain's have 3")
    padded = [
        (axis % 3, *map(int, pair)) for axis, pair in zip(axes, given.T, strict=True) if any(pair)
    ]
    if not padded:
        return node.x
    axis, before, after = padded[0]
    if len(padded) > 1 or axis == 0:
        raise ValueError("it pads another axis than time")
    node.layout.require(node.x, 3 - axis)
    mode = node.attributes.get("mode", "constant")
    if mode == "constant" and node.constant(2, node.attributes.get("value", 0)) != 0:
        raise ValueError("it pads with a value other than 0")
    if mode == "wrap" or (mode != "constant" and min(before, after) < 0):
        raise ValueError(f"a chain cannot pad by {before} and {after} in the mode {mode}")
    mode = "replicate" if mode == "edge" else mode
    return node.then("pad", padding_start=-before, padding_end=after, pad_mode=mode)


def _arithmetic(node: Node) -> Sequence:
    a, b = node.inputs
    adds = node.operator in ("Add", "Sub")
    if node.operator in ("Sub", "Div"):
        a, b = node.x, -node.constant(1) if adds else 1 / node.constant(1).astype(np.float64)
    if isinstance(a, Sequence) and isinstance(b, Sequence):
        if a.is_transposed != b.is_transposed:
            raise ValueError("one of its inputs is transposed, and the other is not")
        return replace(
            a, path=(_steps.add if adds else _steps.multiply)(node.place, a.path, b.path)
        )

    x, constant = (a, b) if isinstance(a, Sequence) else (b, a)
    if constant.ndim > 3 or constant.size not in (1, *constant.shape[-2:]):
        raise ValueError(
            f"its constant of shape {list(constant.shape)} is not one for each channel"
        )
    if constant.size == 1:
        return node.then("shift" if adds else "scale", x, by=float(constant.item()))
    node.layout.require(x, 2 if constant.shape[-1] > 1 else 1)
    values = constant.ravel()
    if adds:
        return node.then("affine", x, weight=np.ones_like(values), bias=values)
    return node.then("affine", x, weight=values)


def _norm(node: Node) -> Sequence:
    is_layer = node.operator == "LayerNormalization"
    if is_layer and node.attributes.get("axis", -1) not in (-1, 2):
        raise ValueError("it normalises over more than the last axis")
    node.layout.require(node.x, 2 if is_layer else 1)
    return node.then(
        "norm",
        kind="layer" if is_layer else "instance",
        weight=node.constant(1),
        bias=node.constant(2),
        epsilon=node.attributes.get("epsilon", 1e-5),
    )


def _transpose(node: Node) -> Sequence:
    if node.attributes.get("perm") != [0, 2, 1]:
        raise ValueError("it does something else than swap time and channels")
    return replace(node.x, is_transposed=not node.x.is_transposed)


def _softmax(node: Node) -> Sequence:
    axis = node.attributes.get("axis", -1 if node.opset >= 13 else 1) % 3
    if node.opset < 13 and axis != 2:
        raise ValueError("before opset 13, it runs over time too")
    node.layout.require(node.x, axis)
    return node.then("activation", act="softmax" if node.operator == "Softmax" else "log_softmax")


def _clip(node: Node) -> Sequence:
    low = node.constant(1, node.attributes.get("min"))
    high = node.constant(2, node.attributes.get("max", math.inf))
    if low != 0:
        raise ValueError("its lower limit is not 0")
    if high == math.inf:
        return node.then("activation", act="relu")
    return node.then("activation", act="relu6", act_param=float(high))


def _activation(
    act: str, alpha: float | None = None, /, **fixed: Any
) -> Callable[[Node], Sequence]:
    """`alpha` is ONNX's default for `act_param`, and `fixed` has its other attributes."""

    def convert(node: Node) -> Sequence:
        for key, only in fixed.items():
            node.require(key, only)
        param = None if alpha is None else node.attributes.get("alpha", alpha)
        return node.then("activation", act=act, act_param=param)

    return convert


CONVERTERS: dict[str, Callable[[Node], Sequence]] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Pad": _pad,
    "Add": _arithmetic,
    "Sub": _arithmetic,
    "Mul": _arithmetic,
    "Div": _arithmetic,
    "InstanceNormalization": _norm,
    "LayerNormalization": _norm,
    "Transpose": _transpose,
    "Identity": lambda node: node.x,
    "Erf": lambda node: node.then("erf"),
    "Softmax": _softmax,
    "LogSoftmax": _softmax,
    "Clip": _clip,
    "Celu": _activation("celu", 1.0),
    "Elu": _activation("elu", 1.0),
    "Exp": _activation("exp"),
    "Gelu": _activation("gelu", approximate="none"),
    "HardSigmoid": _activation("hard_sigmoid", 0.2, beta=0.5),
    "HardSwish": _activation("hard_swish"),
    "LeakyRelu": _activation("leaky_relu", 0.01),
    "Mish": _activation("mish"),
    "Relu": _activation("relu"),
    "Selu": _activation("selu", alpha=1.6732632, gamma=1.050701),
    "Sigmoid": _activation("sigmoid"),
    "Softplus": _activation("softplus"),
    "Softsign": _activation("softsign"),
    "Swish": _activation("silu", alpha=1.0),
    "Tanh": _activation("tanh"),
    "ThresholdedRelu": _activation("thresholded_relu", 1.0),
}
