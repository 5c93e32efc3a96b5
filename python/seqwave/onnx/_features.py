"""Features in standard operators, from samples `[B, 1, L]` to `[B, bands, T]`."""

import math
from typing import Any

import numpy as np

from seqwave._dct import dct_matrix, lifter_weights
from seqwave._features import Features
from seqwave.onnx import _spectral
from seqwave.onnx._graph import Graph, Value
from seqwave.onnx._layers import count_rows, moments
from seqwave.onnx._padding import pad, pad_to

_LOG_FACTORS = {
    "ln": 1,
    "log10": 1 / math.log(10),
    "db": 10 / math.log(10),
    "amplitude_db": 20 / math.log(10),
}


def _frames(g: Graph, x: Value, s: Any, plan: Features) -> Value:
    """Pads the samples so that the frames which fit whole are the plan's."""
    if s.pad_to:
        x = pad_to(g, x, s.pad_to, s.truncate)
    if s.preemphasis and s.preemphasis_scope == "signal":
        x = x - pad(g, x, 1, -1) * s.preemphasis
    before = s.pad_before
    if s.snip_edges is False:
        before += s.win_length // 2 - s.hop_length // 2
    elif s.snip_edges is None:
        before += s.n_fft // 2 if s.center else 0
        before -= 0 if s.window_align == "left" else (s.n_fft - s.win_length) // 2
    steps = {"stack_frames": 1, "stack_step": None, "stack_left": 0, "mean": None, "std": None}
    limits = {"pad_to": None, "pad_frames_to": None, "truncate": False}
    offset, hop = _spectral.frame_rule(plan._with_settings(steps | limits))
    return pad(g, x, before, offset - hop + s.win_length - before, s.pad_mode)


def _log_energy(g: Graph, x: Value, matrix: Any, s: Any) -> Value:
    frames = _spectral.apply_to_frames(g, x, matrix, s.hop_length)
    total = g.op("ReduceSum", frames * frames, [1])
    return g.op("Log", g.op("Max", total, max(s.energy_floor, 2**-23)))


def _spectrum(g: Graph, x: Value, s: Any) -> tuple[Value, Value | None]:
    """And the energy's logarithm. All that is done to a frame before its FFT is one matrix."""
    own = np.atleast_1d(np.asarray(s.window, float)) if not isinstance(s.window, str) else s.window
    window = _spectral.window_of(s.win_length, window=own) * s.input_scale
    filters = s.preemphasis and s.preemphasis_scope == "frame"
    bins = s.n_fft // 2 + 1
    if not (s.remove_dc or filters or s.use_energy):
        return _spectral.transform(g, x, window, s.n_fft, s.hop_length, bins), None
    fourier = _spectral.fourier_rows(s.n_fft, s.win_length, bins)
    raw = np.eye(s.win_length) - (1 / s.win_length if s.remove_dc else 0)
    emphasised = raw - s.preemphasis * np.vstack([raw[:1], raw[:-1]]) if filters else raw
    windowed = window[:, None] * emphasised
    measured = raw * s.input_scale if s.raw_energy else windowed
    energy = _log_energy(g, x, measured, s) if s.use_energy else None
    return _spectral.apply_to_frames(g, x, fourier @ windowed, s.hop_length), energy


def _project(g: Graph, x: Value, matrix: Any) -> Value:
    return g.op("MatMul", g.constant(matrix), x)


def _bands(g: Graph, spectrum: Value, s: Any, plan: Features) -> Value:
    bins, squares = s.n_fft // 2 + 1, spectrum * spectrum
    x = g.cut(squares, 1, 0, bins) + g.cut(squares, 1, bins, None)
    x = x + s.magnitude_epsilon if s.magnitude_epsilon else x
    if s.power != 2:
        x = g.op("Sqrt", x) if s.power == 1 else g.op("Pow", x, s.power / 2)
    return _project(g, x, plan.filterbank()) if s.n_mels else x


