"""Compressed audio and the sound of video files, through PyAV.

FFmpeg's libraries pass over much damage. This judges it as cli/audio/ffmpeg does, and
tests/cli/test_formats.py holds the two to the same verdicts.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from seqwave import _core
from seqwave._audio._decoder import BadFile, Samples, View

_OPTIONS = {"format_whitelist": _core.audio_formats()["demuxers"], "protocol_whitelist": "none"}
_EDGE_PACKETS = 4  # that a cut inside a frame can spoil, at either end
_HEADER_BYTES = 512  # more than Ogg or Matroska puts between two packets


def _preference(stream: Any) -> tuple[bool, int]:
    """As ffmpeg chooses: the default stream, or else the one with the most channels."""
    codec = stream.codec_context
    return bool(stream.disposition & av.stream.Disposition.default), codec.channels if codec else 0


class FFmpegDecoder:
    def __init__(self, view: View) -> None:
        try:
            self._file = av.open(view, container_options=_OPTIONS, metadata_errors="ignore")
        except (av.FFmpegError, EOFError):
            raise BadFile(
                "it is in no audio format that libsndfile or FFmpeg knows, or is damaged"
            ) from None
        self.warnings: list[str] = []
        self._size = view.size
        self._format = self._file.format.name.partition(",")[0]
        self._seconds = self._longest_frame = 0.0
        self._failures: list[str] = []  # since the latest frame
        self._next_time, self._next_position, self._skipped_bytes = math.nan, 0, False
        try:
            self._choose_stream()
            # The header may be wrong about the format, as for HE-AAC, so the first frame decides.
            self._frames = self._decode()
            self._first = next(self._frames, None)
            described = self._first or self._codec
            self.rate, self.channels = described.sample_rate, described.layout.nb_channels
            if self.rate <= 0 or self.channels <= 0:
                raise BadFile("it is truncated or damaged: it has no rate or no channels")
        except BadFile:
            self.close()
            raise

    def _choose_stream(self) -> None:
        streams = self._file.streams.audio
        if not streams:
            raise BadFile("it has no audio stream")
        self._stream = max(streams, key=_preference)
        if len(streams) > 1:
            index = self._stream.index
            self._warn(f"it has {len(streams)} audio streams, and only stream {index} was read")
        self._codec = self._stream.codec_context
        if self._codec is None:
            raise BadFile("it cannot be decoded: FFmpeg has no decoder for its codec")
        # Lossy decoders are left lenient, since working encoders break their rules.
        self._lossless = not self._codec.codec.lossy or self._codec.name == "wavpack"
        self._codec.thread_count = 1
        if self._lossless:
            self._codec.options = {"err_detect": "crccheck+explode"}

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def _damaged(self, cause: str) -> BadFile:
        return BadFile(f"it is truncated or damaged near {self._seconds:.2f} s: {cause}")

    def _decode(self) -> Iterator[Any]:
        try:
            for packet in self._file.demux(self._stream):
                self._note_position(packet)
                for frame in self._frames_of(packet):
                    self._accept(frame)
                    yield frame
        except av.FFmpegError as error:
            raise self._damaged(error.strerror) from None
        self._check_end()

    def _note_position(self, packet: Any) -> None:
        """An Ogg packet has the position of its page."""
        position = packet.pos or 0
        if self._next_position and position - self._next_position > _HEADER_BYTES:
            passes_over_damage = self._format in ("ogg", "matroska")
            self._skipped_bytes = passes_over_damage and len(self._file.streams) == 1
        self._next_position = max(position, self._next_position) + packet.size

    def _frames_of(self, packet: Any) -> list[Any]:
        if not packet.size and packet.pts is not None:  # which a decoder would take for the end
            return []
        if (self._format, self._codec.name, self._seconds) == (
            "matroska",
            "opus",
            0,
        ) and packet.size:
            # Older muxers state too short a delay. Without theirs, the codec's own is skipped.
            packet = av.Packet(bytes(packet))
        try:
            return [frame for frame in self._codec.decode(packet) if frame.samples]
        except av.FFmpegError as error:
            if bytes(packet)[:3] in (b"ID3", b"TAG"):
                self._warn("it is several files joined, and a frame may be lost at each joint")
            else:
                self._failures.append(error.strerror)
        if len(self._failures) > _EDGE_PACKETS:
            raise self._damaged(self._failures[-1])
        return []

    def _accept(self, frame: Any) -> None:
        if self._failures and (self._seconds or self._lossless):
            raise self._damaged(self._failures[-1])
        if self._failures:
            self._warn("its start cannot be decoded, and was left out")
            self._failures.clear()

        # Time alone may be skipped, as by a recorder that sends nothing during silence.
        length = frame.samples / frame.sample_rate
        time = math.nan if frame.pts is None else float(frame.pts * self._stream.time_base)
        gap = time - self._next_time
        if (self._skipped_bytes and gap > 0.1) or (self._format == "flac" and gap > 0.001):
            raise BadFile(f"it is damaged: {gap:.2f} s are missing near {self._seconds:.2f} s")
        if not self._seconds and time > 0.1 and self._format == "ogg":
            self._warn(f"it starts {time:.3f} s into its stream")
        self._next_time = (self._next_time if math.isnan(time) else time) + length
        self._seconds += length
        self._longest_frame = max(self._longest_frame, length)

    def _declared_seconds(self) -> float:
        """NaN if the file does not say."""
        # PyAV does not tell when FFmpeg has guessed a length from the bit rate, as it does for
        # bare frames. Of those, only an MP3 with an encoder's tag has a length of its own.
        kind = self._format
        if kind in ("aac", "ac3", "amr", "dts", "eac3") or (
            kind == "mp3" and not self._stream.start_time
        ):
            return math.nan
        if self._stream.duration:
            return float(self._stream.duration * self._stream.time_base)
        is_known = len(self._file.streams) == 1 and self._file.duration
        return self._file.duration / av.time_base if is_known else math.nan

    def _check_end(self) -> None:
        # Most containers count whole frames, and a lossy codec's delay may or may not be counted.
        slack = 0.05 + (1 if self._lossless else 4) * self._longest_frame
        if self._format in ("flac", "wv", "tta", "ape", "tak"):
            slack = 0.002
        declared = self._declared_seconds()
        complete = abs(declared - self._seconds) <= slack
        if self._failures and (not self._seconds or (self._lossless and not complete)):
            raise self._damaged(self._failures[-1])
        # Ogg declares no length, and its demuxer drops a last page that is not whole.
        is_ogg = self._format == "ogg" and len(self._file.streams) == 1
        if self._failures or (is_ogg and self._size - self._next_position > _HEADER_BYTES):
            self._warn("its end cannot be decoded, and was left out")
        if not complete and not math.isnan(declared):
            self._warn(f"it declares {declared:.3f} s, but holds {self._seconds:.3f} s")

    def skip(self, frames: int) -> int:
        return 0  # After a seek, a lossy decoder gives other bits.

    def blocks(self) -> Iterator[Samples]:
        if self._first is None:
            return
        for (_, rate, channels), frames in itertools.groupby(
            itertools.chain([self._first], self._frames),
            lambda frame: (frame.format.name, frame.sample_rate, frame.layout.nb_channels),
        ):
            if (rate, channels) != (self.rate, self.channels):
                self._warn("its rate or channels change, and were converted to the first")
            converter = av.AudioResampler("flt", self._first.layout, self.rate)
            for frame in itertools.chain(frames, [None]):
                if frame:
                    frame.pts = None
                for made in converter.resample(frame):
                    values = np.frombuffer(made.planes[0], np.float32, made.samples * self.channels)
                    yield values.reshape(-1, self.channels)

    def close(self) -> None:
        self._file.close()
