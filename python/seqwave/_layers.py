"""The plans of the layers that lie between convolutions."""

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
