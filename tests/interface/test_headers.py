"""Each installed header compiles alone, twice over, in both languages."""

import subprocess

import abi
import pytest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wundef", "-Werror", "-fsyntax-only"]


@pytest.mark.parametrize("compiler", ["cc", "clang"])
@pytest.mark.parametrize(
    ("language", "standard"), [("c", "c11"), ("c++", "c++11"), ("c++", "c++20")]
)
def test_each_header_stands_alone(prefix, compiler, language, standard):
    headers = sorted(prefix.rglob("*.h"))
    assert {"seqwave.h", "acl.h", "acl_stft.h"} <= {header.name for header in headers}
    command = [
        compiler,
        f"-std={standard}",
        *STRICT,
        *abi.include_flags(prefix),
        "-x",
        language,
        "-",
    ]
    for header in headers:
        source = f'#include "{header}"\n' * 2
        subprocess.run(command, input=source, text=True, check=True)


def test_the_main_header_includes_all_the_others(prefix):
    main = prefix / "include/seqwave/seqwave.h"
    for header in set(main.parent.glob("*.h")) - {main}:
        assert f'#include "seqwave/{header.name}"' in main.read_text()
