"""resample against torchaudio and scipy, and its torch module."""

import numpy as np
import pytest
import scipy.signal
import soundfile
import torch
import torchaudio
from signals import data_path, noise, relative_error
from torch._dynamo.testing import CompileCounterWithBackend

import seqwave as sw
import seqwave.torch as swt

RECORDINGS = ["whisper/jfk.wav", "whisper/jfk.flac", "kaldi/test.wav"]
TOLERANCES = {"float32": 1e-6, "float64": 1e-11}


def by_torchaudio(x, orig, new, **options):
    return torchaudio.functional.resample(torch.tensor(x), orig, new, **options).numpy()


def by_scipy(x, orig, new):
    return scipy.signal.resample_poly(x, new, orig, axis=-1)


def read(name):
    samples, rate = soundfile.read(data_path(name), always_2d=True)
    return np.ascontiguousarray(samples.T), rate


@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.parametrize(("method", "peer"), [("torchaudio", by_torchaudio), ("scipy", by_scipy)])
def test_recordings(name, method, peer):
    x, rate = read(name)
    for new in (8000, 16000, 22050, 48000):
        expected = peer(x, rate, new)
        for dtype, tolerance in TOLERANCES.items():
            actual = sw.resample(x.astype(dtype), rate, new, method)
            assert relative_error(actual, expected) < tolerance


@pytest.mark.parametrize("seed", range(40))
def test_torchaudio_on_random_options(seed):
    rng = np.random.default_rng(seed)
    orig, new = (int(rng.choice([1, 50])) * rng.integers(3, 500, 2)).tolist()
    options = {"lowpass_filter_width": int(rng.integers(1, 65)), "rolloff": rng.uniform(0.5, 1)}
    if seed % 2:
        options["resampling_method"] = "sinc_interp_kaiser"
        options["beta"] = rng.uniform(0, 20) if seed % 4 == 1 else None
    x = noise(rng, (2, rng.integers(1, 4000)), "float64")
    expected = by_torchaudio(x, orig, new, **options)
    for dtype in TOLERANCES:  # torchaudio rounds beta, and the Kaiser window's peak, to float32
        actual = sw.resample(x.astype(dtype), orig, new, "torchaudio", **options)
        assert relative_error(actual, expected) < (2e-6 if seed % 2 else TOLERANCES[dtype])


@pytest.mark.parametrize("seed", range(20))
def test_scipy_on_random_rates(seed):
    rng = np.random.default_rng(seed)
    orig, new = rng.integers(*((1, 30) if seed % 2 else (4000, 50000)), 2).tolist()
    x = noise(rng, (2, rng.integers(1, 4000)), "float64")
    expected = by_scipy(x, orig, new)
    for dtype, tolerance in TOLERANCES.items():
        actual = sw.resample(x.astype(dtype), orig, new, "scipy")
        assert relative_error(actual, expected) < tolerance


@pytest.mark.parametrize("new", [8000, 16000, 16001, 32000, 48000, 96000])
def test_hq_is_the_ideal_resampler_on_speech_within_its_passband(new):
    x, rate = read("whisper/jfk.flac")
    lowpass = scipy.signal.firwin(801, 0.8 * min(new / rate, 1), window=("kaiser", 14))
    x = scipy.signal.fftconvolve(x[0], lowpass)
    x = np.pad(x, (0, -len(x) % rate))
    expected = scipy.signal.resample(x, len(x) // rate * new)
    assert relative_error(sw.resample(x.astype(np.float32), rate, new), expected) < 1e-6


def test_the_module_has_torchaudios_gradient():
    x = torch.randn(2, 3, 1000, dtype=torch.float64, requires_grad=True)
    actual = swt.Resample(44100, 16000, "torchaudio", rolloff=0.9)(x)
    expected = torchaudio.functional.resample(x, 44100, 16000, rolloff=0.9)
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, upstream) for y in (actual, expected)))


@pytest.mark.parametrize("rates", [(7, 2), (3, 4), (2, 5), (3, 3)])
def test_the_gradient_of_a_ragged_batch(rates):
    module, x = swt.Resample(*rates), torch.randn(40, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: module(sw.Ragged(x, [0, 1, 1, 40])).values, x)


def test_one_graph_serves_every_length(tmp_path):
    module, counter = swt.Resample(44100, 16000), CompileCounterWithBackend("aot_eager")
    torch.compiler.reset()
    compiled = torch.compile(module, backend=counter, fullgraph=True, dynamic=True)
    sizes = [{1: torch.export.Dim.DYNAMIC}]
    program = torch.export.export(module, (torch.randn(2, 1000),), dynamic_shapes=sizes)
    torch.export.save(program, tmp_path / "resample.pt2")
    exported = torch.export.load(tmp_path / "resample.pt2").module()
    for length in (881, 882, 883, 5000):
        x = torch.randn(2, length, requires_grad=True)
        assert torch.equal(compiled(x), module(x)) and torch.equal(exported(x), module(x))
        assert torch.equal(*(torch.autograd.grad(f(x).sum(), x)[0] for f in (compiled, module)))
    assert counter.frame_count == 1


def test_the_features_module_resamples_when_compiled_too():
    module, x = swt.Features("kaldi"), torch.randn(2, 9000, requires_grad=True)
    torch.compiler.reset()
    compiled = torch.compile(module, backend="aot_eager", fullgraph=True)
    expected = module(sw.resample(x, 44100, 16000))
    (gradient,) = torch.autograd.grad(expected.sum(), x)
    for actual in (module(x, sample_rate=44100), compiled(x, sample_rate=44100)):
        assert torch.equal(actual, expected)
        assert torch.equal(torch.autograd.grad(actual.sum(), x)[0], gradient)
    assert torch.equal(compiled(x, sample_rate=8000), module(sw.resample(x, 8000, 16000)))
