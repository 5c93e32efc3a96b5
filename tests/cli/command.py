"""Runs the command that $SEQWAVE_CLI names, and makes its inputs."""

import json
import os
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import seqwave as sw

ROOT = Path(__file__).resolve().parents[2]
CLI = Path(os.environ.get("SEQWAVE_CLI", ROOT / "build/release/cli/seqwave")).resolve()
DATA = Path(folder).resolve() if (folder := os.environ.get("SEQWAVE_TEST_DATA")) else None
PRESETS = [
    "whisper",
    "kaldi",
    "nemo",
    "librosa",
    "torchaudio",
    "kaldi_mfcc",
    "librosa_mfcc",
    "hifigan",
]

needs_data = pytest.mark.skipif(DATA is None, reason="SEQWAVE_TEST_DATA is not set")


def run(words, *more, status=0, **options):
    """`words` is split at spaces, and `more` is not. A `status` of None allows any."""
    options.setdefault("input", None if "stdin" in options else b"")
    done = subprocess.run([CLI, *words.split(), *more], capture_output=True, timeout=120, **options)
    done.messages = done.stderr.decode(errors="replace")
    assert status in (None, done.returncode), done.messages
    assert "Sanitizer" not in done.messages, done.messages  # whose status is 1 too
    return done


def result(words, *more, **options):
    run(words, *more, "-o", "result.npy", **options)
    return np.load("result.npy")


def refusal(words, *more, status=1, **options):
    """The messages of a run that must fail and leave nothing behind."""
    before = sorted(os.listdir())
    done = run(words, *more, "-o", "refused.npy", status=status, **options)
    assert sorted(os.listdir()) == before
    return done.messages


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, shape).astype(np.float32)


def record(path, length=4000, rate=16000, channels=1, seed=0, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        options.setdefault("format", path.suffix[1:])
        soundfile.write(file, noise(length, channels, seed=seed), rate, **options)
    return path


def samples_of(path, rate=None):
    """The recipe of docs/command-line.md."""
    with open(path, "rb") as file:
        channels, source_rate = soundfile.read(file, dtype="float32", always_2d=True)
    mono = channels.mean(axis=1, dtype=np.float32)
    return mono if rate in (None, source_rate) else soxr.resample(mono, source_rate, rate, "HQ")


def features_of(path, preset="kaldi", **overrides):
    plan = sw.Features(preset, **overrides)
    return plan(samples_of(path, plan.sample_rate))


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)


def assert_same_after_resampling(actual, expected):
    """Away from x86-64, two builds of libsoxr may fuse different multiplications."""
    if platform.machine() == "x86_64":
        assert_same_bits(actual, expected)
    else:
        assert np.linalg.norm(actual - expected) <= 1e-2 * np.linalg.norm(expected)


def manifest(path="out/manifest.jsonl"):
    header, *rows = map(json.loads, Path(path).read_text(encoding="utf-8").split("\n")[:-1])
    return header, {row["output"]: row for row in rows}


def files_in(folder="out"):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())
