"""from_conv1d gives a layer's own result, however its weight is computed, or warns."""

import copy
import pickle
import warnings

import pytest
import torch
import torch.nn.functional as F
from signals import relative_error
from torch import nn
from torch.nn import utils
from torch.nn.utils import parametrizations, parametrize, prune

import seqwave as sw
import seqwave.torch as swt

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
both = pytest.mark.parametrize("cls", [sw.SequenceConv, swt.SequenceConv], ids=["plan", "module"])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_result(ours, conv, channels=8):
    x = torch.randn(2, channels, 30, dtype=next(conv.parameters()).dtype)
    with torch.no_grad():
        assert relative_error(ours(x.mT).mT, conv.eval()(x)) < 5e-6


def layer(cls=nn.Conv1d, **options):
    return cls(8, 8, 3, **options)


def with_hook(register, hook):
    conv = layer()
    getattr(conv, register)(hook)
    return conv


def with_forward(forward):
    return layer(type("Subclass", (nn.Conv1d,), {"forward": forward}))


def own_hook():
    conv = layer()
    conv.raw = conv._parameters.pop("weight")
    conv.weight = torch.zeros(8, 8, 3)
    conv.register_forward_pre_hook(lambda *_: setattr(conv, "weight", 2 * conv.raw))
    return conv


def quantisation_aware():
    return layer(torch.ao.nn.qat.Conv1d, qconfig=torch.ao.quantization.get_default_qat_qconfig())


def plain(conv, x):
    return nn.Conv1d.forward(conv, x)


def retain_gradient(conv, x, y):
    if x[0].shape[-1] != 30:  # which is the test's own call
        y.retain_grad()


COMPUTED = {
    "weight_norm": lambda: utils.weight_norm(layer()),
    "weight_norm of the bias": lambda: utils.weight_norm(layer(), "bias"),
    "new weight_norm": lambda: parametrizations.weight_norm(layer()),
    "spectral_norm": lambda: utils.spectral_norm(layer()),
    "new spectral_norm": lambda: parametrizations.spectral_norm(layer()),
    "prune": lambda: prune.random_unstructured(layer(), "weight", 0.5),
    "prune of the bias": lambda: prune.random_unstructured(layer(), "bias", 0.5),
    "parametrize": lambda: parametrize.register_parametrization(layer(), "bias", nn.Softplus()),
    "own hook": own_hook,
    "quantisation-aware": quantisation_aware,
    "standardised": lambda: with_forward(
        lambda conv, x: F.conv1d(x, conv.weight / conv.weight.std(), bias=conv.bias, padding=2)
    ),
    "watched": lambda: with_hook("register_forward_hook", lambda conv, x, y: setattr(conv, "y", y)),
    "retained": lambda: with_hook("register_forward_hook", retain_gradient),
    "backward hook": lambda: with_hook("register_full_backward_hook", lambda *_: None),
}


@both
@pytest.mark.parametrize("kind", COMPUTED)
def test_a_computed_weight_is_fresh_and_the_layer_unchanged(cls, kind):
    conv = COMPUTED[kind]()
    conv.load_state_dict(COMPUTED[kind]().state_dict())
    state, random = copy.deepcopy(conv.state_dict()), torch.get_rng_state()
    with warnings.catch_warnings(action="error", category=sw.SeqwaveWarning):
        ours = cls.from_conv1d(conv)
    assert all(module.training for module in conv.modules())
    assert torch.equal(torch.get_rng_state(), random)
    torch.testing.assert_close(conv.state_dict(), state, rtol=0, atol=0)
    assert_same_result(ours, conv)


@both
@pytest.mark.parametrize("context", [torch.inference_mode, lambda: torch.autocast("cpu")])
def test_a_later_type_and_the_callers_context(cls, context):
    for dtype in (torch.float32, torch.float64):
        conv = utils.spectral_norm(layer()).to(dtype)
        with context():
            ours = cls.from_conv1d(conv)
        assert_same_result(ours, conv)


