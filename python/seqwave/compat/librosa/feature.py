"""`librosa.feature`."""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import seqwave as sw
from seqwave._dct import dct_matrix, lifter_weights
from seqwave.compat._checks import float_type
from seqwave.compat.librosa._transforms import check_samples, framing, pad_mode_of

__all__ = ["melspectrogram", "mfcc"]


@functools.lru_cache(maxsize=32)
def _kept_plan(window: str | bytes, **options: Any) -> sw.Features:
    own = window if isinstance(window, str) else np.frombuffer(window)
    return sw.Features("librosa", window=own, **options)


def _bank_options(
    sr: float,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    norm: Any = "slaney",
    dtype: DTypeLike = np.float32,
) -> dict[str, Any]:
    """The arguments of `librosa.filters.mel`."""
    if sr != int(sr):
        raise ValueError(f"sr is {sr}, but must be a whole number")
    if norm not in (None, "slaney"):
        raise ValueError(f"norm is {norm!r}, but seqwave has only None and 'slaney'")
    return {
        "sample_rate": int(sr),
        "n_mels": n_mels,
        "f_min": fmin,
        "f_max": sr / 2 if fmax is None else fmax,
        "mel_scale": "htk" if htk else "slaney",
        "mel_norm": norm,
    }


def _of_samples(
    y: Any,
    steps: dict[str, Any],
    *,
    n_fft: int = 2048,
    hop_length: int | None = 512,
    win_length: int | None = None,
    window: Any = "hann",
    center: bool = True,
    pad_mode: str = "constant",
    power: float = 2.0,
    **bank: Any,
) -> NDArray[Any]:
    dtype = np.promote_types(check_samples(y, n_fft, center), bank.get("dtype", np.float32)).name
    options = framing(n_fft, hop_length, win_length, window, center, "float64")
    if not isinstance(options["window"], str):
        options["window"] = options["window"].tobytes()
    options |= _bank_options(**bank) | steps | {"pad_mode": pad_mode_of(pad_mode, center)}
    result: NDArray[Any] = _kept_plan(**options, power=power, dtype=dtype)(y)
    return result


def _project(matrix: NDArray[Any], bands: NDArray[Any]) -> NDArray[Any]:
    """`matrix @ bands`, which is a convolution of one tap."""
    rows = bands.reshape(-1, *bands.shape[-2:]).swapaxes(1, 2)
    result: NDArray[Any] = sw.sequence_conv(rows, matrix.T[None].astype(float_type("S", bands)))
    return result.swapaxes(1, 2).reshape(*bands.shape[:-2], len(matrix), bands.shape[-1])


def melspectrogram(
    *,
    y: NDArray[Any] | None = None,
    sr: float = 22050,
    S: NDArray[Any] | None = None,
    n_fft: int = 2048,
    hop_length: int = 512,
    win_length: int | None = None,
    window: Any = "hann",
    center: bool = True,
    pad_mode: str = "constant",
    power: float = 2.0,
    **kwargs: Any,
) -> NDArray[Any]:
    """The mel bands of the samples `y` or of the spectrogram `S`, as `[..., n_mels, frames]`."""
    if S is None:
        frames: dict[str, Any] = {
            "hop_length": hop_length,
            "win_length": win_length,
            "window": window,
        }
        frames |= {"center": center, "pad_mode": pad_mode}
        return _of_samples(y, {}, sr=sr, n_fft=n_fft, power=power, **frames | kwargs)
    if n_fft is None or n_fft // 2 + 1 != S.shape[-2]:
        n_fft = 2 * (S.shape[-2] - 1)
    S = S.astype(np.promote_types(S.dtype, kwargs.get("dtype", np.float32)), copy=False)
    return _project(_kept_plan("hann", n_fft=n_fft, **_bank_options(sr, **kwargs)).filterbank(), S)


def mfcc(
    *,
    y: NDArray[Any] | None = None,
    sr: float = 22050,
    S: NDArray[Any] | None = None,
    n_mfcc: int = 20,
    dct_type: int = 2,
    norm: str | None = "ortho",
    lifter: float = 0,
    mel_norm: Any = "slaney",
    **kwargs: Any,
) -> NDArray[Any]:
    """The cepstra of the samples `y`, or of the mel bands in dB `S`, as `[..., n_mfcc, frames]`."""
    if dct_type not in (1, 2, 3) or norm not in (None, "ortho") or lifter < 0:
        raise ValueError(
            f"dct_type is {dct_type}, norm is {norm!r} and lifter is {lifter}, but they must be "
            "1, 2 or 3, None or 'ortho', and not negative"
        )
    n_mfcc = min(n_mfcc, kwargs.get("n_mels", 128) if S is None else S.shape[-2])
    if S is None:
        bank: dict[str, Any] = {"sr": sr, "norm": mel_norm} | kwargs
        decibels = {"log": "db", "log_scale": 1}
        if getattr(y, "ndim", None) == 1:
            dct = {"n_mfcc": n_mfcc, "dct_type": dct_type, "dct_norm": norm}
            return _of_samples(y, decibels | dct | {"lifter": lifter, "lifter_offset": 1}, **bank)
        # In librosa all channels share one maximum.
        S = _of_samples(y, decibels | {"dynamic_range": None}, **bank)
        np.maximum(S, S.max() - 80, out=S)
    matrix = dct_matrix(n_mfcc, S.shape[-2], dct_type, norm)
    return _project(lifter_weights(n_mfcc, lifter, 1)[:, None] * matrix, S)
