"""The manual's commands run, and so do its fenced `c` and `python` examples, as whole programs."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import seqwave as sw

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def fenced(language):
    """Each block is a program of its own, except that those of the first page make one."""
    pattern = re.compile(rf"^ *```{language}\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
    for page in PAGES:
        text = page.read_text()
        if page.name == "first-steps.md" and language == "python":
            yield pytest.param("".join(pattern.findall(text)), id=page.name)
            continue
        for block in pattern.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            yield pytest.param(textwrap.dedent(block[1]), id=f"{page.name}:{line}")


@pytest.fixture
def run(tmp_path):
    """Runs a command in a folder that, like a checkout, has the clips in examples/clips."""
    shutil.copytree(ROOT / "examples/clips", tmp_path / "examples/clips")
    return lambda *command: (
        subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, timeout=300).returncode
    )


@pytest.mark.parametrize("code", list(fenced("c")))
def test_c_example(code, compile_c, run, tmp_path):
    source = tmp_path / "example.c"
    source.write_text(code)
    assert run(compile_c(source)) == 0


def python_for(code):
    """A program that needs only NumPy runs where there is nothing else to lean on."""
    modules = set(re.findall(r"^\s*(?:import|from) ([\w.]+)", code, re.MULTILINE))
    light = {"seqwave", "seqwave.compat", "numpy", *sys.stdlib_module_names}
    name = min(modules & {"mindspore", "paddle"}, default="test" if modules <= light else "peers")
    return ROOT / f".venv-{name}/bin/python"


@pytest.mark.parametrize("code", list(fenced("python")))
def test_python_example(code, run, tmp_path):
    script = tmp_path / "example.py"
    script.write_text(code)
    assert run(python_for(code), script) == 0


@pytest.mark.parametrize("code", [b for b in fenced("sh") if b.values[0].startswith("seqwave ")])
def test_commands(code, prefix, run, tmp_path):
    """Beside the files that the manual's commands take for granted."""
    clips = tmp_path / "examples/clips"
    shutil.copy(clips / "synthetic-2.wav", tmp_path / "talk.wav")
    shutil.copytree(clips, tmp_path / "recordings")
    for name, shape in {"matrix": (3, 4), "rows": (4, 2), "weight": (3, 2, 5)}.items():
        np.save(tmp_path / name, np.ones(shape, np.float32))
    (tmp_path / "train.tsv").write_text("path\tsentence\nsynthetic-1.wav\tHello.\n")
    np.save(tmp_path / "spec", np.ones((201, 1101), np.complex64))
    np.save(tmp_path / "mels", np.ones((9, 80), np.float32))
    sw.Chain(sw.Features("kaldi")).save(tmp_path / "net.chain")
    sw.Chain(sw.SequenceConv(np.ones((1, 80, 1), np.float32))).save(tmp_path / "vocoder.chain")
    assert run("sh", "-ec", f'PATH="{prefix}/bin:$PATH"\n{code}') == 0


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example_script(script, run):
    briefly = ["--epochs=2"] if '"--epochs"' in script.read_text() else []
    assert run(python_for(script.read_text()), script, *briefly) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
