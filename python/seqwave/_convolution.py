"""The plan SequenceConv."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from seqwave import _options
from seqwave._arrays import adopt
from seqwave._frameworks import Array
from seqwave._plan import Plan
from seqwave._warnings import warn

PAD_MODES = {"zeros": "constant", "reflect": "reflect", "replicate": "replicate"}
"""The `pad_mode` for each `padding_mode` of a Conv1d that has one."""


class SequenceConv(Plan):
    """`sequence_conv` with its weights copied and packed once. Inputs have the weight's type.

    The weight is `[F, K/groups, N]`; Paddle's `[F*K, N]` becomes that by `reshape(F, K, N)`.

    >>> plan = SequenceConv(np.ones((3, 2, 5), np.float32), act="relu", stride=2)
    >>> plan(Ragged(np.ones((7, 2), np.float32), [0, 4, 7]))
    Ragged(float32 [4, 5], lengths=[2, 2])
    """

    def __init__(
        self,
        weight: Array,
        bias: Array | None = None,
        *,
        padding_start: int | None = None,
        padding_end: int | None = None,
        act: str | None = None,
        act_param: float | None = None,
        padding_data: Array | None = None,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        algorithm: str = "direct",
        pad_mode: str = "constant",
    ) -> None:
        _, weight = adopt("weight", weight)
        if weight.ndim != 3:
            raise ValueError(
                f"weight has shape {list(weight.shape)}, but a plan's must be "
                "[taps, channels/groups, filters]"
            )
        super().__init__(
            "sequence_conv",
            weight=weight,
            bias=bias,
            padding_data=padding_data,
            padding_start=padding_start,
            padding_end=padding_end,
            act=act,
            act_param=act_param,
            stride=stride,
            dilation=dilation,
            groups=groups,
            algorithm=algorithm,
            pad_mode=pad_mode,
        )

    @classmethod
    def from_conv1d(
        cls,
        conv: Any,
        bias: Array | None = None,
        *,
        stride: int | None = None,
        padding: int | str | None = None,
        dilation: int | None = None,
        groups: int | None = None,
        padding_mode: str | None = None,
        act: str | None = None,
        act_param: float | None = None,
        algorithm: str = "direct",
    ) -> SequenceConv:
        """A snapshot of a `torch.nn.Conv1d`, or of its weight `[N, K/groups, F]` and its bias.

        The arguments mean what they mean to `Conv1d`, and default to the module's, or to torch's
        defaults. The plan takes `[T, K]` where the module takes `[K, T]`, and does not train.

        A module is called on a small input in evaluation mode, to see the weight that its hooks
        or parametrizations compute. One that does more than convolve gets a warning.

        >>> weight = np.array([[[1.0, 10.0, 100.0]]])
        >>> SequenceConv.from_conv1d(weight, padding=1)(np.ones((3, 1))).ravel().tolist()
        [110.0, 111.0, 11.0]
        """
        given: dict[str, Any] = {
            "bias": bias,
            "stride": stride,
            "padding": padding,
            "dilation": dilation,
            "groups": groups,
            "padding_mode": padding_mode,
        }
        layer = Conv1d.of(conv)._replace(**{k: v for k, v in given.items() if v is not None})
        _, weight = adopt("weight", _detached(layer.weight))
        _check_rank(weight)
        return cls(
            weight.swapaxes(0, 2),
            _detached(layer.bias),
            act=act,
            act_param=act_param,
            algorithm=algorithm,
            **layer.options(weight.shape[2]),
        )


class Conv1d(NamedTuple):
    """The arguments of torch's `conv1d`, and the `padding_mode` of its layer."""

    weight: Array
    bias: Array | None = None
    stride: Any = 1
    padding: Any = 0
    dilation: Any = 1
    groups: Any = 1
    padding_mode: str = "zeros"

    @classmethod
    def of(cls, conv: Any) -> Conv1d:
        """What a layer computes, or a bare weight with torch's defaults."""
        torch = sys.modules.get("torch")
        conv = getattr(conv, "_orig_mod", conv)  # of torch.compile
        if torch and isinstance(conv, torch.nn.Conv1d):
            from seqwave.torch._probing import probe_conv1d

            return probe_conv1d(conv)
        if not hasattr(conv, "weight"):
            return cls(conv)
        name = getattr(conv, "original_name", type(conv).__name__)  # a scripted layer's own
        if getattr(conv, "transposed", False) or "Transpose" in name:
            raise TypeError(f"conv is a {name}, but must be a Conv1d; use SequenceConvTranspose")
        _check_rank(adopt("weight", conv.weight)[1])
        # Of all other layers, only a scripted Conv1d is known to do what its attributes say.
        scripted = getattr(conv, "original_name", None) == "Conv1d" and hasattr(conv, "stride")
        is_known = scripted or not callable(conv)
        return cls.from_attributes(conv, None if is_known else f"conv is a {type(conv).__name__}")

    @classmethod
    def from_attributes(cls, conv: Any, doubt: str | None) -> Conv1d:
        if doubt:
            warn(
                f"{doubt}, so its result may differ from this plain convolution's; use "
                "seqwave.torch.accelerate, or pass its weight and options to say that you know"
            )
        return cls(**{name: getattr(conv, name) for name in cls._fields if hasattr(conv, name)})

    def options(self, taps: int) -> dict[str, Any]:
        """The same convolution in the options of `sequence_conv`."""
        if self.padding_mode not in PAD_MODES:
            raise ValueError(
                f"padding_mode is {self.padding_mode!r}, but must be among {', '.join(PAD_MODES)}"
            )
        dilation = _options.integer("dilation", _single(self.dilation))
        before, after = _padding_rows(_single(self.padding), (taps - 1) * dilation)
        return {
            "padding_start": -before,
            "padding_end": after,
            "stride": _single(self.stride),
            "dilation": dilation,
            "groups": _single(self.groups),
            "pad_mode": PAD_MODES[self.padding_mode],
        }


def pads_of(taps: int, options: Mapping[str, Any]) -> tuple[int, int]:
    """The rows that a convolution with these options adds before and after a sequence."""
    reach = (taps - 1) * (options.get("dilation") or 1)
    start, end = options.get("padding_start"), options.get("padding_end")
    start = -((reach + 1) // 2) if start is None else start
    return -start, start + reach if end is None else end


def _check_rank(weight: Array) -> None:
    if weight.ndim != 3:
        raise ValueError(
            f"weight has shape {list(weight.shape)}, but a Conv1d's is "
            "[filters, channels/groups, taps]"
        )


def _detached(x: Any) -> Any:
    return x.detach() if hasattr(x, "detach") else x


def _single(value: Any) -> Any:
    return value[0] if isinstance(value, tuple | list) and len(value) == 1 else value


def _padding_rows(padding: object, reach: int) -> tuple[int, int]:
    if not isinstance(padding, str):
        rows = _options.integer("padding", padding)
        return rows, rows
    if padding not in ("same", "valid"):
        raise ValueError(f"padding is {padding!r}, but must be an integer, 'same' or 'valid'")
    return (reach // 2, reach - reach // 2) if padding == "same" else (0, 0)
