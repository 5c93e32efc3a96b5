"""Programs built against an earlier release keep working."""

import subprocess
import sys
from pathlib import Path

import abi
import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def interface(prefix):
    if sys.maxsize < 2**32:
        pytest.skip("the layouts are recorded for 64-bit machines")
    return abi.describe(prefix)


def test_nothing_recorded_has_changed_or_gone(interface):
    assert sorted(abi.recorded() - interface) == []


def test_additions_are_recorded(interface):
    assert sorted(interface - abi.recorded()) == [], abi.__doc__


def test_the_libraries_export_exactly_what_the_headers_declare(prefix):
    exported = set().union(*map(abi.exported, abi.libraries(prefix)))
    assert exported == set(abi.functions(abi.declarations(prefix)))


def test_the_static_library_keeps_to_its_prefix(prefix):
    (archive,) = prefix.rglob("libseqwave.a")
    symbols = abi.output("nm", "-g", "--defined-only", "--format=just-symbols", archive).split()
    assert "sqw_run" in symbols
    assert [name for name in symbols if not name.startswith("sqw_")] == []


def test_the_names_of_python_and_the_command_are_those_recorded(prefix):
    python = HERE.parents[1] / ".venv-peers/bin/python"  # which has torch and pyarrow
    names = set(abi.output(python, HERE / "names.py", prefix / "bin/seqwave").splitlines())
    recorded = set((HERE / "names.txt").read_text().splitlines())
    assert sorted(recorded - names) == [], "these have changed or gone"
    assert sorted(names - recorded) == [], "add these to names.txt"


@pytest.mark.parametrize("with_todays_headers", [False, True])
@pytest.mark.parametrize(
    ("client", "release"),
    [("frozen_client.c", "0.1.0"), ("frozen_structs.c", "0.1.0"), ("frozen_client_0_2.c", "0.2.0")],
)
def test_a_frozen_c_client(compile_c, client, release, with_todays_headers):
    """With its release's headers, which are never edited, it stands for a binary of that time."""
    headers = None if with_todays_headers else HERE / f"headers-{release}"
    assert abi.output(compile_c(HERE / client, headers)) == "ok\n"


@pytest.mark.parametrize("client", ["frozen_client.py", "frozen_client_0_2.py"])
def test_a_frozen_python_client(client, tmp_path):
    command = [sys.executable, "-Werror", HERE / client]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "ok\n"
