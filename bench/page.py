"""Fills bench/page.md with the saved figures, which gives docs/performance.md."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from string import Template

from bench.chart import write_chart
from bench.results import ROOT, Row, Section
from bench.sections import AVX2_PREFIX, KERNELS, SECTIONS, SWEEPS, TRAINING

PAGE = ROOT / "docs/performance.md"


def _load(names: Iterable[str]) -> list[Section]:
    return [section for name in names if (section := Section.load(name))]


def _rows(sections: Iterable[Section]) -> list[Row]:
    return [row for section in sections for row in section.rows]


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))


def _cell(row: Row, names: Iterable[str | None]) -> str:
    return ", ".join(row.describe(name, "**missed**") for name in names if name)


def _ratios(rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        rival, floor = row.best(floor=False), row.best(floor=True)
        others = [name for name in row.ratios | row.goals if name not in (rival, floor)]
        cells = (_cell(row, [rival]), _cell(row, [floor]), _cell(row, others))
        lines.append((row.workload, row.duration(), *cells))
    return _table(("Workload", "Time", "Best rival", "Floor", "Others"), lines)


def _costs(rows: Sequence[Row]) -> str:
    lines = [(row.workload, _cell(row, row.ratios | row.goals)) for row in rows]
    return _table(("Workload", "Cost"), lines)


def _cliffs(rows: Sequence[Row]) -> str:
    if not rows:
        return "The sweep has not been run."
    families = defaultdict(list)
    for row in rows:
        if (ratio := row.ratios["torch"]) < 1:
            family, point = row.workload.split(": ")
            families[family].append(f"{point} ({min(ratio, 0.99):.2f})")
    median = statistics.median(row.ratios["torch"] for row in rows)
    count = sum(map(len, families.values()))
    summary = (
        f"The median ratio over {len(rows)} points is {median:.2f}. torch is faster at {count}."
    )
    lines = [(family, ", ".join(points)) for family, points in families.items()]
    return f"{summary}\n\n{_table(('Sweep', 'Point (ratio)'), lines)}" if lines else summary


def _verdict(rows: Sequence[Row]) -> str:
    met = [name in row.ratios and row.meets(name) for row in rows for name in row.goals]
    return f"{sum(met)} of the {len(met)} goals below are met."


def _versions(sections: Sequence[Section]) -> str:
    return ", ".join(dict.fromkeys(f"{k} {v}" for s in sections for k, v in s.versions.items()))


def _setup(sections: Sequence[Section], held: Sequence[Section]) -> str:
    machine = sections[0].machine
    for section in sections:
        if section.machine != machine:
            sys.exit(
                f"{section.name} was measured on {section.machine}, but {sections[0].name} on "
                f"{machine}; measure them again on one machine and tier"
            )
    dates = sorted({section.date for section in (*sections, *held)})
    lines = [
        f"{machine['cpu']}, {machine['cores']} cores, on the `{machine['isa']}` tier; "
        f"measured {', '.join(dates)}.",
        f"{_versions(sections)}.",
    ]
    if held:
        lines.append(f"Held to AVX2, seqwave and rivals alike: {_versions(held)}.")
    skipped = {name: why for s in (*sections, *held) for name, why in s.skipped.items()}
    lines += [f"Skipped {name}: {why}." for name, why in skipped.items()]
    if missing := [name for name in SECTIONS | SWEEPS if name not in {s.name for s in sections}]:
        lines.append(f"Not measured: {', '.join(missing)}.")
    return "\n".join(f"- {line}" for line in lines)


def write_page() -> None:
    sections, sweeps = _load(SECTIONS), _load(SWEEPS)
    held = _load(AVX2_PREFIX + name for name in KERNELS)
    charted = [row for row in _rows(_load(KERNELS | TRAINING)) if row.seconds is not None]
    if not charted:
        sys.exit("There are no saved figures yet: run `python -m bench` first")
    rows = _rows(sections) + [replace(r, workload=f"AVX2: {r.workload}") for r in _rows(held)]
    text = Template((ROOT / "bench/page.md").read_text(encoding="utf-8")).substitute(
        verdict=_verdict(rows),
        setup=_setup(sections + sweeps, held),
        ratios=_ratios([row for row in rows if not row.is_cost]),
        costs=_costs([row for row in rows if row.is_cost]),
        cliffs=_cliffs(_rows(sweeps)),
    )
    write_chart(charted, PAGE.with_suffix(".svg"))
    PAGE.write_text(text, encoding="utf-8")
    print(f"Wrote {PAGE.relative_to(ROOT)}")
