"""CUDA torch tensors and CuPy arrays against the CPU, for every operator and gradient."""

import numpy as np
import pytest

import seqwave as sw

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() and sw.info()["cuda"]), reason="needs a GPU and a CUDA build"
)


def noise(*shape, dtype=np.float32):
    values = np.random.default_rng(shape).uniform(-1, 1, (2, *shape))
    return (values[0] + 1j * values[1] if dtype is np.complex64 else values[0]).astype(dtype)


def convolve(x, weight, bias, padding):
    return sw.sequence_conv(x, weight, bias, padding_data=padding, act="gelu")


SAMPLES, ROWS = [0, 5000, 5000, 5300, 12000], [0, 130, 130, 134, 300]
PARAMETERS = [noise(3, 40, 48) / 10, noise(48), noise(2, 40)]

# The function, its arguments, the offsets of the first, and whether the bits are promised.
CASES = {
    "mirror_pad": (lambda x: sw.mirror_pad(x, [[3, 2], [1, 4]]), [noise(300, 7)], ROWS, True),
    "stft": (lambda x: sw.stft(x, 400, 160, window="hann"), [noise(12000)], SAMPLES, True),
    "stft, prime": (lambda x: sw.stft(x, 251), [noise(12000, dtype=np.float64)], SAMPLES, True),
    "istft": (
        lambda x: sw.istft(x, 64, window="hann", time_major=True),
        [noise(300, 33, dtype=np.complex64)],
        ROWS,
        False,
    ),
    **{
        preset: (lambda x, preset=preset: sw.Features(preset)(x), [noise(12000)], SAMPLES, True)
        for preset in ("whisper", "kaldi", "nemo", "librosa", "torchaudio")
    },
    "sequence_conv": (convolve, [noise(300, 40), *PARAMETERS], ROWS, False),
    **{
        f"sequence_pool, {kind}": (
            lambda x, kind=kind: sw.sequence_pool(x, kind),
            [noise(300, 40)],
            ROWS,
            False,
        )
        for kind in ("sum", "average", "sqrt", "max", "first", "last")
    },
}
every_case = pytest.mark.parametrize("name", CASES)
either_batch = pytest.mark.parametrize("ragged", [False, True], ids=["dense", "ragged"])


def call(name, arrays, ragged):
    function, _, offsets, _ = CASES[name]
    result = function(sw.Ragged(arrays[0], offsets) if ragged else arrays[0], *arrays[1:])
    return result.values if isinstance(result, sw.Ragged) else result


def assert_close(got, expected, tolerance):
    assert got.shape == expected.shape
    assert np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected)


def assert_like_the_cpu(name, got, ragged):
    _, arrays, _, same_bits = CASES[name]
    expected = call(name, arrays, ragged)
    assert got.dtype == expected.dtype
    assert_close(got, expected, 1e-5)
    assert not same_bits or got.tobytes() == expected.tobytes()


@every_case
@either_batch
def test_torch_on_a_side_stream(name, ragged):
    with torch.cuda.stream(torch.cuda.Stream()):
        result = call(name, [torch.from_numpy(a).cuda() for a in CASES[name][1]], ragged)
        assert result.is_cuda
        assert_like_the_cpu(name, result.cpu().numpy(), ragged)


@every_case
@either_batch
def test_cupy_on_a_side_stream(name, ragged):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        result = call(name, [cupy.asarray(a) for a in CASES[name][1]], ragged)
        assert isinstance(result, cupy.ndarray)
        assert_like_the_cpu(name, result.get(), ragged)


def gradients(name, ragged, device):
    leaves = [torch.tensor(a, device=device, requires_grad=True) for a in CASES[name][1]]
    result = call(name, leaves, ragged)
    seed = torch.randn(result.shape, dtype=result.dtype, generator=torch.Generator().manual_seed(0))
    return [g.cpu().numpy() for g in torch.autograd.grad(result, leaves, seed.to(device))]


@every_case
@either_batch
def test_gradients_match_and_repeat(name, ragged):
    first, second = gradients(name, ragged, "cuda"), gradients(name, ragged, "cuda")
    for got, again, expected in zip(first, second, gradients(name, ragged, "cpu"), strict=True):
        assert_close(got, expected, 1e-4)
        assert got.tobytes() == again.tobytes()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_convolution(dtype):
    dtype = getattr(torch, dtype)
    arrays = [torch.from_numpy(a).to(dtype) for a in CASES["sequence_conv"][1]]
    result = call("sequence_conv", [a.cuda() for a in arrays], True)
    assert result.dtype == dtype
    expected = call("sequence_conv", [a.double().numpy() for a in arrays], True)
    assert_close(result.double().cpu().numpy(), expected, torch.finfo(dtype).eps)


def test_a_graph_replays_on_new_samples():
    plan, samples = sw.Features("whisper"), noise(12000)
    clips = sw.Ragged(torch.zeros(12000, device="cuda"), SAMPLES)
    plan(clips)  # makes the plan's tables on this device
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = plan(clips)
    clips.values.copy_(torch.from_numpy(samples))
    graph.replay()
    np.testing.assert_array_equal(result.values.cpu(), plan(sw.Ragged(samples, SAMPLES)).values)


def test_arrays_on_two_devices_are_refused():
    with pytest.raises(ValueError, match=r"weight.*cpu"):
        sw.sequence_conv(torch.ones(5, 2, device="cuda"), torch.ones(3, 2, 4))


def test_past_2_to_the_31_elements():
    if torch.cuda.mem_get_info()[0] < 30 << 30:
        pytest.skip("needs 30 GiB of GPU memory")
    x = torch.empty(2**31 + 1024, device="cuda").uniform_(-1, 1)
    tail = x[-4096:]

    padded = sw.mirror_pad(x, [[0, 100]])
    assert torch.equal(padded[-4196:], sw.mirror_pad(tail, [[0, 100]]))
    del padded

    transform = sw.Stft(512, 512, center=False, time_major=True)
    assert torch.equal(transform(x)[-8:], transform(tail))

    weight = torch.from_numpy(noise(3, 32, 32)).cuda()
    last_rows = sw.sequence_conv(x.view(-1, 32), weight)[-100:]
    assert torch.equal(last_rows, sw.sequence_conv(tail.view(-1, 32), weight)[-100:])
