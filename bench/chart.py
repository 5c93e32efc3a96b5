"""The page's chart: each workload against its best rival and against its floor."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bench.results import Row

FASTER, SLOWER, INK = "#2a78b5", "#e08a2e", "#222222"
TICKS = (0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16)


def draw(rows: Sequence[Row], path: Path) -> None:
    figure = Figure(figsize=(8, 1 + 0.21 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(rows):
        if rival := row.best(floor=False):
            ratio = row.ratios[rival]
            axes.barh(place, ratio - 1, 0.7, left=1, color=FASTER if ratio >= 1 else SLOWER)
            axes.text(1.01, place, rival, va="center", transform=axes.get_yaxis_transform())
        if floor := row.best(floor=True):
            axes.plot(row.ratios[floor], place, "D", color=INK, markersize=3.5)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}" if tick >= 1 else f"1/{1 / tick:g}" for tick in TICKS])
    axes.minorticks_off()
    axes.set_xlabel("Their time over seqwave's, on one thread")
    axes.set_yticks(range(len(rows)), [row.workload for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.grid(axis="x", color="#dddddd")
    axes.set_axisbelow(True)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    keys = [
        Patch(color=FASTER, label="faster than the best rival"),
        Patch(color=SLOWER, label="slower"),
        Line2D([], [], color=INK, marker="D", markersize=3.5, linestyle="", label="the floor"),
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.savefig(path, metadata={"Date": None})


def write_chart(rows: Sequence[Row], path: Path) -> None:
    # Text stays text and ids are fixed, so the file is small and changes only with the figures.
    with mpl.rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "seqwave"}):
        draw(rows, path)
