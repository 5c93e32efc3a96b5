"""The modules that have nothing to train. Each takes a tensor or a `Ragged`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

import seqwave as sw
from seqwave._frameworks import Array
from seqwave._passes import values_of
from seqwave._ragged import Batch, Ragged


def describe(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items() if value is not None)


class MirrorPad(torch.nn.Module):
    """`seqwave.mirror_pad`."""

    def __init__(
        self,
        paddings: Sequence[Sequence[int]] | Array,
        mode: str = "reflect",
        *,
        repeat: bool = False,
    ) -> None:
        super().__init__()
        plan = sw.Plan("mirror_pad", paddings=paddings, mode=mode, repeat=repeat)
        self._options = plan._operator.options

    def forward(self, x: Batch) -> Batch:
        return sw.mirror_pad(x, **self._options)

    def extra_repr(self) -> str:
        return describe(self._options)


class Resample(torch.nn.Module):
    """`seqwave.resample`, with the arguments of `seqwave.Resample`. `.plan` is that plan."""

    def __init__(self, orig_rate: int, new_rate: int, method: str = "hq", **options: Any) -> None:
        super().__init__()
        self.plan = sw.Resample(orig_rate, new_rate, method, **options)

    def forward(self, x: Batch) -> Batch:
        return self.plan(x)

    def extra_repr(self) -> str:
        return describe(self.plan._operator.options)


class Stft(torch.nn.Module):
    """`seqwave.stft`, with the arguments of `seqwave.Stft`. An array window becomes a buffer."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__()
        operator = sw.Stft(*arguments, **options)._operator
        self._options = dict(operator.options)
        window = (operator.constants or {}).get("window_values")
        self.register_buffer("window", window and torch.tensor(window.values))

    def forward(self, x: Batch) -> Batch:
        options = self._options
        if self.window is not None:
            double = values_of(x).dtype in (torch.float64, torch.complex128)
            dtype = torch.float64 if double else torch.float32
            if self.window.is_complex():
                dtype = torch.complex128 if double else torch.complex64
            options = {**options, "window": self.window.to(dtype)}
        return sw.stft(x, **options)

    def extra_repr(self) -> str:
        return describe(self._options)


class Features(torch.nn.Module):
    """`seqwave.Features`, from a preset's name or from such a plan, which `.plan` gives back.

    `.double()`, `.half()` and `.to(dtype)` change the setting `dtype`.
    """

    def __init__(self, preset: str | sw.Features, **overrides: Any) -> None:
        super().__init__()
        self.plan = sw.Features._of(preset, overrides)

    def forward(self, x: Batch, *, sample_rate: int | None = None) -> Batch:
        return self.plan(x, sample_rate=sample_rate)

    def _apply(self, convert: Any, recurse: bool = True) -> Any:
        before = getattr(torch, self.plan.dtype)
        if (after := convert(torch.empty(0, dtype=before, device="cpu")).dtype) != before:
            self.plan = self.plan._with_settings({"dtype": after})
        return super()._apply(convert, recurse)

    def extra_repr(self) -> str:
        return describe(self.plan._summary())


class SequencePool(torch.nn.Module):
    """`seqwave.sequence_pool`."""

    def __init__(self, pool_type: str, pad_value: float = 0) -> None:
        super().__init__()
        sw.Plan("sequence_pool", pool_type=pool_type, pad_value=pad_value)  # to fail early
        self.pool_type, self.pad_value = pool_type, pad_value

    def forward(self, x: Array | Ragged) -> Array:
        return sw.sequence_pool(x, self.pool_type, self.pad_value)

    def extra_repr(self) -> str:
        return describe({"pool_type": self.pool_type, "pad_value": self.pad_value})


class Activation(torch.nn.Module):
    """`seqwave.Activation`."""

    def __init__(self, act: str, act_param: float | None = None) -> None:
        super().__init__()
        self.plan = sw.Activation(act, act_param)

    def forward(self, x: Batch) -> Batch:
        return self.plan(x)

    def extra_repr(self) -> str:
        return describe(self.plan._operator.options)
