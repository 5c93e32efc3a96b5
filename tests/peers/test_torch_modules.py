"""seqwave.torch, and the example that trains with it."""

import copy
import math
import pickle
import runpy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchaudio
from signals import ROOT
from torch.utils.data import DataLoader
from torch.utils.data._utils.pin_memory import pin_memory

import seqwave as sw
import seqwave.torch as swt
from seqwave.compat import ParamAttr

HANN = torch.hann_window(16)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def batch(*row):
    return sw.Ragged(torch.randn(900, *row, requires_grad=True), [0, 500, 500, 501, 900])


def values(x):
    return x.values if isinstance(x, sw.Ragged) else x


# How to make a module, what it should compute, the shape of a row, and the keys of its state.
MODULES = {
    "MirrorPad": (
        lambda: swt.MirrorPad([[1, 1]], "symmetric"),
        lambda _, x: sw.mirror_pad(x, [[1, 1]], "symmetric"),
        (),
        [],
    ),
    "Stft": (
        lambda: swt.Stft(16, 5, window=HANN),
        lambda _, x: sw.stft(x, 16, 5, window=HANN.to(x.values.dtype)),
        (),
        ["window"],
    ),
    "Features": (
        lambda: swt.Features("kaldi", n_mels=9),
        lambda _, x: sw.Features("kaldi", n_mels=9, dtype=x.values.dtype)(x),
        (),
        [],
    ),
    "SequenceConv": (
        lambda: swt.SequenceConv(2, 3, 4, stride=2, act="tanh", padding_trainable=True),
        lambda module, x: sw.sequence_conv(x, **module.state_dict(), stride=2, act="tanh"),
        (2,),
        ["weight", "bias", "padding_data"],
    ),
    "SequencePool": (
        lambda: swt.SequencePool("max", -1),
        lambda _, x: sw.sequence_pool(x, "max", -1),
        (2,),
        [],
    ),
}


@pytest.mark.parametrize("name", MODULES)
def test_modules_survive_copies_and_conversions(name):
    make, function, row, keys = MODULES[name]
    module, loaded, x = make(), make(), batch(*row)
    assert list(module.state_dict()) == keys and repr(module).startswith(f"{name}(")
    loaded.load_state_dict(module.state_dict())
    wide = copy.deepcopy(module).double()
    for twin, given in [
        (module, x),
        (loaded, x),
        (pickle.loads(pickle.dumps(module.to("cpu"))), x),
        (pickle.loads(pickle.dumps(wide)), x.to(torch.float64)),
        (copy.deepcopy(wide).to(torch.float32), x),
    ]:
        result = values(twin(given))
        expected = function(wide if given is not x else module, given)
        assert result.requires_grad
        torch.testing.assert_close(result, values(expected), rtol=0, atol=0)


def test_paddles_initialisation():
    layer = swt.SequenceConv(50, 70, 3, padding_trainable=True)
    bound = math.sqrt(6 / (150 + 70))
    assert layer.weight.shape == (150, 70) and 0.99 * bound < layer.weight.abs().max() <= bound
    assert not layer.bias.any() and not layer.padding_data.any()
    layer = swt.SequenceConv(1, 1, param_attr=ParamAttr(initializer=np.ones), bias_attr=False)
    assert layer.bias is None and layer(torch.ones(3, 1)).ravel().tolist() == [2, 3, 2]


