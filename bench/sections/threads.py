"""Two threads against one."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import CLIP_SAMPLES, CLIPS, noise
from bench.results import Row
from bench.sections.convolution import DENSE
from bench.sections.padding import our_padding
from bench.torch_rivals import Convolution


def _two_against_one(
    contest: Contest,
    entry: Entry,
    between: Callable[[], object] = lambda: None,
    seconds: float = 0.6,
) -> list[Row]:
    def prepare(threads: int) -> None:
        sw.set_num_threads(threads)
        between()

    two = replace(entry, name=f"Two threads, {entry.name}", before=partial(prepare, 2))
    one = replace(entry, name="one thread", before=partial(prepare, 1))
    return contest.compare([two], [one], seconds=seconds, tolerance=0)


def _control(contest: Contest) -> list[Row]:
    """What the machine's second core is worth to code that is known to scale."""
    call = partial(torch.mm, torch.from_numpy(noise(1024, 512)), torch.from_numpy(noise(512, 1024)))
    two, one = (
        Entry(name, call, before=partial(torch.set_num_threads, threads))
        for name, threads in (("Two threads, torch.mm as a control", 2), ("one thread", 1))
    )
    return contest.compare([two], [one], seconds=0.6)


def _whisper(workload: str, *shape: int) -> Entry:
    return Entry(workload, partial(sw.Features("whisper"), noise(*shape)))


def _small_calls(contest: Contest) -> Iterator[Row]:
    """For each operator, the worst of sizes from far below to far above where threads start."""
    stft = sw.Stft(400, 160, window="hann")
    makers: dict[str, Callable[[str, int], Entry]] = {
        "STFT": lambda name, n: Entry(name, partial(stft, noise(160 * n))),
        "Whisper": lambda name, n: _whisper(name, 160 * n),
        "padding": lambda name, n: our_padding(name, noise(n, 1000), (0, 3)),
        "convolution": lambda name, n: Convolution.random(1, n, 64, 64, 3).ours(name),
        "fast convolution": lambda name, n: Convolution.random(1, n, 64, 64, 3).ours(name, "fast"),
    }
    for operator, make in makers.items():
        entries = [make(f"worst small {operator} ({1 << k} rows)", 1 << k) for k in range(1, 12)]
        rough = {
            entry: row.ratios["one thread"]
            for entry in entries
            for row in _two_against_one(contest, entry, seconds=0.05)
        }
        if rough:  # timed again, since the least of many noisy ratios is too low
            yield from _two_against_one(contest, min(rough, key=rough.__getitem__))


def run(contest: Contest) -> Iterator[Row]:
    if (os.cpu_count() or 1) < 2:
        contest.skipped["two threads"] = "there is one core"
        return
    _, _, *layer = DENSE["speech"]
    for entry in (
        _whisper("Whisper, batch", CLIPS, CLIP_SAMPLES),
        _whisper("Whisper, one 4 min clip", CLIPS * CLIP_SAMPLES),
        Convolution.random(*DENSE["speech"]).ours("speech convolution, batch"),
        Convolution.random(1, 10_000, *layer).ours("speech convolution, one sequence"),
        Convolution.random(*DENSE["speech"]).ours("speech convolution, batch, fast", "fast"),
        Convolution.random(1, 10_000, *layer).ours(
            "speech convolution, one sequence, fast", "fast"
        ),
        Convolution.random(*DENSE["wide"]).ours("wide convolution, batch, fast", "fast"),
    ):
        yield from _two_against_one(contest, entry)

    yield from _control(contest)
    torch.set_num_threads(2)
    activations = torch.from_numpy(noise(1024, 512))
    for entry in (
        _whisper("Whisper, between torch calls", CLIPS, CLIP_SAMPLES),
        Convolution.random(*DENSE["text"]).ours("text convolution, between torch calls"),
    ):
        yield from _two_against_one(contest, entry, partial(torch.softmax, activations, 1))
    torch.set_num_threads(1)

    yield from _small_calls(contest)
