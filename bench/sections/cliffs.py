"""Ordinary calls on unusual layouts and shapes, which a kernel for the usual ones would fail."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import Array, copy_floor, noise
from bench.results import Row
from bench.sections.padding import our_padding
from bench.sections.sweeps import probe

# The shape in memory, the order in which the view takes its axes, and the pad of the view's axes.
PADDED_VIEWS = {
    "Fortran order": ((2048, 2048), (1, 0), (3, 3)),
    "Fortran order, rank 3": ((128, 128, 128), (2, 1, 0), (2, 2, 2)),
    "channels last in memory": ((8, 64, 64, 64), (0, 3, 1, 2), (0, 0, 1, 1)),
    "planes of an RGB image": ((1024, 1024, 3), (2, 0, 1), (0, 4, 4)),
    "pixels of three planes": ((3, 1024, 1024), (1, 2, 0), (4, 4, 0)),
    "repeat on 1 element": ((1,), (0,), (500_000,)),
    "repeat on 2 elements": ((2,), (0,), (500_000,)),
    "repeat on 20 elements": ((20,), (0,), (500_000,)),
    "repeat on 2 by 2": ((2, 2), (0, 1), (500, 500)),
    "repeat on 2 short rows": ((2, 2), (0, 1), (100_000, 1)),
}
# Rows whose length is no multiple of a vector, with their pads.
ODD_ROWS = {
    "planes of 250": ((3, 64, 250, 250), (0, 0, 2, 2)),
    "500 pixels": ((8, 500, 500, 3), (0, 9, 9, 0)),
}
# The shape in memory, and the order of axes that makes it [batch, time, channels].
POOLED_VIEWS = {
    "one channel": ((8, 160_000, 1), (0, 1, 2)),
    "one channel of one clip": ((1, 1_000_000, 1), (0, 1, 2)),
    "one channel of short clips": ((50_000, 20, 1), (0, 1, 2)),
    "two channels": ((8, 80_000, 2), (0, 1, 2)),
    "transposed": ((16, 256, 500), (0, 2, 1)),
    "transposed and short": ((256, 512, 12), (0, 2, 1)),
    "time first": ((500, 64, 4), (1, 0, 2)),
}
TORCH_POOLS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "sum": lambda x: x.sum(1),
    "max": lambda x: x.amax(1),
}


def _backward(name: str, forward: Callable[[Any], Any], x: Array, gradient: Array) -> Entry:
    """The gradient is made contiguous, so that a mere view of `gradient` is no result."""
    leaf = torch.from_numpy(x).requires_grad_()
    call = partial(torch.autograd.grad, forward(leaf), leaf, torch.from_numpy(gradient), True)
    return Entry(name, lambda: call()[0].contiguous())


def _indexed_padding(pads: tuple[int, ...], shape: tuple[int, ...]) -> Callable[[Any], Any]:
    """torch's own padding cannot repeat, nor pad every axis."""
    indices = [np.pad(np.arange(n), pad, "reflect") for n, pad in zip(shape, pads, strict=True)]

    def forward(x: torch.Tensor) -> torch.Tensor:
        for axis in np.flatnonzero(pads):
            x = x.index_select(int(axis), torch.from_numpy(indices[axis]))
        return x

    return forward


def padding(contest: Contest) -> Iterator[Row]:
    for name, (shape, axes, pads) in PADDED_VIEWS.items():
        pairs = [(pad, pad) for pad in pads]
        ours = partial(sw.mirror_pad, paddings=pairs, repeat=True)
        for dtype in ("float32", "uint8"):
            x = noise(*shape, dtype=dtype).transpose(axes)
            entry = Entry(f"Padding {dtype}: {name}", partial(ours, x))
            rival = Entry("NumPy", partial(np.pad, x, pairs, "reflect"))
            yield from probe(contest, entry, [rival], 0)

        if contest.wants(workload := f"Padding's gradient: {name}"):
            x = noise(*shape).transpose(axes)
            gradient = noise(*np.take(ours(x).shape, np.argsort(axes))).transpose(axes)
            rival = _backward("torch", _indexed_padding(pads, x.shape), x, gradient)
            yield from probe(contest, _backward(workload, ours, x, gradient), [rival], 1e-3)

    for name, (shape, pads) in ODD_ROWS.items():
        x = noise(*shape)
        entry = our_padding(f"Padding against a copy: {name}", x, pads)
        yield from probe(contest, entry, [copy_floor(x, entry.call())], 0)


def pooling(contest: Contest) -> Iterator[Row]:
    for name, pool_type in itertools.product(POOLED_VIEWS, TORCH_POOLS):
        shape, axes = POOLED_VIEWS[name]
        x = noise(*shape).transpose(axes)
        x[:, x.shape[1] // 2] = 1  # torch would share the gradient among equal maxima
        ours, theirs = partial(sw.sequence_pool, pool_type=pool_type), TORCH_POOLS[pool_type]
        entry = Entry(f"Pooling by {pool_type}: {name}", partial(ours, x))
        yield from probe(
            contest, entry, [Entry("torch", partial(theirs, torch.from_numpy(x)))], 1e-4
        )

        if contest.wants(workload := f"Gradient of pooling by {pool_type}: {name}"):
            gradient = noise(x.shape[0], x.shape[2])
            rival = _backward("torch", theirs, x, gradient)
            yield from probe(contest, _backward(workload, ours, x, gradient), [rival], 0)
