"""The plan SequenceConvTranspose."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from seqwave import _options
from seqwave._arrays import adopt
from seqwave._convolution import _detached, _single
from seqwave._frameworks import Array
from seqwave._plan import Plan


class SequenceConvTranspose(Plan):
    """`sequence_conv_transpose` with its weights copied and packed once.

    >>> plan = SequenceConvTranspose(np.ones((4, 2, 5), np.float32), stride=2, padding=1)
    >>> plan(Ragged(np.ones((7, 2), np.float32), [0, 4, 7]))
    Ragged(float32 [14, 5], lengths=[8, 6])
    """

    def __init__(
        self,
        weight: Array,
        bias: Array | None = None,
        *,
        stride: int = 1,
        padding: int = 0,
        output_padding: int = 0,
        dilation: int = 1,
        groups: int = 1,
        act: str | None = None,
        act_param: float | None = None,
        algorithm: str = "direct",
        padding_end: int | None = None,
    ) -> None:
        super().__init__(
            "sequence_conv_transpose",
            weight=weight,
            bias=bias,
            stride=stride,
            padding=padding,
            output_padding=output_padding,
            dilation=dilation,
            groups=groups,
            act=act,
            act_param=act_param,
            algorithm=algorithm,
            padding_end=padding_end,
        )

    @classmethod
    def from_conv_transpose1d(
        cls,
        conv: Any,
        bias: Array | None = None,
        *,
        stride: int | None = None,
        padding: int | None = None,
        output_padding: int | None = None,
        dilation: int | None = None,
        groups: int | None = None,
        act: str | None = None,
        act_param: float | None = None,
        algorithm: str = "direct",
        padding_end: int | None = None,
    ) -> SequenceConvTranspose:
        """A snapshot of a `torch.nn.ConvTranspose1d`, or of its weight `[K, N/groups, F]` and bias.

        The arguments default to the module's, or to torch's defaults. The plan takes `[T, K]` where
        the module takes `[K, T]`. As in `SequenceConv.from_conv1d`, a module is called to see the
        weight that its hooks compute, and one that does more than convolve is refused.

        >>> plan = SequenceConvTranspose.from_conv_transpose1d(np.array([[[1.0, 10.0]]]), stride=2)
        >>> plan(np.array([[1.0], [2.0]])).ravel().tolist()
        [1.0, 10.0, 2.0, 20.0]
        """
        given: dict[str, Any] = {
            "bias": bias,
            "stride": stride,
            "padding": padding,
            "output_padding": output_padding,
            "dilation": dilation,
            "groups": groups,
        }
        layer = ConvTranspose1d.of(conv)._replace(
            **{k: v for k, v in given.items() if v is not None}
        )
        return cls(
            layer.weight_by_taps(),
            _detached(layer.bias),
            act=act,
            act_param=act_param,
            algorithm=algorithm,
            padding_end=padding_end,
            **layer.options(),
        )


class ConvTranspose1d(NamedTuple):
    """The arguments of torch's `conv_transpose1d`."""

    weight: Array
    bias: Array | None = None
    stride: Any = 1
    padding: Any = 0
    output_padding: Any = 0
    groups: Any = 1
    dilation: Any = 1

    @classmethod
    def of(cls, conv: Any) -> ConvTranspose1d:
        """What a layer computes, or a bare weight with torch's defaults."""
        torch = sys.modules.get("torch")
        conv = getattr(conv, "_orig_mod", conv)  # of torch.compile
        if torch and isinstance(conv, torch.nn.ConvTranspose1d):
            from seqwave.torch._probing import probe_conv_transpose1d

            return probe_conv_transpose1d(conv)
        if callable(conv) or hasattr(conv, "weight"):
            raise TypeError(
                f"conv is a {type(conv).__name__}, but must be a ConvTranspose1d or its weight"
            )
        return cls(conv)

    def options(self) -> dict[str, Any]:
        """The same convolution in the options of `sequence_conv_transpose`."""
        return {name: _single(getattr(self, name)) for name in self._fields[2:]}

    def weight_by_taps(self) -> Array:
        """The weight as `[F, K/groups, N]`."""
        _, weight = adopt("weight", _detached(self.weight))
        groups = _options.count("groups", self.groups)
        if weight.ndim != 3 or weight.shape[0] % groups:
            raise ValueError(
                f"weight has shape {list(weight.shape)}, but a ConvTranspose1d's is "
                f"[channels, filters/groups, taps], and groups={groups} must divide the channels"
            )
        channels, filters, taps = weight.shape
        by_groups = weight.reshape(groups, channels // groups, filters, taps)
        by_taps = by_groups.swapaxes(0, 3).swapaxes(2, 3)
        return by_taps.reshape(taps, channels // groups, groups * filters)
