"""Includes point one way."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# What a folder may include besides itself and the public headers.
ALLOWED = {
    "include": [],
    "src/base": [],
    "src/math": ["src/base"],
    "src/ops": ["src/math", "src/base"],
    "src/cpu": ["src/ops", "src/math", "src/base"],
    "src/cuda": ["src/ops", "src/math", "src/base"],
    "src/api": ["src/cpu", "src/cuda", "src/ops", "src/math", "src/base"],
    "acl": [],
    "cli": [],
    "python": ["cli/audio/container.h"],
    "bench": [],
    "examples": ["acl/include", "cli"],
    "tests/checkasm": ["tests/support", "src"],
    "tests/reference": ["tests/support"],
    "tests/support": ["tests/reference"],
}

# Where a name is looked for, after the file's own folder and its part of the project.
SEARCHED = ["include", "acl/include", "src"]

# System headers that have one home.
HOMES = {
    r".*intrin\.h|arm_neon\.h": "src/cpu/simd",
    r"omp\.h": "src/base/openmp.c",
    r"windows\.h": "src/base/system.c",
    r"cuda\w*\.h": "src/cuda",
}


def includes(folder):
    """Yields each source file in the folder with each name that it includes."""
    for source in sorted((ROOT / folder).rglob("*")):
        if source.suffix in {".c", ".h", ".cpp", ".cu", ".cuh"}:
            for name in re.findall(r'^\s*#\s*include\s*["<](.+)[">]', source.read_text(), re.M):
                yield source, name


def locate(source, name):
    """The project's file that the name stands for, or None for a system header."""
    part = ROOT / source.relative_to(ROOT).parts[0]
    bases = [source.parent, part, *(ROOT / base for base in SEARCHED)]
    if part.name in (
        "examples",
        "python",
    ):  # they borrow the command's modules, whose names src/ has too
        bases.insert(0, ROOT / "cli")
    return next(((base / name).resolve() for base in bases if (base / name).is_file()), None)


def test_every_folder_of_the_library_has_a_rule():
    assert {f"src/{path.name}" for path in (ROOT / "src").iterdir() if path.is_dir()} <= set(
        ALLOWED
    )


@pytest.mark.parametrize("folder", ALLOWED)
def test_direction(folder):
    allowed = [ROOT / other for other in (folder, "include", *ALLOWED[folder])]
    edges = [(source, locate(source, name)) for source, name in includes(folder)]
    assert edges
    assert [
        f"{source} includes {target}"
        for source, target in edges
        if target and not any(map(target.is_relative_to, allowed))
    ] == []


@pytest.mark.parametrize("back_end", ["src/cpu", "src/cuda"])
def test_families_do_not_include_each_other(back_end):
    families = {path for path in (ROOT / back_end).iterdir() if path.is_dir()}
    families -= {ROOT / "src/cpu/simd", ROOT / "src/cpu/matrix"}
    assert families
    assert [
        f"{source} includes {target}"
        for family in families
        for source, name in includes(family)
        if (target := locate(source, name)) and any(map(target.is_relative_to, families - {family}))
    ] == []


@pytest.mark.parametrize(("pattern", "home"), HOMES.items())
def test_machine_dependent_headers_stay_at_home(pattern, home):
    users = {source for source, name in includes("src") if re.fullmatch(pattern, name)}
    assert [source for source in users if not source.is_relative_to(ROOT / home)] == []
