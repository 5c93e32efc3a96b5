"""Resampling one clip of 30 s, with each method against the package that it stands for."""

from collections.abc import Iterator
from functools import partial

import scipy.signal
import soxr
import torch

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import Array, copy_floor, noise
from bench.results import Row

SECONDS = 30
TO_SPEECH = [(48_000, 16_000), (44_100, 16_000), (8000, 16_000)]
OTHER_RATES = [(22_050, 16_000), (16_000, 48_000), (44_100, 48_000), (44_101, 16_000)]


def _soxr(x: Array, orig: int, new: int) -> list[Entry]:
    """Its filter falls off differently, so the results on noise cannot be compared."""
    stream = soxr.ResampleStream(orig, new, 1, quality="HQ")
    return [
        Entry("soxr HQ", partial(soxr.resample, x, orig, new, "HQ"), view=None),
        Entry("soxr HQ", partial(stream.resample_chunk, x, True), view=None, before=stream.clear),
    ]


def _torchaudio(x: Array, orig: int, new: int) -> list[Entry]:
    from torchaudio.transforms import Resample

    return [Entry("torchaudio", partial(Resample(orig, new), torch.from_numpy(x)))]


def _scipy(x: Array, orig: int, new: int) -> list[Entry]:
    return [Entry("scipy", partial(scipy.signal.resample_poly, x, new, orig))]


def run(contest: Contest) -> Iterator[Row]:
    for method, rival, pairs in (
        ("hq", _soxr, TO_SPEECH + OTHER_RATES),
        ("torchaudio", _torchaudio, TO_SPEECH),
        ("scipy", _scipy, TO_SPEECH[:2]),
    ):
        for orig, new in pairs:
            if not contest.wants(workload := f"{method}, {orig / 1000:g} to {new / 1000:g} kHz"):
                continue
            x = noise(SECONDS * orig)
            ours = Entry(workload, partial(sw.Resample(orig, new, method), x))
            rivals = [*contest.optional(method, rival, x, orig, new), copy_floor(x, ours.call())]
            # torchaudio's module finds the phases of its filter in float32.
            yield from contest.compare([ours], rivals, seconds=0.5, tolerance=1e-4)
