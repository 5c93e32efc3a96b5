"""The STFT, its inverse and resampling in standard operators.

Samples are `[B, 1, L]`. A spectrum is `[B, 2*bins, T]`, with the real parts before the imaginary.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqwave import _core
from seqwave._frameworks import CPU
from seqwave._plan import Plan
from seqwave._transforms import Stft
from seqwave.onnx._graph import Graph, Value
from seqwave.onnx._padding import pad, pad_to

_MOST_WEIGHTS = 1 << 25
# ONNX Runtime's STFT beats a convolution only for powers of two from here on. At 400 points it
# takes twelve times as long.
_LEAST_FFT = 1024
_SMALLEST_ENVELOPE = 1e-11


def frame_rule(plan: Plan) -> tuple[int, int]:
    """The offset and the hop with which L samples give (L + offset)//hop frames."""
    example = _core.tensor((1 << 24,), "float32")
    rules = _core.output_rules(plan._operator.plan("float32", CPU), example)
    return next((offset, divisor) for axis, _, offset, divisor in rules if axis == 0)


def window_of(n_fft: int, **options: Any) -> NDArray[Any]:
    """The window within its frame, as the library makes it: the gradient of the first bin."""
    plan = Stft(n_fft, center=False, **options)
    seed = np.zeros((n_fft // 2 + 1, 1), np.complex128)
    seed[0] = 1
    return np.asarray(plan.backward(seed, np.zeros(n_fft)))


def _window(g: Graph, options: dict[str, Any]) -> Any:
    """As `window_of`. A window that is a tensor of torch's stays one."""
    n_fft, own = options["n_fft"], options.get("window_values")
    keys = options.keys() & {"win_length", "normalized", "window_align"}
    given = {key: options[key] for key in keys}
    if own is None:
        return window_of(n_fft, window=options.get("window"), **given)
    if "complex" in str(own.dtype):
        raise NotImplementedError("its window is complex")
    if isinstance(own, np.ndarray):
        return window_of(n_fft, window=own.astype(np.float64), **given)
    place = window_of(n_fft, window=np.ones(int(own.shape[0])), **given)
    first, last = np.flatnonzero(place)[[0, -1]].tolist()
    places = g.op("Min", g.op("Max", g.arange(-first, n_fft - first), 0), last - first)
    return g.op("Gather", own, places, axis=0) * g.constant(place)


def _times(g: Graph, matrix: NDArray[Any], window: Any) -> Any:
    return (matrix if isinstance(window, np.ndarray) else g.constant(matrix)) * window


def check_size(weights: int) -> None:
    if weights > _MOST_WEIGHTS:
        raise NotImplementedError(f"it would take {weights} weights, and the limit is 2^25")


def fourier_rows(n_fft: int, length: int, bins: int) -> NDArray[Any]:
    check_size(2 * bins * length)
    angles = 2 * np.pi / n_fft * (np.outer(np.arange(bins), np.arange(length)) % n_fft)
    return np.concatenate([np.cos(angles), -np.sin(angles)])


def apply_to_frames(g: Graph, x: Value, matrix: NDArray[Any], hop: int) -> Value:
    return g.op("Conv", x, g.constant(matrix[:, None]), strides=[hop])


def transform(g: Graph, x: Value, window: Any, n_fft: int, hop: int, bins: int) -> Value:
    """The frames are as long as the window, and start every `hop` samples."""
    if not g.has_stft or n_fft < _LEAST_FFT or n_fft & (n_fft - 1):
        rows = fourier_rows(n_fft, int(window.shape[0]), bins)
        return apply_to_frames(g, x, _times(g, rows, window), hop)
    signal = g.op("Reshape", pad(g, x, 0, n_fft - len(window)), [0, -1, 1])
    step = g.op("Squeeze", g.arange(hop, hop + 1))
    whole = g.constant(np.pad(window, (0, n_fft - len(window))))
    spectrum = g.op("STFT", signal, step, whole, onesided=int(bins < n_fft))
    return g.op("Reshape", g.op("Transpose", spectrum, perm=[0, 3, 2, 1]), [0, 2 * bins, -1])


def count_bins(options: dict[str, Any]) -> int:
    n_fft: int = options["n_fft"]
    return n_fft if options.get("onesided") is False else n_fft // 2 + 1


def stft(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    n_fft, window = options["n_fft"], _window(g, options)
    edge = n_fft // 2 if options.get("center", True) else 0
    x = pad(g, x, edge, edge, options.get("pad_mode", "reflect").lower())
    hop = options.get("hop_length") or max(n_fft // 4, 1)
    return transform(g, x, window, n_fft, hop, count_bins(options))


def istft(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    if options.get("return_complex") or options.get("onesided") is False:
        raise NotImplementedError("it takes a two-sided spectrum")
    n_fft, bins = options["n_fft"], count_bins(options)
    scale = math.sqrt(n_fft) if options.get("normalized") else 1
    window, strides = _window(g, options) * scale, [options.get("hop_length") or max(n_fft // 4, 1)]
    # Every bin but the first and the middle one stands for its mirror image too.
    counts = np.tile(np.where(2 * np.arange(bins) % n_fft, 2, 1), 2)[:, None]
    basis = _times(g, fourier_rows(n_fft, n_fft, bins) * counts * scale / n_fft, window)
    sums = g.op("ConvTranspose", x, g.constant(basis[:, None]), strides=strides)
    ones = g.filled(g.cut(x, 1, 0, 1), g.length(x), 1)
    envelope = g.op("ConvTranspose", ones, g.constant(window[None, None] ** 2), strides=strides)
    kept = g.op("ThresholdedRelu", envelope, alpha=_SMALLEST_ENVELOPE)
    floored = g.op("Max", envelope, _SMALLEST_ENVELOPE)
    y, edge = sums / floored * (kept / floored), n_fft // 2 if options.get("center", True) else 0
    if (length := options.get("length")) is None:
        return pad(g, y, -edge, -edge)
    return pad_to(g, pad(g, y, -edge, 0), length, truncate=True)


def resample(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    """One convolution gives a period of results for each period of samples."""
    common = math.gcd(options["orig_rate"], options["new_rate"])
    down, up = options["orig_rate"] // common, options["new_rate"] // common
    plan = Plan("resample", **{key: value for key, value in options.items() if key != "dtype"})
    # The gradient of one result is its filter. Zeros at both ends show that all of it was seen.
    for periods in (1 << power for power in range(32)):
        check_size(up * down * (2 * periods + 1))
        seeds = np.eye(up, up * (2 * periods + 1), up * periods)
        filters = plan.backward(seeds, np.zeros((up, down * (2 * periods + 1))))
        first, last = np.flatnonzero(filters.any(axis=0))[[0, -1]].tolist()
        if min(first, filters.shape[1] - 1 - last) >= down * periods // 2 + 1:
            break
    before = down * periods - first
    results = apply_to_frames(
        g, pad(g, x, before, last - first - before), filters[:, first : last + 1], down
    )
    y = g.op("Reshape", g.op("Transpose", results, perm=[0, 2, 1]), [0, 1, -1])
    return g.cut(y, 2, 0, (g.length(x) * up + (down - 1)) // down)