@pytest.mark.parametrize("start", [None, -9, 0, 2])
@pytest.mark.parametrize("end", [None, -1, 3])
@pytest.mark.parametrize(("taps", "dilation"), [(1, 1), (4, 1), (2, 3), (3, 2)])
def test_trainable_padding_has_the_rows_that_the_library_wants(taps, dilation, start, end):
    options = {"padding_start": start, "padding_end": end, "dilation": dilation}
    layer, x = swt.SequenceConv(2, 3, taps, padding_trainable=True, **options), torch.randn(20, 2)
    torch.testing.assert_close(layer(x), sw.sequence_conv(x, layer.weight, **options))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stride": 2, "padding": 3, "groups": 2},
        {"padding": "same", "dilation": 2, "bias": False},
    ],
)
def test_from_conv1d_is_a_trainable_copy(options):
    conv, x = (
        torch.nn.Conv1d(4, 6, 4, dtype=torch.float64, **options),
        torch.randn(2, 20, 4).double(),
    )
    layer = swt.SequenceConv.from_conv1d(conv, act="tanh")
    for _ in range(2):
        ours, theirs = layer(x), conv(x.mT).mT.tanh()
        torch.testing.assert_close(ours, theirs)
        (ours.sum() + theirs.sum()).backward()
        torch.optim.SGD([*layer.parameters(), *conv.parameters()], 0.01).step()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: swt.MirrorPad([[1, 1]], "edge"), ValueError, "edge"),
        (lambda: swt.Stft(4, window=torch.ones(4, requires_grad=True)), ValueError, "gradient"),
        (lambda: swt.SequencePool("median"), ValueError, "median"),
        (lambda: swt.SequenceConv(2, 0), ValueError, "num_filters"),
        (lambda: swt.SequenceConv(2, 2, padding=2), TypeError, "padding"),
        (lambda: swt.SequenceConv(2, 2, filter_stride=2), ValueError, "take stride="),
        (lambda: swt.SequenceConv(2, 2, act="rlu"), ValueError, "rlu"),
        (lambda: swt.SequenceConv(3, 2, groups=2), ValueError, "groups"),
        (lambda: swt.SequenceConv(2, 2, param_attr=ParamAttr("w")), ValueError, "name"),
        (lambda: swt.SequenceConv(2, 2)(torch.ones(5, 3)), ValueError, "2 channels"),
        (lambda: swt.SequenceConv.from_conv1d(torch.nn.Linear(2, 2)), TypeError, "Conv1d"),
        (lambda: swt.collate([]), ValueError, "empty"),
        (lambda: swt.to_nested(sw.Ragged(np.ones(2), [0, 2])), TypeError, "torch tensor"),
        (lambda: swt.from_nested(torch.ones(2)), TypeError, "jagged"),
        (lambda: swt.from_nested(swt.to_nested(batch(2)).transpose(1, 2)), ValueError, "axis 1"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("workers", [0, 1])
def test_collate_in_a_data_loader(workers):
    samples = [
        {"clip": torch.full((n,), n), "rest": (np.ones((n, 2)), n, torch.tensor(n), f"name{n}")}
        for n in (3, 0, 1)
    ]
    (joined,) = DataLoader(samples, 3, collate_fn=swt.collate, num_workers=workers)
    rows, numbers, scalars, names = joined["rest"]
    assert [clip.tolist() for clip in joined["clip"]] == [[3, 3, 3], [], [1]]
    assert type(rows.values) is torch.Tensor
    assert rows.lengths.tolist() == numbers.tolist() == scalars.tolist() == [3, 0, 1]
    assert list(names) == ["name3", "name0", "name1"]


def test_the_data_loaders_pinning_reaches_the_values(monkeypatch):
    """Real pinning needs a GPU."""
    pinned = torch.zeros(900)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda _: pinned)
    (result,) = pin_memory([batch()])
    assert result.values is pinned and result.lengths.tolist() == [500, 0, 1, 399]


def test_nested_tensors_share_values_and_gradients():
    x = batch(2)
    nested = swt.to_nested(x)
    assert nested.layout is torch.jagged and nested.values().data_ptr() == x.values.data_ptr()
    assert [len(sequence) for sequence in nested.unbind()] == x.lengths.tolist()
    back = swt.from_nested(nested * 3)
    assert back.offsets.tolist() == x.offsets.tolist()
    back.values.sum().backward()
    assert torch.equal(x.values.grad, torch.full((900, 2), 3.0))


def test_a_nested_tensor_with_gaps():
    starts, lengths = torch.tensor([1, 0]), torch.tensor([2, 1])
    padded = torch.arange(8.0).view(2, 4, 1)
    nested = torch.nested.narrow(padded, 1, starts, lengths, layout=torch.jagged)
    assert [rows.ravel().tolist() for rows in swt.from_nested(nested)] == [[1, 2], [4]]


