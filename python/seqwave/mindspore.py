"""Operators that take and return MindSpore's tensors, and that its autograd records.

They run on the CPU in PyNative mode, which is MindSpore's default, and share the tensors' memory.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore.graph.jit_context import jit_context

import seqwave as sw
from seqwave import compat
from seqwave._frameworks import Array
from seqwave._recorded import Call, refuse_second_derivative

__all__ = ["Features", "MirrorPad", "stft"]

_NO_GRAPHS = "seqwave does not run in MindSpore's graph mode or under jit; use PYNATIVE_MODE"


class _Eager(ms.nn.Cell):
    """PyNative mode calls a cell, whereas the graph compiler goes straight to its `construct`."""

    def construct(self, *arguments: Any, **options: Any) -> Any:
        raise RuntimeError(_NO_GRAPHS)


class _Forward(ms.nn.Cell):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.call = call

    def construct(self, x: Array) -> Array:
        return ms.Tensor.from_numpy(self.call.forward(x.asnumpy()))

    def bprop(self, x: Array, output: Array, grad: Array) -> tuple[Array]:
        return (_Backward(self.call)(x, output, grad),)


class _Backward(_Forward):
    """A cell of its own, since a second derivative would otherwise be zero without a word."""

    def construct(self, x: Array, output: Array, grad: Array) -> Array:  # type: ignore[override]
        arrays = grad.asnumpy(), output.asnumpy(), x.asnumpy()
        return ms.Tensor.from_numpy(self.call.gradients(["input"], *arrays)[0])

    def bprop(self, x: Array, output: Array, grad: Array, result: Array, seed: Array) -> None:  # type: ignore[override]
        refuse_second_derivative(self.call.operator.table)


def _check_tensor(name: str, x: object) -> None:
    if not isinstance(x, ms.Tensor):
        raise TypeError(f"{name} is of type {type(x).__name__}, but must be a MindSpore Tensor")


def _record(plan: sw.Plan, name: str, x: Array) -> Array:
    if ms.get_context("mode") == ms.GRAPH_MODE or jit_context():
        raise RuntimeError(_NO_GRAPHS)
    _check_tensor(name, x)
    if not x.device.startswith("CPU"):
        raise ValueError(f"{name} is on {x.device}, but seqwave.mindspore runs on the CPU")
    return _Forward(Call(plan._operator))(x)


class MirrorPad(_Eager):
    """`mindspore.ops.MirrorPad`."""

    def __init__(self, mode: str = "REFLECT") -> None:
        super().__init__()
        self.mode = compat.MirrorPad(mode).mode

    def __call__(self, input_x: Array, paddings: Array) -> Array:
        _check_tensor("paddings", paddings)
        if paddings.dtype not in (ms.int32, ms.int64):
            raise TypeError(f"paddings is {paddings.dtype}, but must be int32 or int64")
        plan = sw.Plan("mirror_pad", paddings=paddings.asnumpy(), mode=self.mode)
        return _record(plan, "input_x", input_x)


class Features(_Eager):
    """`seqwave.Features`, from a preset's name or from such a plan, which `.plan` gives back."""

    def __init__(self, preset: str | sw.Features, **overrides: Any) -> None:
        super().__init__()
        self.plan = sw.Features._of(preset, overrides)

    def __call__(self, x: Array, *, sample_rate: int | None = None) -> Array:
        if sample_rate not in (None, self.plan.sample_rate):
            x = _record(sw.Resample(sample_rate or 0, self.plan.sample_rate), "x", x)
        return _record(self.plan, "x", x)


class _Stft(_Eager):
    def __call__(self, x: Array, *arguments: Any, **options: Any) -> Array:
        return _record(sw.Stft(*arguments, **options), "x", x)


_STFT = _Stft()


def stft(
    x: Array,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: str | Array | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    *,
    window_align: str = "center",
    time_major: bool | None = None,
) -> Array:
    """`mindspore.ops.stft`. Unless `x` is complex, its result by default has a last axis of 2."""
    _check_tensor("x", x)
    return _STFT(
        x,
        n_fft,
        hop_length,
        win_length,
        window,
        center,
        pad_mode,
        normalized,
        onesided,
        x.is_complex() if return_complex is None else return_complex,
        window_align=window_align,
        time_major=time_major,
    )
