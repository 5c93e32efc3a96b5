"""The plans of the layers that lie between convolutions."""

from seqwave._frameworks import Array
from seqwave._plan import Plan


class Activation(Plan):
    """An activation by itself, with the bits of `sequence_conv`'s `act`.

    It takes rows `[..., T, K]` or samples `[T]`, dense or ragged, in float32 or float64.
    `act_param` replaces the activation's constant. With `channels`, other widths are refused.

    >>> Activation("leaky_relu", 0.5)(np.array([-2.0, 3.0])).tolist()
    [-1.0, 3.0]
    """

    def __init__(
        self, act: str, act_param: float | None = None, *, channels: int | None = None
    ) -> None:
        super().__init__("activation", act=act, act_param=act_param, channels=channels)


class SequenceNorm(Plan):
    """`sequence_norm` with its own copy of `weight` and `bias`. Only "layer" can be streamed.

    >>> plan = SequenceNorm("layer", bias=np.array([0.0, 10.0]), epsilon=0)
    >>> plan(np.array([[1.0, 3.0]])).tolist()
    [[-1.0, 11.0]]
    """

    def __init__(
        self,
        kind: str,
        weight: Array | None = None,
        bias: Array | None = None,
        epsilon: float = 1e-5,
        *,
        channels: int | None = None,
    ) -> None:
        super().__init__(
            "sequence_norm", kind=kind, weight=weight, bias=bias, epsilon=epsilon, channels=channels
        )