class PerClipTwin(torch.nn.Module):
    """The example's model, in nothing but torch and torchaudio."""

    def __init__(self, model):
        super().__init__()
        self.mel = torchaudio.transforms.MelSpectrogram(8000, 256, hop_length=80, n_mels=40)
        self.first = torch.nn.Conv1d(40, 64, 5, padding=2)
        self.second = torch.nn.Conv1d(64, 64, 5, stride=2, padding=2)
        for conv, layer in (self.first, model[1]), (self.second, model[2]):
            weight = layer.weight.view(5, -1, 64).permute(2, 1, 0)
            conv.load_state_dict({"weight": weight, "bias": layer.bias})
        self.last = copy.deepcopy(model[-1])

    def score(self, clip):
        x = self.mel(clip).clamp(min=1e-6).log()
        x = (x - x.mean(1, keepdim=True)) / (x.std(1, keepdim=True) + 1e-5)
        return self.last(F.relu(self.second(F.relu(self.first(x)))).amax(1))

    def forward(self, clips):
        return torch.stack([self.score(clip) for clip in clips])


def test_the_examples_loss_follows_a_pure_torch_twin():
    example = runpy.run_path(str(ROOT / "examples" / "train_digits.py"))
    clips = example["whistles"](20, np.random.default_rng(0))
    batches = list(DataLoader(clips, 10, collate_fn=swt.collate))
    model = example["make_model"](8000)
    twin = PerClipTwin(model)
    ours, theirs = (list(example["train"](each, batches, 10)) for each in (model, twin))
    np.testing.assert_allclose(ours, theirs, rtol=2e-3)
    assert ours[-1] < ours[0] / 4


def test_collate_takes_any_numpy_layout():
    clip = np.arange(3, dtype=np.float32)
    assert swt.collate([clip[::-1], clip.astype(">f4")]).values.tolist() == [2, 1, 0, 0, 1, 2]


def test_a_computed_weight_stays_trainable():
    conv = torch.nn.utils.parametrizations.weight_norm(torch.nn.Conv1d(2, 3, 3))
    with torch.no_grad():
        assert swt.SequenceConv.from_conv1d(conv).weight.requires_grad


def test_no_tangent_is_dropped():
    x = torch.ones(32, requires_grad=True)
    y = sw.stft(x, 8, return_complex=False)
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual
        with pytest.raises(ValueError, match="weight"):
            sw.SequenceConv(dual(torch.ones(1, 1, 1), torch.ones(1, 1, 1)))
        with pytest.raises(RuntimeError, match="second derivative"):
            torch.autograd.grad(y, x, dual(torch.ones_like(y), torch.ones_like(y)))


def test_vmap_hides_no_trainable_window():
    windows = torch.ones(2, 8, requires_grad=True)
    with pytest.raises(ValueError, match="window"):
        torch.vmap(lambda window: sw.stft(torch.ones(32), 8, window=window))(windows)


@pytest.mark.parametrize("own", [{}, {"window": np.hanning(2048)}])
@pytest.mark.parametrize(
    "halve", [torch.nn.Module.half, lambda m: m.to(torch.float16), lambda m: m.type(torch.half)]
)
@pytest.mark.filterwarnings("error")
def test_half_precision_without_a_logarithm_warns(halve, own):
    tone = 9 * torch.sin(torch.arange(9000) * 0.1)
    with pytest.warns(sw.SeqwaveWarning, match="overflows float16") as seen:
        model = halve(halve(torch.nn.Sequential(swt.Features("librosa", **own))))
    assert [warning.filename for warning in seen] == [__file__]
    assert model(tone).isinf().any()

    assert model.bfloat16()(tone).isfinite().all()
    assert halve(swt.Features("librosa", log="db", **own))(tone).isfinite().all()
    with torch.autocast("cpu", torch.float16):
        mels, spectrum = model.float()(tone), halve(swt.Stft(2048, **own))(tone.half())
    assert torch.equal(mels, sw.Features("librosa", **own)(tone))
    assert spectrum.dtype == torch.complex64


@pytest.mark.filterwarnings("error")
def test_another_dtype_repeats_no_warning():
    with pytest.warns(sw.SeqwaveWarning, match="mel filters"):
        module = swt.Features("librosa", n_fft=256, window=np.ones(256))
    assert module.double().plan.dtype == "float64"
