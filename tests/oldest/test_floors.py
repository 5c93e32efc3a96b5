"""The package beside the oldest versions that it allows, which requirements.txt installs."""

import importlib.metadata
import itertools
import tomllib

import pytest
import torch
from packaging.requirements import Requirement
from packaging.version import Version
from signals import FORK_AFTER_THREADS, ROOT, run_python

import seqwave as sw
import seqwave.torch as swt


def requirements():
    file = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = itertools.chain(*file["project"]["optional-dependencies"].values())
    return [*file["build-system"]["requires"], *file["project"]["dependencies"], *extras]


@pytest.mark.parametrize("requirement", list(map(Requirement, requirements())), ids=str)
def test_every_floor_is_installed(requirement):
    (floor,) = requirement.specifier
    assert Version(importlib.metadata.version(requirement.name)) == Version(floor.version)


@pytest.mark.parametrize("imports", ["torch, seqwave as sw", "seqwave as sw, torch"])
def test_either_order_of_imports(imports):
    source = f"""import {imports}
clips, window = torch.randn(4, 16000), torch.hann_window(400)
expected = torch.stft(clips, 400, window=window, return_complex=True)
torch.testing.assert_close(sw.stft(clips, 400, window=window), expected, rtol=0, atol=1e-4)
"""
    assert run_python(source + FORK_AFTER_THREADS).splitlines() == ["0 True", "0 True"]


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_the_manuals_ragged_model_compiles_with_one_flag():
    model = torch.nn.Sequential(
        swt.Features("kaldi", n_mels=40),
        swt.SequenceConv(40, 64, filter_size=5, act="relu"),
        swt.SequencePool("max"),
        torch.nn.Linear(64, 10),
    )
    clips = sw.Ragged.from_list([torch.randn(16000) / 10, torch.randn(4321) / 10])
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        results = compiled(clips), model(clips)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), model[1].weight) for y in results))
