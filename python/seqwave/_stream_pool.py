"""Many sequences, processed together as they arrive."""

from __future__ import annotations

import threading

import numpy as np

from seqwave import _core
from seqwave._arrays import NUMPY, allocate, untracked
from seqwave._frameworks import CPU, Array
from seqwave._offsets import Offsets
from seqwave._operator import Operator
from seqwave._options import integer, optional_integer
from seqwave._ragged import Ragged


class StreamPool:
    """A fixed number of streams of one plan, on the CPU. A plan's `streams(n)` makes one.

    Each stream returns what a `Stream` would, bit for bit and at the same time, but their rows go
    through the kernels together. The first push that is not empty sets the precision.

    >>> pool = Stft(4, 2).streams(3)
    >>> pool.push(Ragged(np.ones(11, np.float32), [0, 3, 3, 11])).lengths.tolist()
    [1, 0, 4]
    >>> len(pool.flush(2))
    1
    >>> pool.reset(2)  # Another sequence can take its place.
    """

    def __init__(self, operator: Operator, dtype: str, streams: int) -> None:
        self._operator = operator
        self._streams = integer("streams", streams)
        self._pool = _core.stream_pool(operator.plan(dtype, CPU), self._streams)
        self._rows: object = None  # the type and width of the chunks that the pool was made for
        self._framework = NUMPY
        self._started = False
        self._flushed: set[int] = set()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._streams

    def push(self, chunks: Ragged) -> Ragged:
        """Takes a chunk, which may be empty, for each stream, and returns each one's new rows.

        A push that raises an error has consumed nothing, in any stream.
        """
        if not isinstance(chunks, Ragged):
            raise TypeError(
                f"chunks is of type {type(chunks).__name__}, but must be a Ragged with a chunk for "
                "each stream, such as Ragged.from_list gives"
            )
        given = untracked("chunks", chunks.values, "a stream records none")
        if given.device != CPU:
            raise ValueError(f"chunks is on cuda:{given.device}, but streams run on the CPU")
        tensor = chunks._offsets.attach(given.tensor)
        with self._lock:
            pool, kind = self._pool, self._rows
            if not self._started and (kind := (given.dtype, given.array.shape[1:])) != self._rows:
                plan = self._operator.plan(given.dtype, CPU)
                pool = _core.stream_pool(plan, self._streams, given.tensor)
                for stream in self._flushed:
                    self._flush(pool, stream, None)
            dtype, shape = _core.pool_push_shape(pool, tensor)
            rows, output = allocate(given.framework, shape, dtype, CPU)
            offsets = np.frombuffer(_core.pool_push(pool, tensor, output), np.int64)
            self._pool, self._rows, self._framework = pool, kind, given.framework
            self._started |= len(given.array) > 0 or len(rows) > 0
        return Ragged._of(rows, Offsets(offsets, given.framework, CPU))

    def flush(self, stream: int, length: int | None = None) -> Array:
        """Ends one stream's sequence and returns its remaining rows, as `Stream.flush` does.

        Until it is reset, that stream takes only empty chunks.
        """
        stream, length = integer("stream", stream), optional_integer("length", length)
        with self._lock:
            rows = self._flush(self._pool, stream, length)
            self._flushed.add(stream)
        return rows

    def _flush(self, pool: _core.StreamPool, stream: int, length: int | None) -> Array:
        dtype, shape = _core.pool_flush_shape(pool, stream, length)
        rows, output = allocate(self._framework, shape, dtype, CPU)
        _core.pool_flush(pool, stream, length, output)
        return rows

    def reset(self, stream: int) -> None:
        """Forgets one stream's sequence so far."""
        stream = integer("stream", stream)
        with self._lock:
            _core.pool_reset(self._pool, stream)
            self._flushed.discard(stream)
