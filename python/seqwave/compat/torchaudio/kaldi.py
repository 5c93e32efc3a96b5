"""`torchaudio.compliance.kaldi`. As there, samples are taken at the scale that they have."""

import functools
from typing import Any

import numpy as np
import torch

from seqwave._features import Features
from seqwave._frameworks import Array
from seqwave.compat._checks import float_type

__all__ = ["fbank", "mfcc"]

_WINDOWS = {
    "povey": "povey",
    "hanning": "hann_symmetric",
    "hamming": "hamming_symmetric",
    "rectangular": "rectangular",
}


@functools.lru_cache(maxsize=32)
def _plan(window_type: str, blackman_coeff: float, **options: Any) -> Features:
    if window_type == "blackman":
        angles = np.linspace(0, 2 * np.pi, options["win_length"])
        window: Any = (
            blackman_coeff - 0.5 * np.cos(angles) + (0.5 - blackman_coeff) * np.cos(2 * angles)
        )
    elif (window := _WINDOWS.get(window_type)) is None:
        known = ", ".join([*_WINDOWS, "blackman"])
        raise ValueError(f"window_type is {window_type!r}, but must be among {known}")
    return Features("kaldi", input_scale=1, window=window, **options)


def _compute(given: dict[str, Any], **options: Any) -> Array:
    """`given` has the arguments that both functions take."""
    waveform, rate, channel = given["waveform"], given["sample_frequency"], max(given["channel"], 0)
    if waveform.ndim != 2 or channel >= len(waveform):
        raise ValueError(
            f"waveform has shape {list(waveform.shape)}, but must be [channels, samples], "
            f"with a channel {channel}"
        )
    if given["vtln_warp"] != 1:
        raise ValueError(f"vtln_warp is {given['vtln_warp']}, but seqwave has only 1.0")
    if rate != int(rate):
        raise ValueError(f"sample_frequency is {rate}, but must be a whole number")
    length, hop = (int(rate * given[key] * 0.001) for key in ("frame_length", "frame_shift"))
    if not 2 <= length <= waveform.shape[1]:
        raise ValueError(f"a frame has {length} samples, but must have 2 to {waveform.shape[1]}")
    if waveform.shape[1] < given["min_duration"] * rate:
        return waveform.new_empty(0)
    if given["dither"]:
        options |= {"dither": given["dither"], "seed": int(torch.randint(2**31, ()))}
    plan = _plan(
        given["window_type"],
        given["blackman_coeff"],
        sample_rate=int(rate),
        win_length=length,
        hop_length=hop,
        n_fft="auto" if given["round_to_power_of_two"] else length,
        n_mels=given["num_mel_bins"],
        f_min=given["low_freq"],
        f_max=given["high_freq"],
        preemphasis=given["preemphasis_coefficient"],
        remove_dc=bool(given["remove_dc_offset"]),
        clip_norm="mean" if given["subtract_mean"] else None,
        energy_floor=given["energy_floor"],
        dtype=float_type("waveform", waveform),
        **{k: bool(given[k]) for k in ("htk_compat", "raw_energy", "snip_edges", "use_energy")},
        **options,
    )
    return plan(waveform[channel])


def fbank(
    waveform: Array,
    blackman_coeff: float = 0.42,
    channel: int = -1,
    dither: float = 0.0,
    energy_floor: float = 1.0,
    frame_length: float = 25.0,
    frame_shift: float = 10.0,
    high_freq: float = 0.0,
    htk_compat: bool = False,
    low_freq: float = 20.0,
    min_duration: float = 0.0,
    num_mel_bins: int = 23,
    preemphasis_coefficient: float = 0.97,
    raw_energy: bool = True,
    remove_dc_offset: bool = True,
    round_to_power_of_two: bool = True,
    sample_frequency: float = 16000.0,
    snip_edges: bool = True,
    subtract_mean: bool = False,
    use_energy: bool = False,
    use_log_fbank: bool = True,
    use_power: bool = True,
    vtln_high: float = -500.0,
    vtln_low: float = 100.0,
    vtln_warp: float = 1.0,
    window_type: str = "povey",
) -> Array:
    """Kaldi's filter bank of one channel of `[channels, samples]`, as `[frames, bands]`."""
    return _compute(locals(), log="ln" if use_log_fbank else None, power=2 if use_power else 1)


def mfcc(
    waveform: Array,
    blackman_coeff: float = 0.42,
    cepstral_lifter: float = 22.0,
    channel: int = -1,
    dither: float = 0.0,
    energy_floor: float = 1.0,
    frame_length: float = 25.0,
    frame_shift: float = 10.0,
    high_freq: float = 0.0,
    htk_compat: bool = False,
    low_freq: float = 20.0,
    num_ceps: int = 13,
    min_duration: float = 0.0,
    num_mel_bins: int = 23,
    preemphasis_coefficient: float = 0.97,
    raw_energy: bool = True,
    remove_dc_offset: bool = True,
    round_to_power_of_two: bool = True,
    sample_frequency: float = 16000.0,
    snip_edges: bool = True,
    subtract_mean: bool = False,
    use_energy: bool = False,
    vtln_high: float = -500.0,
    vtln_low: float = 100.0,
    vtln_warp: float = 1.0,
    window_type: str = "povey",
) -> Array:
    """Kaldi's cepstra of one channel of `[channels, samples]`, as `[frames, num_ceps]`."""
    return _compute(locals(), n_mfcc=num_ceps, lifter=cepstral_lifter)
