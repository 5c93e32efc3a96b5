"""The function plot."""

from typing import Any

import numpy as np

from seqwave._features import Features
from seqwave._frameworks import Array


def _time_last(features: Array, plan: Features) -> Any:
    if hasattr(features, "detach"):
        features = features.detach().cpu().float()
    values = np.asarray(features, np.float64)
    if values.ndim != 2 or plan.bands not in values.shape or not values.size:
        raise ValueError(
            f"features has shape {list(values.shape)}, but must be one clip's frames, "
            f"with {plan.bands} values each"
        )
    is_square = values.shape[0] == values.shape[1]
    return values.T if (plan.time_major if is_square else len(values) != plan.bands) else values


def plot(features: Array, plan: Features, ax: Any = None) -> Any:
    """Draws what `plan` gave for one clip, and returns matplotlib's Axes.

    Time may be either axis. Bands that are not logarithms are shown in dB. It needs the extra
    `plot`.
    """
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        error.add_note("seqwave.plot needs the extra: pip install 'seqwave[plot]'")
        raise
    if not isinstance(plan, Features):
        raise TypeError(f"plan is {plan!r}, but must be the Features that computed them")
    values = _time_last(features, plan)
    s = plan._options()
    has_bands = not s.n_mfcc and plan.bands == (s.n_mels or s.n_fft // 2 + 1)
    has_bins, in_decibels = has_bands and not s.n_mels, has_bands and not s.log
    if in_decibels:
        values = 20 / s.power * np.log10(np.maximum(values, 1e-30))
        values = np.maximum(values, np.nanmax(values) - 80)
    hop = s.hop_length * (s.stack_step or s.stack_frames)
    height = plan.sample_rate / plan.n_fft if has_bins else 1
    extent = (
        0,
        values.shape[1] * hop / plan.sample_rate,
        -height / 2,
        (len(values) - 0.5) * height,
    )

    ax = ax or pyplot.subplots(figsize=(8, 3), layout="constrained")[1]
    image = ax.imshow(values, aspect="auto", origin="lower", extent=extent, cmap="magma")
    ax.set_xlabel("time (s)")
    ax.set_ylabel("frequency (Hz)" if has_bins else "mel band" if has_bands else "coefficient")
    is_db = in_decibels or (has_bands and s.log.endswith("db"))
    ax.figure.colorbar(image, ax=ax, label="dB" if is_db else "log value" if has_bands else "value")
    return ax
