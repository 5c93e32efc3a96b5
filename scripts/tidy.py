"""Runs clang-tidy once on each C file. Needs `cmake --preset tidy`, which scripts/lint runs."""

import argparse
import json
import os
import platform
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
Job = tuple[Path, list[str]]

# For files that the preset does not build: the Python extension, and programs that tests compile.
OTHER_FLAGS = [
    "-std=c11",
    f"-I{ROOT}/include",
    *(f"-I{ROOT}/{folder}" for folder in ("acl/include", "cli", "src")),
    "-DPy_LIMITED_API=0x030B0000",
    f"-isystem{sysconfig.get_path('include')}",
]

# The header of each tier, with the machine and the flags that it needs.
TIERS = {
    "generic": (platform.machine(), []),
    "avx2": ("x86_64", ["-mavx2", "-mfma"]),
    "avx512": ("x86_64", ["-march=skylake-avx512"]),
    "neon": ("aarch64", []),
}


def built_flags() -> dict[Path, list[str]]:
    """A kernel is built many times over; it is checked as float32 on the first vector tier."""
    entries = json.loads((ROOT / "build/tidy/compile_commands.json").read_text())
    entries.sort(key=lambda entry: "SQW_TIER=generic" in entry["command"])
    flags: dict[Path, list[str]] = {}
    for entry in entries:
        if "SQW_REAL_BITS=64" not in entry["command"]:
            words = shlex.split(entry["command"])
            flags.setdefault(Path(entry["file"]).resolve(), words[1 : words.index("-o")])
    return flags


def simd_jobs() -> list[Job]:
    jobs = []
    for tier, (machine, flags) in TIERS.items():
        if machine != platform.machine():
            headers = Path(f"/usr/{machine}-linux-gnu/include")
            if not headers.is_dir():
                print(f"skipped the {tier} header: there is no {headers}")
                continue
            flags = [*flags, f"--target={machine}-linux-gnu", f"-isystem{headers}"]
        for bits in (32, 64):
            kernel = ["-xc", f"-I{ROOT}/src", f"-DSQW_TIER={tier}", f"-DSQW_REAL_BITS={bits}"]
            jobs.append((ROOT / "src/cpu/simd/simd.h", [*OTHER_FLAGS, *kernel, *flags]))
    return jobs


def passes(job: Job) -> bool:
    source, flags = job
    command = ["clang-tidy", "--quiet", str(source), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simd", action="store_true", help="also check each tier's header")
    parser.add_argument("sources", nargs="*", type=lambda name: Path(name).resolve())
    arguments = parser.parse_args()

    flags = built_flags()
    jobs = [(source, flags.get(source, OTHER_FLAGS)) for source in arguments.sources]
    if arguments.simd:
        jobs += simd_jobs()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, jobs)).count(False)
    print(f"clang-tidy: {len(jobs) - failures} passed, {failures} failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
