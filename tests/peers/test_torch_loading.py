"""What a first call imports, and files that torch saved.

Release 0.1.0 wrote the files in stored/. Add files for a new format; replace none.
"""

from pathlib import Path

import pytest
import torch
from signals import run_python

import seqwave as sw
import seqwave.torch as swt

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def saved():
    return torch.load(STORED / "modules-v1.pt", weights_only=False)


def test_stored_modules(saved):
    layers = saved["modules"]
    spectrum = layers["stft"](layers["pad"](saved["x"]))
    samples = sw.istft(spectrum, 8, 3, window=layers["stft"].window, length=90)
    y = layers["pool"](layers["conv"](layers["features"](samples)))
    torch.testing.assert_close(y, saved["y"])


def test_stored_batch(saved):
    assert saved["batch"].offsets.tolist() == [0, 30, 200]
    assert torch.equal(saved["batch"].values, saved["x"].ravel())


def test_stored_exported_program(saved):
    program = torch.export.load(STORED / "exported-v1.pt2").module()
    torch.testing.assert_close(program(saved["x"]), saved["y"])


def test_files_load_in_a_new_process_that_imports_seqwave_torch(tmp_path):
    x = torch.arange(20.0)
    torch.save(sw.Ragged(x, [0, 3, 20]), tmp_path / "batch.pt")
    torch.export.save(torch.export.export(swt.MirrorPad([[2, 0]]), (x,)), tmp_path / "pad.pt2")
    source = f"""
        import torch
        import seqwave.torch

        batch = torch.load("{tmp_path}/batch.pt", weights_only=True)
        pad = torch.export.load("{tmp_path}/pad.pt2").module()
        print(batch.lengths.tolist(), pad(batch.values)[:3].tolist())
    """
    assert run_python(source) == "[3, 17] [2.0, 1.0, 0.0]"


def test_first_calls_without_gradients_import_only_seqwave_even_from_many_threads():
    source = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        import torch
        import seqwave as sw

        x, before = torch.ones(999), set(sys.modules)
        calls = [lambda: sw.stft(x, 8), lambda: sw.Ragged(x, [0, 999])] * 2
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda call: call(), calls))
        print(sum(not name.startswith("seqwave") for name in set(sys.modules) - before))
    """
    assert int(run_python(source)) < 10
