"""Measures sections. `python -m bench` starts this in the environment that the method needs."""

import datetime
import importlib
import os
import platform
import sys
import time
from pathlib import Path

from bench import native
from bench.contest import Contest
from bench.options import parse_options
from bench.results import Section
from bench.sections import AVX2_PREFIX, SECTIONS, SWEEPS

PACKAGES = (
    "seqwave",
    "torch",
    "torchaudio",
    "soxr",
    "scipy",
    "numpy",
    "librosa",
    "kaldi_native_fbank",
    "onnxruntime",
    "transformers",
)


def _cpu() -> str:
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        facts = {k.strip(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    except (OSError, KeyError):
        return platform.processor() or platform.machine()


def _versions() -> dict[str, str]:
    loaded = (sys.modules[name] for name in PACKAGES if name in sys.modules)
    return {m.__name__.replace("_", "-"): str(m.__version__) for m in loaded} | native.versions


def main() -> None:
    options = parse_options()
    # torch holds a copy of MKL: bound now, its calls cannot reach the one that is loaded later.
    sys.setdlopenflags(os.RTLD_NOW)
    import torch

    import seqwave as sw

    machine = {"cpu": _cpu(), "cores": str(os.cpu_count()), "isa": sw.info()["isa"]}
    print(f"{machine['cpu']}, {machine['isa']} tier. A ratio is the rival's time over ours.")
    for name in options.sections:
        torch.set_num_threads(1)
        sw.set_num_threads(1)
        module, function, *arguments = (SECTIONS | SWEEPS)[name.removeprefix(AVX2_PREFIX)].split(
            ":"
        )
        run = getattr(importlib.import_module(f"bench.sections.{module}"), function)
        contest, rows, start = Contest(options.effort, options.only), [], time.perf_counter()
        for row in run(contest, *arguments):
            rows.append(row)
            if name not in SWEEPS or options.only or min(row.ratios.values()) < 1:
                print(row, flush=True)
        for rival, reason in contest.skipped.items():
            print(f"Skipped {rival}: {reason}")
        print(f"-- {name}: {len(rows)} rows in {time.perf_counter() - start:.1f} s", flush=True)
        if options.saves:
            today = datetime.date.today().isoformat()
            Section(name, today, machine, _versions(), contest.skipped, rows).save()
    print(", ".join(f"{name} {version}" for name, version in _versions().items()))


if __name__ == "__main__":
    main()
