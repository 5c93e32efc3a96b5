"""Each extractor's configuration `e` as settings of `Features`.

`bank` and `window` may be the extractor's own arrays, which `make_plan` replaces by names where
it can.
"""

import contextlib
import math
from typing import Any, TypeAlias

import numpy as np
from transformers.audio_utils import window_function

from seqwave._features import Features

Recipe: TypeAlias = dict[str, Any]

_WINDOWS = {
    "hann_periodic": ("hann", True),
    "hamming_periodic": ("hamming", True),
    "hann_symmetric": ("hann", False),
    "povey": ("povey", False),
    "rectangular": ("boxcar", False),
}
_KALDI_WINDOWS = {
    "hanning": "hann_symmetric",
    "hamming": "hamming_symmetric",
    "blackman": "blackman_symmetric",
}
_FLOAT32_BANK_ERROR = 5e-5  # torchaudio computes its weights in float32


def make_plan(preset: str, bank: Any = None, **options: Any) -> Features:
    """`bank` is `[bins, mels]`. It has the last word, because an extractor does not keep every
    argument that its bank was made from, and may have been given another."""
    if isinstance(window := options.get("window"), np.ndarray):
        for name, kind in _WINDOWS.items():
            if np.allclose(window, window_function(len(window), *kind), rtol=0, atol=1e-6):
                options["window"] = name
    if bank is None:
        return Features(preset, **options)
    matrix = np.asarray(bank).astype(np.float64).T
    options["n_mels"] = len(matrix)
    with contextlib.suppress(ValueError):  # such as bands above the Nyquist frequency
        plan = Features(preset, **options)
        ours, error = plan.filterbank(), _FLOAT32_BANK_ERROR * matrix.max()
        if ours.shape == matrix.shape and np.allclose(ours, matrix, rtol=0, atol=error):
            return plan
    return Features(preset, **options | {"f_min": 0, "f_max": 0}, filterbank=matrix)


def _frames(e: Any, n_fft: int | str, win_length: int, hop_length: int) -> Recipe:
    sizes = {"n_fft": n_fft, "win_length": win_length, "hop_length": hop_length}
    return dict(sizes, sample_rate=e.sampling_rate)


def _kaldi(e: Any, window: str, length_ms: float = 25, shift_ms: float = 10) -> Recipe:
    """`torchaudio.compliance.kaldi.fbank`, with its rounding."""
    length, hop = (int(e.sampling_rate * ms * 0.001) for ms in (length_ms, shift_ms))
    return dict(
        _frames(e, "auto", length, hop), preset="kaldi", window=_KALDI_WINDOWS.get(window, window)
    )


def _kaldi_in_numpy(e: Any) -> Recipe:
    """transformers' own port, whose frames are those of 16 kHz at any rate."""
    return dict(_frames(e, 512, 400, 160), preset="kaldi", window=e.window, bank=e.mel_filters)


def whisper(e: Any) -> Recipe:
    return dict(
        _frames(e, e.n_fft, e.n_fft, e.hop_length),
        preset="whisper",
        pad_to=e.n_samples,
        truncate=True,
        dither=e.dither,
        f_max=8000,
        bank=e.mel_filters,
    )


def voxtral_realtime(e: Any) -> Recipe:
    recipe = dict(
        _frames(e, e.n_fft, e.n_fft, e.hop_length), preset="whisper", f_max=8000, bank=e.mel_filters
    )
    if e.global_log_mel_max is None:
        return recipe
    return dict(recipe, dynamic_range=None, log_floor=10.0 ** max(e.global_log_mel_max - 8, -10))


def granite_speech(e: Any) -> Recipe:
    spectrogram = e.mel_filters.spectrogram
    return dict(
        _frames(e, spectrogram.n_fft, spectrogram.win_length, spectrogram.hop_length),
        preset="whisper",
        drop_last_frame=False,
        window=np.asarray(spectrogram.window.cpu()),
        mel_scale="htk",
        mel_norm=None,
        bank=e.mel_filters.mel_scale.fb.cpu(),
        stack_frames=2,
        time_major=True,
    )


def parakeet(e: Any) -> Recipe:
    return dict(
        _frames(e, e.n_fft, e.win_length, e.hop_length),
        preset="nemo",
        preemphasis=e.preemphasis,
        bank=e.mel_filters.T,
        time_major=True,
    )


def cohere_asr(e: Any) -> Recipe:
    return dict(parakeet(e), dither=max(e.dither, 0))


def ast(e: Any) -> Recipe:
    shift, scale = (-e.mean, 0.5 / e.std) if e.do_normalize else (0, 1)
    return dict(
        _kaldi_in_numpy(e) if hasattr(e, "mel_filters") else _kaldi(e, "hanning"),
        input_scale=1,
        n_mels=e.num_mel_bins,
        log_shift=shift,
        log_scale=scale,
        pad_frames_to=e.max_length,
        pad_frames_value=shift * scale,
        truncate=True,
    )


def seamless_m4t(e: Any, stacked: bool = True, normalised: bool = True) -> Recipe:
    return dict(
        _kaldi_in_numpy(e),
        clip_norm="per_bin" if normalised else None,
        clip_norm_epsilon=1e-7,
        clip_norm_epsilon_mode="variance",
        stack_frames=e.stride if stacked else 1,
    )


