"""`plan.backward`, against the slope that two nearby results show."""

import numpy as np
import pytest

import seqwave as sw

RNG = np.random.default_rng(0)
WEIGHT, BIAS = RNG.normal(size=(3, 2, 4)), RNG.normal(size=4)
STEP = 1e-6


def values(batch):
    return batch.values if isinstance(batch, sw.Ragged) else batch


def like(batch, rows):
    return batch.with_values(rows) if isinstance(batch, sw.Ragged) else rows


def slope(result_at, seed):
    return np.vdot(seed, values(result_at(STEP)) - values(result_at(-STEP))).real / (2 * STEP)


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize(
    ("plan", "row"),
    [
        (sw.Stft(16, window="hann"), ()),
        (sw.Resample(3, 2), ()),
        (sw.Features("kaldi", dtype="float64"), ()),
        (sw.SequenceConv(WEIGHT, BIAS, act="tanh", stride=2), (2,)),
        (sw.Chain(sw.SequenceConv(WEIGHT), sw.Plan("sequence_pool", pool_type="std")), (2,)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_gradient_of_the_input(plan, row, ragged):
    rows, direction = RNG.normal(size=(2, 1200, *row))
    x = sw.Ragged(rows, [0, 500, 1200]) if ragged else rows
    y = plan(x)
    seed = values(y)[::-1].copy()
    found = plan.backward(like(y, seed), x)
    assert type(found) is type(x)
    expected = slope(lambda h: plan(like(x, rows + h * direction)), seed)
    assert np.vdot(values(found), direction) == pytest.approx(expected, rel=1e-4)


def test_the_gradients_of_a_plans_arrays():
    x, seed = RNG.normal(size=(9, 2)), RNG.normal(size=(9, 4))
    plan = sw.SequenceConv(WEIGHT, BIAS, act="tanh")
    bias, weight = plan.backward(seed, x, wrt=("bias", "weight"))
    expected = slope(lambda h: sw.sequence_conv(x, WEIGHT * (1 + h), BIAS + h, act="tanh"), seed)
    assert np.vdot(weight, WEIGHT) + bias.sum() == pytest.approx(expected, rel=1e-6)
    np.testing.assert_array_equal(plan.backward(seed, x, "bias"), bias)


@pytest.mark.parametrize(
    ("shape", "wrt", "words"),
    [((8, 4), "input", "grad_output"), ((9, 4), "bias", "bias"), ((9, 4), "weights", "weights")],
)
def test_what_does_not_fit_is_named(shape, wrt, words):
    with pytest.raises(ValueError, match=words):
        sw.SequenceConv(WEIGHT).backward(np.ones(shape), np.ones((9, 2)), wrt)
