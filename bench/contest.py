"""The method: check every result, then time all entries in turns and take the median ratio."""

import gc
import math
import random
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.results import Row

MAX_ROUNDS = 101
ATTEMPTS = 3  # at a turn without page faults
TURN_SECONDS = 1e-3  # a shorter call is repeated within its turn
WARM_BELOW_SECONDS = 0.02  # a shorter call would feel the caches that its predecessor left
HOPELESS = 1.3  # a variant this much slower than its rival's best is not timed further


class Unavailable(Exception):
    """A rival cannot run on this machine."""


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


@dataclass(eq=False)
class Entry:
    """One way to do a job. Entries that share a name are variants, and the fastest counts."""

    name: str
    call: Callable[[], Any]
    # Turns the result into an array, or a tuple of them, in the layout common to all entries.
    # None is for an entry that computes nothing to compare.
    view: Callable[[Any], Any] | None = np.asarray
    is_floor: bool = False
    before: Callable[[], object] = lambda: None  # runs untimed ahead of every call

    def time(self, calls: int = 1) -> float:
        """Seconds per call. A turn in which the heap had to grow can take double, and is redone."""
        best = math.inf
        for _ in range(ATTEMPTS):
            faults = _page_faults()
            best = min(best, self._time_once(calls))
            if _page_faults() == faults:
                break
        return best

    def _time_once(self, calls: int) -> float:
        total = 0.0
        for _ in range(calls):
            self.before()
            start = time.perf_counter()
            self.call()
            total += time.perf_counter() - start
        return total / calls


@dataclass
class Contest:
    effort: float = 1.0  # scales the time spent on each workload
    only: str = ""  # leaves out workloads whose name lacks this text
    skipped: dict[str, str] = field(default_factory=dict)

    def wants(self, workload: str) -> bool:
        return self.only in workload

    def optional(self, name: str, make: Callable[..., list[Entry]], *args: Any) -> list[Entry]:
        """The entries `make(*args)`, or none if the rival `name` cannot run here."""
        try:
            return make(*args)
        except (Unavailable, ImportError) as error:
            self.skipped[name] = str(error)
            return []

    def compare(
        self,
        ours: Sequence[Entry],
        rivals: Sequence[Entry],
        *,
        seconds: float = 1.0,
        min_rounds: int = 5,
        tolerance: float = 1e-5,
    ) -> list[Row]:
        """A row for each of `ours`, whose names are the workloads'."""
        ours = [entry for entry in ours if self.wants(entry.name)]
        if not ours:
            return []
        _check([*ours, *rivals], tolerance)
        probes = {entry: entry.time() for entry in [*ours, *rivals]}
        rivals = _promising(rivals, probes)
        probes = {entry: probes[entry] for entry in [*ours, *rivals]}
        times = _take_turns(probes, seconds * self.effort, min_rounds)
        floors = sorted({rival.name for rival in rivals if rival.is_floor})
        rows = []
        for entry in ours:
            ratios: dict[str, float] = {}
            for rival in rivals:
                ratio = float(np.median(np.divide(times[rival], times[entry])))
                ratios[rival.name] = min(ratio, ratios.get(rival.name, math.inf))
            median = statistics.median(times[entry])
            rows.append(Row(entry.name, median, ratios, floors))
        return rows


def _check(entries: Sequence[Entry], tolerance: float) -> None:
    """Runs every entry once, and compares its result with the first one's."""
    expected: tuple[Any, ...] = ()
    for entry in entries:
        entry.before()
        result = entry.call()
        if entry.view is None:
            continue
        viewed = entry.view(result)
        arrays = viewed if isinstance(viewed, tuple) else (viewed,)
        expected = expected or arrays
        for got, want in zip(arrays, expected, strict=True):
            if not (error := _relative_error(np.asarray(got), np.asarray(want))) <= tolerance:
                raise RuntimeError(
                    f"{entries[0].name}: the result of {entry.name} {list(got.shape)} differs from "
                    f"ours {list(want.shape)} by {error:.2g}, but at most {tolerance:g} is allowed"
                )


def _relative_error(got: Any, want: Any) -> float:
    if got.shape != want.shape:
        return math.inf
    if np.array_equal(got, want):
        return 0.0
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def _promising(rivals: Sequence[Entry], probes: dict[Entry, float]) -> list[Entry]:
    def is_hopeless(entry: Entry) -> bool:
        return probes[entry] > HOPELESS * min(probes[e] for e in rivals if e.name == entry.name)

    for entry in filter(is_hopeless, rivals):  # one disturbed call must not put a variant out
        probes[entry] = min(probes[entry], entry.time())
    return [entry for entry in rivals if not is_hopeless(entry)]


def _take_turns(
    probes: dict[Entry, float], seconds: float, min_rounds: int
) -> dict[Entry, list[float]]:
    times: dict[Entry, list[float]] = {entry: [] for entry in probes}
    order, shuffler = list(probes), random.Random(0)
    deadline = time.perf_counter() + seconds
    gc.disable()
    try:
        for finished in range(1, MAX_ROUNDS + 1):
            shuffler.shuffle(order)
            for entry in order:
                if probes[entry] < WARM_BELOW_SECONDS:
                    entry.time()
                times[entry].append(entry.time(math.ceil(TURN_SECONDS / probes[entry])))
            if finished >= min_rounds and time.perf_counter() > deadline:
                break
    finally:
        gc.enable()
    return times
