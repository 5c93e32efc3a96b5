"""The command line."""

import argparse

from bench.sections import AVX2_PREFIX, KERNELS, PARTS, SECTIONS, SWEEPS

AVX2_SECTIONS = [AVX2_PREFIX + name for name in KERNELS]
EVERYTHING = [*SECTIONS, *SWEEPS, "page"]
GROUPS = {**PARTS, "avx2": AVX2_SECTIONS}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Times seqwave against its rivals. Each section saves its figures in "
        "build/bench-results. `page` rewrites the parts of docs/performance.md that belong to the "
        "sections named with it, or on its own every part that has saved figures.",
        epilog="SEQWAVE_BUILD names the CMake build with the C rivals (default: build/release).",
    )
    known = ", ".join(dict.fromkeys([*EVERYTHING, *GROUPS, *AVX2_SECTIONS]))
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{known} (default: all)")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="only workloads with this name; saves nothing"
    )
    parser.add_argument(
        "--effort", type=float, default=1.0, help="scales the time spent on a workload (default: 1)"
    )
    parser.add_argument(
        "--mkl-as-is", action="store_true", help="let MKL see the CPU's vendor; saves nothing"
    )
    options = parser.parse_args()
    names = [name for given in options.sections for name in GROUPS.get(given, [given])]
    if unknown := [name for name in names if name not in EVERYTHING + AVX2_SECTIONS]:
        parser.error(f"the section is '{unknown[0]}', but must be one of {known}")
    options.saves = not (options.only or options.mkl_as_is)
    options.sections = names or [name for name in EVERYTHING if name != "page" or options.saves]
    return options