def _logarithm(g: Graph, x: Value, s: Any) -> Value:
    x = x + s.log_floor if s.log_floor_mode == "add" else g.op("Max", x, s.log_floor)
    x = g.op("Log", x) * _LOG_FACTORS[s.log]
    if s.dynamic_range or s.log_ref:
        peak = g.op("ReduceMax", x, [1, 2])
        per_decibel = 1 if s.log.endswith("db") else _LOG_FACTORS[s.log] * math.log(10) / 10
        x = g.op("Max", x, peak - s.dynamic_range * per_decibel) if s.dynamic_range else x
        x = x - peak if s.log_ref else x
    return x if (s.log_shift, s.log_scale) == (0, 1) else (x + s.log_shift) * s.log_scale


def _cepstra_and_energy(g: Graph, x: Value, energy: Value | None, s: Any) -> Value:
    if s.n_mfcc:
        matrix = dct_matrix(s.n_mfcc, s.n_mels or s.n_fft // 2 + 1, s.dct_type, s.dct_norm)
        matrix *= lifter_weights(s.n_mfcc, s.lifter, s.lifter_offset)[:, None]
        if energy is None and s.htk_compat:
            matrix = np.vstack([matrix[1:], math.sqrt(2) * matrix[:1]])
        x = _project(g, x, matrix)
        x = x if energy is None else g.cut(x, 1, 1, None)
    if energy is None:
        return x
    return g.op("Concat", *((x, energy) if s.htk_compat else (energy, x)), axis=1)


def _normalise(g: Graph, x: Value, s: Any) -> Value:
    deviations, variance = moments(g, x, 2)
    if s.clip_norm == "mean":
        return deviations
    frames = count_rows(g, x)
    variance = variance * (frames / g.op("Max", frames - s.clip_norm_ddof, 1))
    if s.clip_norm_epsilon_mode == "variance":
        divisor = g.op("Sqrt", variance + s.clip_norm_epsilon)
    else:
        divisor = g.op("Sqrt", variance) + s.clip_norm_epsilon
    return (x if s.clip_norm == "deviation" else deviations) / g.op("Max", divisor, 1e-30)


def _append_deltas(g: Graph, x: Value, s: Any, width: int) -> Value:
    slope = np.arange(-s.delta_window, s.delta_window + 1)
    slope, taps, parts = slope / (slope @ slope), np.ones(1), [x]
    for _ in range(s.deltas):
        source, taps = (
            (x, np.convolve(taps, slope)) if s.delta_rule == "kaldi" else (parts[-1], slope)
        )
        source = pad(g, source, len(taps) // 2, len(taps) // 2, "replicate")
        parts.append(g.op("Conv", source, g.constant(np.tile(taps, (width, 1, 1))), group=width))
    return g.op("Concat", *parts, axis=1)


def _stack(g: Graph, x: Value, s: Any) -> Value:
    last, step = s.stack_frames - 1, s.stack_step or s.stack_frames
    x = pad(g, x, s.stack_left, 0 if s.stack_edges == "snip" else last - s.stack_left, "replicate")
    return g.op(
        "Concat", *(g.cut(x, 2, i, i - last or None, step) for i in range(last + 1)), axis=1
    )


def _standardise(g: Graph, x: Value, mean: Any, std: Any) -> Value:
    x = x if mean is None else x - g.constant(np.reshape(mean, (-1, 1)))
    return x if std is None else x / g.constant(np.reshape(std, (-1, 1)))


def features(g: Graph, x: Value, plan: Features) -> Value:
    s = plan._options()
    if s.dither:
        raise NotImplementedError("it has dither; set that to 0")
    if s.dtype != "float32":
        raise NotImplementedError(f"its dtype is {s.dtype}, but must be float32")
    spectrum, energy = _spectrum(g, _frames(g, x, s, plan), s)
    x = _bands(g, spectrum, s, plan)
    x = _cepstra_and_energy(g, _logarithm(g, x, s) if s.log else x, energy, s)
    x = _normalise(g, x, s) if s.clip_norm else x

    statistics = s.mean, s.std
    per_column = [v if np.size(v) == plan.bands else None for v in statistics]
    x = _standardise(g, x, *(None if np.size(v) == plan.bands else v for v in statistics))
    if s.deltas:
        x = _append_deltas(g, x, s, plan.bands // s.stack_frames // (s.deltas + 1))
    if s.stack_frames > 1 or s.stack_step or s.stack_left:
        x = _stack(g, x, s)
    x = _standardise(g, x, *per_column)
    return pad_to(g, x, s.pad_frames_to, s.truncate, s.pad_frames_value) if s.pad_frames_to else x
