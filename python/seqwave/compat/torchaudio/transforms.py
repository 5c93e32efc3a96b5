"""`torchaudio.transforms`. The modules have the originals' buffers, so checkpoints load."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import seqwave as sw
from seqwave._dct import dct_matrix
from seqwave._frameworks import Array
from seqwave.compat._checks import float_type
from seqwave.compat.torchaudio._planned import Planned
from seqwave.torch._framework import is_traced

__all__ = [
    "MFCC",
    "AmplitudeToDB",
    "InverseSpectrogram",
    "MelSpectrogram",
    "Resample",
    "Spectrogram",
]

_PADDED_BY_FEATURES = ("constant", "reflect", "replicate")


def _warn_if_given(name: str, value: object) -> None:
    if value is not None:
        warnings.warn(f"{name} has no effect, as in torchaudio", stacklevel=3)


def _host(buffer: Array) -> Any:
    return buffer.detach().cpu().double().numpy()


class _Framed(Planned):
    """What the transform and its inverse share."""

    def __init__(
        self,
        n_fft: int,
        win_length: int | None,
        hop_length: int | None,
        pad: int,
        window_fn: Callable[..., Array],
        normalized: bool | str,
        wkwargs: dict[str, Any] | None,
        center: bool,
        pad_mode: str,
        onesided: bool,
    ) -> None:
        super().__init__()
        if normalized not in (False, True, "window", "frame_length"):
            raise ValueError(
                f"normalized is {normalized!r}, but must be a bool, 'window' or 'frame_length'"
            )
        self.n_fft, self.pad, self.normalized = n_fft, pad, normalized
        self.center, self.pad_mode, self.onesided = center, pad_mode, onesided
        self.win_length = n_fft if win_length is None else win_length
        self.hop_length = self.win_length // 2 if hop_length is None else hop_length
        self.register_buffer("window", window_fn(self.win_length, **(wkwargs or {})))

    def _settings(self) -> tuple[Any, ...]:
        return (
            self.n_fft,
            self.hop_length,
            self.normalized,
            self.center,
            self.pad_mode,
            self.onesided,
        )

    def _constants(self) -> list[Array]:
        return [self.window]

    def _scaled_window(self) -> Any:
        """The inverse divides by what the transform multiplies by, so one window serves both."""
        window = _host(self.window)
        if self.normalized == "frame_length":
            return window / math.sqrt(self.n_fft)
        return window / np.linalg.norm(window) if self.normalized else window

    def _options(self, dtype: str) -> dict[str, Any]:
        window = self._scaled_window().astype(dtype)
        return {"hop_length": self.hop_length, "window": window, "center": bool(self.center)}


class Spectrogram(_Framed):
    """`torchaudio.transforms.Spectrogram`."""

    def __init__(
        self,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        pad: int = 0,
        window_fn: Callable[..., Array] = torch.hann_window,
        power: float | None = 2.0,
        normalized: bool | str = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool = True,
        return_complex: bool | None = None,
    ) -> None:
        super().__init__(
            n_fft,
            win_length,
            hop_length,
            pad,
            window_fn,
            normalized,
            wkwargs,
            center,
            pad_mode,
            onesided,
        )
        _warn_if_given("return_complex", return_complex)
        self.power = power
        if not self.window.is_meta:
            self._keep("float32")

    def _settings(self) -> tuple[Any, ...]:
        return *super()._settings(), self.power

    def _is_fused(self) -> bool:
        return self.power is not None and self.onesided and self.pad_mode in _PADDED_BY_FEATURES

    def _features(self, dtype: str, **bands: Any) -> sw.Features:
        options = self._options("float64") | bands
        return sw.Features(
            "torchaudio",
            n_fft=self.n_fft,
            pad_mode=self.pad_mode,
            power=self.power,
            dtype=dtype,
            **options,
        )

    def _make(self, dtype: str) -> sw.Plan:
        if self._is_fused():
            return self._features(dtype, n_mels=0)
        options: dict[str, Any] = self._options(dtype) | {"onesided": bool(self.onesided)}
        return sw.Stft(self.n_fft, pad_mode=self.pad_mode, **options)

    def _padded(self, waveform: Array) -> Array:
        return torch.nn.functional.pad(waveform, (self.pad,) * 2) if self.pad > 0 else waveform

    def forward(self, waveform: Array) -> Array:
        result = self._plan(float_type("waveform", waveform))(self._padded(waveform))
        return result if self.power is None or self._is_fused() else result.abs().pow(self.power)


class InverseSpectrogram(_Framed):
    """`torchaudio.transforms.InverseSpectrogram`."""

    def __init__(
        self,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        pad: int = 0,
        window_fn: Callable[..., Array] = torch.hann_window,
        normalized: bool | str = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool = True,
    ) -> None:
        super().__init__(
            n_fft,
            win_length,
            hop_length,
            pad,
            window_fn,
            normalized,
            wkwargs,
            center,
            pad_mode,
            onesided,
        )
        self._renew()

    def _make(self, dtype: str) -> sw.Plan:
        return sw.Istft(self.n_fft, onesided=bool(self.onesided), **self._options(dtype))

    def forward(self, spectrogram: Array, length: int | None = None) -> Array:
        if not spectrogram.is_complex():
            raise ValueError(f"spectrogram is {spectrogram.dtype}, but must be complex")
        plan = self._plan("float64" if spectrogram.dtype == torch.complex128 else "float32")
        if length is None:
            return plan(spectrogram)
        return plan(spectrogram, length=length + 2 * self.pad)[..., self.pad : self.pad + length]


class _MelScale(torch.nn.Module):
    def __init__(self, bank: Any) -> None:
        super().__init__()
        self.register_buffer("fb", torch.tensor(bank.T, dtype=torch.float32))

    def forward(self, specgram: Array) -> Array:
        return self.fb.T @ specgram


class MelSpectrogram(Planned):
    """`torchaudio.transforms.MelSpectrogram`."""

    def __init__(
        self,
        sample_rate: int = 16000,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        f_min: float = 0.0,
        f_max: float | None = None,
        pad: int = 0,
        n_mels: int = 128,
        window_fn: Callable[..., Array] = torch.hann_window,
        power: float = 2.0,
        normalized: bool = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool | None = None,
        norm: str | None = None,
        mel_scale: str = "htk",
    ) -> None:
        super().__init__()
        _warn_if_given("onesided", onesided)
        if mel_scale not in ("htk", "slaney"):
            raise ValueError(f"mel_scale is {mel_scale!r}, but must be 'htk' or 'slaney'")
        self.spectrogram = frames = Spectrogram(
            n_fft,
            win_length,
            hop_length,
            pad,
            window_fn,
            power,
            normalized,
            wkwargs,
            center,
            pad_mode,
        )
        if not frames._is_fused():
            raise ValueError(
                f"power is {power} and pad_mode is {pad_mode!r}, but they must be a number and one "
                f"of {', '.join(_PADDED_BY_FEATURES)}"
            )
        self.sample_rate, self.n_fft, self.n_mels = sample_rate, n_fft, n_mels
        self.win_length, self.hop_length = frames.win_length, frames.hop_length
        self.f_min, self.f_max, self.pad = f_min, f_max, pad
        self.power, self.normalized = power, normalized
        bank = sw.Features(
            "torchaudio",
            n_fft=n_fft,
            sample_rate=sample_rate,
            n_mels=n_mels,
            f_min=f_min,
            f_max=sample_rate // 2 if f_max is None else f_max,
            mel_norm=norm,
            mel_scale=mel_scale,
        ).filterbank()
        self.mel_scale = _MelScale(bank)
        self._renew()

    def _settings(self) -> tuple[Any, ...]:
        return self.spectrogram._settings()

    def _constants(self) -> list[Array]:
        return [self.spectrogram.window, self.mel_scale.fb]

    def _make(self, dtype: str) -> sw.Plan:
        return self.spectrogram._features(dtype, filterbank=_host(self.mel_scale.fb).T)

    def forward(self, waveform: Array) -> Array:
        return self._plan(float_type("waveform", waveform))(self.spectrogram._padded(waveform))


class AmplitudeToDB(torch.nn.Module):
    """`torchaudio.transforms.AmplitudeToDB`. As there, the last three axes share one maximum."""

    def __init__(self, stype: str = "power", top_db: float | None = None) -> None:
        super().__init__()
        if top_db is not None and top_db < 0:
            raise ValueError(f"top_db is {top_db}, but must not be negative")
        self.stype, self.top_db = stype, top_db
        self.multiplier = 10.0 if stype == "power" else 20.0
        self.amin, self.ref_value, self.db_multiplier = 1e-10, 1.0, 0.0

    def forward(self, x: Array) -> Array:
        rows = x.mT if x.ndim > 1 and x.stride(-2) == 1 else x  # as they lie in memory
        decibels = sw.ops.activation(rows, act="db", act_param=self.amin)
        decibels = decibels if rows is x else decibels.mT
        if (self.multiplier, self.db_multiplier) != (10, 0):
            decibels = decibels * (self.multiplier / 10) - self.multiplier * self.db_multiplier
        if self.top_db is None:
            return decibels
        peak = decibels.amax((-3, -2, -1)[-min(x.ndim, 3) :], keepdim=True)
        return torch.maximum(decibels, peak - self.top_db)


class MFCC(torch.nn.Module):
    """`torchaudio.transforms.MFCC`."""

    def __init__(
        self,
        sample_rate: int = 16000,
        n_mfcc: int = 40,
        dct_type: int = 2,
        norm: str | None = "ortho",
        log_mels: bool = False,
        melkwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.sample_rate, self.n_mfcc, self.dct_type = sample_rate, n_mfcc, dct_type
        self.norm, self.log_mels, self.top_db = norm, log_mels, 80.0
        self.amplitude_to_DB = AmplitudeToDB("power", self.top_db)
        self.MelSpectrogram = MelSpectrogram(sample_rate=sample_rate, **(melkwargs or {}))
        bands = self.MelSpectrogram.n_mels
        if dct_type != 2 or norm not in (None, "ortho") or n_mfcc > bands:
            raise ValueError(
                f"dct_type is {dct_type}, norm is {norm!r} and n_mfcc is {n_mfcc}, but they must "
                f"be 2, None or 'ortho', and at most the {bands} mels"
            )
        matrix = dct_matrix(n_mfcc, bands, 2, norm)
        self.register_buffer("dct_mat", torch.tensor(matrix.T, dtype=torch.float32))

    def forward(self, waveform: Array) -> Array:
        mels = self.MelSpectrogram(waveform)
        logs = torch.log(mels + 1e-6) if self.log_mels else self.amplitude_to_DB(mels)
        return self.dct_mat.to(logs.dtype).T @ logs


class Resample(torch.nn.Module):
    """`torchaudio.transforms.Resample`. It keeps no `kernel`, and passes over a checkpoint's."""

    def __init__(
        self,
        orig_freq: int = 16000,
        new_freq: int = 16000,
        resampling_method: str = "sinc_interp_hann",
        lowpass_filter_width: int = 6,
        rolloff: float = 0.99,
        beta: float | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if int(orig_freq) != orig_freq or int(new_freq) != new_freq:
            raise ValueError(f"the rates are {orig_freq} and {new_freq}, but must be whole numbers")
        self.orig_freq, self.new_freq = orig_freq, new_freq
        self.gcd = math.gcd(int(orig_freq), int(new_freq))
        self.resampling_method, self.lowpass_filter_width = resampling_method, lowpass_filter_width
        self.rolloff, self.beta = rolloff, beta
        self._plan = sw.Resample(
            int(orig_freq),
            int(new_freq),
            "torchaudio",
            lowpass_filter_width=lowpass_filter_width,
            rolloff=rolloff,
            resampling_method=resampling_method,
            beta=beta if resampling_method == "sinc_interp_kaiser" else None,
        )

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *others: Any) -> None:
        state.pop(prefix + "kernel", None)
        super()._load_from_state_dict(state, prefix, *others)

    def forward(self, waveform: Array) -> Array:
        if self.orig_freq == self.new_freq:
            return waveform
        float_type("waveform", waveform)
        if is_traced():
            return self._plan(waveform)
        # torchaudio rounds the length to float32, so a long clip may gain or lose a sample.
        down, up = int(self.orig_freq) // self.gcd, int(self.new_freq) // self.gcd
        samples = int(waveform.shape[-1])
        length = min(math.ceil(np.float32(up * samples / down)), (samples // down + 1) * up)
        if length > -(-up * samples // down):
            waveform = torch.nn.functional.pad(waveform, (0, down))
        return self._plan(waveform)[..., :length]
