"""Finds out what a `Conv1d` or a `ConvTranspose1d` computes, by calling it.

Its attributes do not tell. A hook may renew `weight` only when the layer is called, and a subclass
may convolve with another weight, or change the input or the result.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from seqwave._convolution import Conv1d
from seqwave._frameworks import Array
from seqwave._transposed import ConvTranspose1d


class _Call(NamedTuple):
    input: Array
    arguments: Any
    output: Array
    output_version: int


class _Recorder(torch.overrides.TorchFunctionMode):
    """Keeps the calls of `conv1d`, or of `conv_transpose1d`."""

    def __init__(self, transposed: bool) -> None:
        super().__init__()
        self.function = torch.conv_transpose1d if transposed else torch.conv1d
        self._arguments: Any = ConvTranspose1d if transposed else Conv1d
        self.calls: list[_Call] = []

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is self.function:
            names = ("input", *self._arguments._fields)
            named = dict(zip(names, args, strict=False)) | (kwargs or {})
            x = named.pop("input")
            self.calls.append(_Call(x, self._arguments(**named), result, result._version))
        return result


class _NotPlain(ValueError):
    """`call` has the arguments of the layer's convolution, if it made exactly one."""

    def __init__(self, conv: Any, deed: str, call: Any = None) -> None:
        super().__init__(f"conv, a {type(conv).__name__}, {deed}")
        self.call = call


def probe_conv1d(conv: Any) -> Conv1d:
    """The convolution that `conv` is in evaluation mode. Its buffers do not change."""
    try:
        found: Conv1d = _probe(conv)
    except _NotPlain as doubt:  # The caller may do the rest, as with `act`.
        found = Conv1d.from_attributes(conv, str(doubt))
        if doubt.call:
            found = found._replace(weight=doubt.call.weight, bias=doubt.call.bias)
    return found


def probe_conv_transpose1d(conv: Any) -> ConvTranspose1d:
    """Likewise, but a layer that does more is refused."""
    try:
        found: ConvTranspose1d = _probe(conv)
    except _NotPlain as doubt:
        raise ValueError(
            f"{doubt}, but must be one plain convolution, with its hooks too; make the plan from "
            "its weight, or use seqwave.torch.accelerate"
        ) from None
    return found


def _probe(conv: Any) -> Any:
    if any(map(torch.nn.parameter.is_lazy, conv.parameters())):
        raise ValueError("conv is a lazy module that has no weight yet; call it once first")
    with _evaluating(conv), torch.inference_mode(False), torch.enable_grad():
        weight = conv.weight
        like = next(conv.parameters(), weight)  # A hook's last weight misses a later `.to()`.
        if like.is_meta:
            raise ValueError("conv is on the device meta, so its weight has no values")
        channels = weight.shape[0] if conv.transposed else weight.shape[1] * conv.groups
        rows = weight.shape[2] * conv.dilation[0]
        rows += (sum if conv.transposed else max)(conv._reversed_padding_repeated_twice)
        # The large input shows a clamp, and the two together a weight that follows the input.
        with torch.autocast(like.device.type, enabled=False):
            first, second = (
                _observe(conv, _ramp(like, channels, rows + more, peak))
                for more, peak in ((1, 1.1), (2, 100))
            )
    if first[2:] != second[2:] or not all(map(_equal, first[:2], second[:2])):
        raise _NotPlain(conv, "does not convolve every input alike")
    return first


@contextlib.contextmanager
def _evaluating(conv: Any) -> Iterator[None]:
    """Evaluation mode, in which spectral normalisation does not iterate."""
    modes = {module: module.training for module in conv.modules()}
    try:
        for module in modes:
            module.training = False
        yield
    finally:
        for module, training in modes.items():
            module.training = training


def _ramp(like: Array, channels: int, rows: int, peak: float) -> Array:
    ramp = torch.linspace(-peak, 0.7 * peak, channels * rows, dtype=like.dtype, device=like.device)
    return ramp.view(1, channels, rows)


def _observe(conv: Any, x: Array) -> Any:
    recorder = _Recorder(conv.transposed)
    # The copies take what the call writes, such as the ranges that a quantiser observes.
    buffers = {name: buffer.clone() for name, buffer in conv.named_buffers()}
    try:
        with recorder:  # Hooks may expect a gradient.
            result = torch.func.functional_call(conv, buffers, x.clone().requires_grad_().clone())
    except Exception as error:
        deed = f"cannot be called on an input of shape {list(x.shape)} ({error})"
        raise _NotPlain(conv, deed) from None
    if len(recorder.calls) != 1:
        raise _NotPlain(conv, f"calls {recorder.function.__name__} {len(recorder.calls)} times")
    call = recorder.calls[0]
    # A backward hook returns a view of the result.
    is_same = isinstance(result, torch.Tensor) and result.is_set_to(call.output)
    if not is_same or result._version != call.output_version:
        raise _NotPlain(conv, "changes the convolution's result", call.arguments)
    # With any other mode than zeros, the layer pads first and then convolves without padding.
    pads, mode = conv._reversed_padding_repeated_twice, conv.padding_mode
    pads_first = mode != "zeros" and call.arguments.padding in (0, (0,))
    if pads_first and torch.equal(call.input, torch.nn.functional.pad(x, pads, mode)):
        padding = "same" if conv.padding == "same" else pads[0]
        return call.arguments._replace(padding=padding, padding_mode=mode)
    if not torch.equal(call.input, x):
        raise _NotPlain(conv, "changes its input before the convolution", call.arguments)
    return call.arguments


def _equal(a: Array | None, b: Array | None) -> bool:
    if a is None or b is None or a.shape != b.shape:
        return a is b
    return bool(torch.allclose(a, b, rtol=0, atol=0, equal_nan=True))
