"""`librosa.stft` and `librosa.istft`."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import seqwave as sw
from seqwave.compat._checks import float_type

_OWN_WINDOWS = ("hann", "hamming", "blackman", "bartlett")
_PAD_MODES = {
    "constant": "constant",
    "reflect": "reflect",
    "symmetric": "symmetric",
    "edge": "replicate",
}


def framing(
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Any,
    center: bool,
    dtype: str,
) -> dict[str, Any]:
    """librosa's arguments as seqwave's."""
    length = n_fft if win_length is None else win_length
    if callable(window):
        window = window(length)
    elif not isinstance(window, np.ndarray | list) and window not in _OWN_WINDOWS:
        from scipy.signal import get_window

        window = get_window(window, length)
    return {
        "n_fft": n_fft,
        "hop_length": length // 4 if hop_length is None else hop_length,
        "win_length": length,
        "window": window if isinstance(window, str) else np.asarray(window, dtype),
        "center": bool(center),
    }


def pad_mode_of(pad_mode: Any, center: bool) -> str:
    if center and pad_mode not in _PAD_MODES:
        raise ValueError(f"pad_mode is {pad_mode!r}, but must be among {', '.join(_PAD_MODES)}")
    return _PAD_MODES[pad_mode] if center else "constant"


def check_samples(y: NDArray[Any], n_fft: int, center: bool) -> str:
    """Returns their type."""
    if not isinstance(y, np.ndarray) or not y.ndim:
        raise TypeError(f"y is of type {type(y).__name__}, but must be a NumPy array of samples")
    if not center and n_fft > y.shape[-1]:
        raise ValueError(f"n_fft is {n_fft}, but without centring y must have as many samples")
    return float_type("y", y)


def _deliver(
    result: NDArray[Any], dtype: DTypeLike | None, out: NDArray[Any] | None
) -> NDArray[Any]:
    if out is None:
        return result if dtype is None else result.astype(dtype, copy=False)
    if out.shape != result.shape:
        raise ValueError(f"out has shape {list(out.shape)}, but must have {list(result.shape)}")
    np.copyto(out, result)
    return out


def stft(
    y: NDArray[Any],
    *,
    n_fft: int = 2048,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = "hann",
    center: bool = True,
    dtype: DTypeLike | None = None,
    pad_mode: str = "constant",
    out: NDArray[Any] | None = None,
) -> NDArray[Any]:
    """The spectrum of `[..., samples]`, as `[..., 1 + n_fft//2, frames]`."""
    real = check_samples(y, n_fft, center)
    if dtype is not None and np.dtype(dtype) == np.complex128:
        y, real = y.astype(np.float64, copy=False), "float64"
    options = framing(n_fft, hop_length, win_length, window, center, real)
    # librosa's result has each frame's bins together in memory too.
    frames = sw.stft(y, **options, pad_mode=pad_mode_of(pad_mode, center), time_major=True)
    spectrum = frames.swapaxes(-1, -2)
    return _deliver(spectrum, dtype, None if out is None else out[..., : spectrum.shape[-1]])


def istft(
    stft_matrix: NDArray[Any],
    *,
    hop_length: int | None = None,
    win_length: int | None = None,
    n_fft: int | None = None,
    window: Any = "hann",
    center: bool = True,
    dtype: DTypeLike | None = None,
    length: int | None = None,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]:
    """The samples of a spectrum `[..., 1 + n_fft//2, frames]`."""
    spectrum = stft_matrix.astype(np.result_type(stft_matrix, np.complex64), copy=False)
    n_fft = 2 * (spectrum.shape[-2] - 1) if n_fft is None else n_fft
    options = framing(n_fft, hop_length, win_length, window, center, spectrum.real.dtype.name)
    if length:
        reach = length + (n_fft // 2 * 2 if center else 0)
        spectrum = spectrum[..., : -(-reach // options["hop_length"])]
    return _deliver(sw.istft(spectrum, **options, onesided=True, length=length or None), dtype, out)
