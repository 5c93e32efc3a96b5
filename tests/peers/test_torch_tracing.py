"""The custom operators under opcheck, autocast, torch.compile and torch.export."""

import pytest
import torch
from signals import run_python
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

import seqwave as sw
import seqwave.torch as swt

WINDOW, WEIGHT = torch.linspace(0.5, 1.5, 8), torch.linspace(-1, 1, 24).view(3, 2, 4)
PADDING = torch.ones(2, 2, requires_grad=True)
MELS = sw.Features("whisper", n_fft=16, win_length=16, hop_length=5, n_mels=2)
CONVOLUTION = sw.SequenceConv(WEIGHT, act="tanh", stride=3)
ISTFT = sw.Istft(8, 3, window=WINDOW, time_major=True)

# A call, and the shape of a row of its input.
CALLS = {
    "mirror_pad": (lambda x: sw.mirror_pad(x, [[1, 0]] * values(x).ndim, "symmetric"), ()),
    "stft": (lambda x: sw.stft(x, 8, 3, window=WINDOW), ()),
    "istft": (ISTFT, (5, 2)),
    "resample": (lambda x: sw.resample(x, 5, 3, "torchaudio", rolloff=0.9), ()),
    "features": (MELS, ()),
    "sequence_conv": (lambda x: sw.sequence_conv(x, WEIGHT, padding_data=PADDING, act="elu"), (2,)),
    "sequence_conv_transpose": (
        lambda x: sw.sequence_conv_transpose(x, WEIGHT.reshape(-1, 2, WEIGHT.shape[-1]), stride=3),
        (2,),
    ),
    "activation": (sw.Activation("mish"), (2,)),
    "sequence_norm": (lambda x: sw.sequence_norm(x, "instance", epsilon=0.1), (2,)),
    "sequence_pool": (lambda x: sw.sequence_pool(x, "sqrt"), (2,)),
}


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def values(x):
    return x.values if isinstance(x, sw.Ragged) else x


def dense(*shape):
    return torch.randn(shape, requires_grad=True)


def ragged(offsets, *row):
    return sw.Ragged(dense(offsets[-1], *row), offsets)


def assert_like_eager(compiled, eager, x):
    actual, expected = compiled(x), eager(x)
    assert type(actual) is type(expected)
    if isinstance(expected, sw.Ragged):
        assert actual.offsets.tolist() == expected.offsets.tolist()
    actual, expected = values(actual), values(expected)
    torch.testing.assert_close(actual, expected)
    upstream = torch.randn_like(expected)
    gradients = (torch.autograd.grad(y, values(x), upstream) for y in (actual, expected))
    torch.testing.assert_close(*gradients)


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        if operator.namespace == "seqwave":
            self.seen.append((operator, arguments))
        return operator(*arguments, **(options or {}))


@pytest.mark.parametrize("layout", ["dense", "ragged"])
@pytest.mark.parametrize("kind", CALLS)
def test_opcheck(kind, layout):
    call, row = CALLS[kind]
    x = dense(2, 20, *row) if layout == "dense" else ragged([0, 0, 1, 20], *row)
    with Calls() as calls:
        values(call(x)).abs().sum().backward()
    (forward, arguments), (backward, backward_arguments) = calls.seen
    assert (forward.name(), backward.name()) == (f"seqwave::{kind}", f"seqwave::{kind}_backward")
    torch.library.opcheck(forward, arguments)
    detached = [a.detach() if isinstance(a, torch.Tensor) else a for a in backward_arguments]
    torch.library.opcheck(backward, detached, test_utils=("test_schema", "test_faketensor"))


def chain(x):
    """Every operator, as functions and as plans."""
    is_ragged = isinstance(x, sw.Ragged)
    x = sw.mirror_pad(x, [[2, 1]] if is_ragged else [[0, 0], [2, 1]], repeat=True)
    x = ISTFT(sw.stft(x, 8, 3, window=WINDOW, time_major=True))
    mels = MELS(x)
    return CONVOLUTION(mels.with_values(mels.values * 2) if is_ragged else mels.mT * 2)


