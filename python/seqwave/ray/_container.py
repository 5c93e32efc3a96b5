"""What a file's own header says about its size. libsndfile would read a cut file in silence.

This repeats cli/audio/container.c, because the C library knows nothing of files and the package
does not hold the command. tests/peers/test_ray.py holds the two to the same verdicts.
"""

import re
import zlib
from dataclasses import dataclass
from typing import Literal

Order = Literal["little", "big"]

_STRAY_BYTES = 512
_ZEROS = re.compile(rb"\0*")
_SEARCHED_FOR_TAGS = 1 << 15
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_JOINED = "it is several files joined, of which only one could be read; split it"
_SEVERAL_STREAMS = "it holds several Ogg streams, of which only one could be read; split it"


class BadFile(Exception):
    """Why one file gives no features."""


@dataclass(frozen=True)
class Layout:
    known: bool = True  # if not, only libsndfile's log can tell that it was cut
    endless_start: int = 0  # where the samples start in a WAV whose size is a placeholder
    unknown_length: bool = False  # MPEG audio with no frame count
    end: int | None = None  # before any metadata that libsndfile would take for samples


def _number(data: bytes, at: int, width: int, order: Order) -> int:
    return int.from_bytes(data[at : at + width].ljust(width, b"\0"), order)


def _after_zeros(data: bytes, at: int) -> int:
    zeros = _ZEROS.match(data, at)
    return zeros.end() if zeros else at


def _check_room(data: bytes, at: int, declared: int) -> None:
    if declared > (present := max(len(data) - at, 0)):
        raise BadFile(
            f"it is truncated: its header declares {declared} bytes of audio, and it has {present}"
        )


def _is_placeholder(size: int) -> bool:
    """What a program leaves when it writes to a pipe."""
    return size in (0, 2**64 - 1) or 0x7FFF0000 <= size <= 2**31 or 0xFFFF0000 <= size < 2**32


def _find_chunk(data: bytes, name: bytes, order: Order) -> int:
    """Where the contents of a RIFF or IFF chunk start, or 0."""
    at = 12
    while at + 8 <= len(data):
        if data.startswith(name, at):
            return at + 8
        size = _number(data, at + 4, 4, order)
        at += 8 + size + size % 2
    return 0


def _starts_metadata(data: bytes, at: int, order: Order) -> bool:
    return data.startswith((b"ID3", b"TAG", b"APETAGEX"), at) or (
        re.fullmatch(rb"(?!RIFF|data)[ -~]{4}", data[at : at + 4]) is not None
        and _number(data, at + 4, 4, order) <= len(data) - at - 8
    )


def _check_nothing_follows(data: bytes, end: int, order: Order) -> None:
    if not (
        len(data) - end <= _STRAY_BYTES
        or _starts_metadata(data, end, order)
        or _starts_metadata(data, end + 1, order)
        or _after_zeros(data, end) == len(data)
    ):
        raise BadFile(
            f"it is damaged: {len(data) - end} bytes follow the audio that its header declares"
        )


def _find_trailing_chunks(data: bytes, start: int, order: Order) -> int | None:
    """A known chunk, from which whole chunks lead exactly to the end."""
    names = re.compile(rb"LIST|id3 |ID3 |cue ")
    for first in names.finditer(data, max(start, len(data) - _SEARCHED_FOR_TAGS)):
        at = first.start()
        while at + 8 <= len(data) and _starts_metadata(data, at, order):
            size = _number(data, at + 4, 4, order)
            end = at + 8 + size
            at = end + size % 2
            if len(data) in (end, at):
                return first.start()
    return None


def _wav(data: bytes) -> Layout:
    order: Order = "big" if data.startswith(b"RIFX") else "little"
    if not (start := _find_chunk(data, b"data", order)):
        return Layout(known=False)
    total_at, size_at, width = (20, 28, 8) if data.startswith(b"ds64", 12) else (4, start - 4, 4)
    total, size = _number(data, total_at, width, order), _number(data, size_at, width, order)
    # If the outer size is right, the writer did come back, and other chunks may follow.
    finished = (
        total + 8 == len(data)
        and size <= len(data) - start
        and (size or _number(data, start + 4, 4, order) <= total)
    )
    if _is_placeholder(size) and not finished:
        return Layout(endless_start=start, end=_find_trailing_chunks(data, start, order))
    _check_room(data, start, size)
    _check_nothing_follows(data, start + size, order)
    return Layout()


def _wave64(data: bytes) -> Layout:
    at, head = 40, 24  # a GUID and a size that counts them both
    while head <= (size := _number(data, at + 16, 8, "little")) < 2**62:
        end, after = at + size, at + (size + 7) // 8 * 8
        if data.startswith(b"data", at):
            _check_room(data, at + head, size - head)
            if data.startswith(b"riff", end) or data.startswith(b"riff", after):
                raise BadFile(_JOINED)
            if not head <= _number(data, after + 16, 8, "little") <= len(data) - after:
                if size == head:  # a placeholder
                    break
                _check_nothing_follows(data, end, "little")
            return Layout(end=end)
        at = after
    return Layout()


def _aiff(data: bytes) -> Layout:
    if data.startswith(b"FORM", 8 + _number(data, 4, 4, "big")):
        raise BadFile(_JOINED)
    if not (start := _find_chunk(data, b"SSND", "big")):
        return Layout(known=False)
    size = _number(data, start - 4, 4, "big")
    piped_by_sox = size >> 16 in (0x7F00, 0x7EFF)
    if not _is_placeholder(size) and not piped_by_sox:
        _check_room(data, start, size)
    return Layout()