def speech2text(e: Any) -> Recipe:
    norms = {(True, True): "per_bin", (True, False): "mean", (False, True): "deviation"}
    norm = norms.get((bool(e.normalize_means), bool(e.normalize_vars)))
    return dict(
        _kaldi_in_numpy(e) if hasattr(e, "mel_filters") else _kaldi(e, "povey"),
        dither=e.dither,
        n_mels=e.num_mel_bins,
        clip_norm=norm if e.do_ceptral_normalize else None,
        clip_norm_ddof=0,
        clip_norm_epsilon=0,
    )


def fun_asr_nano(e: Any) -> Recipe:
    return dict(
        _kaldi(e, e.window, e.frame_length, e.frame_shift),
        input_scale=1,
        n_mels=e.feature_size,
        stack_frames=e.num_frames_lfr,
        stack_step=e.stride_lfr,
        stack_left=(e.num_frames_lfr - 1) // 2,
        stack_edges="replicate",
    )


def phi4_multimodal(e: Any) -> Recipe:
    return dict(
        _frames(e, e.n_fft, e.win_length, e.hop_length),
        preset="kaldi",
        remove_dc=False,
        preemphasis=e.preemphasis,
        window="hamming_symmetric",
        f_min=0,
        f_max=7690,
        bank=e.mel_filters,
        log_floor=1,
    )


def lasr(e: Any) -> Recipe:
    return dict(
        _frames(e, e.n_fft, e.win_length, e.hop_length),
        preset="kaldi",
        input_scale=1,
        remove_dc=False,
        preemphasis=None,
        window="hann_symmetric",
        f_min=125,
        f_max=7500,
        bank=e.mel_filters,
        log_floor=1e-5,
    )


def gemma3n(e: Any) -> Recipe:
    # A frame is cut one sample too long, and loses its first or its last to the pre-emphasis.
    loses_first = e.preemphasis > 0 and not e.preemphasis_htk_flavor
    return dict(
        _frames(e, e.fft_length, e.frame_length, e.hop_length),
        preset="kaldi",
        input_scale=e.input_scale_factor,
        pad_before=-1 if loses_first else 0,
        pad_after=0 if loses_first else -1,
        dither=max(e.dither, 0) * abs(e.input_scale_factor),
        remove_dc=False,
        preemphasis=max(e.preemphasis, 0),
        preemphasis_scope="signal" if loses_first else "frame",
        window=e.window,
        power=1,
        f_min=e.min_frequency,
        f_max=e.max_frequency,
        mel_scale="htk",
        bank=e.mel_filters,
        log_floor=float(e.mel_floor),
        mean=None if e.per_bin_mean is None else np.ravel(e.per_bin_mean).astype(float),
        std=None if e.per_bin_stddev is None else np.ravel(e.per_bin_stddev).astype(float),
    )


def speecht5(e: Any) -> Recipe:
    return dict(
        _frames(e, e.n_fft, e.sample_size, e.sample_stride),
        preset="librosa",
        snip_edges=True,
        pad_before=e.sample_size // 2,
        pad_after=e.sample_size // 2,
        pad_mode="reflect",
        window=e.window,
        power=1,
        f_min=e.fmin,
        f_max=e.fmax,
        bank=e.mel_filters,
        log="log10",
        log_floor=e.mel_floor,
        time_major=True,
    )


def univnet(e: Any, do_normalize: bool | None = None) -> Recipe:
    if e.center:
        raise ValueError("center is True, which mirrors the clip twice")
    shift, scale = math.log(e.compression_factor), 1.0
    if e.do_normalize if do_normalize is None else do_normalize:
        shift -= (e.normalize_min + e.normalize_max) / 2
        scale = 2 / (e.normalize_max - e.normalize_min)
    return dict(
        _frames(e, e.n_fft, len(e.window), e.hop_length),
        preset="hifigan",
        window=e.window,
        magnitude_epsilon=e.mel_floor,
        f_min=e.fmin,
        f_max=e.fmax,
        bank=e.mel_filters,
        log_floor=e.compression_clip_val,
        log_shift=shift,
        log_scale=scale,
        time_major=True,
    )


def clvp(e: Any) -> Recipe:
    return dict(
        _frames(e, e.n_fft, e.n_fft, e.hop_length),
        preset="torchaudio",
        pad_to=e.default_audio_length * e.sampling_rate,
        truncate=True,
        f_max=8000,
        mel_norm="slaney",
        bank=e.mel_filters,
        log="ln",
        log_floor=1e-5,
        std=None if e.mel_norms is None else np.array(e.mel_norms, float),
    )


def clap(e: Any, truncation: str | None = None) -> Recipe:
    fuses = (e.truncation if truncation is None else truncation) == "fusion"
    return dict(
        _frames(e, e.fft_window_size, e.fft_window_size, e.hop_length),
        preset="torchaudio",
        f_min=e.frequency_min,
        f_max=e.frequency_max,
        mel_scale="htk" if fuses else "slaney",
        mel_norm=None if fuses else "slaney",
        bank=e.mel_filters if fuses else e.mel_filters_slaney,
        log="db",
        dynamic_range=None,
        time_major=True,
        dtype="float64",  # its floor is far below the rounding noise of float32
    )
