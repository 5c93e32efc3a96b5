"""Another project can use the C library in each of the usual ways."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
CONSUMER = Path(__file__).with_name("consumer")
FEATURES = "80 100 -1.500\n"
NULL_POINTER = "161001\n"


def run(*command):
    return subprocess.check_output(command, text=True)


def is_shared(program):
    return "libseqwave" in run("objdump", "-p", program)


@pytest.fixture(params=["moved", "deb"])
def prefix(request, package, tmp_path):
    """An installed tree that is no longer where it was installed, or the contents of the .deb."""
    if request.param == "deb":
        run("dpkg-deb", "--extract", package("*.deb"), "root")
        return tmp_path / "root/usr"
    run("cmake", "--install", ROOT / "build/release", "--prefix", tmp_path / "first")
    return (tmp_path / "first").rename(tmp_path / "moved")


def check_cmake_consumer(*definitions):
    subprocess.run(["cmake", "-GNinja", "-S", CONSUMER, "-B", "out", *definitions], check=True)
    subprocess.run(["cmake", "--build", "out"], check=True)
    assert run("out/shared") == run("out/static") == FEATURES
    assert is_shared("out/shared")
    assert not is_shared("out/static")


def test_find_package(prefix):
    check_cmake_consumer(f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run("out/acl") == NULL_POINTER


def test_fetch_content(git_url):
    check_cmake_consumer(f"-DSEQWAVE_GIT_URL={git_url}")


@pytest.mark.parametrize("build_type", ["", "Debug"])
def test_the_library_is_optimised_in_a_project_that_is_not(git_url, build_type):
    settings = [f"-DCMAKE_BUILD_TYPE={build_type}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run("cmake", "-GNinja", "-S", CONSUMER, "-B", "out", f"-DSEQWAVE_GIT_URL={git_url}", *settings)
    entries = json.loads(Path("out/compile_commands.json").read_text())
    plain = {Path(e["file"]) for e in entries if "-O3" not in e["command"].split()}
    assert plain == {CONSUMER / "main.c"}
    assert any("/kernels/" in entry["file"] for entry in entries)


@pytest.mark.parametrize(
    ("module", "source", "static", "expected"),
    [
        ("seqwave", "main.c", False, FEATURES),
        ("seqwave", "main.c", True, FEATURES),
        ("seqwave-acl", "acl.c", False, NULL_POINTER),
    ],
)
def test_pkg_config(prefix, monkeypatch, module, source, static, expected):
    folder = next(prefix.rglob("pkgconfig"))
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(folder))
    flags = run("pkg-config", "--cflags", "--libs", module, *["--static"] * static)
    linking = "-static" if static else f"-Wl,-rpath,{folder.parent}"
    run("cc", CONSUMER / source, *shlex.split(flags), linking, "-o", "program")
    assert run("./program") == expected
    assert is_shared("program") != static


def test_the_command(prefix):
    clip = min((ROOT / "examples/clips").glob("*.wav"))
    run(prefix / "bin/seqwave", "features", "--preset", "whisper", clip, "-o", "features.npy")
    features = np.load("features.npy")
    assert features.shape[0] == 80
    assert np.ptp(features) == pytest.approx(2, abs=1e-5)  # speech fills Whisper's 80 dB
    assert list(prefix.glob("share/man/man1/seqwave.1*"))


def test_nothing_installed_leads_back_to_the_checkout(prefix):
    files = [path for path in prefix.rglob("*") if path.suffix in {".pc", ".cmake"}]
    assert files
    assert [path for path in files if str(ROOT) in path.read_text()] == []
    for binary in (prefix / "bin/seqwave", *prefix.rglob("*.so")):
        assert str(ROOT) not in run("objdump", "-p", binary)


def test_an_old_libgomp_is_enough(prefix):
    """torch 2.6 brings one without OpenMP 5, and a process uses the first that it loads."""
    assert "OMP_5" not in run("objdump", "-p", next(prefix.rglob("libseqwave.so")))


def test_apt_accepts_the_deb(package):
    depends = run("dpkg-deb", "--field", package("*.deb"), "Depends")
    assert all(name in depends for name in ("libsndfile", "libavformat", "libswresample"))
    assert "Inst seqwave" in run(
        "apt-get", "install", "--simulate", "--reinstall", package("*.deb")
    )
