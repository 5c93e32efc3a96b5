"""Ordinary calls whose time could go into the Python layer, or into the memory that it asks for."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import Array, noise
from bench.results import Row
from bench.sections.padding import SHAPES, torch_padding
from bench.sections.sweeps import probe

PADDED_SHAPES = ((32, 160_000), (500, 2000), (2000, 500), (20_000, 20), (300, 30, 64))
FRAMEWORKS: dict[str, Callable[[Array], Any]] = {"NumPy": np.asarray, "torch": torch.from_numpy}


def _backward(name: str, x: torch.Tensor, take: Callable[[], Iterable[torch.Tensor]]) -> Entry:
    def call() -> torch.Tensor:
        return torch.autograd.grad(torch.stack([rows.sum() for rows in take()]).sum(), x)[0]

    return Entry(name, call)


def sequences(contest: Contest) -> Iterator[Row]:
    count, length = 320, 100
    x = torch.from_numpy(noise(count * length, 80)).requires_grad_()
    batch = partial(sw.Ragged, x, np.arange(count + 1) * length)
    rival = _backward("torch", x, partial(x.split, length))
    ways = {"iteration": batch, "indexing": lambda: map(batch().__getitem__, range(count))}
    for name, take in ways.items():
        ours = _backward(f"Backward through a Ragged: {name}", x, take)
        yield from probe(contest, ours, [rival], 0)


def _padded(contest: Contest, shape: tuple[int, ...]) -> Iterator[Row]:
    x, room = torch.from_numpy(noise(*shape)), shape[1]
    counts = np.linspace(room // 2, room, len(x)).astype(np.int64)
    batch, lengths = sw.Ragged.from_padded(x, counts), counts.tolist()

    def mask() -> torch.Tensor:
        return torch.arange(room) < torch.from_numpy(counts)[:, None]

    ours = Entry(f"from_padded: {list(shape)}", lambda: sw.Ragged.from_padded(x, counts).values)
    rivals = [
        Entry("torch", lambda: torch.cat([rows[:n] for rows, n in zip(x, lengths, strict=True)])),
        Entry("torch", lambda: x[mask()]),
    ]
    yield from probe(contest, ours, rivals, 0)

    rivals = [
        Entry("torch", lambda: pad_sequence(batch.values.split(lengths), batch_first=True)),
        Entry("torch", lambda: torch.zeros(shape).index_put_((mask(),), batch.values)),
    ]
    yield from probe(contest, Entry(f"to_padded: {list(shape)}", batch.to_padded), rivals, 0)


def padded_batches(contest: Contest) -> Iterator[Row]:
    for shape in PADDED_SHAPES:
        yield from _padded(contest, shape)


def _first_call(x: Any, **options: Any) -> Any:
    return sw.Features("librosa", center=False, **options)(x)


def own_arrays(contest: Contest) -> Iterator[Row]:
    """A new plan and its first call. The rival is the plan that computes the same array itself."""
    cases = {
        "filterbank": (2048, sw.Features("librosa").filterbank()),
        "window": (1 << 20, np.hanning((1 << 20) + 1)[:-1].astype(np.float32)),
    }
    for key, (n_fft, array) in cases.items():
        for framework, convert in FRAMEWORKS.items():
            call = partial(_first_call, convert(noise(n_fft)), n_fft=n_fft)
            workload = f"A plan with its own {key} of {list(array.shape)}: {framework}"
            ours = Entry(workload, partial(call, **{key: convert(array)}))
            yield from probe(contest, ours, [Entry("built in", call)], 1e-5)


def fresh_results(contest: Contest) -> Iterator[Row]:
    """`python -m bench.measure` runs this without the warm allocator, so page faults count."""
    shape, pads = SHAPES["audio"]
    x, pairs = noise(*shape), [(pad, pad) for pad in pads]
    rivals = [*torch_padding(x, pads), Entry("NumPy", partial(np.pad, x, pairs, "reflect"))]
    for framework, convert in FRAMEWORKS.items():
        call = partial(sw.mirror_pad, convert(x), pairs)
        yield from probe(contest, Entry(f"Padding without out=: {framework}", call), rivals, 0)
