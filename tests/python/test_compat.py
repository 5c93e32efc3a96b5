import numpy as np
import pytest
from signals import assert_same_bits, noise

import seqwave as sw
from seqwave import compat
from seqwave.compat import ParamAttr

pytestmark = pytest.mark.filterwarnings("error")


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
    assert_same_bits(run(name="conv"), run(name="conv"))
    assert list(compat.parameters) == ["w", "a.b_0", "conv.w_0", "conv.b_0"]


def test_a_second_layer_of_one_name_has_its_own_parameters(batch):
    for filters in (2, 3, 2, 3):
        compat.sequence_conv(batch, filters, name="conv", bias_attr=False)
    shapes = {name: array.shape for name, array in compat.parameters.items()}
    assert shapes == {"conv.w_0": (30, 2), "conv.w_1": (30, 3)}
    for value in (1, 2):
        weight = np.full((30, 2), value, np.float32)
        y = compat.sequence_conv(batch, 2, name="conv", param_attr=ParamAttr(initializer=weight))
        assert_same_bits(y, sw.sequence_conv(batch, weight, np.zeros(2, np.float32)))


@pytest.fixture
def saved(batch, rng):
    compat.parameters.update({"conv.w_0": noise(rng, (30, 2)), "conv.b_0": noise(rng, 2)})
    return tuple(compat.parameters.values())


def test_a_layers_name_finds_its_saved_parameters(batch, saved):
    assert_same_bits(compat.sequence_conv(batch, 2, name="conv"), sw.sequence_conv(batch, *saved))
    with pytest.raises(ValueError, match=r"conv.w_0 has shape \[30, 2\]"):
        compat.sequence_conv(batch, 3, name="conv")
    compat.sequence_conv(batch, 2, param_attr=ParamAttr("head", np.ones))  # new on purpose


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "conv1"}, r"conv1.w_0 was made anew.*such as conv.w_0"),
        ({"param_attr": "conv.w"}, r"conv.w was made anew"),
        ({"name": "conv", "bias_attr": "b"}, "bias_attr=False"),
        ({"param_attr": "conv.w_0"}, r"bias_attr was made anew.*conv.b_0"),
        ({}, "param_attr was made anew"),
    ],
)
def test_a_parameter_that_misses_the_saved_model_warns(batch, saved, options, message):
    with pytest.warns(sw.SeqwaveWarning, match=message) as seen:
        compat.sequence_conv(batch, 2, **options)
    assert [warning.filename for warning in seen] == [__file__]


def test_saved_layers_that_share_a_name_warn(batch, saved):
    compat.parameters["conv.w_1"] = saved[0] + 1
    with pytest.warns(sw.SeqwaveWarning, match='param_attr="conv.w_1"'):
        compat.sequence_conv(batch, 2, name="conv")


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


def test_pooling_keeps_the_axes_of_a_row(batch):
    pooled = sw.sequence_pool(sw.Ragged(np.ones((13, 3, 17)), [[0, 4, 5, 8, 13]]), "sum")
    assert_same_bits(pooled, np.multiply.outer([4, 1, 3, 5], np.ones((3, 17))))
    y = compat.sequence_conv(batch, 6)
    heads = sw.sequence_pool(y.with_values(y.values.reshape(9, 2, 3)), "max")
    assert_same_bits(heads, sw.sequence_pool(y, "max").reshape(2, 2, 3))


def test_a_name_serves_both_types():
    for dtype in (np.float32, np.float64):
        rows = sw.Ragged(np.ones((4, 2), dtype), [0, 4])
        assert compat.sequence_conv(rows, 3, name="either").values.dtype == dtype
