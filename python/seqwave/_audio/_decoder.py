"""What the two libraries that decode are given, and what they give."""

import io
import mmap
import os
from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Contents: TypeAlias = bytes | mmap.mmap
Samples: TypeAlias = NDArray[np.float32]


class BadFile(ValueError):
    """Why a file gives no samples."""


class Decoder(Protocol):
    rate: int
    channels: int
    warnings: list[str]

    def skip(self, frames: int) -> int:
        """Passes over up to so many frames at the start, if that is quick, and returns how many."""

    def blocks(self) -> Iterator[Samples]:
        """The frames as `[count, channels]`."""

    def close(self) -> None: ...


class View(io.RawIOBase):
    """Some of a file's bytes. It has no name, so no library goes by that or looks beside it."""

    def __init__(self, contents: Contents, start: int, end: int) -> None:
        self._contents, self._start, self.size = contents, start, end - start
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        count = max(min(len(buffer), self.size - self._position), 0)
        first = self._start + self._position
        buffer[:count] = self._contents[first : first + count]
        self._position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """A damaged header can ask for any position, and libsndfile cannot pass on an exception."""
        position = offset + (0, self._position, self.size)[whence]
        if not 0 <= position < 2**62:
            return -1
        self._position = position
        return position
