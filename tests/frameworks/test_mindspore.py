"""seqwave.mindspore in the real MindSpore."""

import subprocess
import sys
from pathlib import Path

import mindspore as ms
import numpy as np
import pytest
from mindspore import Tensor, nn, ops

import seqwave as sw
import seqwave.mindspore as swm

RNG = np.random.default_rng(0)


def noise(*shape):
    return Tensor(RNG.uniform(-1, 1, shape).astype(np.float32))


def gradient(function, x, seed):
    return ms.grad(lambda x: (function(x) * seed).sum())(x).asnumpy()


class Padded(nn.Cell):
    def __init__(self, library, mode, paddings=((1, 1), (2, 2))):
        super().__init__()
        self.pad, self.paddings = library.MirrorPad(mode=mode), Tensor(paddings)

    def construct(self, input_x):
        return self.pad(input_x, self.paddings)


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_the_case_of_mindspores_manual(mode):
    x = Tensor(np.arange(1, 10).reshape(3, 3))
    result, expected = Padded(swm, mode)(x), Padded(ops, mode)(x)
    assert isinstance(result, Tensor)
    assert str(result) == str(expected)
    assert result.dtype == expected.dtype


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
@pytest.mark.parametrize("paddings", [[[2, 0]], [[1, 1], [2, 2]], [[0, 0], [1, 2], [0, 1], [2, 2]]])
def test_the_gradient_is_the_originals(mode, paddings):
    ours, theirs = Padded(swm, mode, paddings), Padded(ops, mode, paddings)
    x = noise(*[3] * len(paddings))
    seed = (noise(*theirs(x).shape) * 100).round()
    np.testing.assert_array_equal(gradient(ours, x, seed), gradient(theirs, x, seed))


def test_a_transposed_view_is_read_rightly():
    x = noise(3, 4).T
    assert (Padded(swm, "REFLECT")(x) == Padded(ops, "REFLECT")(x.contiguous())).all()


def test_parameters_before_and_after_it_train_alike():
    def gradients(library):
        ms.set_seed(1)
        net = nn.SequentialCell(nn.Dense(4, 3), Padded(library, "REFLECT"), nn.Dense(7, 2))
        x = Tensor(np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4))
        found = ms.grad(lambda: net(x).square().sum(), None, net.trainable_params())()
        return np.concatenate([each.asnumpy().ravel() for each in found])

    np.testing.assert_allclose(gradients(swm), gradients(ops), rtol=1e-5)


@pytest.mark.parametrize("return_complex", [False, True])
def test_stft_has_the_plans_result_and_gradient(return_complex):
    x, window = noise(2, 300), ops.hann_window(32)
    plan = sw.Stft(32, 8, window=window.asnumpy(), return_complex=False)
    seed = noise(*plan(x.asnumpy()).shape)

    def transform(x):
        y = swm.stft(x, 32, 8, window=window, return_complex=return_complex)
        return ops.stack([ops.real(y), ops.imag(y)], -1) if return_complex else y

    np.testing.assert_array_equal(transform(x).asnumpy(), plan(x.asnumpy()))
    np.testing.assert_array_equal(
        gradient(transform, x, seed), plan.backward(seed.asnumpy(), x.asnumpy())
    )


def test_stft_has_the_originals_defaults():
    x = noise(2, 500)
    np.testing.assert_allclose(swm.stft(x, 64).asnumpy(), ops.stft(x, 64).asnumpy(), atol=1e-4)


@pytest.mark.parametrize("rate", [16000, 8000])
def test_features_have_the_slope_of_their_result(rate):
    features = swm.Features("kaldi", dtype="float64")
    x, direction = (noise(2, 2000).astype(ms.float64) for _ in range(2))
    seed = noise(*features(x, sample_rate=rate).shape).astype(ms.float64)
    found = gradient(lambda x: features(x, sample_rate=rate), x, seed)
    ahead, behind = (
        features.plan((x + h * direction).asnumpy(), sample_rate=rate) for h in (1e-7, -1e-7)
    )
    slope = ((ahead - behind) * seed.asnumpy()).sum() / 2e-7
    assert (found * direction.asnumpy()).sum() == pytest.approx(slope, rel=1e-3)


def test_a_plain_function_takes_a_tensor_but_drops_no_gradient():
    x = noise(5)
    assert type(sw.mirror_pad(x, [[1, 1]])) is np.ndarray
    with pytest.raises(TypeError, match=r"only seqwave\.mindspore records"):
        gradient(lambda x: Tensor(sw.mirror_pad(x * 2, [[1, 1]])), x, 1)
    with pytest.raises(TypeError, match="window needs a gradient"):
        gradient(lambda window: swm.stft(noise(64), 5, window=window).abs(), x, 1)


def test_a_second_derivative_is_refused():
    net = Padded(swm, "REFLECT")
    with pytest.raises(RuntimeError, match="no second derivative"):
        ms.grad(lambda x: ms.grad(lambda x: net(x).square().sum())(x).sum())(noise(3, 3))


def test_jit_is_refused_by_name():
    net = Padded(swm, "REFLECT")

    @ms.jit
    def compiled(x):
        return net(x)

    with pytest.raises(RuntimeError, match="graph mode or under jit"):
        compiled(noise(3, 3))


def test_tracing_is_refused_by_name():
    """In a process of its own, since MindSpore does not recover from a trace that fails."""
    Path("traced.py").write_text(
        "import mindspore as ms, seqwave.mindspore as swm\n"
        "def transform(x): return swm.stft(x, 8) * 2\n"
        "ms.jit(transform, capture_mode='trace')(ms.ops.ones(64))\n"
    )
    ended = subprocess.run([sys.executable, "traced.py"], capture_output=True, text=True)
    assert "RuntimeError: seqwave does not run in MindSpore's graph mode" in ended.stderr


def test_graph_mode_is_refused_by_name():
    ms.set_context(mode=ms.GRAPH_MODE)
    try:
        with pytest.raises(RuntimeError, match="graph mode"):
            Padded(swm, "REFLECT")(noise(3, 3))
        with pytest.raises(RuntimeError, match="graph mode"):
            swm.stft(noise(64), 8)
    finally:
        ms.set_context(mode=ms.PYNATIVE_MODE)


def test_bad_arguments():
    with pytest.raises(TypeError, match="must be a MindSpore Tensor"):
        swm.MirrorPad()(np.ones(3), Tensor([[1, 1]]))
    with pytest.raises(ValueError, match="mode"):
        swm.MirrorPad("reflect")
    with pytest.raises(ValueError, match="paddings"):
        swm.MirrorPad()(noise(3), Tensor([[3, 0]]))
