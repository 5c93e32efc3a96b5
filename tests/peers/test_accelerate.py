"""seqwave.torch.accelerate changes a model's speed, and nothing else."""

import copy
import pickle

import pytest
import torch
import torch.nn.functional as F
from signals import relative_error
from torch import nn
from torch.nn import utils
from torch.nn.utils import parametrizations, parametrize, prune
from torch.utils.checkpoint import checkpoint

import seqwave as sw
from seqwave import _core
from seqwave.torch import accelerate

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
ROWS = 1100


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def runs(monkeypatch):
    """The passes that seqwave has computed."""
    seen, run = [], _core.run

    def counting(plan, tensors, backward):
        seen.append("backward" if backward else "forward")
        run(plan, tensors, backward)

    monkeypatch.setattr(_core, "run", counting)
    return seen


def layer(cls=nn.Conv1d, **options):
    return cls(**{"in_channels": 48, "out_channels": 64, "kernel_size": 3} | options)


def upsampling(**options):
    return layer(nn.ConvTranspose1d, kernel_size=4, stride=2, padding=1, **options)


def twins(make=layer, algorithm="fast"):
    """An accelerated model, and the same as it was."""
    models = []
    for _ in range(2):
        torch.manual_seed(1)
        models.append(make())
    return accelerate(models[0], algorithm), models[1]


def clip(*batch):
    return torch.randn(*batch, 48, ROWS, requires_grad=True)


def assert_close(actual, expected):
    assert actual.shape == expected.shape and actual.stride() == expected.stride()
    assert relative_error(actual.detach(), expected.detach()) < 1e-5


