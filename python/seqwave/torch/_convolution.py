"""The trainable sequence convolution."""

from __future__ import annotations

from typing import Any

import torch

import seqwave as sw
from seqwave import _options, compat
from seqwave._frameworks import Array
from seqwave._operator import Operator
from seqwave._passes import values_of
from seqwave._ragged import Batch
from seqwave._tables import TABLES
from seqwave.torch._modules import describe


class SequenceConv(torch.nn.Module):
    """Paddle's `sequence_conv` as a layer, with the number of `channels` in place of the input.

    `weight` is Paddle's `[filter_size * channels/groups, num_filters]`, and starts Xavier-uniform.
    `bias` starts at zero, and `bias_attr=False` leaves it out. A `compat.ParamAttr` gives either
    another initializer. `padding_trainable` adds `padding_data`, which starts at zero. As in
    Paddle, `padding` has no effect and `filter_stride` must be 1. `stride` and the other keywords
    are those of `seqwave.sequence_conv`.
    """

    def __init__(
        self,
        channels: int,
        num_filters: int,
        filter_size: int = 3,
        filter_stride: int = 1,
        padding: bool = True,
        padding_start: int | None = None,
        bias_attr: compat.ParamAttr | bool | None = None,
        param_attr: compat.ParamAttr | None = None,
        act: str | None = None,
        *,
        padding_trainable: bool = False,
        padding_end: int | None = None,
        act_param: float | None = None,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        _options.flag("padding", padding)  # Conv1d's padding=2 must not pass unnoticed
        compat._check_filter_stride(filter_stride)
        self.channels = channels = _options.count("channels", channels)
        self.num_filters = filters = _options.count("num_filters", num_filters)
        self.filter_size = taps = _options.count("filter_size", filter_size)
        if channels % _options.count("groups", groups):
            raise ValueError(f"groups is {groups}, but must divide the {channels} channels")
        given = {
            "channels": channels,
            "padding_start": padding_start,
            "padding_end": padding_end,
            "act": act,
            "act_param": act_param,
            "stride": stride,
            "dilation": dilation,
            "groups": groups,
        }
        options, _ = TABLES["sequence_conv"].convert(given)
        shape = (taps * channels // options["groups"], filters)
        Operator("sequence_conv", options).check("float32", (("weight", "float32", shape),))
        self._options = {name: value for name, value in options.items() if name != "channels"}

        def parameter(present: bool, *sizes: int) -> Array | None:
            empty = torch.empty(sizes, device=device, dtype=dtype)
            return torch.nn.Parameter(empty) if present else None

        trainable = _options.flag("padding_trainable", padding_trainable)
        rows = self._padding_rows() if trainable else 0
        self.register_parameter("weight", parameter(True, *shape))
        self.register_parameter("bias", parameter(bias_attr is not False, filters))
        self.register_parameter("padding_data", parameter(trainable, rows, channels))
        self.reset_parameters()
        _initialise("param_attr", param_attr, self.weight)
        if self.bias is not None:
            _initialise("bias_attr", bias_attr, self.bias)

    def _padding_rows(self) -> int:
        reach = (self.filter_size - 1) * self._options["dilation"]
        start, end = self._options.get("padding_start"), self._options.get("padding_end")
        start = -((reach + 1) // 2) if start is None else start
        return int(max(0, -start) + max(0, start + reach if end is None else end))

    def reset_parameters(self) -> None:
        """Paddle's default initialisation, from torch's random numbers."""
        torch.nn.init.xavier_uniform_(self.weight)
        for parameter in (self.bias, self.padding_data):
            if parameter is not None:
                torch.nn.init.zeros_(parameter)

    @classmethod
    def from_conv1d(
        cls, conv: Any, *, act: str | None = None, act_param: float | None = None
    ) -> SequenceConv:
        """A copy of a `torch.nn.Conv1d` that takes `[T, K]` where the original takes `[K, T]`."""
        if not isinstance(conv, torch.nn.Conv1d):
            raise TypeError(f"conv is of type {type(conv).__name__}, but must be a Conv1d")
        options = dict(sw.SequenceConv.from_conv1d(conv, act=act)._operator.options)
        options |= {"channels": conv.in_channels, "act_param": act_param}
        layer = cls(
            num_filters=conv.out_channels,
            filter_size=conv.kernel_size[0],
            bias_attr=conv.bias is not None,
            device="meta",  # so that no random numbers are drawn
            **options,
        )
        with torch.enable_grad():  # or a weight that is computed on access would look frozen
            arrays = {"weight": conv.weight.permute(2, 1, 0).flatten(0, 1), "bias": conv.bias}
        for name, values in arrays.items():
            if values is not None:
                copy = values.detach().clone(memory_format=torch.contiguous_format)
                setattr(layer, name, torch.nn.Parameter(copy, values.requires_grad))
        return layer

    def forward(self, x: Batch) -> Batch:
        if (shape := values_of(x).shape) and shape[-1] != self.channels:
            raise ValueError(f"x has shape {list(shape)}, but must end in {self.channels} channels")
        return sw.sequence_conv(
            x, self.weight, self.bias, padding_data=self.padding_data, **self._options
        )

    def extra_repr(self) -> str:
        sizes = f"{self.channels}, {self.num_filters}, filter_size={self.filter_size}"
        return f"{sizes}, {describe(self._options)}"


def _initialise(role: str, given: object, parameter: Array) -> None:
    attribute = compat._attribute(role, given)
    if attribute.name is not None:
        raise ValueError(
            f"{role} has the name {attribute.name!r}, but a module's parameters take none; "
            "share one by assigning it"
        )
    if (source := attribute.initializer) is None:
        return
    shape = tuple(parameter.shape)
    values = torch.as_tensor(source(shape) if callable(source) else source, dtype=parameter.dtype)
    if values.shape != shape:
        raise ValueError(f"{role} has shape {list(values.shape)}, but must have {list(shape)}")
    with torch.no_grad():
        parameter.copy_(values)
