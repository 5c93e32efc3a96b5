"""Starts the measurements in an environment that gives the rivals their best case."""

import argparse
import os
import subprocess
import sys

import seqwave as sw
from bench.options import AVX2_SECTIONS, parse_options
from bench.results import BUILD, ROOT

BEST_CASE = {
    # A warm allocator: freed memory stays mapped, on huge pages, so no call pays for page faults.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MKL_THREADING_LAYER": "sequential",
    "OPENBLAS_NUM_THREADS": "1",
}
# OpenBLAS falls back to AVX2 on a CPU newer than itself.
WITH_AVX512 = {"OPENBLAS_CORETYPE": "SkylakeX"}
HELD_TO_AVX2 = {
    "SEQWAVE_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def _measure(sections: list[str], options: argparse.Namespace, settings: dict[str, str]) -> None:
    environment = os.environ | BEST_CASE | settings
    arguments = [*sections, f"--only={options.only}", f"--effort={options.effort}"]
    if options.mkl_as_is:
        arguments.append("--mkl-as-is")
    else:
        intel_path = BUILD / "bench/libmkl_intel_path.so"
        if not intel_path.exists():
            sys.exit(f"{intel_path} is missing: run `make bench`, or set SEQWAVE_BUILD")
        environment["LD_PRELOAD"] = f"{intel_path} {os.environ.get('LD_PRELOAD', '')}"
    command = [sys.executable, "-m", "bench.measure", *arguments]
    if status := subprocess.run(command, env=environment, cwd=ROOT, check=False).returncode:
        sys.exit(f"The measurement ended with status {status}")


def main() -> None:
    options = parse_options()
    held = [name for name in options.sections if name in AVX2_SECTIONS]
    tier = sw.info()["isa"]
    if free := [name for name in options.sections if name not in (*held, "page")]:
        _measure(free, options, WITH_AVX512 if tier == "avx512" else {})
    if held and tier != "avx512":
        print(f"Skipped the run held to AVX2: the best tier here is {tier}")
    elif held:
        _measure(held, options, HELD_TO_AVX2)
    if "page" in options.sections:
        from bench.page import write_page

        write_page([name for name in options.sections if name != "page"])


main()