def test_one_dense_graph_serves_every_size():
    def model(x):
        return chain(x), sw.istft(sw.stft(x, 8), 8, length=x.shape[1])

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(model, backend=counter, fullgraph=True, dynamic=True)
    for length in range(200, 217):
        x = dense(11 + length % 2, length)
        assert_like_eager(lambda x: compiled(x)[0], chain, x)
    assert compiled(x)[1].shape == x.shape
    assert counter.frame_count == 1


@pytest.mark.parametrize(
    "plan",
    [
        sw.Features("kaldi"),
        sw.Features("kaldi", snip_edges=False),
        sw.Features("whisper", pad_to=2000),
        sw.Features("nemo", pad_to=900, truncate=True),
        sw.Stft(7, 11, center=False),
        sw.Stft(4, 1),
        sw.Resample(44100, 16000),
        lambda x: sw.sequence_conv(
            x[..., None], torch.ones(5, 1), padding_start=700, padding_end=0
        ),
        lambda x: sw.istft(x[:, None].expand(-1, 5, -1).cfloat(), 8, 3),
    ],
)
def test_symbolic_sizes_are_the_real_ones_wherever_the_guards_hold(plan):
    graph = make_fx(lambda x: plan(x), tracing_mode="symbolic", _allow_non_fake_inputs=True)(
        torch.ones(3, 1000)
    )
    first, *_, last = graph.graph.nodes
    symbols = [size.node.expr for size in first.meta["val"].shape]
    assert all(symbol.is_Symbol for symbol in symbols)
    served = 0
    for length in range(10, 2000, 37):
        sizes = dict(zip(symbols, (2, length), strict=True))
        if all(guard.expr.subs(sizes) for guard in graph.shape_env.guards):
            shape = last.args[0].meta["val"].shape
            predicted = [n if type(n) is int else int(n.node.expr.subs(sizes)) for n in shape]
            assert predicted == list(plan(torch.ones(2, length)).shape)
            served += 1
    assert served > 30


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_one_ragged_graph_serves_every_batch():
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(chain, backend=counter, fullgraph=True, dynamic=True)
    for offsets in ([0, 40, 40, 41, 130], [0, 70, 100], [0, 9, 30, 90, 91, 91, 200]):
        assert_like_eager(compiled, chain, ragged(offsets))
    assert counter.frame_count == 1
    result = compiled(ragged([0, 70, 100]))
    assert not result.offsets.flags.writeable
    with torch.no_grad():
        assert sw.sequence_pool(result, "sum").shape == (2, 4)


@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")
def test_what_breaks_the_graph_still_runs():
    def model(x):
        return sw.istft(sw.stft(sw.Ragged(x, [0, 20, 50]), 8), 8, length=[20, 30])

    assert_like_eager(torch.compile(model, backend="aot_eager"), model, dense(50))
    out = torch.zeros(3)
    torch.compile(lambda x: sw.mirror_pad(x, [[1, 0]], out=out), backend="aot_eager")(WINDOW[:2])
    assert torch.equal(out, WINDOW[[1, 0, 1]])


def classifier():
    return torch.nn.Sequential(
        swt.Features(MELS, time_major=True),
        swt.SequenceConv(2, 4, act="tanh", padding_trainable=True),
        swt.SequencePool("average"),
    )


def test_inductor():
    model = classifier()
    assert_like_eager(torch.compile(model, fullgraph=True), model, ragged([0, 40, 40, 130]))