@both
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: with_forward(lambda c, x: plain(c, F.pad(x, (2, 0)))), "changes its input"),
        (lambda: with_forward(lambda c, x: plain(c, x.clamp(-50, 50))), "changes its input"),
        (lambda: with_forward(lambda c, x: plain(c, x)[..., :-1]), "changes the convolution's"),
        (lambda: with_forward(lambda c, x: plain(c, x).relu_()), "changes the convolution's"),
        (lambda: with_forward(lambda c, x: plain(c, x) + plain(c, x)), "conv1d 2 times"),
        (lambda: with_forward(lambda c, x: F.conv1d(x, c.weight * x.std())), "every input alike"),
        (lambda: with_forward(lambda c, x, mask: plain(c, x * mask)), "cannot be called"),
        (lambda: with_hook("register_forward_pre_hook", lambda _, x: x[0].mul_(2)), "its input"),
        (lambda: with_hook("register_forward_hook", lambda _, x, y: 2 * y), "result"),
    ],
)
def test_a_layer_that_does_more_gets_a_warning(cls, make, message):
    conv = make()
    with pytest.warns(sw.SeqwaveWarning, match=message):
        ours = cls.from_conv1d(conv)
    bare = layer()
    bare.load_state_dict(conv.state_dict())
    assert_same_result(ours, bare)


@both
def test_a_compiled_layer(cls):
    conv = layer(stride=2)
    assert_same_result(cls.from_conv1d(torch.compile(conv, backend="eager")), conv)


@both
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.LazyConv1d(8, 3), "lazy"),
        (lambda: layer(device="meta"), "meta"),
        (lambda: layer(padding=1, padding_mode="circular"), "'circular', but must be among"),
    ],
)
def test_refusals(cls, make, message):
    with pytest.raises(ValueError, match=message):
        cls.from_conv1d(make())


@both
def test_a_lazy_layer_that_was_loaded(cls):
    conv = nn.LazyConv1d(8, 3)
    conv.load_state_dict(layer().state_dict())
    assert_same_result(cls.from_conv1d(conv), conv)


def test_a_wrapper_with_a_weight_gets_a_warning():
    wrapper = nn.Sequential(layer(stride=2))
    wrapper.weight = wrapper[0].weight
    with pytest.warns(sw.SeqwaveWarning, match="Sequential"):
        sw.SequenceConv.from_conv1d(wrapper)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this torch has no TorchScript")
def test_a_scripted_layer():
    conv = layer(stride=2, padding=1)
    assert_same_result(sw.SequenceConv.from_conv1d(torch.jit.script(conv)), conv)


@both
def test_a_weight_that_is_not_aligned(cls):
    conv = layer()
    memory = bytearray(b"\0" + conv.weight.detach().numpy().tobytes())
    conv.weight.data = torch.frombuffer(memory, dtype=torch.float32, offset=1).view(8, 8, 3)
    assert_same_result(cls.from_conv1d(conv), conv)


def test_a_bare_weight():
    conv = layer(bias=False)
    assert_same_result(sw.SequenceConv.from_conv1d(conv.weight), conv)
    options = {"stride": 2, "padding": 3, "dilation": 2, "groups": 2, "padding_mode": "reflect"}
    conv = layer(**options)
    assert_same_result(sw.SequenceConv.from_conv1d(conv.weight, conv.bias, **options), conv)


@both
@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate"])
@pytest.mark.parametrize("padding", [0, 2, "same", "valid"])
@pytest.mark.parametrize("algorithm", ["direct", "fast"])
def test_padding_mode_and_algorithm(cls, mode, padding, algorithm):
    conv = nn.Conv1d(64, 64, 4, padding=padding, padding_mode=mode)
    ours = cls.from_conv1d(conv, algorithm=algorithm)
    assert f"algorithm={algorithm!r}" in repr(ours)
    assert_same_result(pickle.loads(pickle.dumps(ours)), conv, 64)


def test_a_frozen_parameter_stays_frozen():
    conv = utils.weight_norm(layer())
    conv.bias.requires_grad_(False)
    ours = swt.SequenceConv.from_conv1d(conv)
    assert ours.weight.requires_grad and not ours.bias.requires_grad
    assert not swt.SequenceConv.from_conv1d(conv.requires_grad_(False)).weight.requires_grad


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
def test_the_copy_has_the_layers_gradients(mode):
    conv = nn.Conv1d(64, 64, 5, padding=2, padding_mode=mode)
    ours = swt.SequenceConv.from_conv1d(conv, algorithm="fast")
    x, upstream = torch.randn(2, 64, 40, requires_grad=True), torch.randn(2, 64, 40)
    dx, dw = torch.autograd.grad(ours(x.mT).mT, (x, ours.weight), upstream)
    expected = torch.autograd.grad(conv(x), (x, conv.weight), upstream)
    assert relative_error(dx, expected[0]) < 5e-6
    assert relative_error(dw.view(5, 64, 64).permute(2, 1, 0), expected[1]) < 5e-6


def test_trainable_padding_takes_no_pad_mode():
    with pytest.raises(ValueError, match="padding_trainable"):
        swt.SequenceConv(2, 2, padding_trainable=True, pad_mode="reflect")
