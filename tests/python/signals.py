"""Inputs and comparisons that tests/python and tests/peers share."""

import os
import subprocess
import sys
import textwrap
import wave
from pathlib import Path

import numpy as np
import pytest

import seqwave as sw

ROOT = Path(__file__).parents[2]
PRESETS = ("whisper", "kaldi", "nemo", "librosa", "torchaudio")
STREAMABLE = {"dynamic_range": None, "clip_norm": None}


def data_path(name):
    """A file or folder of real recordings. Without it, the test is skipped."""
    folder = os.environ.get("SEQWAVE_TEST_DATA")
    if not folder or not (Path(folder) / name).exists():
        pytest.skip(f"needs {name} in the folder that SEQWAVE_TEST_DATA names")
    return Path(folder) / name


def read_pcm(path):
    with wave.open(str(path)) as file:
        assert (file.getnchannels(), file.getsampwidth()) == (1, 2)
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def read_float(path):
    return read_pcm(path) / np.float32(32768)


def noise(rng, shape, dtype="float32"):
    real = rng.uniform(-1, 1, shape)
    complex_type = np.dtype(dtype).kind == "c"
    return (real + 1j * rng.uniform(-1, 1, shape) if complex_type else real).astype(dtype)


def voice(rng, length):
    """A gliding buzz in syllables over a little noise: as wide in level as speech is."""
    t = np.arange(length) / 16000
    phase = 2 * np.pi * (rng.uniform(100, 200) * t + 5 * np.sin(5 * t))
    buzz = sum(np.sin(k * phase) / k for k in range(1, 25))
    return (0.2 * buzz * np.sin(9 * t) ** 2 + rng.normal(0, 2e-3, length)).astype(np.float32)


def relative_error(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    wide = expected.astype(np.result_type(expected, np.float64))
    return float(np.linalg.norm((actual - wide).ravel()) / (np.linalg.norm(wide.ravel()) or 1))


def assert_same_bits(actual, expected):
    if isinstance(expected, sw.Ragged):
        assert actual.offsets.tolist() == expected.offsets.tolist()
        actual, expected = actual.values, expected.values
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(
        np.frombuffer(actual.tobytes(), np.uint8), np.frombuffer(expected.tobytes(), np.uint8)
    )


def alone(plan, sequence):
    """The result for one sequence, with time first."""
    return plan(sw.Ragged.from_list([sequence])).values


def streamed(plan, sequence, rng, **flush_options):
    stream = plan.stream()
    cuts = np.sort(rng.integers(0, len(sequence) + 1, rng.integers(0, 12)))
    rows = [stream.push(chunk) for chunk in np.split(sequence, cuts)]
    return np.concatenate([*rows, stream.flush(**flush_options)])


def run_python(source, **environment):
    """What `source` prints in a new interpreter. A hang counts as a failure."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


# The alarm ends a child that hangs, so that it does not outlive the test.
FORK_AFTER_THREADS = """
import os, signal
import numpy as np
sw.set_num_threads(2)
x = np.random.default_rng(0).uniform(-1, 1, (4, 160000)).astype(np.float32)
plan = sw.Features("whisper")
expected = plan(x).tobytes()
for _ in range(2):
    if not (child := os.fork()):
        signal.alarm(120)
        os._exit(plan(x).tobytes() != expected)
    print(os.waitpid(child, 0)[1], plan(x).tobytes() == expected)
"""