def assert_trains_alike(ours, theirs, x):
    y, expected = ours(x), theirs(x)
    assert_close(y, expected)
    upstream = torch.randn_like(y)
    gradients = [
        torch.autograd.grad(out, [t for t in (x, *model.parameters()) if t.requires_grad], upstream)
        for out, model in ((y, ours), (expected, theirs))
    ]
    for pair in zip(*gradients, strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("algorithm", ["fast", "direct"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias": False, "padding": 5},
        {"kernel_size": 4, "padding": "same"},
        {"kernel_size": 11, "dilation": 5, "padding": 25},
        {"kernel_size": 5, "stride": 2, "padding": 1},
        {"kernel_size": 7, "groups": 2},
        {"out_channels": 48, "groups": 48},
        {"padding": 4, "padding_mode": "reflect"},
        {"kernel_size": 6, "padding": "same", "padding_mode": "replicate"},
    ],
    ids=str,
)
def test_results_and_gradients(options, algorithm, runs):
    assert_trains_alike(*twins(lambda: layer(**options), algorithm), clip(2))
    assert runs == ["forward", "backward"]


def test_inputs_without_a_batch_or_a_gradient_and_views(runs):
    ours, theirs = twins()
    assert_trains_alike(ours, theirs, clip())
    assert_trains_alike(ours, theirs, clip(1).detach())
    assert_trains_alike(ours.requires_grad_(False), theirs.requires_grad_(False), clip(1))
    with torch.inference_mode():
        for x in (torch.randn(2, ROWS, 48).mT, clip(2)[..., ::2], clip(1).expand(2, -1, -1)):
            assert_close(ours(x), theirs(x))
    assert runs.count("forward") == 6


def test_the_result_may_be_changed_in_place_and_summed(runs):
    x = clip(1)
    assert_close(*(torch.autograd.grad(m(x).mul_(2).sum(), x)[0] for m in twins()))
    assert_close(*(torch.autograd.grad(m(x).sum(), x)[0] for m in twins()))
    assert runs == ["forward", "backward"] * 2


def test_changed_weights_and_attributes_are_seen(runs):
    pair, x, new = twins(), clip(1), torch.randn(64, 48, 3)
    changes = [
        lambda m: None,
        lambda m: m.weight.data.mul_(-2),
        lambda m: m.bias.detach().numpy().fill(3),
        lambda m: setattr(m.weight, "data", new),
        lambda m: setattr(m, "bias", None),
        lambda m: setattr(m, "dilation", (2,)),
    ]
    for change in changes:
        for model in pair:
            change(model)
        assert_close(*(model(x) for model in pair))
    assert len(runs) == len(changes)


def test_weights_that_are_not_aligned_as_in_a_mapped_file(runs):
    ours, theirs = twins()
    for parameter in ours.parameters():
        memory = bytearray(b"\0" + parameter.detach().numpy().tobytes())
        parameter.data = torch.frombuffer(memory, dtype=torch.float32, offset=1).view_as(parameter)
    assert_trains_alike(ours, theirs, clip(1))
    assert runs == ["forward", "backward"]


class Causal(nn.Conv1d):
    def forward(self, x):
        return super().forward(F.pad(x, (2, 0)))


def hooked():
    conv = layer()
    conv.register_forward_pre_hook(lambda _, x: x[0].tanh())
    conv.register_forward_hook(lambda _, x, y: 3 * y)
    return conv


@pytest.mark.parametrize(
    "make",
    [
        lambda: utils.weight_norm(layer()),
        lambda: utils.spectral_norm(layer()),
        lambda: parametrizations.weight_norm(layer()),
        lambda: parametrizations.spectral_norm(layer()),
        lambda: prune.random_unstructured(layer(), "weight", 0.5),
        lambda: layer(Causal),
        hooked,
    ],
)
def test_hooks_parametrizations_and_subclasses(make, runs):
    ours, theirs = twins(make)
    assert repr(ours) == repr(theirs)
    assert_trains_alike(ours, theirs, clip(1))
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    assert runs == ["forward", "backward"]


def test_normalisation_is_added_and_removed_later(runs):
    ours, theirs = map(parametrizations.weight_norm, twins())
    assert_trains_alike(copy.deepcopy(ours), theirs, clip(1))
    for model in (ours, theirs):
        parametrize.remove_parametrizations(model, "weight")
    assert type(ours) is nn.Conv1d
    assert_trains_alike(ours, theirs, clip(1))
    assert runs == ["forward", "backward"] * 2


def test_a_lazy_layer(runs):
    conv, x = accelerate(nn.LazyConv1d(64, 3)), clip(1)
    assert_close(conv(x), F.conv1d(x, conv.weight, conv.bias))
    assert runs == ["forward"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_is_accelerated_and_stands_alone(clone, runs):
    ours, theirs = twins(lambda: nn.Sequential(layer()))
    copied, x = clone(accelerate(ours)), clip(1)
    ours[0].weight.data.zero_()
    ours[0].padding = (7,)
    assert_close(copied(x), theirs(x))
    assert runs == ["forward"]


def test_a_gradient_penalty_and_batched_gradients(runs):
    x, results = clip(1), []
    upstream = torch.randn(2, 1, 64, ROWS)
    for model in twins(lambda: layer(padding=1, padding_mode="reflect")):
        (slope,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
        penalty = torch.autograd.grad(slope.square().sum(), [x, *model.parameters()])
        results.append(penalty + torch.autograd.grad(model(x), x, upstream, is_grads_batched=True))
    for pair in zip(*results, strict=True):
        assert_close(*pair)
    assert runs.count("forward") == 2


def test_checkpointing(runs):
    ours, theirs = twins()
    x = clip(1)
    y = checkpoint(ours, x, use_reentrant=False)
    assert_close(*(torch.autograd.grad(out.square().sum(), x)[0] for out in (y, theirs(x))))
    assert runs == ["forward", "forward", "backward"]


class Doubled(nn.Conv1d):
    def _conv_forward(self, x, weight, bias):
        return super()._conv_forward(x, 2 * weight, bias)


@pytest.mark.parametrize("wrap", [lambda m: m, utils.weight_norm, parametrizations.weight_norm])
def test_a_transposed_convolution_and_its_gradients(wrap, runs):
    x, results = clip(2), []
    for model in twins(lambda: wrap(upsampling(output_padding=1))):
        y = model(x)
        results.append([y, *torch.autograd.grad(y.square().sum(), [x, *model.parameters()])])
    assert runs == ["forward", "backward"]
    for actual, expected in zip(*results, strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_of_a_transposed_convolution_has_its_own_weight(clone, runs):
    (ours, theirs), x = twins(upsampling), clip()
    copied = clone(ours)
    nn.init.zeros_(ours.weight)
    assert_close(copied(x), theirs(x))
    assert runs == ["forward"]


def under_autocast(model, x):
    with torch.autocast("cpu"):
        return model(x)


@pytest.mark.parametrize(
    ("make", "call"),
    [
        (lambda: layer(Doubled), lambda m, x: m(x)),
        (lambda: upsampling(groups=2), lambda m, x: m(x)),
        (upsampling, lambda m, x: m(x, [2 * ROWS + 1])),
        (upsampling, under_autocast),
        (upsampling, lambda m, x: torch.compile(m, backend="aot_eager", fullgraph=True)(x)),
        (upsampling, lambda m, x: torch.export.export(nn.Sequential(m), (x,)).module()(x)),
        (lambda: layer(kernel_size=1), lambda m, x: m(x)),
        (lambda: nn.Conv1d(1, 64, 7), lambda m, x: m(x.reshape(1, 1, -1))),
        (lambda: layer(padding=1, padding_mode="circular"), lambda m, x: m(x)),
        (layer, lambda m, x: m(x[..., :20])),
        (layer, lambda m, x: m(x[:0])),
        (layer, lambda m, x: m.double()(x.double())),
        (layer, lambda m, x: torch.tensor(m.to("meta")(x.to("meta")).shape)),
        (layer, under_autocast),
        (layer, lambda m, x: torch.vmap(m)(x)),
        (layer, lambda m, x: torch.func.jvp(m, (x,), (x,))[1]),
        (layer, lambda m, x: torch.compile(m, backend="aot_eager", fullgraph=True)(x)),
        (layer, lambda m, x: torch.export.export(m, (x,)).module()(x)),
        (layer, lambda m, x: torch.fx.symbolic_trace(m)(x)),
    ],
)
def test_left_to_torch(make, call, runs):
    x = clip(1)
    assert torch.equal(*(call(model, x) for model in twins(make)))
    assert not runs


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this torch has no TorchScript")
@pytest.mark.parametrize("make", [layer, upsampling])
def test_torchscript(make, runs):
    (ours, theirs), x = twins(make), clip(1)
    for scripted in (torch.jit.trace(ours, x, check_trace=False), torch.jit.script(ours)):
        assert torch.equal(scripted(x), theirs(x))
    assert not runs


@pytest.mark.parametrize(
    ("options", "x"),
    [
        ({}, torch.ones(1, 47, ROWS)),
        ({}, torch.ones(1, 1, 48, ROWS)),
        ({}, torch.ones(1, 48, ROWS).double()),
        ({}, torch.ones(ROWS, 48, 2)),
        ({"padding": -1}, torch.ones(1, 48, ROWS)),
        ({"padding": 9, "padding_mode": "reflect"}, torch.ones(ROWS, 48, 9)),
    ],
)
def test_bad_input_gets_torchs_error(options, x):
    messages = []
    for model in twins(lambda: layer(**options)):
        with pytest.raises(RuntimeError) as error:
            model(x)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_bad_arguments():
    with pytest.raises(ValueError, match="direct, fast"):
        accelerate(layer(), "quick")
    with pytest.raises(TypeError, match="Module"):
        accelerate(F.conv1d)


def test_from_conv1d_takes_an_accelerated_layer():
    ours, theirs = twins(lambda: nn.Conv1d(128, 128, 7, padding=300, groups=128))
    x = torch.randn(128, 9)
    assert relative_error(sw.SequenceConv.from_conv1d(ours)(x.T).T, theirs(x).detach()) < 1e-5


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_the_input_may_change_where_torch_saves_a_padded_copy(runs):
    def gradient(conv):
        x = torch.ones(1, 64, 400).cumsum(2).sin()
        x += conv(x)
        return torch.autograd.grad(x.square().sum(), conv.weight)[0]

    for options in ({"padding_mode": "reflect"}, {}):
        ours, theirs = twins(lambda: nn.Conv1d(64, 64, 6, padding="same", **options))  # noqa: B023
        assert relative_error(gradient(ours), gradient(theirs)) < 1e-5
    assert runs


def test_a_transposed_layer_alone_is_exported_and_replicated():
    (ours, theirs), x = twins(upsampling), clip(1)
    if torch.__version__ >= "2.7":  # 2.6 exports it only as part of a model
        assert torch.equal(torch.export.export(ours, (x,)).module()(x), theirs(x))
    replica = ours._replicate_for_data_parallel()
    replica.weight, replica.bias = 0 * ours.weight, None
    assert not replica(x).any()
