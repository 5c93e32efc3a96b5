"""The custom operators `torch.ops.seqwave.<kind>` and `<kind>_backward`.

Each takes `x`, its host `offsets` or None, its arrays and its options, and returns the result and
the result's offsets, which are empty if it is dense. No argument refers to a Python object, so a
traced graph means the same in any process.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import torch

from seqwave import _passes, _torch_shapes
from seqwave._frameworks import Array
from seqwave._frameworks import torch as framework
from seqwave._offsets import Offsets
from seqwave._operator import Operator
from seqwave._ragged import Ragged

_TRANSFORM = (
    "Tensor? window_values, int n_fft, int? hop_length, int? win_length, str? window, bool center, "
    "bool normalized, bool? onesided, bool return_complex, str window_align, bool? time_major"
)
_SCHEMAS = {
    "mirror_pad": "int[] paddings, str mode, bool repeat",
    "stft": f"{_TRANSFORM}, str pad_mode",
    "istft": f"{_TRANSFORM}, SymInt? length, Tensor? lengths",
    "features": "str settings",
    "sequence_conv": (
        "Tensor weight, Tensor? bias, Tensor? padding_data, int? channels, int? padding_start, "
        "int? padding_end, str? act, float? act_param, int stride, int dilation, int groups"
    ),
    "sequence_pool": "str pool_type, float pad_value",
}
PARAMETERS = {
    kind: ("x", "offsets", *(parameter.split()[1] for parameter in schema.split(",")))
    for kind, schema in _SCHEMAS.items()
}
_LINEAR = ("mirror_pad", "stft", "istft")
_WEIGHTS = ("weight", "bias", "padding_data")


class _Call(NamedTuple):
    """An operator's arguments, as _passes takes them."""

    operator: Operator
    x: Array
    offsets: Array | None
    arrays: dict[str, Array]
    length: Any

    @classmethod
    def of(cls, kind: str, arguments: Sequence[Any]) -> _Call:
        options = dict(zip(PARAMETERS[kind], arguments, strict=False))
        x, offsets = options.pop("x"), options.pop("offsets")
        arrays = {role: a for role in _WEIGHTS if (a := options.pop(role, None)) is not None}
        if (window := options.pop("window_values", None)) is not None:
            arrays["window"] = window
            if options["win_length"] is None:
                options["win_length"] = int(window.numel())
        if "weight" in arrays:
            options["weight_shape"] = tuple(map(int, arrays["weight"].shape))
        if flat := options.get("paddings"):
            options["paddings"] = tuple(zip(flat[::2], flat[1::2], strict=True))
        length, lengths = options.pop("length", None), options.pop("lengths", None)
        # sequence_pool stays out of the cache of plans, whose keys cannot tell -0.0 from 0.0.
        operator = Operator(kind, options, {} if kind == "sequence_pool" else None)
        return cls(operator, x, offsets, arrays, length if lengths is None else lengths)


def _batch(values: Array, offsets: Array | None) -> Array | Ragged:
    if offsets is None or not len(offsets):
        return values
    return Ragged._of(values, Offsets(offsets.numpy(), framework, framework.device(values)))


def _forward(kind: str, *arguments: Any) -> tuple[Array, Array]:
    operator, x, offsets, arrays, length = _Call.of(kind, arguments)
    if isinstance(length, torch.Tensor):
        length = length.numpy()
    result = _passes.forward(operator, _batch(x, offsets), arrays, length)
    if isinstance(result, Ragged):
        return result.values, torch.tensor(result.offsets, device="cpu")
    return result, torch.empty(0, dtype=torch.int64, device="cpu")


def _fake_forward(kind: str, *arguments: Any) -> tuple[Array, Array]:
    operator, x, offsets, arrays, length = _Call.of(kind, arguments)
    plan = operator.plan(framework.dtype(arrays.get("weight", x)), framework.device(x))
    if offsets is None:
        result, count = _torch_shapes.dense_result(plan, x, length), 0
    elif kind == "sequence_pool":
        result, count = _torch_shapes.ragged_result(plan, x, offsets.shape[0] - 1), 0
    else:
        rows = torch.library.get_ctx().new_dynamic_size()
        result, count = _torch_shapes.ragged_result(plan, x, rows), offsets.shape[0]
    return result, torch.empty(count, dtype=torch.int64, device="cpu")


