"""The operators against torch, NumPy, librosa and ONNX, on seeded random configurations."""

from types import SimpleNamespace

import librosa
import numpy as np
import pytest
import torch
from signals import assert_same_bits, noise, relative_error

import seqwave as sw

seeds = pytest.mark.parametrize("seed", range(60))
TOLERANCE = {"float32": 2e-6, "complex64": 2e-6, "float64": 1e-13, "complex128": 1e-13}


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def between(rng, low, high):
    return int(rng.integers(low, high + 1))


def random_transform(rng, dtype):
    n_fft = pick(rng, between(rng, 2, 64), between(rng, 65, 1100), 400, 512)
    win_length = pick(rng, n_fft, between(rng, 2, n_fft))
    window = rng.uniform(0.5, 1, win_length).astype(np.finfo(dtype).dtype)
    return {
        "n_fft": n_fft,
        "hop_length": between(rng, 1, win_length // 2),
        "win_length": win_length,
        "window": torch.from_numpy(window),
        "normalized": pick(rng, False, True),
        "onesided": None if "complex" in dtype else pick(rng, None, True, False),
    }


@seeds
def test_torch_stft(seed):
    rng = np.random.default_rng(seed)
    dtype = pick(rng, *TOLERANCE)
    options = random_transform(rng, dtype) | {
        "center": pick(rng, True, False),
        "pad_mode": pick(rng, "reflect", "constant", "replicate"),
    }
    options["hop_length"] *= pick(rng, 1, 5)
    shape = (*pick(rng, (), (3,)), options["n_fft"] + between(rng, 0, 900))
    x = torch.from_numpy(noise(rng, shape, dtype))
    expected = torch.stft(x, **options, return_complex=True)
    actual = sw.stft(x, **options)
    assert actual.dtype == expected.dtype and actual.is_contiguous()
    assert relative_error(actual, expected) < TOLERANCE[dtype]
    assert_same_bits(sw.stft(x, **options, return_complex=False), torch.view_as_real(actual))


@seeds
@pytest.mark.filterwarnings("ignore:The length of signal is shorter")
def test_torch_istft(seed):
    """On spectra of no signal, where a mere round trip would prove nothing."""
    rng = np.random.default_rng(seed)
    dtype = pick(rng, "complex64", "complex128")
    options = random_transform(rng, dtype)
    n_fft, frames, onesided = options["n_fft"], between(rng, 3, 40), pick(rng, True, False)
    whole_window = options["win_length"] == n_fft  # or else torch refuses the uncovered ends
    options |= {
        "onesided": onesided,
        "center": pick(rng, True, False) if whole_window else True,
        "return_complex": not onesided and pick(rng, True, False),
        "length": pick(rng, None, between(rng, 1, (frames - 1) * options["hop_length"])),
    }
    spectrum = noise(rng, (2, n_fft // 2 + 1 if onesided else n_fft, frames), dtype)
    expected = torch.istft(torch.from_numpy(spectrum), **options)
    actual = sw.istft(torch.from_numpy(spectrum), **options)
    assert actual.dtype == expected.dtype
    assert relative_error(actual, expected) < TOLERANCE[dtype]


@pytest.mark.parametrize(("n_fft", "hop"), [(1024, 256), (1280, 320), (400, 161)])
def test_same_padding_of_vocos(n_fft, hop):
    """transformers has Vocos' inverse in the head of X-Codec 2."""
    from transformers.models.xcodec2.modeling_xcodec2 import Xcodec2ISTFTHead

    head = Xcodec2ISTFTHead(SimpleNamespace(n_fft=n_fft, hop_length=hop, hidden_size=1))
    spectrum = noise(np.random.default_rng(0), (2, n_fft // 2 + 1, 50), "complex64")
    cut = (n_fft - hop) // 2
    actual = sw.istft(spectrum, n_fft, hop, window="hann", center=False)[..., cut:-cut]
    error = relative_error(actual, head._istft(torch.from_numpy(spectrum).mT))
    print(f"\nVocos' inverse at {n_fft}/{hop}: relative_error {error:.1e}")
    assert error < TOLERANCE["float32"]


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman"])
@pytest.mark.parametrize("length", [1, 2, 25, 400])
@pytest.mark.parametrize("suffix", ["", "_symmetric"])
def test_torch_windows(name, length, suffix):
    expected = getattr(torch, f"{name}_window")(length, not suffix, dtype=torch.float64)
    spectra = sw.stft(np.eye(length), length, window=name + suffix, center=False)
    np.testing.assert_allclose(spectra[:, 0, 0].real, expected, atol=1e-14)


@seeds
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_torch_conv1d(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    groups, stride = pick(rng, 1, 1, 2, 24), between(rng, 1, 3)
    widths = (1, between(rng, 1, 2)) if groups == 24 else rng.integers(1, 40, 2).tolist()
    conv = torch.nn.Conv1d(
        *(width * groups for width in widths),
        kernel_size=between(rng, 1, 7),
        stride=stride,
        padding=pick(rng, between(rng, 0, 8), "same" if stride == 1 else "valid"),
        dilation=between(rng, 1, 3),
        groups=groups,
        bias=pick(rng, True, False),
    )
    clips = [torch.randn(between(rng, 19, 90), conv.in_channels) for _ in range(3)]
    results = sw.SequenceConv.from_conv1d(conv, act="gelu")(sw.Ragged.from_list(clips))
    for clip, result in zip(clips, results, strict=True):
        expected = torch.nn.functional.gelu(conv(clip.T).T).detach()
        assert relative_error(result, expected) < 2e-6


def test_conv1d_that_cannot_be_converted():
    with pytest.raises(ValueError, match="padding_mode"):
        sw.SequenceConv.from_conv1d(torch.nn.Conv1d(1, 1, 3, padding_mode="circular"))
    with pytest.raises(TypeError, match="ConvTranspose1d"):
        sw.SequenceConv.from_conv1d(torch.nn.ConvTranspose1d(1, 1, 3))
    with pytest.raises(ValueError, match="shape"):
        sw.SequenceConv.from_conv1d(torch.nn.Conv2d(1, 1, 3))


@seeds
def test_numpy_pad_past_the_limit(seed):
    rng = np.random.default_rng(seed)
    x = noise(rng, rng.integers(1, 6, between(rng, 1, 4)), pick(rng, *TOLERANCE))
    paddings, mode = rng.integers(0, 12, (x.ndim, 2)), pick(rng, "reflect", "symmetric")
    assert_same_bits(sw.mirror_pad(x, paddings, mode, repeat=True), np.pad(x, paddings, mode))


@seeds
def test_librosa_stft(seed):
    rng = np.random.default_rng(seed)
    n_fft, dtype = between(rng, 8, 1100), pick(rng, "float32", "float64")
    options = {
        "n_fft": n_fft,
        "hop_length": between(rng, 1, n_fft),
        "win_length": between(rng, 4, n_fft),
        "window": pick(rng, "hann", "hamming", "blackman"),
        "center": pick(rng, True, False),
        "pad_mode": pick(rng, "constant", "reflect", "symmetric"),
    }
    x = noise(rng, (2, n_fft + between(rng, 0, 3000)), dtype)
    assert relative_error(sw.stft(x, **options), librosa.stft(x, **options)) < TOLERANCE[dtype]


@pytest.fixture(scope="module")
def onnx_cases():
    """The inputs and the output of each of ONNX's own node cases. Importing a module adds its."""
    from onnx.backend.test.case import node
    from onnx.backend.test.case.node import pad, stft  # noqa: F401

    return {case.name: case.data_sets[0] for case in node._NodeTestCases}


@pytest.mark.parametrize("name", ["test_stft", "test_stft_with_window"])
def test_onnx_stft(onnx_cases, name):
    (signal, step, frame), (expected,) = onnx_cases[name]
    n_fft, window = (len(frame), frame) if np.ndim(frame) else (frame, None)
    actual = sw.stft(
        signal[..., 0], n_fft, step, None, window, False, return_complex=False, time_major=True
    )
    assert relative_error(actual, expected) < 1e-6


def test_onnx_reflect_pad(onnx_cases):
    (x, pads), (expected,) = onnx_cases["test_reflect_pad"]
    assert_same_bits(sw.mirror_pad(x, pads.reshape(2, -1).T), expected)
