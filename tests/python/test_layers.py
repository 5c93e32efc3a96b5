"""Activation, SequenceNorm and SequenceConvTranspose as plans and streams."""

import pickle

import numpy as np
import pytest
from signals import assert_same_bits, noise

import seqwave as sw


def streamed(stream, x, rows):
    pushed = [stream.push(x[first : first + rows]) for first in range(0, len(x), rows)]
    return np.concatenate([*pushed, stream.flush()])


@pytest.mark.parametrize("plan", [sw.Activation("log_softmax"), sw.SequenceNorm("layer")], ids=repr)
def test_a_stream_takes_its_type_and_width_from_the_first_chunk(plan, rng):
    stream = plan.stream()
    for width, dtype in ((5, "float32"), (300, "float64"), (300, "float32")):
        x = noise(rng, (40, width), dtype)
        assert_same_bits(streamed(stream, x, 7), plan(x))
        stream.reset()
    stream.push(x)
    with pytest.raises(ValueError, match=r"chunk.*rows of 300"):
        stream.push(x[:, :9])
    with pytest.raises(TypeError, match="chunk is float64"):
        stream.push(x.astype(np.float64))


def test_an_activation_takes_samples(rng):
    plan, x = sw.Activation("tanh"), noise(rng, 99)
    expected = plan(x[:, None])[:, 0]
    np.testing.assert_allclose(expected, np.tanh(x), rtol=1e-6)
    assert_same_bits(plan(x), expected)
    assert_same_bits(plan(x[::-2]), expected[::-2])
    assert_same_bits(plan(sw.Ragged(x, [0, 9, 99])).values, expected)
    assert_same_bits(streamed(plan.stream(), x, 10), expected)
    with pytest.raises(ValueError, match="need rows of channels"):
        sw.Activation("softmax")(x)


def test_an_instance_norm_is_refused_on_a_stream():
    with pytest.raises(ValueError, match="kind is instance"):
        sw.SequenceNorm("instance").stream()


@pytest.mark.parametrize("algorithm", ["direct", "fast"])
def test_an_upsampling_layer_streams_and_pickles(algorithm, rng):
    weight, x = noise(rng, (8, 64, 32)), noise(rng, (100, 64))
    plan = sw.SequenceConvTranspose(weight, stride=4, padding=2, algorithm=algorithm)
    assert ("Winograd" in str(plan)) == (algorithm == "fast")
    assert plan(x).shape == (400, 32)
    assert_same_bits(streamed(pickle.loads(pickle.dumps(plan)).stream(), x, 16), plan(x))
