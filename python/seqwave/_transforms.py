"""The plans Stft and Istft."""

from collections.abc import Sequence

from seqwave import _options
from seqwave._dispatch import apply
from seqwave._frameworks import CPU, Array
from seqwave._functions import checked_length, window_constants
from seqwave._operator import Operator
from seqwave._plan import Plan
from seqwave._ragged import Batch, Ragged
from seqwave._stream import Stream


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
        options = _options.transform(
            n_fft, hop_length, win_length, window, center, normalized, onesided, return_complex,
            window_align, time_major,
        )  # fmt: skip
        options["pad_mode"] = _options.text("pad_mode", pad_mode)
        self._operator = Operator("stft", options, window_constants(window))
        self._operator.plan(self._usual_dtype, CPU)


class Istft(Plan):
    """`istft` with its options fixed. A call's `length` replaces the plan's.

    >>> spectrum = stft(np.ones(1000, np.float32), 64, window="hann")
    >>> plan = Istft(64, window="hann")
    >>> plan(spectrum).shape, plan(spectrum, length=1000).shape
    ((992,), (1000,))
    """

    _usual_dtype = "complex64"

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
        options = _options.transform(
            n_fft, hop_length, win_length, window, center, normalized, onesided, return_complex,
            window_align, time_major,
        )  # fmt: skip
        self._length = checked_length(length)
        self._operator = Operator("istft", options, window_constants(window))
        self._operator.plan(self._usual_dtype, CPU)

    def __call__(
        self,
        x: Batch,
        out: Array | Ragged | None = None,
        *,
        length: int | Sequence[int] | Array | None = None,
    ) -> Batch:
        """The samples of the spectrum `x`, written to `out` if that is given."""
        samples = self._length if length is None else checked_length(length)
        return apply(self._operator, x, {}, samples, out)

    def stream(self) -> Stream:
        """A new stream, which takes frames `[n, bins]` and returns samples."""
        if not isinstance(self._length, int | None):
            raise ValueError("length has a number per clip, but a stream takes one sequence")
        return Stream(self._operator, self._usual_dtype, self._length)
