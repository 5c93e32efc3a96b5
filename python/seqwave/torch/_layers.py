"""The trainable transposed convolution and normalisation."""

from __future__ import annotations

from typing import Any

import torch

import seqwave as sw
from seqwave import _options
from seqwave._operator import Operator
from seqwave._ragged import Batch
from seqwave._tables import TABLES
from seqwave.torch._convolution import copy_parameters
from seqwave.torch._modules import describe
from seqwave.torch._probing import probe_conv_transpose1d


def _parameter(present: bool, shape: tuple[int, ...], device: Any, dtype: Any) -> Any:
    return torch.nn.Parameter(torch.empty(shape, device=device, dtype=dtype)) if present else None


class SequenceConvTranspose(torch.nn.Module):
    """`seqwave.sequence_conv_transpose` as a layer. `options` are that function's keywords.

    `weight` is `[filter_size, channels/groups, num_filters]`. It and `bias` start as those of
    torch's `ConvTranspose1d` do.
    """

    def __init__(
        self,
        channels: int,
        num_filters: int,
        filter_size: int,
        *,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.channels = _options.count("channels", channels)
        self.num_filters = _options.count("num_filters", num_filters)
        self.filter_size = _options.count("filter_size", filter_size)
        self.groups = _options.count("groups", options.get("groups", 1))
        if self.channels % self.groups:
            raise ValueError(f"groups is {self.groups}, but must divide the {channels} channels")
        table = TABLES["sequence_conv_transpose"]
        table.check_keys(dict(weight=None, **options))
        self._options, _ = table.convert(options)
        shape = (self.filter_size, self.channels // self.groups, self.num_filters)
        Operator(table.name, self._options).check("float32", (("weight", "float32", shape),))
        self.register_parameter("weight", _parameter(True, shape, device, dtype))
        has_bias = _options.flag("bias", bias)
        self.register_parameter("bias", _parameter(has_bias, shape[2:], device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = (self.filter_size * self.num_filters // self.groups) ** -0.5
        for parameter in (self.weight, self.bias):
            if parameter is not None:
                torch.nn.init.uniform_(parameter, -bound, bound)

    @classmethod
    def from_conv_transpose1d(
        cls,
        conv: Any,
        *,
        act: str | None = None,
        act_param: float | None = None,
        algorithm: str = "direct",
    ) -> SequenceConvTranspose:
        """A copy of a `torch.nn.ConvTranspose1d` that takes `[T, K]` where that takes `[K, T]`.

        A weight that the original computes, as with `weight_norm`, becomes a plain parameter.
        """
        if not isinstance(conv, torch.nn.ConvTranspose1d):
            raise TypeError(f"conv is of type {type(conv).__name__}, but must be a ConvTranspose1d")
        found = probe_conv_transpose1d(conv)
        weight = found.weight_by_taps()
        layer = cls(
            len(found.weight),
            weight.shape[2],
            weight.shape[0],
            bias=found.bias is not None,
            device="meta",  # so that no random numbers are drawn
            act=act,
            act_param=act_param,
            algorithm=algorithm,
            **found.options(),
        )
        copy_parameters(layer, conv, {"weight": weight, "bias": found.bias})
        return layer

    def forward(self, x: Batch) -> Batch:
        return sw.sequence_conv_transpose(x, self.weight, self.bias, **self._options)

    def extra_repr(self) -> str:
        sizes = f"{self.channels}, {self.num_filters}, filter_size={self.filter_size}"
        return ", ".join(filter(None, [sizes, describe(self._options)]))


class SequenceNorm(torch.nn.Module):
    """`seqwave.sequence_norm` as a layer.

    With `channels` it has a `weight` that starts at one and a `bias` that starts at zero, so it
    loads the `state_dict` of a `LayerNorm`, or of a `GroupNorm` with a group for each channel.
    """

    def __init__(
        self,
        kind: str,
        channels: int | None = None,
        epsilon: float = 1e-5,
        *,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        sw.SequenceNorm(kind, epsilon=epsilon, channels=channels)  # to fail early
        self.kind, self.channels, self.epsilon = kind, channels, epsilon
        shape, has_bias = (channels or 0,), _options.flag("bias", bias) and bool(channels)
        self.register_parameter("weight", _parameter(bool(channels), shape, device, dtype))
        self.register_parameter("bias", _parameter(has_bias, shape, device, dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter, value in ((self.weight, 1), (self.bias, 0)):
            if parameter is not None:
                torch.nn.init.constant_(parameter, value)

    def forward(self, x: Batch) -> Batch:
        return sw.sequence_norm(x, self.kind, self.weight, self.bias, self.epsilon)

    def extra_repr(self) -> str:
        return describe({"kind": self.kind, "channels": self.channels, "epsilon": self.epsilon})
