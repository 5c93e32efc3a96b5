"""A call's audio as a list of clips, and a clip's way through a plan."""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from transformers.utils import is_torch_tensor

from seqwave import _core
from seqwave._features import Features

Array: TypeAlias = NDArray[Any]


def _samples(audio: Any) -> Array:
    """Integers keep their values, as they do in every extractor."""
    if is_torch_tensor(audio):
        audio = audio.detach().float().cpu()
    return np.asarray(audio).astype(np.float32, copy=False, casting="same_kind")


def split(audio: Any) -> list[Array]:
    """The clips of one clip or of a batch. They may still have an axis of channels."""
    if isinstance(audio, list | tuple) and audio and not np.isscalar(audio[0]):
        return [_samples(clip) for clip in audio]
    samples = _samples(audio)
    return list(samples) if samples.ndim > 1 else [samples]


def mono(audio: Any, *, mix: bool = False) -> list[Array]:
    """The clips. With `mix`, one array of `[clips, samples, channels]` is mixed down."""
    if mix and getattr(audio, "ndim", 0) == 3:
        audio = _samples(audio).mean(-1)
    clips = split(audio)
    if not clips:
        raise ValueError("the batch has no clips")
    for index, clip in enumerate(clips):
        if clip.ndim != 1:
            raise ValueError(f"clip {index} has shape {list(clip.shape)}, but must be [samples]")
    return clips


def lengths(clips: list[Array]) -> list[int]:
    return [len(clip) for clip in clips]


@functools.lru_cache(maxsize=32)
def variant(plan: Features, **overrides: Any) -> Features:
    return Features.from_settings(plan.settings, **overrides)


def result_shape(plan: Features, samples: int) -> tuple[int, ...]:
    return _core.output_shape(plan._host_plan(), _core.tensor((samples,), "float32"))[1]


def write(plan: Features, clip: Array, out: Array) -> None:
    """Computes into `out`, which is float32 and may have room for the first rows only."""
    if plan.dtype == "float32" and out.shape == result_shape(plan, len(clip)):
        plan(clip, out=out)
    else:
        out[...] = plan(clip)[: len(out)]
