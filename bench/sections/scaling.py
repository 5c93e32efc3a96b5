"""Time and memory at ten times the size, and the memory that three hours of audio need."""

import ctypes
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import seqwave as sw
from bench.contest import Contest, Entry, Unavailable
from bench.data import CLIP_SAMPLES, CLIPS, SAMPLE_RATE, noise
from bench.results import Row
from bench.sections.convolution import DENSE
from bench.sections.padding import our_padding
from bench.torch_rivals import Convolution

PRESETS = ("whisper", "kaldi", "nemo", "librosa", "torchaudio")
PR_SET_THP_DISABLE = 41


def _resident_bytes(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def _peak_growth(call: Callable[[], Any]) -> tuple[int, Any]:
    """The most bytes by which the process grows during the call, and the call's result."""
    libc = ctypes.CDLL(None)
    try:
        libc.malloc_trim(0)  # or the call would reuse what the warm allocator holds
        Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    except (AttributeError, OSError) as error:
        raise Unavailable(f"this system cannot report a peak: {error}") from error
    libc.prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)  # count in small pages
    before = _resident_bytes("VmRSS")
    result = call()
    growth = _resident_bytes("VmHWM") - before
    libc.prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0)
    return growth, result


def _calls(times: int) -> dict[str, Callable[[], Callable[[], Any]]]:
    """Makers of each operator's call on one sequence, `times` as long as its usual batch."""
    samples, (_, _, *layer) = times * CLIPS * CLIP_SAMPLES, DENSE["speech"]
    stft, istft = sw.Stft(400, 160, window="hann"), sw.Istft(400, 160, window="hann")
    return {
        "STFT": lambda: partial(stft, noise(samples)),
        "inverse STFT": lambda: partial(istft, stft(noise(samples))),
        "Whisper": lambda: partial(sw.Features("whisper"), noise(samples)),
        "padding": lambda: our_padding("", noise(4 * samples), (200,)).call,
        "convolution": lambda: Convolution.random(1, times * 10_000, *layer).ours("").call,
    }


def _ten_times(contest: Contest) -> Iterator[tuple[Row, Entry, Entry]]:
    for (name, make_small), make_large in zip(_calls(1).items(), _calls(10).values(), strict=True):
        if contest.wants(workload := f"Ten times the length, {name}"):
            small, large = Entry("small", make_small(), None), Entry(workload, make_large(), None)
            (row,) = contest.compare([large], [small], seconds=0.6)
            costs = {"time": 1 / row.ratios["small"]}
            yield Row(workload, row.seconds, costs, is_cost=True), small, large


def _three_hours(contest: Contest) -> Iterator[Row]:
    if not contest.wants(workload := "Three hours of audio, worst preset"):
        return
    x = np.tile(noise(60 * SAMPLE_RATE, dtype=np.int16), 3 * 60)
    measured = (_peak_growth(partial(sw.Features(preset), x)) for preset in PRESETS)
    extra = max(growth - result.nbytes for growth, result in measured)
    yield Row(workload, None, {"MB beyond the output": extra / 1e6}, is_cost=True)


def run(contest: Contest) -> Iterator[Row]:
    # All timing comes first, because a memory measurement leaves the heap cold, in small pages.
    timed = list(_ten_times(contest))
    try:
        for row, small, large in timed:
            row.ratios["memory"] = _peak_growth(large.call)[0] / _peak_growth(small.call)[0]
        long_audio = list(_three_hours(contest))
    except Unavailable as error:
        contest.skipped["memory"], long_audio = str(error), []
    yield from [row for row, _, _ in timed] + long_audio
