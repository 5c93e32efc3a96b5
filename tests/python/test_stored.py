"""Files that a release wrote must keep loading. Add files for a new format; replace none."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from signals import alone, assert_same_bits, noise

import seqwave as sw

STORED = Path(__file__).with_name("stored")
WINDOW = np.linspace(0.5, 1, 12)
WEIGHT = np.arange(24, dtype=np.float32).reshape(3, 2, 4) / 16
# What each file holds, and the shape and type of a sequence for it.
PLANS = {
    "stft": (lambda: sw.Stft(16, 5, window=WINDOW, pad_mode="symmetric"), 99, "float32"),
    "istft": (lambda: sw.Istft(16, 5, window=WINDOW, length=30), (8, 9), "complex64"),
    "sequence_conv": (
        lambda: sw.SequenceConv(
            WEIGHT, WEIGHT[0, 1], padding_data=WEIGHT[:2, 0], groups=2, act="elu", act_param=0.5
        ),
        (9, 4),
        "float32",
    ),
    "features": (lambda: sw.Features("nemo", n_mels=8, win_length=12, window=WINDOW), 999, "f4"),
}


@pytest.mark.parametrize("name", PLANS)
def test_pickled_plan(name, rng):
    make, shape, dtype = PLANS[name]
    x = noise(rng, shape, dtype)
    plan = pickle.loads((STORED / f"{name}-v1.pickle").read_bytes())
    assert_same_bits(alone(plan, x), alone(make(), x))


def test_pickled_batch():
    batch = pickle.loads((STORED / "ragged-v1.pickle").read_bytes())
    assert_same_bits(batch, sw.Ragged(WEIGHT, [0, 2, 2, 3]))


def test_settings_text(rng):
    x = noise(rng, 2000)
    expected = sw.Features("kaldi", n_mels=40, f_min=33.3, snip_edges=False)(x)
    assert_same_bits(sw.Features.load(STORED / "settings-v1.txt")(x), expected)


def test_settings_of_version_1_are_written_as_they_were():
    text = (STORED / "settings-v1.txt").read_text(encoding="utf-8")
    assert sw.Features("kaldi", n_mels=40, f_min=33.3, snip_edges=False).settings == text


def test_settings_of_version_2(rng):
    options = {"dither": 1, "seed": 7, "deltas": 2, "stack_frames": 2, "mean": np.arange(13) / 3}
    x, plan = noise(rng, 2000), sw.Features("kaldi_mfcc", window="kaiser", **options)
    assert_same_bits(sw.Features.load(STORED / "settings-v2.txt")(x), plan(x))
    assert plan.settings == (STORED / "settings-v2.txt").read_text(encoding="utf-8")
    assert_same_bits(pickle.loads((STORED / "features-v2.pickle").read_bytes())(x), plan(x))


def ramp(*shape):
    return (np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 7 - 3) / 16


CHAINS = {
    "calls": lambda: sw.Chain(
        sw.Resample(8000, 16000),
        sw.Features("kaldi", n_mels=6),
        sw.SequenceConv(ramp(3, 6, 4), ramp(4), padding_start=-2, act="relu"),
    ),
    "layers": lambda: sw.Chain(
        sw.Stft(8, 2, window="hann"),
        sw.Istft(8, 2, window="hann"),
        sw.Plan("mirror_pad", paddings=[[2, 1]]),
        sw.SequenceConvTranspose(ramp(4, 1, 3), ramp(3), stride=2, padding=1),
        sw.Sum(
            sw.Chain(),
            sw.Chain(sw.Activation("elu", 0.5), sw.SequenceConv(ramp(3, 3, 3), algorithm="fast")),
            scale=0.3,
        ),
        sw.SequenceNorm("layer", ramp(3), epsilon=0.1),
        sw.Plan("sequence_pool", pool_type="std"),
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_saved_chain(name, rng):
    x = noise(rng, 999)
    expected = CHAINS[name]()(x)
    assert_same_bits(sw.Chain.load(STORED / f"{name}-v1.chain")(x), expected)
    assert_same_bits(pickle.loads((STORED / f"{name}-v1.pickle").read_bytes())(x), expected)
