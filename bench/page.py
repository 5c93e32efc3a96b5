"""Writes docs/performance.md: the text of bench/page.md, with a part's figures at each {{name}}.

The page itself is the record of past runs. A part that is not rewritten keeps what stands between
its two markers, and the chart is drawn from the finished page.
"""

import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bench.chart import write_chart
from bench.results import ROOT, Row, Section
from bench.sections import KERNELS, PARTS

PAGE = ROOT / "docs/performance.md"
CHARTED = (*KERNELS, "training")
MARKED_PART = re.compile(r"<!-- begin ([\w-]+) -->\n\n(.*?)\n\n<!-- end \1 -->", re.DOTALL)
# A timed row of a table of ratios: its workload, its best rival and ratio, and its floor's.
TIMED_ROW = re.compile(
    r"^\| ([^|]+) \| \d[^|]* \| ([^|]+) ([\d.]+) \| (?:([^|]+) ([\d.]+))? \|", re.MULTILINE
)


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))


def _cell(row: Row, names: Iterable[str | None]) -> str:
    return ", ".join(row.describe(name) for name in names if name)


def _ratios(rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        rival, floor = row.best(floor=False), row.best(floor=True)
        others = [name for name in row.ratios if name not in (rival, floor)]
        cells = (_cell(row, [rival]), _cell(row, [floor]), _cell(row, others))
        lines.append((row.workload, row.duration(), *cells))
    return _table(("Workload", "Time", "Best rival", "Floor", "Others"), lines) if rows else ""


def _costs(rows: Sequence[Row]) -> str:
    lines = [(row.workload, _cell(row, row.ratios)) for row in rows]
    return _table(("Workload", "Cost (less is better)"), lines) if rows else ""


def _cliffs(rows: Sequence[Row], least: float, verdict: str) -> str:
    """Lists the points whose ratio is below `least`."""
    families = defaultdict(list)
    for row in rows:
        if (ratio := min(row.ratios.values())) < least:
            family, point = row.workload.split(": ")
            families[family].append(f"{point} ({min(ratio, 0.99):.2f})")
    median = statistics.median(min(row.ratios.values()) for row in rows)
    count = sum(map(len, families.values()))
    summary = f"The median ratio over {len(rows)} points is {median:.2f}. {verdict} at {count}."
    lines = [(family, ", ".join(points)) for family, points in families.items()]
    return f"{summary}\n\n{_table(('Sweep', 'Point (ratio)'), lines)}" if lines else summary


def _setup(sections: Sequence[Section]) -> str:
    machines = dict.fromkeys(
        "{cpu}, {cores} cores, `{isa}` tier, {date}".format(**s.machine, date=s.date)
        for s in sections
    )
    versions = dict.fromkeys(f"{k} {v}" for s in sections for k, v in s.versions.items())
    skipped = {name: why for s in sections for name, why in s.skipped.items()}
    notes = "".join(f" Skipped {name}: {why}." for name, why in skipped.items())
    return f"<sub>Measured on {' and '.join(machines)}, with {', '.join(versions)}.{notes}</sub>"


def _figures(part: str, sections: Sequence[Section]) -> str:
    rows = [row for section in sections for row in section.rows]
    if part == "sweeps":
        tables = [_cliffs(rows, 1, "A rival is faster")]
    elif part == "fast-sweeps":
        tables = [_cliffs(rows, 1 / 1.03, "`fast` is over 3% slower")]
    else:
        tables = [
            _ratios([r for r in rows if not r.is_cost]),
            _costs([r for r in rows if r.is_cost]),
        ]
    return "\n\n".join(filter(None, [*tables, _setup(sections)]))


def _timed_rows(figures: str) -> Iterable[Row]:
    for workload, rival, ratio, floor, floor_ratio in TIMED_ROW.findall(figures):
        floors = {floor: float(floor_ratio)} if floor else {}
        yield Row(workload, None, {rival: float(ratio), **floors}, list(floors))


def write_page(measured: Sequence[str]) -> None:
    """Rewrites the parts of those sections, or with none named every part that is saved."""
    parts = dict(MARKED_PART.findall(PAGE.read_text(encoding="utf-8")))
    for part, names in PARTS.items():
        if measured and not set(names) & set(measured):
            continue
        sections = [section for name in names if (section := Section.load(name))]
        if len(sections) == len(names):
            parts[part] = _figures(part, sections)
            print(f"Rewrote the part '{part}'")
        elif sections:
            print(f"Kept the part '{part}', which needs all of {', '.join(names)}")

    template = (ROOT / "bench/page.md").read_text(encoding="utf-8")
    for part in PARTS:
        if (place := "{{" + part + "}}") not in template:
            sys.exit(f"bench/page.md has no {place}")
        figures = parts.get(part, "This has not been measured.")
        template = template.replace(
            place, f"<!-- begin {part} -->\n\n{figures}\n\n<!-- end {part} -->"
        )
    charted = [row for part in CHARTED for row in _timed_rows(parts.get(part, ""))]
    write_chart(charted, PAGE.with_suffix(".svg"))
    PAGE.write_text(template, encoding="utf-8")
    print(f"Wrote {PAGE.relative_to(ROOT)}")
