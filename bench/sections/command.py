"""The figures of bench/corpus.py, which runs in a process of its own because it forks."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator

from bench.contest import Contest
from bench.results import BUILD, ROOT, Row


def _report(part: str, *arguments: str) -> str:
    environment = {"SEQWAVE_CLI": str(BUILD / "cli/seqwave")} | dict(os.environ)
    # Huge pages slow a fork down, and a warm allocator would hide the command's own peak.
    unwanted = ("GLIBC_", "MALLOC_") if part == "memory" else ("GLIBC_",)
    environment = {k: v for k, v in environment.items() if not k.startswith(unwanted)}
    command = [sys.executable, str(ROOT / "bench/corpus.py"), "--only", part, *arguments]
    return subprocess.check_output(command, env=environment, text=True)


def _figure(report: str, pattern: str) -> float:
    (text,) = re.findall(pattern, report, re.MULTILINE)
    return float(text)


def speed(contest: Contest) -> Iterator[Row]:
    if contest.wants(workload := "The command, 10,000 files, two threads"):
        report = _report("speed", f"--rounds={max(1, round(3 * contest.effort))}")
        seconds = _figure(report, r"^  seqwave +([\d.]+) s")
        ratio = _figure(report, r"^  ratio +([\d.]+)")
        quarter = _figure(report, r"^  on a quarter .* (\d+) us a file")
        growth = _figure(report, r"^  seqwave .* (\d+) us a file") / quarter
        yield Row(workload, seconds, {"torchaudio script": ratio})
        workload = "The command, 10,000 files against 2,500"
        yield Row(workload, None, {"time per file": growth}, is_cost=True)


def memory(contest: Contest) -> Iterator[Row]:
    if contest.wants(workload := "The command on a three-hour file, worst preset"):
        peaks = re.findall(r"^  \w+ +([\d.]+) +([\d.]+)$", _report("memory"), re.MULTILINE)
        worst = max(float(peak) for layouts in peaks for peak in layouts)
        yield Row(workload, None, {"resident MB": worst}, is_cost=True)
