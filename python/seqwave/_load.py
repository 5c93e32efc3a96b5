"""The function load."""

import mmap
import os
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from seqwave import _options
from seqwave._warnings import warn

_MAX_SECONDS = 1e9


def _seconds(name: str, value: float) -> float:
    if not 0 <= (value := _options.real(name, value)) <= _MAX_SECONDS:
        raise ValueError(f"{name} is {value}, but must be from 0 to {_MAX_SECONDS:g} seconds")
    return value


def _contents(path: str | bytes | os.PathLike[str] | BinaryIO) -> bytes | mmap.mmap:
    if hasattr(path, "read"):
        return path.read()
    with open(os.fspath(path), "rb") as file:
        if os.fstat(file.fileno()).st_size:  # which a pipe has not
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read()


def load(
    path: str | bytes | os.PathLike[str] | BinaryIO,
    sample_rate: int | None = None,
    *,
    channel: int | None = None,
    start: float = 0,
    duration: float | None = None,
) -> tuple[NDArray[np.float32], int]:
    """A recording's samples and their rate, as the command reads them. It needs the extra `audio`.

    The samples are float32 `[L]`: the mean of the channels, or one `channel` counted from 0. They
    are resampled by soxr if `sample_rate` is given. `start` and `duration` are in seconds. `path`
    may also be a binary file. A file that is damaged, or is no recording, is a ValueError.
    """
    from seqwave import _audio

    if sample_rate is not None:
        sample_rate = _options.count("sample_rate", sample_rate)
    if channel is not None and (channel := _options.integer("channel", channel)) < 0:
        raise ValueError(f"channel is {channel}, but must be 0 or more, or None to mix")
    part = _seconds("start", start), None if duration is None else _seconds("duration", duration)
    name = getattr(path, "name", "the file") if hasattr(path, "read") else os.fsdecode(path)
    try:
        recording = _audio.decode(_contents(path), sample_rate, channel, *part)
    except _audio.BadFile as error:
        raise ValueError(f"{name}: {error}") from None
    if recording.warning:
        warn(f"{name}: {recording.warning}")
    return recording.samples, recording.rate
