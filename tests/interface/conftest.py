import os
import subprocess
from pathlib import Path

import abi
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """build/release, installed: what a user compiles against."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", ROOT / "build/release", "--prefix", folder], check=True)
    return folder


@pytest.fixture
def compile_c(prefix, tmp_path):
    """Builds a C file against the installed libraries and returns the program.

    `headers` names a folder to use in place of the installed headers.
    """

    def build(source, headers=None):
        (lib,) = {path.parent for path in prefix.rglob("libseqwave.so")}
        program = tmp_path / "program"
        flags = ["-std=c11", "-Wall", "-Wextra", "-Werror"]
        includes = [f"-I{headers}"] if headers else abi.include_flags(prefix)
        libraries = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lseqwave_acl", "-lseqwave", "-lm"]
        compiler = os.environ.get("CC", "cc")
        subprocess.run([compiler, *flags, *includes, source, *libraries, "-o", program], check=True)
        return program

    return build