def test_the_first_call_of_a_process_may_be_compiled():
    source = """
        import torch
        import seqwave as sw

        compiled = torch.compile(sw.sequence_conv, backend="eager", fullgraph=True)
        for _ in range(2):
            print(compiled(torch.ones(3, 1), torch.ones(3, 1)).ravel().tolist())
        print(torch._dynamo.utils.counters["stats"]["unique_graphs"])
    """
    assert run_python(source).splitlines() == ["[2.0, 3.0, 2.0]", "[2.0, 3.0, 2.0]", "1"]


def test_export():
    model = classifier()
    sizes = [{1: torch.export.Dim.DYNAMIC}]
    exported = torch.export.export(model, (torch.randn(2, 100),), dynamic_shapes=sizes).module()
    x = torch.randn(2, 173)
    assert torch.equal(exported(x), model(x))


def test_meta_tensors():
    y = classifier().to("meta")(torch.empty(2, 100, device="meta"))
    assert y.is_meta and y.shape == (2, 4)


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("kind", CALLS)
def test_autocast_computes_in_float32(kind, tracked):
    call, row = CALLS[kind]
    x = torch.randn(2, 20, *row).bfloat16().requires_grad_(tracked)
    with torch.autocast("cpu", torch.bfloat16):
        y = call(x)
    expected = call(x if kind == "mirror_pad" else x.float())
    torch.testing.assert_close(y, expected, rtol=0, atol=0)
    if tracked:
        gradients = (torch.autograd.grad(result.abs().sum(), x) for result in (y, expected))
        torch.testing.assert_close(*gradients, rtol=0, atol=0)


def test_a_plans_arrays_become_tensors_once_under_autocast(monkeypatch):
    plan, x, made = sw.SequenceConv(WEIGHT), dense(9, 2), []
    from_numpy = torch.from_numpy
    monkeypatch.setattr(torch, "from_numpy", lambda array: made.append(array) or from_numpy(array))
    with torch.autocast("cpu", torch.bfloat16):
        with torch.inference_mode():
            first = plan(x.detach())
        assert torch.equal(plan(x), first)
    assert len(made) == 1


def test_autocast_leaves_float64_alone():
    with torch.autocast("cpu", torch.bfloat16):
        assert sw.stft(dense(20).double(), 8).dtype == torch.complex128


def test_autocast_in_a_compiled_model():
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), swt.SequenceConv(2, 4))
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    x = dense(9, 3)
    with torch.autocast("cpu", torch.bfloat16):
        assert compiled(x).dtype == torch.float32 and torch.equal(compiled(x), model(x))


def test_operators_by_name_compile_and_differentiate():
    pad = sw.Plan("mirror_pad", paddings=[[0, 0], [2, 1]])

    def model(x):
        spectrum = sw.ops.stft(pad(x), n_fft=8, window_values=WINDOW)
        mels = sw.ops.features(sw.ops.istft(spectrum, n_fft=8, length=999), preset="kaldi")
        return sw.ops.sequence_pool(mels, pool_type="average")

    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    assert_like_eager(compiled, model, dense(2, 1000))


def test_features_with_their_own_arrays_compile():
    plan = sw.Features("torchaudio", n_fft=8, window=WINDOW, filterbank=WEIGHT.view(-1)[:5][None])
    compiled = torch.compile(lambda x: plan(x), backend="aot_eager", fullgraph=True)
    assert_like_eager(compiled, plan, dense(2, 100))


def test_a_custom_operator_has_the_defaults_of_its_table():
    x = dense(40)
    actual, _ = torch.ops.seqwave.stft(x, None, None, 8)
    assert torch.equal(actual, sw.stft(x, 8))


def test_negative_zero_is_not_taken_for_the_default():
    assert sw.sequence_pool(ragged([0, 0, 1], 1), "sum", -0.0)[0].signbit()


def test_a_module_warns_once_and_at_the_users_line():
    with pytest.warns(sw.SeqwaveWarning) as seen:
        module = swt.Features("librosa", n_fft=250)
        for _ in range(2):
            module(dense(16000, 2))
    assert [warning.filename for warning in seen] == [__file__] * 2
