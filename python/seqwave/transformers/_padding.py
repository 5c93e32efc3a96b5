"""The rules of `SequenceFeatureExtractor.pad`, on lengths, so that nothing has to be copied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from seqwave.transformers._clips import Array
from seqwave.transformers._stand_in import Call, StandIn


def allocate(shapes: Sequence[tuple[int, ...]], dtype: DTypeLike = np.float32) -> Array:
    """A batch as transformers has it: dense if the shapes agree, and else an array of arrays."""
    if len(set(shapes)) == 1:
        return np.empty((len(shapes), *shapes[0]), dtype)
    batch = np.empty(len(shapes), object)
    for index, shape in enumerate(shapes):
        batch[index] = np.empty(shape, dtype)
    return batch


def listed(batch: Array, call: Call) -> Any:
    """For an extractor that returns a list, unless it is asked for tensors."""
    return batch if call.return_tensors else list(batch)


def wants_mask(extractor: StandIn, asked: bool | None) -> bool:
    return bool(extractor.return_attention_mask if asked is None else asked)


@dataclass
class Padding:
    """Of each sequence, the first `kept` samples or frames stay, and are filled up to `padded`."""

    kept: list[int]
    padded: list[int]
    value: float = 0
    left: bool = False

    @classmethod
    def of(cls, extractor: StandIn, call: Call, lengths: list[int]) -> Padding:
        strategy = {True: "longest", False: "do_not_pad"}.get(call.padding, call.padding)
        if strategy not in ("longest", "max_length", "do_not_pad"):
            raise ValueError(
                f"padding is {call.padding!r}, but must be a bool, 'longest', 'max_length' or "
                "'do_not_pad'"
            )
        if (side := extractor.padding_side) not in ("left", "right"):
            raise ValueError(f"padding_side is {side!r}, but must be 'left' or 'right'")
        if strategy != "do_not_pad" and extractor.padding_value is None:
            raise ValueError("padding needs a padding_value, but the extractor's is None")
        if (call.truncation or strategy == "max_length") and not (call.max_length or 0) > 0:
            raise ValueError(
                f"max_length is {call.max_length}, but truncation and padding='max_length' need "
                "a positive one"
            )
        multiple = 1 if call.pad_to_multiple_of is None else int(call.pad_to_multiple_of)
        if multiple < 1:
            raise ValueError(f"pad_to_multiple_of is {multiple}, but must be positive")

        def rounded(length: int) -> int:
            return length + -length % multiple

        kept = [min(n, rounded(call.max_length)) for n in lengths] if call.truncation else lengths
        least = 0
        if strategy != "do_not_pad":
            least = rounded(max(kept) if strategy == "longest" else call.max_length)
        padded = [max(n, least) for n in kept]
        return cls(kept, padded, extractor.padding_value or 0, side == "left")

    def common_length(self) -> int:
        """For an extractor whose result is always dense."""
        if len(set(self.padded)) > 1:
            raise ValueError(
                f"the clips' lengths still run from {min(self.padded)} to {max(self.padded)}, "
                "but must be equal; use padding='longest', or truncation"
            )
        return self.padded[0]

    def _spans(self) -> list[slice]:
        pairs = zip(self.kept, self.padded, strict=True)
        return [slice(end - n, end) if self.left else slice(0, n) for n, end in pairs]

    def blank(self, *row: int) -> tuple[Array, list[Array]]:
        """A batch that holds only its padding, and the places that are left for the sequences."""
        batch, places = allocate([(length, *row) for length in self.padded]), []
        for sequence, span in zip(batch, self._spans(), strict=True):
            sequence[: span.start] = sequence[span.stop :] = self.value
            places.append(sequence[span])
        return batch, places

    def fill(self, clips: Sequence[Array]) -> Array:
        batch, places = self.blank()
        for place, clip in zip(places, clips, strict=True):
            place[...] = clip[: len(place)]
        return batch

    def mask(self, start: int = 0, step: int = 1, dtype: DTypeLike = np.int32) -> Array:
        """`attention_mask[:, start::step]`."""

        def before(position: int) -> int:
            return len(range(start, position, step))

        masks = allocate([(before(length),) for length in self.padded], dtype)
        for mask, span in zip(masks, self._spans(), strict=True):
            mask[...] = 0
            mask[before(span.start) : before(span.stop)] = 1
        return masks
