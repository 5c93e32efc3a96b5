"""Mirror padding in reflect mode."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import Array, copy_floor, noise
from bench.results import Row

# The shape, and the pad at both ends of each axis.
SHAPES = {
    "audio": ((32, 480_000), (0, 200)),
    "images": ((4, 64, 256, 256), (0, 0, 3, 3)),
    "small planes": ((16, 256, 32, 32), (0, 0, 1, 1)),
    "channels last": ((8, 512, 512, 3), (0, 8, 8, 0)),
    "odd images": ((3, 64, 250, 250), (0, 0, 2, 2)),
    "odd channels last": ((8, 500, 500, 3), (0, 9, 9, 0)),
}


def our_padding(workload: str, x: Array, pads: tuple[int, ...]) -> Entry:
    return Entry(workload, partial(sw.mirror_pad, x, [(pad, pad) for pad in pads]))


def torch_padding(x: Array, pads: tuple[int, ...]) -> list[Entry]:
    """torch pads only the last axes, so channels last is a view, or an axis padded by 0."""
    tensor = torch.from_numpy(x)
    first = next(axis for axis, pad in enumerate(pads) if pad)
    amounts = [pad for pad in reversed(pads[first:]) for _ in range(2)]
    entries = [Entry("torch", partial(F.pad, tensor, amounts, "reflect"))]
    if pads[-1] == 0:
        call = partial(F.pad, tensor.movedim(-1, 1), amounts[2:], "reflect")
        entries.append(Entry("torch", call, lambda y: y.movedim(1, -1)))
    return entries


def run(contest: Contest) -> Iterator[Row]:
    for dtype in ("float32", "uint8"):
        for name, (shape, pads) in SHAPES.items():
            if not contest.wants(workload := f"Padding, {name}, {dtype}"):
                continue
            x = noise(*shape, dtype=dtype)
            ours = our_padding(workload, x, pads)
            rivals = [
                *torch_padding(x, pads),
                Entry("NumPy", partial(np.pad, x, [(pad, pad) for pad in pads], "reflect")),
                copy_floor(x, ours.call()),
            ]
            yield from contest.compare([ours], rivals, seconds=0.8, tolerance=0)
