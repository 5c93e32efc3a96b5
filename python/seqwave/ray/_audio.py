"""From a file's bytes to one channel of float32 at a chosen rate, as the command reads it."""

import io
import os
import re
import stat
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from seqwave.ray import _container
from seqwave.ray._container import BadFile, Layout

_PIECE = 1 << 18  # samples decoded at a time, so that no header is trusted with an allocation
_MAX_RATE_RATIO = 256
_UNCOUNTED = 2**63 - 1
_UNRECOGNISED_FORMAT = 1
# libsndfile's log quotes the file's tags too, so single words prove nothing.
_COMPLAINTS = re.compile(
    r"seems to be truncated\.|Seems to be a truncated file\.| : short read \(|\d \(should be [\d<>]"
)
_SAMPLE_BYTES = {
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}


class Recording(NamedTuple):
    samples: NDArray[np.float32]
    source_rate: int
    source_channels: int


class _Decoder(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Or soundfile seeks after every read, which hides damage and disturbs lossy decoders."""
        return False


class _View(io.BytesIO):
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """A damaged header can ask for any position, and libsndfile cannot pass on an exception."""
        try:
            return super().seek(offset, whence)
        except (ValueError, OverflowError):
            return -1


class _Oversized(_View):
    """libsndfile guesses a missing MPEG frame count from the file's size, and stops there. Shown a
    size that no bit rate could explain, it stops at the real end."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._size = 64 * len(data) + 4096

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence == os.SEEK_END:
            return super().seek(self._size + offset)
        return super().seek(offset, whence)

    def readinto(self, buffer: Any, /) -> int:
        if self.tell() < self._size - 128:
            return super().readinto(buffer)
        buffer[:] = bytes(len(buffer))  # the decoder looks for a tag here, and must find some bytes
        self.seek(len(buffer), os.SEEK_CUR)
        return len(buffer)


def load(path: str | bytes) -> bytes:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # a pipe would block the task for good
            raise BadFile("it is not a regular file")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise BadFile(f"cannot open it: {error.strerror}") from error
    except ValueError as error:
        raise BadFile("its path has a character that no file's name can have") from error


def _open(data: bytes, layout: Layout) -> _Decoder:
    try:
        decoder = _Decoder(_Oversized(data) if layout.unknown_length else _View(data))
    except soundfile.LibsndfileError as error:
        if error.code == _UNRECOGNISED_FORMAT:
            raise BadFile("it is in no audio format that libsndfile knows") from error
        raise BadFile(f"it cannot be decoded: {error.error_string}") from error
    if not layout.endless_start:
        return decoder
    if decoder.subtype not in _SAMPLE_BYTES and decoder.frames and len(data) < 0x7FFF0000:
        return decoder
    with decoder:
        return _open_headless(data[layout.endless_start :], decoder)


def _open_headless(samples: bytes, wav: _Decoder) -> _Decoder:
    """libsndfile would stop at a placeholder size, so the header is left out."""
    if wav.subtype not in _SAMPLE_BYTES:
        raise BadFile("it is compressed and its header gives no size; write it to a file first")
    size, frame = len(samples), wav.channels * _SAMPLE_BYTES[wav.subtype]
    pad_byte = size % frame == 1 and size % 2 == 0
    if size % frame and not pad_byte:
        raise BadFile(
            f"it is truncated: its {size} bytes of samples are not whole frames of {frame}"
        )
    endian = "BIG" if wav.endian == "BIG" else "LITTLE"
    return _Decoder(
        io.BytesIO(samples), "r", wav.samplerate, wav.channels, wav.subtype, endian, "RAW"
    )


def _read_mono(decoder: _Decoder, channel: int | None) -> NDArray[np.float32]:
    pieces, count = [np.empty(0, np.float32)], 0
    while wanted := min(decoder.frames - count, _PIECE // decoder.channels):
        try:
            frames = decoder.read(wanted, "float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise BadFile(f"it is truncated or damaged: {error.error_string}") from error
        if not len(frames):
            break
        count += len(frames)
        if channel is None and decoder.channels > 1:
            pieces.append(frames.mean(axis=1, dtype=np.float32))
        else:
            pieces.append(np.ascontiguousarray(frames[:, channel or 0]))
    return np.concatenate(pieces)


def _check_end(decoder: _Decoder, layout: Layout, count: int) -> None:
    if count < decoder.frames < _UNCOUNTED and not layout.unknown_length:
        raise BadFile(
            f"it is truncated or damaged: {count} of its {decoder.frames} samples are there"
        )
    if not layout.known and _COMPLAINTS.search(decoder.extra_info):
        raise BadFile("it is truncated or damaged: its size is not what its header declares")


def decode(data: bytes, rate: int, channel: int | None) -> Recording:
    if not data:
        raise BadFile("it is empty")
    data, layout = _container.check(data)
    with _open(data[: layout.end], layout) as decoder:
        source_rate, channels = decoder.samplerate, decoder.channels
        if channel is not None and channel >= channels:
            raise BadFile(f"channel is {channel}, but its channels are 0 to {channels - 1}")
        if max(source_rate, rate) > min(source_rate, rate) * _MAX_RATE_RATIO:
            raise BadFile(
                f"its rate of {source_rate} Hz is not within a factor of {_MAX_RATE_RATIO} "
                f"of {rate} Hz"
            )
        samples = _read_mono(decoder, channel)
        _check_end(decoder, layout, len(samples))
    if source_rate != rate:
        samples = soxr.resample(samples, source_rate, rate, quality="HQ")
    return Recording(samples, source_rate, channels)
