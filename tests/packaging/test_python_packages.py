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


@pytest.fixture
def portable_wheel(package):
    if os.environ["SEQWAVE_CUDA"] != "OFF":
        pytest.skip("the wheel may hold the CUDA back end")
    return package("*-manylinux_2_28_*.whl")


def test_the_wheel_is_under_two_megabytes(portable_wheel):
    assert portable_wheel.stat().st_size < 2_000_000


@pytest.mark.parametrize(
    "order",
    [
        "seqwave torch sklearn mkl",
        "torch seqwave mkl sklearn",
        "mkl sklearn seqwave torch",
        "sklearn mkl torch seqwave",
    ],
)
def test_the_wheel_shares_a_process_with_openmp_runtimes(order, portable_wheel, monkeypatch):
    with zipfile.ZipFile(portable_wheel) as wheel:
        wheel.extractall("site")
    monkeypatch.setenv("PYTHONPATH", "site")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    script = Path(__file__).with_name("beside_openmp.py")
    subprocess.run(
        [ROOT / ".venv-peers/bin/python", script, *order.split()], check=True, timeout=200
    )


def test_a_free_threaded_python_is_refused_by_name():
    Path("sitecustomize.py").write_text(
        "import sysconfig; sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1"
    )
    ended = subprocess.run(
        [
            "cmake",
            "-S",
            ROOT,
            "-B",
            "build",
            "-DSKBUILD=2",
            f"-DPython_EXECUTABLE={sys.executable}",
        ],
        env=os.environ | {"PYTHONPATH": str(Path.cwd())},
        capture_output=True,
        text=True,
    )
    assert ended.returncode and "free-threaded Python" in " ".join(ended.stderr.split())


def test_the_sdist_holds_nothing_that_was_built(package):
    with tarfile.open(package("*.tar.gz")) as sdist:
        names = sdist.getnames()
    assert any(name.endswith("/LICENSE") for name in names)
    assert [name for name in names if re.search(r"/(build|dist|\.venv.*)/|\.(so|pyc)$", name)] == []
