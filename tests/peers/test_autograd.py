"""Gradients agree with finite differences, with torch's own and with Paddle's."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchaudio
from signals import PRESETS, assert_same_bits, relative_error, run_python
from test_conformance import assert_matches, recorded
from torch.autograd import forward_ad

import seqwave as sw

OFFSETS = [0, 0, 9, 10, 10, 12, 31, 31]  # with empty sequences, and one of a single row
ACTIVATIONS = [
    "relu", "relu6", "leaky_relu", "elu", "sigmoid", "hard_sigmoid", "tanh", "stanh", "gelu",
    "silu", "hard_swish", "softplus", "softsign", "exp", "tanh_shrink", "hard_shrink",
    "softshrink", "thresholded_relu", "softmax",
]  # fmt: skip
WINDOW = torch.linspace(0.5, 1.5, 6, dtype=torch.float64)

layouts = pytest.mark.parametrize("ragged", [False, True], ids=["dense", "ragged"])


def each(*options):
    return pytest.mark.parametrize("options", options, ids=lambda o: ",".join(o) or "defaults")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def leaf(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def check(call, ragged, row=(), *parameters, dtype=torch.float64, offsets=OFFSETS):
    """Finite differences, on a ragged batch or on two dense sequences."""

    def function(x, *parameters):
        y = call(sw.Ragged(x, offsets) if ragged else x, *parameters)
        return y.values if isinstance(y, sw.Ragged) else y

    x = leaf(*((offsets[-1],) if ragged else (2, 19)), *row, dtype=dtype)
    assert function(x, *parameters).requires_grad
    # Fast mode multiplies atol by the number of elements, so the default would be too lax.
    assert torch.autograd.gradcheck(
        function, (x, *parameters), atol=1e-8, rtol=1e-5, fast_mode=True
    )


@layouts
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
def test_mirror_pad(mode, dtype, ragged):
    pads = [[3, 2], [1, 5]] if ragged else [[1, 0], [3, 2], [1, 5]]
    check(lambda x: sw.mirror_pad(x, pads, mode, repeat=True), ragged, (3,), dtype=dtype)


TRANSFORMS = [
    {}, {"window": "hamming"}, {"window": WINDOW}, {"win_length": 5, "window_align": "left"},
    {"center": False}, {"normalized": True}, {"onesided": False}, {"time_major": True},
    {"n_fft": 7}, {"n_fft": 17},
]  # fmt: skip


@layouts
@each(
    *TRANSFORMS,
    {"return_complex": False},
    {"hop_length": 11},
    *({"pad_mode": mode} for mode in ("symmetric", "constant", "replicate")),
)
def test_stft(options, ragged):
    options = {"n_fft": 8, "hop_length": 3} | options
    check(lambda x: sw.stft(x, **options), ragged)
    check(sw.Stft(**options), ragged)


@layouts
def test_stft_of_complex_samples(ragged):
    check(lambda x: sw.stft(x, 8, 3), ragged, dtype=torch.complex128)


@layouts
@each(*TRANSFORMS, {"length": 20}, {"length": 90}, {"onesided": False, "return_complex": True})
def test_istft(options, ragged):
    options = {"n_fft": 8, "hop_length": 3, "time_major": True} | options
    bins = options["n_fft"] // 2 + 1 if options.get("onesided", True) else options["n_fft"]
    check(lambda x: sw.istft(x, **options), ragged, (bins,), dtype=torch.complex128)
    check(sw.Istft(**options), ragged, (bins, 2))


def test_istft_with_a_length_for_each_clip():
    check(lambda x: sw.istft(x, 8, 3, length=[2, 20, 0, 0, 9, 70, 0]), True, (5, 2))


@layouts
@pytest.mark.parametrize("preset", PRESETS)
@each(
    {}, {"power": 1}, {"n_mels": 0}, {"log": "db", "dynamic_range": 10}, {"pad_to": 3000},
    {"clip_norm": "per_bin"}, {"pad_to": 700, "truncate": True}, {"preemphasis": 0.5},
    {"remove_dc": True}, {"snip_edges": False, "center": False},
)  # fmt: skip
def test_features(options, preset, ragged):
    plan = sw.Features(preset, dtype="float64", **options)
    offsets = [0, 0, 1, 171, 571, 2700]  # among them clips of one frame, for each preset
    check(
        lambda x: plan(x if ragged else x.flatten(1)),
        ragged,
        () if ragged else (60,),
        offsets=offsets,
    )


@layouts
@each(
    {}, {"stride": 2}, {"dilation": 2}, {"groups": 2}, {"groups": 4}, {"padding_start": 1},
    {"padding_start": -4, "padding_end": 0}, {"act": "leaky_relu", "act_param": -0.3},
    *({"act": act} for act in ACTIVATIONS),
)  # fmt: skip
def test_sequence_conv(options, ragged):
    weight = leaf(3, 4 // options.get("groups", 1), 4)
    check(lambda x, w, b: sw.sequence_conv(x, w, b, **options), ragged, (4,), weight, leaf(4))
    check(sw.SequenceConv(weight.detach(), **options), ragged, (4,))


@layouts
@pytest.mark.parametrize(("start", "rows"), [(-1, 2), (-3, 3), (1, 3)])
def test_trainable_padding(start, rows, ragged):
    def call(x, weight, padding):
        return sw.sequence_conv(x, weight, padding_data=padding, padding_start=start, act="tanh")

    check(call, ragged, (2,), leaf(6, 3), leaf(rows, 2))


@layouts
@pytest.mark.parametrize("pool_type", ["sum", "average", "sqrt", "max", "first", "last"])
def test_sequence_pool(pool_type, ragged):
    check(lambda x: sw.sequence_pool(x, pool_type, 7), ragged, (3,))


@pytest.mark.parametrize("offsets", [[0], [0, 0, 0]])
def test_a_batch_without_rows_gives_zeros(offsets):
    x, weight = leaf(0), leaf(3, 23, 2)
    mels = sw.Features("kaldi", dtype="float64")(sw.Ragged(x, offsets))
    sw.sequence_pool(sw.sequence_conv(mels, weight, act="relu"), "max").sum().backward()
    assert x.grad.shape == (0,) and torch.equal(weight.grad, torch.zeros_like(weight))


def test_against_torchs_own_gradients():
    def float32(*shape):
        return leaf(*shape, dtype=torch.float32)

    x, rows, weight, bias = float32(2, 3000), float32(2, 30, 6), float32(3, 3, 4), float32(4)
    spectrum, hann = leaf(2, 33, 20, dtype=torch.complex64), torch.hann_window(64)
    mel = torchaudio.transforms.MelSpectrogram(n_mels=40)
    grouped = {"stride": 2, "groups": 2}
    conv1d = F.conv1d(rows.mT, weight.permute(2, 1, 0), bias, padding=1, **grouped)
    for leaves, ours, theirs in [
        ([x], sw.mirror_pad(x, [[0, 0], [5, 9]]), F.pad(x, (5, 9), "reflect")),
        ([x], sw.stft(x, 64, window=hann), torch.stft(x, 64, window=hann, return_complex=True)),
        ([spectrum], sw.istft(spectrum, 64, window=hann), torch.istft(spectrum, 64, window=hann)),
        ([x], sw.Features("torchaudio", n_mels=40)(x), mel(x)),
        ([rows], sw.sequence_pool(rows, "max"), rows.amax(1)),
        (
            [rows, weight, bias],
            sw.sequence_conv(rows, weight, bias, act="gelu", **grouped),
            F.gelu(conv1d).mT,
        ),
    ]:
        upstream = torch.randn_like(theirs)
        gradients = (torch.autograd.grad(y, leaves, upstream) for y in (ours, theirs))
        for actual, expected in zip(*gradients, strict=True):
            assert relative_error(actual, expected) < 1e-5


@recorded("paddle", lambda case: case["op"] in ("sequence_conv", "sequence_pool"))
def test_against_paddles_gradients(case):
    roles = [role for role in ("x", "weight", "bias", "padding_data") if role in case]
    leaves = {role: torch.tensor(case[role], requires_grad=True) for role in roles}
    arguments = leaves | {"x": sw.Ragged(leaves["x"], case["offsets"])}
    if case["op"] == "sequence_pool":
        y = sw.sequence_pool(**arguments, pool_type=case["pool_type"], pad_value=case["pad_value"])
    else:
        y = sw.sequence_conv(
            **arguments, padding_start=case["padding_start"], act=case["act"]
        ).values
    y.backward(torch.tensor(case["grad_y"]))
    for role in roles:
        if role == "x" or f"grad_{role}" in case:
            assert_matches(leaves[role].grad, case, f"grad_{role}")


@pytest.mark.parametrize(("mode", "expected"), [("reflect", [1, 3, 3, 1]), ("symmetric", [2] * 4)])
def test_padding_gradient_counts_readers_and_never_varies(mode, expected):
    x = leaf(4, dtype=torch.float32)
    y, upstream = sw.mirror_pad(x, [[2, 2]], mode), torch.randn(8)
    runs = [torch.autograd.grad(y, x, upstream, retain_graph=True)[0] for _ in range(100)]
    for run in runs[1:]:
        assert_same_bits(run, runs[0])
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == expected


@pytest.mark.parametrize("preset", PRESETS)
def test_the_magnitudes_gradient_on_silence_is_zero(preset):
    x = torch.zeros(4000, requires_grad=True)
    sw.Features(preset, power=1)(x).sum().backward()
    assert torch.equal(x.grad, torch.zeros(4000))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_features_of_another_type_than_the_samples(dtype):
    x = leaf(2000, dtype=torch.float32)
    sums = (sw.Features("kaldi", dtype=name)(x).sum() for name in (dtype, "float32"))
    actual, expected = (torch.autograd.grad(total, x)[0] for total in sums)
    assert actual.dtype == torch.float32 and relative_error(actual, expected) < 1e-3


def test_overwriting_matters_only_where_backward_reads():
    x = leaf(9, 2) * 1
    padded, convolved = sw.mirror_pad(x, [[1, 1], [0, 0]]), sw.sequence_conv(x, leaf(3, 2, 2))
    x.zero_()
    padded.mul_(2).sum().backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="inplace"):
        convolved.sum().backward()


def test_a_numpy_weight_beside_a_tracked_input():
    x = leaf(4, 1)
    sw.sequence_conv(x, np.ones((3, 1, 1))).sum().backward()
    assert x.grad.ravel().tolist() == [2, 3, 3, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sw.stft(torch.ones(9), 4, window=leaf(4)), ValueError, "window requires"),
        (lambda: sw.stft(np.ones(9), 4, window=leaf(4)), ValueError, "window requires"),
        (lambda: sw.mirror_pad(leaf(2), [[1, 0]], out=np.ones(3)), ValueError, "x .* out="),
        (lambda: sw.mirror_pad(np.ones(2), [[1, 0]], out=leaf(3)), ValueError, "out .* out="),
        (lambda: sw.sequence_conv(np.ones((4, 1)), leaf(3, 1, 1)), TypeError, "weight requires"),
        (lambda: sw.stft(leaf(9), 4, 0), ValueError, "hop_length"),
    ],
)
def test_refused_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_second_derivative_is_refused():
    x = leaf(20)
    (gradient,) = torch.autograd.grad(sw.stft(x, 8).abs().sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="stft has no second derivative"):
        gradient.sum().backward()


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_a_tangent_is_not_dropped():
    with forward_ad.dual_level(), pytest.raises(ValueError, match="x has a tangent"):
        sw.stft(forward_ad.make_dual(torch.ones(9), torch.ones(9)), 4)


def test_importing_seqwave_imports_no_framework():
    assert run_python("import sys, seqwave; print('torch' in sys.modules)") == "False"


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_vmap():
    x = torch.randn(3, 40)
    assert torch.equal(torch.vmap(lambda clip: sw.stft(clip, 8))(x), sw.stft(x, 8))


def test_a_plan_serves_autograd_with_its_own_tables(monkeypatch):
    weight, x = leaf(3, 2, 4).detach(), leaf(9, 2)
    expected = torch.autograd.grad(sw.sequence_conv(x, weight, act="tanh").sum(), x)
    plan = sw.SequenceConv(weight, act="tanh")
    monkeypatch.delattr(sw._core, "create")
    sw._operator._cached_plan.cache_clear()
    torch.testing.assert_close(torch.autograd.grad(plan(x).sum(), x), expected, rtol=0, atol=0)


@pytest.mark.parametrize("pool_type", ["sum", "max"])
def test_pooling_rows_of_several_axes(pool_type):
    check(lambda x: sw.sequence_pool(x, pool_type), True, (3, 2))
