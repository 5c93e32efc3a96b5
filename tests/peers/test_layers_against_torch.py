"""The transposed convolution, the norms, activations and std pooling, with their gradients."""

import pytest
import torch
import torch.nn.functional as F
from signals import relative_error
from torch import nn
from torch.nn import utils

import seqwave as sw
import seqwave.torch as swt

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
both = pytest.mark.parametrize(
    "cls", [sw.SequenceConvTranspose, swt.SequenceConvTranspose], ids=["plan", "module"]
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_layer(ours, theirs, channels, tolerance=5e-6):
    """On a ragged batch against clip by clip, where both take rows. Both get gradients."""
    clips = [(3 * torch.randn(rows, channels)).requires_grad_() for rows in (37, 2, 90)]
    x = torch.cat(clips).detach().requires_grad_()
    expected, actual = (
        torch.cat([theirs(clip) for clip in clips]),
        ours(sw.Ragged(x, [0, 37, 39, 129])),
    )
    actual = actual.values if isinstance(actual, sw.Ragged) else actual
    assert actual.shape == expected.shape
    assert relative_error(actual.detach(), expected.detach()) < tolerance
    grad = torch.randn_like(expected)
    torch.autograd.backward([actual, expected], [grad, grad])
    assert relative_error(x.grad, torch.cat([clip.grad for clip in clips])) < 2 * tolerance


@pytest.mark.parametrize("algorithm", ["direct", "fast"])
@pytest.mark.parametrize(
    "sizes",
    [  # channels, filters, taps, stride, padding, output_padding, groups, bias, dilation
        (256, 128, 16, 8, 4),
        (64, 32, 8, 4, 2),
        (64, 32, 4, 2, 1, 1),
        (24, 12, 11, 5, 3),
        (12, 18, 5, 4, 1, 2, 3, True, 2),
        (20, 20, 12, 2, 5, 0, 20),
        (64, 64, 3, 1, 0, 1, 1, True, 2),
        (4, 1, 2, 5),
    ],
    ids=str,
)
def test_conv_transpose1d(sizes, algorithm):
    conv = nn.ConvTranspose1d(*sizes)
    layer = swt.SequenceConvTranspose.from_conv_transpose1d(conv, act="elu", algorithm=algorithm)
    assert_same_layer(layer, lambda x: F.elu(conv(x.T).T), sizes[0])
    by_taps = conv.weight.grad.unflatten(0, (conv.groups, -1)).permute(3, 1, 0, 2).flatten(2)
    assert relative_error(layer.weight.grad, by_taps) < 1e-5
    assert relative_error(layer.bias.grad, conv.bias.grad) < 1e-5


@both
@pytest.mark.parametrize(
    "wrap", [utils.weight_norm, utils.spectral_norm, utils.parametrizations.weight_norm]
)
def test_a_computed_weight_is_seen_after_loading(cls, wrap):
    conv, trained = (wrap(nn.ConvTranspose1d(8, 6, 4, 2, 1)) for _ in range(2))
    conv.load_state_dict(trained.state_dict())  # which leaves a hook's `weight` stale
    assert_same_layer(cls.from_conv_transpose1d(conv), lambda x: trained.eval()(x.T).T, 8)


@both
def test_a_layer_that_does_more_is_refused(cls):
    conv = nn.ConvTranspose1d(8, 6, 4, 2)
    conv.register_forward_hook(lambda _, __, y: y[..., :-2])
    with pytest.raises(ValueError, match="changes the convolution's result"):
        cls.from_conv_transpose1d(conv)
    with pytest.raises(TypeError, match="must be a ConvTranspose1d"):
        cls.from_conv_transpose1d(nn.Conv1d(8, 8, 3))


@pytest.mark.parametrize("kind", ["layer", "instance"])
def test_norms(kind):
    theirs = nn.LayerNorm(50, 0.1) if kind == "layer" else nn.GroupNorm(50, 50, 0.1)
    for parameter in theirs.parameters():
        nn.init.normal_(parameter)
    ours = swt.SequenceNorm(kind, 50, 0.1)
    ours.load_state_dict(theirs.state_dict())
    assert_same_layer(ours, theirs if kind == "layer" else lambda x: theirs(x.T[None])[0].T, 50)
    for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert relative_error(own.grad, other.grad) < 5e-6


@pytest.mark.parametrize(
    ("arguments", "theirs"),
    [
        (["mish"], F.mish),
        (["selu"], F.selu),
        (["celu"], F.celu),
        (["celu", 0.3], nn.CELU(0.3)),
        (["logsigmoid"], F.logsigmoid),
        (["log_softmax"], nn.LogSoftmax(-1)),
        (["gelu"], F.gelu),
    ],
)
def test_activations(arguments, theirs):
    assert_same_layer(swt.Activation(*arguments), theirs, 21, 5e-7)


def test_std_pooling():
    assert_same_layer(swt.SequencePool("std"), lambda x: x.std(0, correction=0)[None], 21)
