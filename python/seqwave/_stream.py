"""One sequence, processed as it arrives."""

import threading

from seqwave import _core
from seqwave._arrays import NUMPY, allocate, untracked
from seqwave._frameworks import CPU, Array
from seqwave._operator import Operator
from seqwave._options import optional_integer


class Stream:
    """Takes one sequence in chunks of any size, on the CPU. A plan's `stream()` makes one.

    Chunks and results have time first. Joined, the results are those of the plan on the whole
    sequence, bit for bit. The first chunk that is not empty sets the precision, and the width
    where the plan leaves that open.

    >>> stream = Stft(4, 2).stream()
    >>> [len(stream.push(np.ones(n, np.float32))) for n in (2, 1, 5)], len(stream.flush())
    ([0, 1, 3], 1)
    """

    def __init__(self, operator: Operator, dtype: str, length: int | None = None) -> None:
        self._operator = operator
        self._length = length
        self._plan = operator.plan(dtype, CPU)
        self._streamer = _core.streamer(self._plan)
        self._rows: object = None  # the type and width of the chunk that the streamer was made for
        self._framework = NUMPY
        self._started = False
        self._computed = 0  # rows, counting those past a plan's own length, which are dropped
        self._lock = threading.Lock()

    def push(self, chunk: Array) -> Array:
        """Returns the rows that no later input, nor the end of input, can change."""
        given = untracked("chunk", chunk, "a stream records none")
        if given.device != CPU:
            raise ValueError(f"chunk is on cuda:{given.device}, but streams run on the CPU")
        with self._lock:
            plan, streamer, kind = self._plan, self._streamer, self._rows
            if not self._started and (kind := (given.dtype, given.array.shape[1:])) != self._rows:
                plan = self._operator.plan(given.dtype, CPU)
                streamer = _core.streamer(plan, given.tensor)
            dtype, shape = _core.push_shape(streamer, given.tensor)
            rows, output = allocate(given.framework, shape, dtype, CPU)
            _core.push(streamer, given.tensor, output)
            self._plan, self._streamer, self._framework = plan, streamer, given.framework
            self._rows = kind
            self._started |= len(given.array) > 0
            room = None if self._length is None else max(self._length - self._computed, 0)
            self._computed += len(rows)
        return rows if room is None else rows[:room]

    def flush(self, length: int | None = None) -> Array:
        """Ends the sequence and returns the remaining rows. Pushing then needs a `reset`.

        Only a stream of `Istft` takes `length`: the whole result's, counting what was returned.
        """
        length = self._length if length is None else optional_integer("length", length)
        with self._lock:
            if self._length is not None and self._computed > self._length:
                if length != self._length:
                    raise ValueError(
                        f"length is {length}, but the stream was cut at the plan's, {self._length}"
                    )
                length = self._computed
            dtype, shape = _core.flush_shape(self._streamer, length)
            rows, output = allocate(self._framework, shape, dtype, CPU)
            _core.flush(self._streamer, length, output)
            self._started = True
        return rows

    def reset(self) -> None:
        """Forgets the sequence so far."""
        with self._lock:
            _core.reset(self._streamer)
            self._started, self._computed = False, 0
