"""The plan SequenceConv."""

from __future__ import annotations

from typing import Any

from seqwave import _options
from seqwave._arrays import adopt
from seqwave._frameworks import Array
from seqwave._plan import Plan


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
        act: str | None = None,
        act_param: float | None = None,
    ) -> SequenceConv:
        """A snapshot of a `torch.nn.Conv1d`, or of its weight `[N, K/groups, F]` and its bias.

        The arguments mean what they mean to `Conv1d`, and default to the module's, or to torch's
        defaults. The plan takes `[T, K]` where the module takes `[K, T]`, and does not train.

        >>> weight = np.array([[[1.0, 10.0, 100.0]]])
        >>> SequenceConv.from_conv1d(weight, padding=1)(np.ones((3, 1))).ravel().tolist()
        [110.0, 111.0, 11.0]
        """
        if getattr(conv, "transposed", False):
            raise TypeError(f"conv is a {type(conv).__name__}, but must be a Conv1d or its weight")
        if (mode := getattr(conv, "padding_mode", "zeros")) != "zeros":
            raise ValueError(f"padding_mode is {mode!r}, but must be 'zeros'; see mirror_pad")
        _, weight = adopt("weight", _detached(getattr(conv, "weight", conv)))
        if weight.ndim != 3:
            raise ValueError(
                f"weight has shape {list(weight.shape)}, but a Conv1d's is "
                "[filters, channels/groups, taps]"
            )

        def setting(name: str, given: object, default: int) -> Any:
            value = getattr(conv, name, default) if given is None else given
            return value[0] if isinstance(value, tuple) and len(value) == 1 else value

        dilation = _options.integer("dilation", setting("dilation", dilation, 1))
        reach = (weight.shape[2] - 1) * dilation
        before, after = _conv1d_padding(setting("padding", padding, 0), reach)
        return cls(
            weight.swapaxes(0, 2),
            _detached(getattr(conv, "bias", None) if bias is None else bias),
            padding_start=-before,
            padding_end=after,
            act=act,
            act_param=act_param,
            stride=setting("stride", stride, 1),
            dilation=dilation,
            groups=setting("groups", groups, 1),
        )


def _detached(x: Any) -> Any:
    return x.detach() if hasattr(x, "detach") else x


def _conv1d_padding(padding: object, reach: int) -> tuple[int, int]:
    if not isinstance(padding, str):
        rows = _options.integer("padding", padding)
        return rows, rows
    if padding not in ("same", "valid"):
        raise ValueError(f"padding is {padding!r}, but must be an integer, 'same' or 'valid'")
    return (reach // 2, reach - reach // 2) if padding == "same" else (0, 0)
