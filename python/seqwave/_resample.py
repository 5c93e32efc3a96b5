"""The plan Resample."""

from seqwave._plan import Plan


class Resample(Plan):
    """`resample` with its options fixed.

    >>> plan = Resample(48000, 16000)
    >>> plan(np.zeros((2, 48000), np.int16)).shape
    (2, 16000)
    >>> stream = plan.stream()
    >>> len(stream.push(np.zeros(960, np.float32))), len(stream.flush())
    (228, 92)
    """

    def __init__(
        self,
        orig_rate: int,
        new_rate: int,
        method: str = "hq",
        *,
        lowpass_filter_width: int | None = None,
        rolloff: float | None = None,
        resampling_method: str | None = None,
        beta: float | None = None,
    ) -> None:
        super().__init__(
            "resample",
            orig_rate=orig_rate,
            new_rate=new_rate,
            method=method,
            lowpass_filter_width=lowpass_filter_width,
            rolloff=rolloff,
            resampling_method=resampling_method,
            beta=beta,
        )
