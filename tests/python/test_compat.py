import numpy as np
import pytest
from signals import assert_same_bits, noise

import seqwave as sw
from seqwave import compat
from seqwave.compat import ParamAttr


@pytest.fixture
def batch(rng):
    yield sw.Ragged(noise(rng, (9, 10)), [[0, 4, 9]])
    compat.parameters.clear()


def test_default_parameters_are_xavier_uniform_and_zero(batch):
    np.random.seed(0)
    y = compat.sequence_conv(batch, 50, 4, param_attr=ParamAttr("w"), bias_attr=ParamAttr("b"))
    weight, bias = compat.parameters["w"], compat.parameters["b"]
    bound = np.sqrt(6 / (40 + 50))
    assert weight.shape == (40, 50) and 0.99 * bound < abs(weight).max() <= bound
    assert weight.std() == pytest.approx(bound / np.sqrt(3), rel=0.05)
    assert bias.tolist() == [0] * 50
    assert_same_bits(y, sw.sequence_conv(batch, weight, bias))


def test_only_named_parameters_are_kept(batch):
    def run(**options):
        return compat.sequence_conv(batch, 2, **options).values

    assert not np.array_equal(run(), run())
    assert not compat.parameters
    assert_same_bits(run(param_attr="w"), run(param_attr=ParamAttr("w"), padding=False, name="a"))


def test_saved_weights_are_loaded_by_name(batch, rng):
    compat.parameters["conv.w_0"] = weight = noise(rng, (30, 2))
    y = compat.sequence_conv(batch, 2, param_attr="conv.w_0", bias_attr=False, act="tanh")
    assert_same_bits(y, sw.sequence_conv(batch, weight, act="tanh"))
    with pytest.raises(ValueError, match=r"conv.w_0 has shape \[30, 2\]"):
        compat.sequence_conv(batch, 3, param_attr="conv.w_0")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"input": [[1.0]]}, TypeError),
        ({"input": np.zeros((2, 2))}, TypeError),
        ({"input": np.zeros((2, 2))}, ValueError),
        ({"input": sw.Ragged(np.zeros((2, 2), np.int32), [0, 2])}, TypeError),
        ({"input": sw.Ragged(np.zeros(2), [0, 2])}, ValueError),
        ({"filter_stride": 2}, ValueError),
        ({"filter_size": 0}, ValueError),
        ({"num_filters": 2.0}, TypeError),
        ({"act": "hardswish"}, ValueError),
        ({"act": 1}, TypeError),
        ({"bias_attr": 1.0}, TypeError),
        ({"bias_attr": ParamAttr(initializer=np.zeros(3))}, ValueError),
    ],
)
def test_refused_call_keeps_no_parameter(batch, options, error):
    with pytest.raises(error, match=next(iter(options))):
        compat.sequence_conv(**({"input": batch, "num_filters": 2, "param_attr": "w"} | options))
    assert not compat.parameters


def test_mode_that_is_no_string_is_a_type_error_too():
    with pytest.raises(TypeError, match="mode"):
        compat.MirrorPad(1)
