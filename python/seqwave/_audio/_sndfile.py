"""Uncompressed audio, through libsndfile."""

from collections.abc import Iterator

import soundfile

from seqwave._audio._decoder import BadFile, Samples, View

_BLOCK = 1 << 18  # samples decoded at a time, so that no header is trusted with an allocation
_UNCOUNTED = 2**63 - 1
_UNRECOGNISED_FORMAT = 1
_STRAY_BYTES = 2048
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


class NotOpened(BadFile):
    """FFmpeg may yet read the file."""


class _File(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Or soundfile seeks after every read, which hides damage and disturbs lossy decoders."""
        return False


class SndfileDecoder:
    """`samples` are those of a WAV whose size is a placeholder. With `stands_in`, the file is one
    for FFmpeg, which is missing."""

    def __init__(self, view: View, samples: View | None, stands_in: bool) -> None:
        try:
            self._file = _File(view)
        except soundfile.LibsndfileError as error:
            if error.code == _UNRECOGNISED_FORMAT:
                raise NotOpened("it is in no audio format that libsndfile knows") from None
            raise NotOpened(f"it cannot be decoded by libsndfile ({error.error_string})") from None
        self.rate, self.channels = self._file.samplerate, self._file.channels
        self.warnings: list[str] = []
        self._view, self._stands_in, self._count = view, stands_in, 0
        is_counted = self._file.subtype not in _SAMPLE_BYTES and self._file.frames
        if samples and not (is_counted and view.size < 0x7FFF0000):
            with self._file as wav:
                self._file = self._open_headless(samples, wav)

    def _open_headless(self, samples: View, wav: _File) -> _File:
        """libsndfile would stop at a placeholder size, so the header is left out."""
        if wav.subtype not in _SAMPLE_BYTES:
            raise BadFile("it is compressed and its header gives no size; write it to a file first")
        size, frame = samples.size, self.channels * _SAMPLE_BYTES[wav.subtype]
        pad_byte = size % frame == 1 and size % 2 == 0
        if size % frame and not pad_byte:
            raise BadFile(
                f"it is truncated: its {size} bytes of samples are not whole frames of {frame}"
            )
        endian = "BIG" if wav.endian == "BIG" else "LITTLE"
        return _File(samples, "r", self.rate, self.channels, wav.subtype, endian, "RAW")

    def skip(self, frames: int) -> int:
        if frames and self._file.subtype in _SAMPLE_BYTES and not self._stands_in:
            self._count = self._file.seek(min(frames, self._file.frames))
        return self._count

    def blocks(self) -> Iterator[Samples]:
        declared = self._file.frames
        while wanted := min(declared - self._count, _BLOCK // self.channels):
            try:
                frames = self._file.read(wanted, "float32", always_2d=True)
            except soundfile.LibsndfileError as error:
                raise BadFile(f"it is truncated or damaged: {error.error_string}") from None
            if not len(frames):
                break
            self._count += len(frames)
            yield frames
        if self._count < declared < _UNCOUNTED:
            raise BadFile(
                f"it is truncated or damaged: {self._count} of its {declared} samples are there"
            )
        # libsndfile stops after the first of several joined files, and guesses some MP3s' lengths.
        if self._stands_in and self._view.size - self._view.tell() > _STRAY_BYTES:
            raise BadFile("libsndfile reads only a part of it; it needs the package av")

    def close(self) -> None:
        self._file.close()
