"""Ragged batches."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from seqwave import _arrow, _core, _padded
from seqwave._arrays import adopt, framework_of, host_integers, untracked
from seqwave._frameworks import CPU, Array
from seqwave._not_an_array import NotAnArray
from seqwave._offsets import NestedOffsets, Offsets, from_lengths
from seqwave._options import integer
from seqwave._warnings import warn

_WIDEST_LIKELY_ROW = 8193  # the bins of a large spectrum, and half a second of speech
_SQUEEZE = "squeeze the channel axis with x.squeeze(0)"
_TRANSPOSE = "transpose each array, or mix its channels"


class Ragged(NotAnArray):
    """Sequences of different lengths, laid end to end along axis 0 of one array.

    Sequence `i` is `values[offsets[i]:offsets[i + 1]]`. The offsets rise from 0 to `len(values)`,
    and may come as Paddle's `[[0, 3, 4]]`. They are copied, with one wait if they are on a GPU;
    the values are not.

    >>> batch = Ragged(np.array([1, 2, 3, 4]), [0, 3, 3, 4])
    >>> len(batch), batch.lengths.tolist(), batch[0].tolist()
    (3, [3, 0, 1], [1, 2, 3])
    """

    __slots__ = ("_offsets", "_sequences", "_values")

    def __init__(self, values: Array, offsets: Array) -> None:
        self._sequences: Any = None  # torch's views, once a gradient needs them
        if isinstance(offsets, Offsets):  # from _of
            self._values, self._offsets = values, offsets
            return
        framework, self._values = adopt("values", values)
        listed = isinstance(offsets, list | tuple) and offsets and isinstance(offsets[0], list)
        levels = list(offsets) if listed else [offsets]
        if len(levels) > 2:
            raise ValueError(f"offsets has {len(levels)} LoD levels, but may have at most two")
        host = host_integers("offsets", levels[-1])
        if host.ndim == 2 and len(host) == 1:
            host = host[0]
        if host.ndim != 1 or not host.size:
            raise ValueError(
                f"offsets has shape {list(host.shape)}, but must be [sequences + 1], "
                "or one LoD level of that shape"
            )
        kind = NestedOffsets if len(levels) > 1 else Offsets
        self._offsets = kind(host, framework, framework.device(self._values))
        _core.check(self._offsets.attach(_core.tensor(tuple(self._values.shape), "uint8")))
        if isinstance(self._offsets, NestedOffsets):
            outer = Offsets(
                host_integers("offsets", levels[0]), framework, framework.device(self._values)
            )
            _core.check(outer.attach(_core.tensor((len(self),), "uint8")))
            self._offsets.outer = outer

    @classmethod
    def _of(cls, values: Array, offsets: Offsets) -> Ragged:
        """From parts that are known to fit each other."""
        return cls(values, offsets)  # torch 2.6 cannot compile a call of __new__

    @property
    def values(self) -> Array:
        """All rows, `[M, ...]`."""
        return self._values

    @property
    def offsets(self) -> NDArray[np.int64]:
        """`[S + 1]`, always a read-only NumPy array."""
        return self._offsets.host

    @property
    def lod(self) -> list[list[int]]:
        """The offsets as Paddle lists them. Only `sequence_pool` takes a batch of two levels."""
        outer = (
            [self._offsets.outer.host.tolist()] if isinstance(self._offsets, NestedOffsets) else []
        )
        return [*outer, self.offsets.tolist()]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """`[S]`, always a NumPy array."""
        return np.diff(self.offsets)

    def with_values(self, values: Array) -> Ragged:
        """The same sequences with other rows, which may have another type, width or device.

        >>> batch = Ragged(np.array([1, 2, 3]), [0, 2, 3])
        >>> batch.with_values(batch.values * 10)[1].tolist()
        [30]
        """
        old = self._values
        alike = type(values) is type(old) and values.shape[:1] == old.shape[:1]
        if alike and getattr(values, "device", None) == getattr(old, "device", None):
            return Ragged._of(values, self._offsets)
        return Ragged(
            values, self.lod if isinstance(self._offsets, NestedOffsets) else self.offsets
        )

    def to(self, *arguments: Any, **options: Any) -> Ragged:
        """`Tensor.to` on the values, which must be a torch tensor."""
        if not hasattr(self._values, "to"):
            raise TypeError(
                f"values is of type {type(self._values).__name__}, but `to` needs a torch tensor; "
                "use with_values"
            )
        return self.with_values(self._values.to(*arguments, **options))

    def pin_memory(self) -> Ragged:
        """`Tensor.pin_memory` on the values. A `DataLoader` with `pin_memory=True` calls it."""
        pin = getattr(self._values, "pin_memory", None)
        return self.with_values(pin()) if pin else self

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        framework, values = adopt("values", self._values)
        return iter(framework.split(values, self.lengths.tolist()))

    @overload
    def __getitem__(self, index: slice) -> Ragged: ...
    @overload
    def __getitem__(self, index: int) -> Array: ...
    def __getitem__(self, index: int | slice) -> Array:
        """A view of one sequence, or a batch of a slice of them."""
        if isinstance(index, slice):
            chosen = range(len(self))[index]
            if not chosen:
                return Ragged(self._values[:0], [0])
            if chosen.step != 1:
                return Ragged.from_list(self[i] for i in chosen)
            offsets = self.offsets[chosen.start : chosen.stop + 1]
            return Ragged(self._values[int(offsets[0]) : int(offsets[-1])], offsets - offsets[0])
        index = integer("index", index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"index is {index}, but the batch has {len(self)} sequences")
        index %= len(self)
        values, offsets = self._values, self.offsets
        if getattr(values, "requires_grad", False) and not hasattr(values, "stop_gradient"):
            from seqwave.torch._sequences import Sequences

            if Sequences.serves(values):
                self._sequences = self._sequences or Sequences()
                return self._sequences.get(values, offsets, index)
        return values[int(offsets[index]) : int(offsets[index + 1])]

    def __repr__(self) -> str:
        lengths = np.array2string(self.lengths, separator=", ", threshold=12)
        return f"Ragged({self._values.dtype} {list(self._values.shape)}, lengths={lengths})"

    def __reduce__(self) -> tuple[Any, ...]:
        # torch.load refuses NumPy arrays by default, so a tensor's offsets are saved as a list.
        if isinstance(self._offsets, NestedOffsets):
            return Ragged, (self._values, self.lod)
        in_numpy = isinstance(self._values, np.ndarray)
        return Ragged, (self._values, self.offsets if in_numpy else self.offsets.tolist())

    @classmethod
    def from_list(cls, arrays: Iterable[Array]) -> Ragged:
        """Joins arrays that differ only in length. None at all give an empty float32 batch.

        >>> Ragged.from_list([np.zeros((3, 2)), np.ones((1, 2))])
        Ragged(float64 [4, 2], lengths=[3, 1])
        """
        adopted = [adopt(f"arrays[{i}]", array) for i, array in enumerate(arrays)]
        if not adopted:
            return cls(np.empty(0, np.float32), [0])
        framework, first = adopted[0]
        for i, (other, array) in enumerate(adopted):
            # Promotion would, for one, change the scale of int16 samples beside float ones.
            if other is not framework or other.dtype(array) != framework.dtype(first):
                raise TypeError(f"arrays[{i}] is {array.dtype}, but arrays[0] is {first.dtype}")
            if framework.device(array) != framework.device(first):
                raise ValueError(f"arrays[{i}] is on {array.device}, arrays[0] on {first.device}")
        sequences = [array for _, array in adopted]
        _check_rows(sequences)
        offsets = [0, *itertools.accumulate(len(array) for array in sequences)]
        return cls(framework.concatenate(sequences), offsets)

    @classmethod
    def from_padded(cls, x: Array, lengths: Array) -> Ragged:
        """Copies the first `lengths[i]` rows of each `x[i]`.

        >>> Ragged.from_padded(np.array([[1, 2, 0], [3, 0, 0]]), [2, 1]).values.tolist()
        [1, 2, 3]
        """
        framework, x = adopt("x", x)
        counts = host_integers("lengths", lengths)
        if x.ndim < 2 or counts.shape != (len(x),):
            raise ValueError(
                f"x has shape {list(x.shape)} and lengths {list(counts.shape)}, "
                "but they must be [sequences, longest, ...] and [sequences]"
            )
        offsets = from_lengths("lengths", counts)
        _padded.check_room(counts, x.shape[1], "; time must be axis 1" if x.ndim > 2 else "")
        return cls(_padded.unpad(framework, x, counts), offsets)

    def to_padded(self, fill: complex = 0, length: int | None = None) -> Array:
        """`[S, length, ...]`, with `fill` after each sequence. By default the longest just fits.

        >>> Ragged(np.array([1, 2, 3]), [0, 2, 3]).to_padded(fill=-1).tolist()
        [[1, 2], [3, -1]]
        """
        values, lengths = self._values, self.lengths
        framework = framework_of(values, is_result=True) or adopt("values", values)[0]
        length = int(lengths.max(initial=0)) if length is None else integer("length", length)
        if length < 0:
            raise ValueError(f"length is {length}, but must not be negative")
        _padded.check_room(lengths, length)
        return _padded.pad(framework, values, lengths, length, fill)

    @classmethod
    def from_lod_tensor(cls, tensor: Any) -> Ragged:
        """A copy of a Paddle `LoDTensor`, with its one or two levels."""
        if not (lod := tensor.lod()):
            raise ValueError("the tensor has no LoD")
        return cls(np.array(tensor), lod)

    @classmethod
    def from_arrow(cls, list_array: Any) -> Ragged:
        """Views a pyarrow list array without nulls. Inner lists of one size become axes."""
        return cls(*_arrow.unpack(list_array))

    def to_arrow(self) -> Any:
        """A pyarrow large list array, with fixed-size lists for any further axes.

        It shares the memory of contiguous values, which must be real and on the CPU.
        """
        values = untracked("values", self._values, "Arrow keeps none")
        if values.device != CPU:
            raise ValueError("values is on a GPU, but Arrow needs it on the CPU")
        if values.dtype in ("bfloat16", "complex64", "complex128"):
            raise TypeError(
                f"values is {values.dtype}, which Arrow lacks; use float32, "
                "and return_complex=False for a spectrum"
            )
        return _arrow.pack(values.framework.to_host(values.array), self.offsets)


Batch = TypeVar("Batch")
"""A Ragged or an array. An operator returns the same class, maybe with another element type."""


def _check_rows(arrays: list[Array]) -> None:
    """Refuses arrays whose rows differ in shape, and warns of clips that have a channel axis."""
    first = arrays[0]
    for i, array in enumerate(arrays):
        if not array.ndim or array.shape[1:] != first.shape[1:]:
            wanted = ", ".join(["length", *map(str, first.shape[1:])])
            message = f"arrays[{i}] has shape {list(array.shape)}, not [{wanted}]"
            if array.ndim == first.ndim > 1 and array.shape[:-1] == first.shape[:-1]:
                mono = math.prod(array.shape[:-1]) == 1
                message += f"; time must be the first axis, so {_SQUEEZE if mono else _TRANSPOSE}"
            raise ValueError(message)
    wide = first.ndim == 2 and first.shape[1] > _WIDEST_LIKELY_ROW
    if wide and {array.shape[0] for array in arrays} in ({1}, {2}):
        warn(
            "these arrays look like clips of [channels, samples], but time must be the first axis; "
            f"{_SQUEEZE} or mix the channels with x.mean(0), or else build Ragged(values, offsets)"
        )
