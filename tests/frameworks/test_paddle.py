"""seqwave.paddle in the real Paddle, in its default mode."""

import json
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle.nn import initializer

import seqwave as sw
import seqwave.paddle as swp

pytestmark = pytest.mark.filterwarnings("error::seqwave.SeqwaveWarning")
RECORDED = Path(__file__).parents[1] / "conformance"
RNG = np.random.default_rng(0)
OFFSETS = [0, 3, 3, 10]


@pytest.fixture(autouse=True)
def no_parameters():
    swp.parameters.clear()


@pytest.fixture
def recorded():
    return np.load(RECORDED / "paddle-2.6.npz"), paddle.load(str(RECORDED / "paddle-2.6.pdparams"))


def noise(*shape, dtype="float32"):
    return paddle.to_tensor(RNG.uniform(-1, 1, shape), dtype, stop_gradient=False)


def batch():
    return sw.Ragged(noise(10, 4), OFFSETS)


def lod_tensor(rows, lod):
    tensor = paddle.base.core.DenseTensor()
    tensor.set(rows, paddle.CPUPlace())
    tensor.set_lod(lod)
    return tensor


def test_weights_of_paddle_2_load_into_the_function(recorded):
    case, weights = recorded
    swp.parameters.update(weights)
    x = lod_tensor(case["x"], json.loads(str(case["lod"]))[1:])
    hidden = swp.sequence_conv(x, 6, 4, act="tanh", name="first")
    y = swp.sequence_conv(hidden, 2, padding_start=-2, name="sequence_conv_0")
    np.testing.assert_allclose(y.values.numpy(), case["y"], atol=1e-6)


def test_weights_of_paddle_2_load_into_layers(recorded):
    case, weights = recorded
    net = paddle.nn.Sequential(
        swp.SequenceConv(5, 6, 4, act="tanh", name="first"),
        swp.SequenceConv(6, 2, padding_start=-2, name="sequence_conv_0"),
    )
    assert net.set_state_dict(weights, use_structured_name=False) == ([], [])
    y = net(sw.Ragged(case["x"], json.loads(str(case["lod"]))[1]))
    np.testing.assert_allclose(y.values.numpy(), case["y"], atol=1e-6)


def test_a_layer_that_misses_its_saved_name_warns(recorded):
    swp.parameters.update(recorded[1])
    with pytest.warns(sw.SeqwaveWarning, match=r"second\.w_0 was made anew.*first\.w_0"):
        swp.sequence_conv(batch(), 2, bias_attr=False, name="second")


def test_pooling_two_levels(recorded):
    case, lod = recorded[0], json.loads(str(recorded[0]["lod"]))
    pooled = swp.sequence_pool(lod_tensor(case["x"], lod), "max")
    np.testing.assert_array_equal(pooled.values.numpy(), case["pooled"])
    assert pooled.lod == json.loads(str(case["pooled_lod"]))

    rows = noise(11, 5)
    swp.sequence_pool(swp.sequence_pool(sw.Ragged(rows, lod), "sum"), "average").sum().backward()
    np.testing.assert_allclose(rows.grad.numpy()[:, 0], [1] * 3 + [1 / 3] * 8)


def test_gradients_are_those_of_paddles_convolution():
    x, layer = batch(), swp.SequenceConv(4, 6, act="tanh", bias_attr=initializer.Normal())
    seed, leaves = noise(10, 6).detach(), [x.values, layer.weight, layer.bias]
    weight = layer.weight.reshape([3, 4, 6]).transpose([2, 1, 0])
    dense = [
        paddle.nn.functional.conv1d(rows[None], weight, layer.bias, padding=1, data_format="NLC")[0]
        for rows in (x[0], x[2])
    ]
    expected = paddle.grad(paddle.concat(dense).tanh(), leaves, seed)
    for found, wanted in zip(paddle.grad(layer(x).values, leaves, seed), expected, strict=True):
        np.testing.assert_allclose(found.numpy(), wanted.numpy(), atol=1e-5)