def _backward(
    kind: str, grad: Array, output: Array | None, offsets: Array, wanted: str, *arguments: Any
) -> list[Array]:
    call = _Call.of(kind, arguments)
    grad = _batch(grad, offsets)
    if output is not None and isinstance(grad, Ragged):
        output = Ragged._of(output, grad._offsets)
    x = _batch(call.x, call.offsets)
    gradients = _passes.backward(call.operator, x, call.arrays, grad, wanted.split(), output)
    return list(gradients.values())


def _fake_backward(
    kind: str, grad: Array, output: Array | None, offsets: Array, wanted: str, *arguments: Any
) -> list[Array]:
    named = dict(zip(PARAMETERS[kind], arguments, strict=False), input=arguments[0])
    return [named["x"].new_empty(named[role].shape) for role in wanted.split()]


def check_window(window: Array | None) -> None:
    if getattr(window, "requires_grad", False):
        raise ValueError("window requires a gradient, but it is a constant; pass window.detach()")


def _save(kind: str, ctx: Any, inputs: Sequence[Any], output: tuple[Array, Array]) -> None:
    named = dict(zip(PARAMETERS[kind], inputs, strict=True))
    check_window(named.get("window_values"))  # vmap hides its gradient until here
    if kind in _LINEAR:  # only the shape is read, so the input may be freed or overwritten
        named["x"] = named["x"].new_empty(()).expand(named["x"].shape)
    tensors = {name: value for name, value in named.items() if isinstance(value, torch.Tensor)}
    ctx.options = {name: value for name, value in named.items() if name not in tensors}
    ctx.names = tuple(tensors)
    # The slopes of most activations follow from their results.
    ctx.save_for_backward(output[0] if named.get("act") else None, output[1], *tensors.values())


def _differentiate(kind: str, ctx: Any, grad: Array, _: Array) -> tuple[Array | None, ...]:
    if framework.has_tangent(grad):
        _refuse_second_derivative(kind)
    output, offsets, *tensors = ctx.saved_tensors
    named = ctx.options | dict(zip(ctx.names, tensors, strict=True))
    names = PARAMETERS[kind]
    wanted = [name for name, needed in zip(names, ctx.needs_input_grad, strict=True) if needed]
    roles = " ".join("input" if name == "x" else name for name in wanted)
    backward = getattr(torch.ops.seqwave, f"{kind}_backward").default
    gradients = backward(grad, output, offsets, roles, *(named[name] for name in names))
    found = dict(zip(wanted, gradients, strict=True))
    return tuple(found.get(name) for name in names)


def _refuse_second_derivative(kind: str, *_: object) -> NoReturn:
    raise RuntimeError(
        f"seqwave's {kind} has no second derivative, so its gradient cannot be differentiated"
    )


def _register(kind: str) -> Any:
    def define(name: str, schema: str, kernel: Any, fake: Any) -> Any:
        operator = torch.library.custom_op(
            f"seqwave::{name}", functools.partial(kernel, kind), mutates_args=(), schema=schema
        )
        operator.register_fake(functools.partial(fake, kind))
        return operator

    parameters = f"Tensor x, Tensor? offsets, {_SCHEMAS[kind]}"
    define(kind, f"({parameters}) -> (Tensor, Tensor)", _forward, _fake_forward).register_autograd(
        functools.partial(_differentiate, kind), setup_context=functools.partial(_save, kind)
    )
    parameters = f"Tensor grad, Tensor? output, Tensor output_offsets, str wanted, {parameters}"
    define(
        f"{kind}_backward", f"({parameters}) -> Tensor[]", _backward, _fake_backward
    ).register_autograd(functools.partial(_refuse_second_derivative, kind))
    return getattr(torch.ops.seqwave, kind).default


OPERATORS = {kind: _register(kind) for kind in _SCHEMAS}
