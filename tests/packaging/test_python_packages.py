"""Each way to install the Python package works in a new environment."""

import os
import re
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["*.whl", "*.tar.gz", "git"])
def test_an_installed_package_runs_the_readme(source, package, git_url):
    venv.create("venv")
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    requirement = f"git+{git_url}" if source == "git" else package(source)
    subprocess.run([*pip, "install", "--no-compile", requirement], check=True)
    installed = subprocess.check_output([*pip, "list", "--format=freeze"], text=True)
    assert re.findall("(.*)==", installed) == ["numpy", "seqwave"]

    example = re.search("```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    subprocess.run(["venv/bin/python", "-c", example], check=True)
    subprocess.run(["venv/bin/python", ROOT / "tests/interface/frozen_client.py"], check=True)


def test_the_wheel_is_typed_and_serves_every_later_python(package):
    with zipfile.ZipFile(package("*-cp311-abi3-*.whl")) as wheel:
        names = wheel.namelist()
    assert "seqwave/py.typed" in names
    assert [name for name in names if not re.match(r"seqwave(/|-.*\.dist-info/)", name)] == []


def test_the_cpu_wheel_is_under_two_megabytes(package):
    if os.environ["SEQWAVE_CUDA"] != "OFF":
        pytest.skip("the wheel may hold the CUDA back end")
    assert package("*.whl").stat().st_size < 2_000_000


def test_the_sdist_holds_nothing_that_was_built(package):
    with tarfile.open(package("*.tar.gz")) as sdist:
        names = sdist.getnames()
    assert any(name.endswith("/LICENSE") for name in names)
    assert [name for name in names if re.search(r"/(build|dist|\.venv.*)/|\.(so|pyc)$", name)] == []