@pytest.mark.parametrize("as_layer", [False, True])
def test_param_attr(as_layer):
    attributes = {
        "param_attr": paddle.ParamAttr(
            f"kernel{as_layer}", initializer.Constant(2), learning_rate=0.5
        ),
        "bias_attr": paddle.ParamAttr(
            f"offset{as_layer}", initializer.Constant(3), trainable=False
        ),
    }
    x = sw.Ragged(np.ones((5, 1), np.float32), [0, 5])
    if as_layer:
        layer = swp.SequenceConv(1, 1, 1, **attributes)
        y, (weight, bias) = layer(x), layer.parameters()
    else:
        y, (weight, bias) = swp.sequence_conv(x, 1, 1, **attributes), swp.parameters.values()
    assert (weight.name, bias.name) == (f"kernel{as_layer}", f"offset{as_layer}")
    assert y.values.numpy().ravel().tolist() == [5] * 5
    y.values.sum().backward()
    paddle.optimizer.SGD(0.1, [weight, bias]).step()
    assert (weight.item(), bias.item()) == (1.75, 3)


def test_a_named_parameter_is_made_once_and_a_nameless_one_warns():
    x = batch()
    first, second = (swp.sequence_conv(x, 2, name="conv").values for _ in range(2))
    assert list(swp.parameters) == ["conv.w_0", "conv.b_0"]
    assert paddle.equal_all(first, second)
    with pytest.warns(sw.SeqwaveWarning, match="no optimizer can reach it"):
        swp.sequence_conv(x, 2)
    with pytest.raises(ValueError, match=r"conv\.w_0 has shape \[12, 2\]"):
        swp.sequence_conv(x, 3, name="conv")


@pytest.mark.parametrize("rate", [16000, 8000])
def test_features_have_the_slope_of_their_result(rate):
    features, x = swp.Features("kaldi", dtype="float64"), noise(3000, dtype="float64")
    y = features(sw.Ragged(x, [0, 1000, 3000]), sample_rate=rate).values
    seed, direction = RNG.normal(size=y.shape), RNG.normal(size=3000)
    (found,) = paddle.grad(y, x, paddle.to_tensor(seed))
    ahead, behind = (
        features.plan(
            sw.Ragged(x.numpy() + h * direction, [0, 1000, 3000]), sample_rate=rate
        ).values
        for h in (1e-7, -1e-7)
    )
    assert found.numpy() @ direction == pytest.approx(
        ((ahead - behind) * seed).sum() / 2e-7, rel=1e-3
    )


def test_a_plain_function_takes_a_tensor_but_drops_no_gradient():
    x = noise(2, 64)
    assert type(sw.stft(x.detach(), 8)) is np.ndarray
    calls = [
        lambda: sw.stft(x, 8),
        lambda: sw.stft(x.detach(), 64, window=x[0]),
        lambda: sw.sequence_pool(batch(), "sum"),
        lambda: sw.SequenceConv(noise(3, 4, 2)),
    ]
    for call in calls:
        with pytest.raises((TypeError, ValueError), match="gradient"):
            call()


@pytest.mark.parametrize("width", [2, 5000])
def test_packing_and_padding_keep_the_gradient(width):
    clips = [noise(3, width), noise(5, width)]
    padded = sw.Ragged.from_list(clips).to_padded()
    swp.sequence_pool(sw.Ragged.from_padded(padded, [3, 5]), "average").sum().backward()
    np.testing.assert_allclose(clips[1].grad.numpy(), 0.2)


def test_a_result_is_padded_to_a_tensor_in_evaluation_too():
    x, layer = batch(), swp.SequenceConv(4, 2)
    with paddle.no_grad():
        evaluated = layer(x).to_padded()
    assert paddle.equal_all(evaluated, layer(x).to_padded())


def test_an_input_that_changed_before_backward_is_refused():
    rows = noise(10, 4) * 1
    y = swp.SequenceConv(4, 2)(sw.Ragged(rows, OFFSETS)).values
    rows.scale_(2)
    with pytest.raises((RuntimeError, OSError), match="input was changed in place"):
        y.sum().backward()


def test_a_second_derivative_is_refused():
    x = noise(1, 800)
    (slope,) = paddle.grad(swp.Features("kaldi")(x).square().sum(), x, create_graph=True)
    with pytest.raises((RuntimeError, OSError), match="no second derivative"):
        slope.sum().backward()


def test_a_static_graph_is_refused_by_name():
    layer = paddle.jit.to_static(swp.Features("kaldi"), full_graph=True)
    with pytest.raises(RuntimeError, match="dynamic mode"):
        layer(noise(1, 800))
