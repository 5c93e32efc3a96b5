"""seqwave.load and seqwave.plot. The formats are in tests/cli/test_formats.py."""

import io
import sys

import numpy as np
import pytest
import soundfile
import soxr
from signals import assert_same_bits, noise

import seqwave as sw


@pytest.fixture
def stereo(tmp_path, rng):
    def write(name):
        soundfile.write(tmp_path / name, noise(rng, (300_001, 2)), 44100)
        return tmp_path / name, soundfile.read(tmp_path / name, dtype="float32")[0]

    return write


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
@pytest.mark.parametrize("rate", [None, 16000])
def test_mixing_resampling_and_cutting(name, rate, stereo):
    path, frames = stereo(name)
    mono = frames.mean(axis=1, dtype=np.float32)
    expected = soxr.resample(mono, 44100, rate) if rate else mono
    samples, found = sw.load(path, rate)
    assert found == (rate or 44100)
    assert_same_bits(samples, expected)
    assert_same_bits(
        sw.load(path, rate, start=3, duration=1.5)[0], expected[3 * found :][: found * 3 // 2]
    )
    assert_same_bits(sw.load(path, rate, start=6, duration=1)[0], expected[6 * found :])
    assert_same_bits(sw.load(io.BytesIO(path.read_bytes()), channel=1)[0], frames[:, 1])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"channel": 2}, ValueError, r"a\.wav: channel is 2, but its channels are 0 to 1"),
        ({"channel": -1}, ValueError, "channel is -1"),
        ({"start": 7}, ValueError, r"starts at 7\.000 s, but the recording has 6\.803 s"),
        ({"start": 6, "duration": 2}, ValueError, r"ends at 8\.000 s"),
        ({"start": -1}, ValueError, "start is -1"),
        ({"duration": float("nan")}, ValueError, "duration is nan"),
        ({"sample_rate": 0}, ValueError, "sample_rate is 0"),
        ({"sample_rate": 100}, ValueError, "within a factor of 256"),
        ({"sample_rate": "16k"}, TypeError, "sample_rate"),
    ],
)
def test_refusals(options, error, words, stereo):
    with pytest.raises(error, match=words):
        sw.load(stereo("a.wav")[0], **options)


def test_files_that_are_no_recordings(tmp_path):
    with pytest.raises(FileNotFoundError):
        sw.load(tmp_path / "gone.wav")
    for contents, words in [(b"", "it is empty"), (b"some words" * 9, "no audio format")]:
        (tmp_path / "a.wav").write_bytes(contents)
        with pytest.raises(ValueError, match=words):
            sw.load(tmp_path / "a.wav")


def test_without_pyav_libsndfile_reads_what_it_can(stereo, monkeypatch):
    path, frames = stereo("a.flac")
    monkeypatch.setitem(sys.modules, "av", None)
    assert_same_bits(sw.load(path, channel=0)[0], frames[:, 0])
    for contents in (2 * path.read_bytes(), b"\0\0\0\x20ftypM4A " + bytes(99)):
        with pytest.raises(ValueError, match="the package av"):
            sw.load(io.BytesIO(contents))


@pytest.mark.parametrize(
    ("plan", "labels", "top"),
    [
        (sw.Features("whisper"), ("mel band", "log value"), 79.5),
        (sw.Features("kaldi_mfcc", stack_frames=2), ("coefficient", "value"), 25.5),
        (sw.Features("torchaudio", n_mels=0), ("frequency (Hz)", "dB"), 8020),
    ],
)
def test_plot(plan, labels, top, rng):
    pytest.importorskip("matplotlib").use("agg")
    x = noise(rng, 32000)
    dense, ragged = (sw.plot(y, plan) for y in (plan(x), plan(sw.Ragged.from_list([x]))[0]))
    assert (dense.get_xlabel(), dense.get_ylabel(), dense.figure.axes[1].get_ylabel()) == (
        "time (s)",
        *labels,
    )
    assert (dense.get_xlim()[1], dense.get_ylim()[1]) == (pytest.approx(2, abs=0.03), top)
    assert np.array_equal(dense.images[0].get_array(), ragged.images[0].get_array())
    with pytest.raises(ValueError, match="one clip's frames"):
        sw.plot(plan(x[None]), plan)
