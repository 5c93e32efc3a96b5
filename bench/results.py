"""What a section measures, and its file under build/."""

from __future__ import annotations

import json
import os
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "build/bench-results"
BUILD = Path(os.environ.get("SEQWAVE_BUILD", ROOT / "build/release")).resolve()


@dataclass
class Row:
    """One workload. A ratio is the named rival's time over ours, so more is better."""

    workload: str
    seconds: float | None
    ratios: dict[str, float]
    floors: list[str] = field(default_factory=list)  # names in `ratios` that do less than the job
    is_cost: bool = False  # the figures are costs instead, so less is better

    def best(self, *, floor: bool) -> str | None:
        """The name of the fastest floor, or of the fastest rival."""
        names = [name for name in self.ratios if (name in self.floors) == floor]
        return min(names, key=self.ratios.__getitem__, default=None)

    def describe(self, name: str) -> str:
        ratio = self.ratios[name]
        return f"{name} {ratio:.{2 if ratio < 20 else 1}f}"

    def duration(self) -> str:
        if self.seconds is None:
            return ""
        scale, unit = next((u for u in _UNITS if self.seconds * u[0] >= 0.9995), _UNITS[-1])
        return f"{self.seconds * scale:.3g} {unit}"

    def __str__(self) -> str:
        figures = ", ".join(self.describe(name) for name in self.ratios)
        return f"{self.workload:<44} {self.duration():>8}  {figures}"


_UNITS = ((1.0, "s"), (1e3, "ms"), (1e6, "µs"))


def geometric_mean(workload: str, rows: Sequence[Row]) -> Row:
    ratios = {
        name: statistics.geometric_mean(row.ratios[name] for row in rows) for name in rows[0].ratios
    }
    return Row(workload, None, ratios, rows[0].floors)


@dataclass
class Section:
    name: str
    date: str
    machine: dict[str, str]
    versions: dict[str, str]
    skipped: dict[str, str]  # rival -> why it could not run
    rows: list[Row]

    def save(self) -> None:
        RESULTS.mkdir(parents=True, exist_ok=True)
        (RESULTS / f"{self.name}.json").write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, name: str) -> Section | None:
        path = RESULTS / f"{name}.json"
        if not path.exists():
            return None
        fields = json.loads(path.read_text())
        return cls(**fields | {"rows": [Row(**row) for row in fields["rows"]]})
