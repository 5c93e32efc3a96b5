"""Runs the code of first-steps.md and draws its pictures: `python docs/pictures.py`, from the root.

Needs torch, soundfile and matplotlib.
"""

import re
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

DOCS = Path(__file__).parent
FRAMES_A_SECOND = 100
BLUE, GREY = "#2a78b5", "#d9d9d9"


def two_rows(heights: tuple[int, int]) -> tuple[Figure, Any, Any]:
    figure = Figure(figsize=(7, 3), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=heights)
    return figure, top, bottom


def show(axes: Any, rows: Any, left: float, right: float, low: float = 0, high: float = 80) -> None:
    extent = (left, right, low, high)
    axes.imshow(rows.T, "magma", origin="lower", aspect="auto", extent=extent, vmin=-0.7, vmax=1.4)


def features(page: dict[str, Any]) -> Figure:
    figure, top, bottom = two_rows((1, 2))
    clip, rows = page["clips"][1], page["mels"][1]
    top.plot(np.arange(len(clip)) / page["whisper"].sample_rate, clip, BLUE, linewidth=0.4)
    top.set(ylabel="sample")
    show(bottom, rows, 0, len(rows) / FRAMES_A_SECOND)
    bottom.set(xlabel="seconds", ylabel="mel band")
    return figure


def ragged(page: dict[str, Any]) -> Figure:
    figure, top, bottom = two_rows((3, 1))
    mels = page["mels"]
    longest = mels.lengths.max()
    for place, (rows, start) in enumerate(zip(mels, mels.offsets[:-1], strict=True)):
        show(top, rows, 0, len(rows), -place - 0.9, -place)
        if len(rows) < longest:
            bar = top.barh(-place - 0.45, longest - len(rows), 0.9, len(rows), color=GREY)
            top.bar_label(bar, ["padding"], label_type="center")
        show(bottom, rows, start, start + len(rows))
        bottom.axvline(start, color="white")
    top.set(ylim=(0.1 - len(mels), 0), yticks=[])
    top.set_title("A padded batch", loc="left")
    top.tick_params(bottom=False)
    top.spines[:].set_visible(False)
    bottom.set(xlim=(0, mels.offsets[-1]), xticks=mels.offsets, xlabel="offsets", yticks=[])
    bottom.set_title("A ragged batch", loc="left")
    return figure


def layer(page: dict[str, Any]) -> Figure:
    figure, top, bottom = two_rows((3, 2))
    frames = np.arange(len(page["noisy"])) + 0.5
    show(top, page["noisy"], 0, len(frames))
    top.set(ylabel="mel band")
    labels = page["is_speech"](page["mels"][2])[:, 0]
    bottom.fill_between(frames, labels, step="mid", color=GREY, label="label")
    bottom.plot(frames, page["chance"], BLUE, label="layer")
    bottom.set(xlim=(0, len(frames)), xlabel="frame", ylabel="chance of speech")
    bottom.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def main() -> None:
    text = (DOCS / "first-steps.md").read_text(encoding="utf-8")
    page: dict[str, Any] = {}
    exec("".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)), page)
    mpl.rcParams["font.size"] = 9
    for draw in (features, ragged, layer):
        path = DOCS / f"first-{draw.__name__}.png"
        draw(page).savefig(path, dpi=100)
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)  # to be small


if __name__ == "__main__":
    main()
