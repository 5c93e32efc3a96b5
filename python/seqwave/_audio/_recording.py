"""Chooses a decoder, and then mixes, resamples and cuts what it gives."""

import contextlib
import importlib.util
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr

from seqwave import _core
from seqwave._audio._decoder import BadFile, Contents, Decoder, Samples, View
from seqwave._audio._sndfile import NotOpened, SndfileDecoder

_MAX_RATE_RATIO = 256
_MAX_OVERSHOOT = 0.5  # seconds that a part may reach past the recording, since lists round times


class Recording(NamedTuple):
    samples: Samples
    rate: int
    source_rate: int
    source_channels: int
    warning: str | None


def _open(contents: Contents) -> Decoder:
    try:
        route, start, endless_start, end = _core.check_container(contents)
    except ValueError as error:
        raise BadFile(str(error)) from None
    has_ffmpeg = importlib.util.find_spec("av") is not None
    if route == "libsndfile" or (route == "ffmpeg" and not has_ffmpeg):
        samples = View(contents, endless_start, end) if endless_start else None
        try:
            return SndfileDecoder(View(contents, start, end), samples, route == "ffmpeg")
        except NotOpened as error:
            if not has_ffmpeg:
                raise BadFile(f"{error}; other formats need the package av") from None
    if not has_ffmpeg:
        raise BadFile("it needs the package av")
    from seqwave._audio._ffmpeg import FFmpegDecoder

    return FFmpegDecoder(View(contents, start, end))


def _mono(decoder: Decoder, channel: int | None, energies: list[float]) -> Iterator[Samples]:
    """`energies` gains that of the channels' sum and that of each, in a sample of the frames."""
    for frames in decoder.blocks():
        if channel is not None or decoder.channels == 1:
            yield np.ascontiguousarray(frames[:, channel or 0])
            continue
        some = frames[::17].astype(np.float64)
        energies[0] += np.square(some.sum(axis=1)).sum()
        energies[1] += np.square(some).sum()
        yield frames.mean(axis=1, dtype=np.float32)


def _resampled(blocks: Iterator[Samples], source_rate: int, rate: int) -> Iterator[Samples]:
    if max(source_rate, rate) > min(source_rate, rate) * _MAX_RATE_RATIO:
        raise BadFile(
            f"its rate of {source_rate} Hz is not within a factor of {_MAX_RATE_RATIO} of {rate} Hz"
        )
    stream = soxr.ResampleStream(source_rate, rate, 1, "float32", "HQ")
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def _cut(
    blocks: Iterator[Samples], position: int, first: int, end: int | None, rate: int
) -> Samples:
    """Samples `first` to `end`, of blocks that start at `position`."""
    pieces = [np.empty(0, np.float32)]
    for block in blocks:
        if position + len(block) > first:
            pieces.append(block[max(first - position, 0) : None if end is None else end - position])
        position += len(block)
        if end is not None and position >= end:
            return np.concatenate(pieces)
    length = f"but the recording has {position / rate:.3f} s"
    if first and first >= position:
        raise BadFile(f"the segment starts at {first / rate:.3f} s, {length}")
    if end is not None and end > position + _MAX_OVERSHOOT * rate:
        raise BadFile(f"the segment ends at {end / rate:.3f} s, {length}")
    return np.concatenate(pieces)


def _sample_at(nanoseconds: int, rate: int) -> int:
    return (nanoseconds * rate + 500_000_000) // 1_000_000_000


def decode(
    contents: Contents,
    rate: int | None,
    channel: int | None,
    start: float = 0,
    duration: float | None = None,
) -> Recording:
    with contextlib.closing(_open(contents)) as decoder:
        if channel is not None and channel >= decoder.channels:
            raise BadFile(f"channel is {channel}, but its channels are 0 to {decoder.channels - 1}")
        rate = rate or decoder.rate
        start_ns, duration_ns = (math.floor(1e9 * time + 0.5) for time in (start, duration or 0))
        first = _sample_at(start_ns, rate)
        end = None if duration is None else _sample_at(start_ns + duration_ns, rate)
        position = decoder.skip(first) if rate == decoder.rate else 0
        energies = [0.0, 0.0]
        blocks = _mono(decoder, channel, energies)
        if rate != decoder.rate:
            blocks = _resampled(blocks, decoder.rate, rate)
        samples = _cut(blocks, position, first, end, rate)
    # Unrelated channels have as much energy in their sum as apart. These lose 20 dB.
    if energies[0] < 0.01 * energies[1]:
        decoder.warnings.append("its channels cancel each other in the mix, so choose a channel")
    warning = "; ".join(decoder.warnings) or None
    return Recording(samples, rate, decoder.rate, decoder.channels, warning)
