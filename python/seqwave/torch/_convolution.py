"""The trainable sequence convolution."""

from __future__ import annotations

from typing import Any

import torch

import seqwave as sw
from seqwave import _options, compat
from seqwave._convolution import PAD_MODES, pads_of
from seqwave._frameworks import Array
from seqwave._operator import Operator
from seqwave._passes import values_of
from seqwave._ragged import Batch
from seqwave._tables import TABLES
from seqwave._warnings import warn
from seqwave.torch._modules import describe
from seqwave.torch._probing import probe_conv1d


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
        algorithm: str = "direct",
        pad_mode: str = "constant",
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
            "algorithm": algorithm,
            "pad_mode": pad_mode,
        }
        options, _ = TABLES["sequence_conv"].convert(given)
        shape = (taps * channels // options["groups"], filters)
        Operator("sequence_conv", options).check("float32", (("weight", "float32", shape),))
        self._options = {name: value for name, value in options.items() if name != "channels"}

        def parameter(present: bool, *sizes: int) -> Array | None:
            empty = torch.empty(sizes, device=device, dtype=dtype)
            return torch.nn.Parameter(empty) if present else None

        trainable = _options.flag("padding_trainable", padding_trainable)
        if trainable and options["pad_mode"] != "constant":
            raise ValueError(f"pad_mode is {pad_mode!r}, but padding_trainable needs 'constant'")
        rows = sum(max(pad, 0) for pad in self._pads()) if trainable else 0
        self.register_parameter("weight", parameter(True, *shape))
        self.register_parameter("bias", parameter(bias_attr is not False, filters))
        self.register_parameter("padding_data", parameter(trainable, rows, channels))
        self.reset_parameters()
        _initialise("param_attr", param_attr, self.weight)
        if self.bias is not None:
            _initialise("bias_attr", bias_attr, self.bias)

    def _pads(self) -> tuple[int, int]:
        return pads_of(self.filter_size, self._options)

    def reset_parameters(self) -> None:
        """Paddle's default initialisation, from torch's random numbers."""
        torch.nn.init.xavier_uniform_(self.weight)
        for parameter in (self.bias, self.padding_data):
            if parameter is not None:
                torch.nn.init.zeros_(parameter)

    @classmethod
    def from_conv1d(
        cls,
        conv: Any,
        *,
        act: str | None = None,
        act_param: float | None = None,
        algorithm: str = "direct",
    ) -> SequenceConv:
        """A copy of a `torch.nn.Conv1d` that takes `[T, K]` where the original takes `[K, T]`.

        A weight that the original computes, as with `weight_norm`, becomes a plain parameter.
        """
        conv = getattr(conv, "_orig_mod", conv)  # of torch.compile
        if not isinstance(conv, torch.nn.Conv1d):
            raise TypeError(f"conv is of type {type(conv).__name__}, but must be a Conv1d")
        found = probe_conv1d(conv)
        filters, channels, taps = found.weight.shape
        layer = cls(
            channels * found.groups,
            filters,
            taps,
            bias_attr=found.bias is not None,
            act=act,
            act_param=act_param,
            algorithm=algorithm,
            device="meta",  # so that no random numbers are drawn
            **found.options(taps),
        )
        weight = found.weight.permute(2, 1, 0).flatten(0, 1)
        copy_parameters(layer, conv, {"weight": weight, "bias": found.bias})
        return layer

    def _taps(self) -> Array:
        return self.weight.detach().view(self.filter_size, -1, self.num_filters)

    def to_plan(self) -> sw.SequenceConv:
        """A plan with a copy of the layer's present arrays, for streams, chains and export."""
        bias, rows = (None if p is None else p.detach() for p in (self.bias, self.padding_data))
        return sw.SequenceConv(self._taps(), bias, padding_data=rows, **self._options)

    def to_conv1d(self) -> Any:
        """A `torch.nn.Conv1d` with a copy of the weights, which takes `[K, T]`.

        It has no activation, so apply the layer's `act` after it. Padding that a `Conv1d` cannot
        have is an error.
        """
        options, (before, after) = self._options, self._pads()
        modes = {ours: theirs for theirs, ours in PAD_MODES.items()}
        reach = (self.filter_size - 1) * options["dilation"]
        is_same = (before, after) == (reach // 2, reach - reach // 2) and options["stride"] == 1
        mode = modes.get(options["pad_mode"].lower())
        if self.padding_data is not None or not mode or not (before == after >= 0 or is_same):
            raise ValueError(
                f"the layer pads by {before} and {after} rows of "
                f"{options['pad_mode'] if self.padding_data is None else 'padding_data'}, "
                "which a Conv1d cannot do; use to_plan()"
            )
        if options.get("act"):
            warn(f"a Conv1d has no activation, so apply {options['act']} after it")
        conv = torch.nn.Conv1d(
            self.channels,
            self.num_filters,
            self.filter_size,
            options["stride"],
            before if before == after else "same",
            options["dilation"],
            options["groups"],
            self.bias is not None,
            mode,
            device="meta",
        )
        copy_parameters(conv, self, {"weight": self._taps().permute(2, 1, 0), "bias": self.bias})
        return conv

    def forward(self, x: Batch) -> Batch:
        if (shape := values_of(x).shape) and shape[-1] != self.channels:
            raise ValueError(f"x has shape {list(shape)}, but must end in {self.channels} channels")
        return sw.sequence_conv(
            x, self.weight, self.bias, padding_data=self.padding_data, **self._options
        )

    def extra_repr(self) -> str:
        sizes = f"{self.channels}, {self.num_filters}, filter_size={self.filter_size}"
        return f"{sizes}, {describe(self._options)}"


def copy_parameters(layer: Any, conv: Any, arrays: dict[str, Array | None]) -> None:
    """Gives `layer` copies of `arrays`, which are trained if those of `conv` are."""
    # Hooks and parametrizations name their parameters after the tensor that they compute.
    trained = {
        "bias" if "bias" in name else "weight"
        for name, parameter in conv.named_parameters()
        if parameter.requires_grad
    }
    for name, values in arrays.items():
        if values is not None:
            copy = values.detach().clone(memory_format=torch.contiguous_format)
            setattr(layer, name, torch.nn.Parameter(copy, name in trained))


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