def _au(data: bytes) -> Layout:
    order: Order = "big" if data.startswith(b".snd") else "little"
    if not _is_placeholder(size := _number(data, 8, 4, order)):
        start = _number(data, 4, 4, order)
        if data.startswith((b".snd", b"dns."), start + size):
            raise BadFile(_JOINED)
        _check_room(data, start, size)
    return Layout()


def _caf(data: bytes) -> Layout:
    at, head = 8, 12
    while at + head <= len(data):
        if b"caff" in data[at : at + 5]:  # perhaps past a pad byte
            raise BadFile(_JOINED)
        at += head + _number(data, at + 4, 8, "big")
    return Layout(known=False)


def _flac(data: bytes) -> Layout:
    """The decoder reports all faults but a second stream, whose first eight bytes are fixed."""
    if re.compile(rb"fLaC[\0\x80]\0\0\x22").search(data, 1):
        raise BadFile(_JOINED)
    return Layout()


def _sphere(data: bytes) -> Layout:
    header, size = data[:1024].partition(b"\0")[0], 1
    if b"embedded-" in header:
        raise BadFile("it is a compressed SPHERE file; convert it with sph2pipe")
    for name in (b"sample_count", b"channel_count", b"sample_n_bytes"):
        field = re.search(name + rb" -i +(\d+)", header)
        size *= int(field[1]) if field else 0
    _check_room(data, 1024, size)
    return Layout()


def _ogg_checksum_holds(page: bytes) -> bool:
    """Ogg's CRC is zlib's with the bits in the other order, and with no inversions."""
    blanked = page[:22] + bytes(4) + page[26:]
    crc = zlib.crc32(blanked.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return crc.to_bytes(4, "big").translate(_REVERSED_BITS) == page[22:26]


def _check_ogg_order(data: bytes, at: int, pages_before: int) -> None:
    if not data.startswith(data[14:18], at + 14):  # the stream's serial number
        raise BadFile(_SEVERAL_STREAMS)
    number = _number(data, at + 18, 4, "little")
    if number != (due := (_number(data, 18, 4, "little") + pages_before) % 2**32):
        raise BadFile(
            f"it is damaged: the Ogg page at byte {at} is number {number}, where {due} should come"
        )


def _ogg(data: bytes) -> Layout:
    at, head, last, pages = 0, 27, 0, 0
    while not last:
        if at + head <= len(data) and not data.startswith(b"OggS", at):
            raise BadFile(f"it is damaged: there is no Ogg page at byte {at}")
        last = _number(data, at + 5, 1, "big") & 4
        segments = _number(data, at + head - 1, 1, "big")
        end = at + head + segments + sum(data[at + head : at + head + segments])
        if end > len(data):
            raise BadFile("it is truncated: it ends before its last Ogg page does")
        if not _ogg_checksum_holds(data[at:end]):
            raise BadFile(f"it is damaged: the Ogg page at byte {at} has a bad checksum")
        _check_ogg_order(data, at, pages)
        at, pages = end, pages + 1
    if data.startswith(b"OggS", at):
        raise BadFile(_SEVERAL_STREAMS)
    return Layout()


def _starts_mpeg(data: bytes, at: int) -> bool:
    return data.startswith(b"ID3", at) or _number(data, at, 2, "big") >= 0xFFE0


def _mpeg(data: bytes) -> Layout:
    """An encoder may put the numbers of frames and bytes in the first frame."""
    has_frames, has_bytes = 1, 2
    if not (tag := re.compile(rb"Xing|Info").search(data, 13, 42)):
        return Layout(unknown_length=True)
    flags, frames, end = (_number(data, tag.end() + at, 4, "big") for at in (0, 4, 8))
    if not flags & has_frames or not frames:
        return Layout(unknown_length=True)
    following = end + 128 if data.startswith(b"TAG", end) else end
    if flags & has_bytes and len(data) - end >= 4096 and _starts_mpeg(data, following):
        raise BadFile("it is several MP3 files joined, of which only one could be read; split it")
    return Layout()


_KINDS = (
    ((b"RIFF", b"RIFX", b"RF64"), _wav),
    ((b"riff",), _wave64),
    ((b"FORM",), _aiff),
    ((b".snd", b"dns."), _au),
    ((b"NIST_1A",), _sphere),
    ((b"OggS",), _ogg),
    ((b"fLaC",), _flac),
    ((b"caff",), _caf),
)


def _without_leading_tags(data: bytes) -> bytes:
    at = 0
    while data.startswith(b"ID3", at):
        size = 0
        for digit in data[at + 6 : at + 10]:
            size = size << 7 | digit & 0x7F
        footer = _number(data, at + 5, 1, "big") & 0x10
        at = _after_zeros(data, at + size + (20 if footer else 10))
    return data[at:]


def check(file: bytes) -> tuple[bytes, Layout]:
    """The file from its header on, and the layout of that. Raises BadFile if it is not whole."""
    if file.startswith(b"\x93NUMPY"):
        raise BadFile("it is a NumPy array, not a recording")
    data = _without_leading_tags(file)
    for magics, check_kind in _KINDS:
        if data.startswith(magics):
            return data, check_kind(data)
    return data, _mpeg(data) if _starts_mpeg(data, 0) else Layout(known=False)
