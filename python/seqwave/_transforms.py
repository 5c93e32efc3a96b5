"""The plans Stft and Istft."""

from collections.abc import Sequence

from seqwave._dispatch import apply
from seqwave._frameworks import Array
from seqwave._options import output_length, window_key
from seqwave._plan import Plan
from seqwave._ragged import Batch, Ragged


class Stft(Plan):
    """`stft` with its options fixed.

    >>> plan = Stft(400, 160, window="hann")
    >>> plan(np.zeros((2, 16000), np.float32)).shape
    (2, 201, 101)
    """

    def __init__(
        self,
        n_fft: int,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: str | Array | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        normalized: bool = False,
        onesided: bool | None = None,
        return_complex: bool = True,
        *,
        window_align: str = "center",
        time_major: bool | None = None,
    ) -> None:
        super().__init__(
            "stft",
            n_fft=n_fft,
            hop_length=hop_length,
            win_length=win_length,
            center=center,
            normalized=normalized,
            onesided=onesided,
            return_complex=return_complex,
            window_align=window_align,
            time_major=time_major,
            pad_mode=pad_mode,
            **{window_key(window): window},
        )


class Istft(Plan):
    """`istft` with its options fixed. A call's `length` replaces the plan's.

    >>> spectrum = stft(np.ones(1000, np.float32), 64, window="hann")
    >>> plan = Istft(64, window="hann")
    >>> plan(spectrum).shape, plan(spectrum, length=1000).shape
    ((992,), (1000,))
    """

    def __init__(
        self,
        n_fft: int,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: str | Array | None = None,
        center: bool = True,
        normalized: bool = False,
        onesided: bool | None = None,
        length: int | Sequence[int] | Array | None = None,
        return_complex: bool = False,
        *,
        window_align: str = "center",
        time_major: bool | None = None,
    ) -> None:
        super().__init__(
            "istft",
            n_fft=n_fft,
            hop_length=hop_length,
            win_length=win_length,
            center=center,
            normalized=normalized,
            onesided=onesided,
            return_complex=return_complex,
            window_align=window_align,
            time_major=time_major,
            length=length,
            **{window_key(window): window},
        )

    def __call__(
        self,
        x: Batch,
        out: Array | Ragged | None = None,
        *,
        length: int | Sequence[int] | Array | None = None,
    ) -> Batch:
        """The samples of the spectrum `x`, written to `out` if that is given."""
        samples = self._length if length is None else output_length(length)
        return apply(self._operator, x, {}, samples, out)
