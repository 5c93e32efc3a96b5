"""Paddle's sequence operators and features, which its autograd records in dynamic mode.

They run on the CPU, and share the tensors' memory. A batch is a `seqwave.Ragged` or a `LoDTensor`.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import paddle

import seqwave as sw
from seqwave import _options, compat
from seqwave._arrays import adopt
from seqwave._frameworks import Array
from seqwave._offsets import NestedOffsets
from seqwave._operator import Operator
from seqwave._ragged import Ragged
from seqwave._recorded import Call, batch, refuse_second_derivative
from seqwave._tables import TABLES
from seqwave._warnings import warn

__all__ = ["Features", "SequenceConv", "parameters", "sequence_conv", "sequence_pool"]

parameters: dict[str, Array] = {}
"""The named parameters of the function `sequence_conv`. Put saved weights here to load them."""


def _view(name: str, x: Array) -> Array:
    return adopt(name, x.detach())[1]


class _Forward(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx: Any, call: Call, *tensors: Array) -> Array:
        roles = ("input", *call.roles)
        output = paddle.from_dlpack(call.forward(*map(_view, roles, tensors)))
        ctx.call, ctx.wanted = call, [not tensor.stop_gradient for tensor in tensors]
        ctx.versions = [tensor.inplace_version for tensor in tensors]  # Paddle does not check them.
        ctx.save_for_backward(*tensors)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array | None, ...]:
        roles, tensors = ("input", *ctx.call.roles), ctx.saved_tensor()
        for role, tensor, version in zip(roles, tensors, ctx.versions, strict=True):
            if tensor.inplace_version != version:
                raise RuntimeError(
                    f"{role} was changed in place, but its gradient needs it as it was"
                )
        wanted = [role for role, needed in zip(roles, ctx.wanted, strict=True) if needed]
        found = _Backward.apply(ctx.call, wanted, grad, *tensors)
        return tuple(map(dict(zip(wanted, found, strict=True)).get, roles))


class _Backward(paddle.autograd.PyLayer):
    """Under `create_graph=True`, makes gradients that raise an error if they are differentiated."""

    @staticmethod
    def forward(ctx: Any, call: Call, wanted: list[str], grad: Array, *tensors: Array) -> Any:
        ctx.call, arrays = call, map(_view, ("input", *call.roles), tensors)
        found = call.gradients(wanted, _view("grad_output", grad), None, *arrays)
        return tuple(map(paddle.from_dlpack, found))

    @staticmethod
    def backward(ctx: Any, *_: Array) -> None:
        refuse_second_derivative(ctx.call.operator.table)


def _tensor(name: str, x: Any) -> Array:
    if not paddle.in_dynamic_mode():
        raise RuntimeError(
            "seqwave.paddle runs in dynamic mode, not in a static graph or to_static"
        )
    if isinstance(x, paddle.Tensor):
        return x
    array = adopt(name, x)[1]
    return paddle.from_dlpack(array if array.flags.writeable else array.copy())


def _batch(x: Any) -> Array | Ragged:
    return Ragged.from_lod_tensor(x) if callable(getattr(x, "lod", None)) else x


def _record(operator: Operator, x: Array | Ragged, **arrays: Array) -> Any:
    call = Call(operator, tuple(arrays), x._offsets if isinstance(x, Ragged) else None)
    values = _tensor("input", x.values if isinstance(x, Ragged) else x)
    result = _Forward.apply(call, values, *arrays.values())
    if isinstance(call.offsets, NestedOffsets):
        return batch(result, call.offsets.outer)
    return batch(result, call.output_offsets)


def _operator(name: str, **options: Any) -> Operator:
    return Operator(name, TABLES[name].convert(options)[0])


def _named(role: str, given: Any, layer: str | None, kind: str) -> Any:
    """A copy of an attribute. If its layer has a name, so has it, as in a static graph."""
    if not (
        given is None
        or isinstance(given, paddle.ParamAttr | paddle.nn.initializer.Initializer | str | bool)
    ):
        raise TypeError(f"{role} is {given!r}, but must be a paddle.ParamAttr, a name or None")
    attr = copy.copy(paddle.ParamAttr._to_attr(given))
    if attr and attr.name is None and layer is not None:
        attr.name = f"{layer}.{kind}_0"
    return attr


def _parameter(attr: Any, shape: list[int], dtype: str) -> Array:
    """The one of that name, made if it is not there yet, or if only its saved values are."""
    kept = parameters.get(attr.name)
    if kept is not None and list(kept.shape) != shape:
        raise ValueError(
            f"the parameter {attr.name} has shape {list(kept.shape)}, but this call needs {shape}"
        )
    if hasattr(kept, "optimize_attr"):
        return kept
    saved = [key for key, each in parameters.items() if not hasattr(each, "optimize_attr")]
    if kept is None and saved and attr.initializer is None:
        warn(
            f"{attr.name or 'a parameter'} was made anew, "
            f"though these are saved: {', '.join(saved)}"
        )
    elif attr.name is None and attr.trainable and paddle.is_grad_enabled():
        warn(
            "a parameter without a name is made anew in each call, and no optimizer can reach it; "
            "give name=, or use the layer SequenceConv"
        )
    name, unnamed = attr.name, copy.copy(attr)
    unnamed.name = None  # Paddle would refuse a name that was used before, even by a dropped one.
    made = paddle.create_parameter(shape, dtype, attr=unnamed, is_bias=len(shape) == 1)
    if kept is not None:
        made.set_value(np.asarray(kept, dtype))
    if name is not None:
        made.name, parameters[name] = name, made
    return made


def _convolve(x: Any, weight: Array, bias: Array | None, **options: Any) -> Any:
    operator = _operator("sequence_conv", **options)
    return _record(operator, x, weight=weight, **({} if bias is None else {"bias": bias}))


def sequence_conv(
    input: Ragged,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: Any = None,
    param_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Ragged:
    """`paddle.static.nn.sequence_conv`, which makes its own parameters from `paddle.ParamAttr`.

    Those with a name are made once, and kept in `parameters`. With `name="conv"`, they are
    "conv.w_0" and "conv.b_0".
    """
    if not isinstance(x := _batch(input), Ragged):
        raise TypeError(f"input is of type {type(x).__name__}, but must be a Ragged or a LoDTensor")
    rows = _tensor("input", x.values)
    if rows.ndim != 2:
        raise ValueError(f"input has shape {list(rows.shape)}, but must be [rows, features]")
    compat._check_filter_stride(filter_stride)
    filters, channels = _options.count("num_filters", num_filters), rows.shape[1]
    shape = [_options.count("filter_size", filter_size) * channels, filters]
    dtype = str(rows.dtype).removeprefix("paddle.")
    weight = _parameter(_named("param_attr", param_attr, name, "w"), shape, dtype)
    bias_attr = _named("bias_attr", bias_attr, name, "b")
    bias = _parameter(bias_attr, [filters], dtype) if bias_attr else None
    result: Ragged = _convolve(
        x, weight, bias, channels=channels, padding_start=padding_start, act=act
    )
    return result


def sequence_pool(
    input: Ragged, pool_type: str, is_test: bool = False, pad_value: float = 0.0
) -> Array | Ragged:
    """`paddle.static.nn.sequence_pool`. Of two LoD levels, the result keeps the first."""
    operator = _operator("sequence_pool", pool_type=pool_type, pad_value=pad_value)
    return _record(operator, _batch(input))


class SequenceConv(paddle.nn.Layer):
    """`sequence_conv` as a layer, with the number of `channels` in place of the input.

    Its parameters have the names that Paddle's own layer gives them, so saved weights load with
    `set_state_dict(weights, use_structured_name=False)`. `options` are further keywords of
    `seqwave.sequence_conv`, such as `stride` and `algorithm`.
    """

    def __init__(
        self,
        channels: int,
        num_filters: int,
        filter_size: int = 3,
        filter_stride: int = 1,
        padding: bool = True,
        padding_start: int | None = None,
        bias_attr: Any = None,
        param_attr: Any = None,
        act: str | None = None,
        name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(dtype=paddle.get_default_dtype())
        _options.flag("padding", padding)  # Conv1D's padding=2 must not pass unnoticed
        compat._check_filter_stride(filter_stride)
        TABLES["sequence_conv"].check_keys({"weight": None, **options})
        filters, channels = (
            _options.count("num_filters", num_filters),
            _options.count("channels", channels),
        )
        rows = _options.count("filter_size", filter_size) * channels // options.get("groups", 1)
        self._options = {"channels": channels, "padding_start": padding_start, "act": act} | options
        weight = ("weight", "float32", (rows, filters))
        _operator("sequence_conv", **self._options).check("float32", (weight,))
        self.weight = self.create_parameter(
            [rows, filters], _named("param_attr", param_attr, name, "w")
        )
        self.bias = self.create_parameter(
            [filters], _named("bias_attr", bias_attr, name, "b"), is_bias=True
        )

    def forward(self, x: Ragged | Array) -> Any:
        return _convolve(_batch(x), self.weight, self.bias, **self._options)


class Features(paddle.nn.Layer):
    """`seqwave.Features`, from a preset's name or from such a plan, which `.plan` gives back."""

    def __init__(self, preset: str | sw.Features, **overrides: Any) -> None:
        super().__init__()
        self.plan = sw.Features._of(preset, overrides)

    def forward(self, x: Ragged | Array, *, sample_rate: int | None = None) -> Any:
        x = _batch(x)
        if sample_rate not in (None, self.plan.sample_rate):
            x = _record(
                _operator("resample", orig_rate=sample_rate, new_rate=self.plan.sample_rate), x
            )
        return _record(self.plan._operator, x)
