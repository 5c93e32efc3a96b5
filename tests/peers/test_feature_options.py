"""Cepstra, energy, dither, deltas, stacking, normalisation and the vocoders' mels against the
packages that define them. With -s, the tests on recordings print their errors."""

import kaldi_native_fbank as knf
import lhotse
import librosa
import numpy as np
import pytest
import torch
import torchaudio
import transformers
from signals import data_path, read_float, relative_error, voice
from test_presets import CHOICES as PRESET_CHOICES
from test_presets import kaldi_native_fbank, largest_error, librosa_mels

import seqwave as sw
import seqwave.torch

pytestmark = pytest.mark.filterwarnings("ignore:.*(mel filter|Empty filters|too large|array_wrap)")

# Each function takes seqwave's options, and runs the real package with what they stand for.


def kaldi_mfcc(x, **options):
    return kaldi_native_fbank(x, cepstra=True, **options)


def lhotse_fbank(x):
    return lhotse.Fbank().extract(x, 16000)


def librosa_mfcc(x, n_mfcc=20, dct_type=2, dct_norm="ortho", lifter=0, **options):
    levels = librosa_mels(x, log="db", **options)
    return librosa.feature.mfcc(
        S=levels, n_mfcc=n_mfcc, dct_type=dct_type, norm=dct_norm, lifter=lifter
    )


def torchaudio_mfcc(x, sample_rate=16000, n_mfcc=40, dct_norm="ortho", log="db", **options):
    options = {key: value for key, value in options.items() if not key.startswith("log_floor")}
    options["norm"] = options.pop("mel_norm", None)
    transform = torchaudio.transforms.MFCC(sample_rate, n_mfcc, 2, dct_norm, log == "ln", options)
    return transform(torch.tensor(x)).numpy()


def vocoder_recipe(x, epsilon, f_max, sample_rate=22050, n_fft=1024, hop_length=256):
    pad = (n_fft - hop_length) // 2
    padded = torch.nn.functional.pad(torch.tensor(x)[None], (pad, pad), mode="reflect")[0]
    window = torch.hann_window(n_fft)
    bins = torch.stft(padded, n_fft, hop_length, None, window, False, return_complex=True)
    bank = librosa.filters.mel(sr=sample_rate, n_fft=n_fft, n_mels=80, fmax=f_max)
    magnitude = (bins.real**2 + bins.imag**2 + epsilon).sqrt()
    return (torch.from_numpy(bank) @ magnitude).clamp(min=1e-5).log().numpy()


def hifigan_recipe(x, **options):
    return vocoder_recipe(x, 1e-9, 8000, **options)


def vits_recipe(x, **options):
    return vocoder_recipe(x, 1e-6, None, **options)


def librosa_amplitude(x, log, power, log_ref=None, **options):
    mels = librosa_mels(x, power=power, **options)
    convert = librosa.amplitude_to_db if log == "amplitude_db" else librosa.power_to_db
    return convert(mels, ref=np.max if log_ref else 1.0)


def univnet_extractor(x, **_):
    return transformers.UnivNetFeatureExtractor().mel_spectrogram(x).T


def ast_extractor(x, **_):
    return transformers.ASTFeatureExtractor()(x, sampling_rate=16000).input_values[0]


def speech2text_extractor(x, clip_norm, **_):
    extractor = transformers.Speech2TextFeatureExtractor(
        normalize_means=clip_norm != "deviation", normalize_vars=clip_norm != "mean"
    )
    return extractor(x, sampling_rate=16000).input_features[0]


def seamless_extractor(x, **_):
    result = transformers.SeamlessM4TFeatureExtractor()(x, sampling_rate=16000)
    return result.input_features[0][result.attention_mask[0] == 1]


def funasr_extractor(x, **_):
    extractor = transformers.FunAsrNanoFeatureExtractor()
    return extractor._apply_lfr(extractor._extract_fbank_features(torch.tensor(x))).numpy()


AMPLITUDE = {"power": 1, "log": "amplitude_db"}
LOG_MELS = {"log": "ln", "log_floor": 1e-6, "log_floor_mode": "add"}
AST = {
    "n_mels": 128, "window": "hann_symmetric", "input_scale": 1,
    "mean": -4.2677393, "std": 2 * 4.5689974,
    "pad_frames_to": 1024, "pad_frames_value": 4.2677393 / (2 * 4.5689974), "truncate": True,
}  # fmt: skip
SPEECH2TEXT = {"n_mels": 80, "clip_norm": "per_bin", "clip_norm_ddof": 0, "clip_norm_epsilon": 0}
SEAMLESS = {
    "n_mels": 80, "clip_norm": "per_bin", "clip_norm_epsilon": 1e-7,
    "clip_norm_epsilon_mode": "variance", "stack_frames": 2,
}  # fmt: skip
FUNASR = {
    "n_mels": 80, "window": "hamming_symmetric", "input_scale": 1,
    "stack_frames": 7, "stack_step": 6, "stack_left": 3, "stack_edges": "replicate",
}  # fmt: skip
UNIVNET = {"sample_rate": 24000, "n_mels": 100, "f_max": 0}

# The preset and its overrides, the real package, and the limit of the largest error.
PEERS = {
    "kaldi_mfcc": ("kaldi_mfcc", {}, kaldi_mfcc, 1e-2),
    "kaldi-energy": ("kaldi", {"use_energy": True}, kaldi_native_fbank, 1e-2),
    "lhotse": ("lhotse", {}, lhotse_fbank, 1e-2),
    "librosa_mfcc": ("librosa_mfcc", {}, librosa_mfcc, 2e-3),
    "torchaudio_mfcc": ("torchaudio_mfcc", {}, torchaudio_mfcc, 2e-3),
    "torchaudio-log_mels": ("torchaudio_mfcc", LOG_MELS, torchaudio_mfcc, 2e-3),
    "hifigan": ("hifigan", {}, hifigan_recipe, 2e-3),
    "vits": ("vits", {}, vits_recipe, 2e-3),
    "amplitude_db": ("librosa", AMPLITUDE, librosa_amplitude, 2e-3),
    "amplitude_db-max": ("librosa", AMPLITUDE | {"log_ref": "max"}, librosa_amplitude, 2e-3),
    "db-max": ("librosa", {"power": 2, "log": "db", "log_ref": "max"}, librosa_amplitude, 2e-3),
    "univnet": ("hifigan", UNIVNET, univnet_extractor, 2e-3),
    "ast": ("kaldi", AST, ast_extractor, 1e-2),
    "speech2text": ("kaldi", SPEECH2TEXT, speech2text_extractor, 1e-2),
    "speech2text-mean": ("kaldi", SPEECH2TEXT | {"clip_norm": "mean"}, speech2text_extractor, 1e-2),
    "speech2text-deviation": (
        "kaldi", SPEECH2TEXT | {"clip_norm": "deviation"}, speech2text_extractor, 1e-2,
    ),
    "seamless": ("kaldi", SEAMLESS, seamless_extractor, 1e-2),
    "funasr": ("kaldi", FUNASR, funasr_extractor, 1e-2),
}  # fmt: skip


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("folder", ["whisper", "fsdd"])
def test_recordings(name, folder):
    """Every plan takes the clips for its own rate, which only changes the pitch."""
    preset, options, package, limit = PEERS[name]
    plan = sw.Features(preset, **options)
    clips = map(read_float, sorted(data_path(folder).glob("*.wav")))
    error = max(largest_error(plan(x), package(x, **options)) for x in clips)
    print(f"\n{folder}/*.wav: {name} against {package.__name__}: {error:.1e}")
    assert error < limit


@pytest.mark.parametrize("name", PEERS)
def test_synthetic_signals(name):
    preset, options, package, limit = PEERS[name]
    rng = np.random.default_rng(0)
    pause = np.concatenate([voice(rng, 4000), np.zeros(3000, np.float32), voice(rng, 4001)])
    for x in (voice(rng, 16000), voice(rng, 2399), pause):
        assert largest_error(sw.Features(preset, **options)(x), package(x, **options)) < limit


ENERGY = {"raw_energy": [True, False], "energy_floor": [0, 1e7], "htk_compat": [True, False]}
KALDI = PRESET_CHOICES["kaldi"] | ENERGY | {"use_energy": [True, False]}
CEPSTRA = {"n_mfcc": [1, 7, 13], "dct_norm": [None, "ortho"]}
VOCODER = {"n_fft": [512, 800, 2048], "hop_length": [101, 300], "sample_rate": [16000, 44100]}
CHOICES = {
    "kaldi-energy": KALDI,
    "kaldi_mfcc": {k: v for k, v in KALDI.items() if k != "power"}
    | {"n_mfcc": [1, 7, 13], "lifter": [0, 7.5]},
    "librosa_mfcc": PRESET_CHOICES["librosa"] | CEPSTRA
    | {"n_mels": [20, 64], "power": [2, 1.5, 3], "dct_type": [1, 2, 3], "lifter": [0, 7.5, 40]},
    "torchaudio_mfcc": PRESET_CHOICES["torchaudio"] | CEPSTRA
    | {"n_mels": [40, 64], "power": [2, 0.7]},
    "hifigan": VOCODER,
    "vits": VOCODER,
}  # fmt: skip


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("name", CHOICES)
def test_random_options(name, seed):
    rng = np.random.default_rng(seed)
    preset, options, package, limit = PEERS[name]
    options = options | {
        key: values[rng.integers(len(values))]
        for key, values in CHOICES[name].items()
        if rng.random() < 0.6
    }
    x = voice(rng, rng.integers(3000, 9000))
    # A lifter and a DCT without its norm multiply the values, and their errors with them.
    gain = (1 + options.get("lifter", 0) / 2) * (1 if options.get("dct_norm", True) else 16)
    actual = sw.Features(preset, **options)(x)
    assert largest_error(actual, package(x, **options)) < limit * gain, options


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("window", [1, 2, 4])
@pytest.mark.parametrize("length", [400, 1000, 60000])
def test_deltas(order, window, length):
    x = voice(np.random.default_rng(0), length)
    frames = sw.Features("kaldi_mfcc")(x)
    options = {"deltas": order, "delta_window": window}

    orders = [torch.from_numpy(frames).T]
    for _ in range(order):
        orders.append(torchaudio.functional.compute_deltas(orders[-1], 2 * window + 1))
    assert (
        largest_error(sw.Features("kaldi_mfcc", **options)(x), torch.cat(orders).T.numpy()) < 2e-5
    )

    expected = knf.compute_deltas(knf.DeltaOptions(order=order, window=window), frames)
    actual = sw.Features("kaldi_mfcc", delta_rule="kaldi", **options)(x)
    assert largest_error(actual, expected) < 2e-5


def test_librosas_first_delta():
    x = voice(np.random.default_rng(0), 16000)
    cepstra, deltas = np.split(sw.Features("librosa_mfcc", deltas=1, delta_window=4)(x), 2)
    assert largest_error(deltas, librosa.feature.delta(cepstra, mode="nearest")) < 1e-4


@pytest.mark.parametrize("norm_vars", [False, True])
def test_kaldis_cmvn_then_deltas_then_splicing(norm_vars):
    rng = np.random.default_rng(0)
    x, mfcc = voice(rng, 16000), sw.Features("kaldi_mfcc")
    later = {"deltas": 2, "delta_rule": "kaldi", "stack_edges": "replicate"}
    later |= {"stack_frames": 5, "stack_left": 3, "stack_step": 1}

    def pipeline(frames_for_statistics):
        statistics = knf.compute_cmvn_stats(frames_for_statistics)
        frames = knf.apply_cmvn(statistics, knf.CmvnOptions(norm_vars), mfcc(x))
        frames = knf.compute_deltas(knf.DeltaOptions(order=2, window=2), frames)
        return knf.splice_frames(frames, knf.SpliceOptions(left_context=3, right_context=1))

    own = {"clip_norm": "per_bin" if norm_vars else "mean", "clip_norm_ddof": 0}
    assert largest_error(sw.Features("kaldi_mfcc", **own, **later)(x), pipeline(mfcc(x))) < 1e-4

    speaker = mfcc(voice(rng, 32000))
    given = {"mean": speaker.mean(0), "std": speaker.std(0).tolist() if norm_vars else None}
    assert largest_error(sw.Features("kaldi_mfcc", **given, **later)(x), pipeline(speaker)) < 1e-4


def test_dither_has_kaldis_distribution():
    """Of each band of silence, and of its change from one frame to the next."""
    silence, options = np.zeros(16000 * 60, np.float32), {"dither": 1, "use_energy": True}
    ours, theirs = sw.Features("kaldi", **options)(silence), kaldi_native_fbank(silence, **options)
    for view in (np.asarray, lambda frames: np.diff(frames, axis=0)):
        spread = view(theirs).std(0)
        assert (abs(view(ours).mean(0) - view(theirs).mean(0)) < 0.12 * spread).all()
        assert (abs(view(ours).std(0) - spread) < 0.1 * spread).all()
    assert not np.array_equal(ours, sw.Features("kaldi", seed=1, **options)(silence))


@pytest.mark.parametrize("length", [1, 2, 31, 400])
@pytest.mark.parametrize("suffix", ["", "_periodic", "_symmetric"])
@pytest.mark.parametrize("name", ["kaiser", "bartlett", "sine"])
def test_windows(name, suffix, length):
    periodic = suffix != "_symmetric"
    if name == "sine":
        window = torch.signal.windows.cosine(length, sym=not periodic, dtype=torch.float64)
    else:
        window = getattr(torch, f"{name}_window")(length, periodic, dtype=torch.float64)
    spectrum = sw.stft(np.eye(length), length, window=name + suffix, center=False)
    assert largest_error(spectrum[:, 0, 0].real, window.numpy()) < 1e-14


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64, torch.float64])
@pytest.mark.parametrize("complex_window", [False, True])
@pytest.mark.parametrize("pad_mode", ["reflect", "circular"])
def test_circular_padding_and_complex_windows(pad_mode, complex_window, dtype):
    torch.manual_seed(0)
    x = torch.randn(2, 300, dtype=dtype, requires_grad=True)
    window = torch.randn(50, dtype=dtype.to_complex() if complex_window else dtype.to_real())
    expected = torch.stft(x, 64, 20, 50, window, pad_mode=pad_mode, return_complex=True)
    weights = torch.randn_like(expected)
    (expected_gradient,) = torch.autograd.grad(expected, x, weights)
    options = {"window": window, "pad_mode": pad_mode}

    def function(x):
        return sw.stft(x, 64, 20, **options)

    traced = torch.compile(function, backend="aot_eager", fullgraph=True)
    torch.compiler.reset()
    for stft in (function, traced, sw.Stft(64, 20, **options), sw.torch.Stft(64, 20, **options)):
        actual = stft(x)
        assert relative_error(actual.detach(), expected.detach()) < 1e-6
        assert relative_error(torch.autograd.grad(actual, x, weights)[0], expected_gradient) < 1e-6


def test_the_gradient_of_cepstra_and_deltas_is_torchaudios():
    x = torch.tensor(voice(np.random.default_rng(0), 4000), dtype=torch.float64, requires_grad=True)
    cepstra = torchaudio.transforms.MFCC().double()(x)
    expected = torch.cat([cepstra, torchaudio.functional.compute_deltas(cepstra)])
    module = sw.torch.Features("torchaudio_mfcc", deltas=1).double()
    weights = torch.randn_like(expected)
    gradients = (torch.autograd.grad(y, x, weights)[0] for y in (module(x), expected))
    assert relative_error(*gradients) < 1e-4


def test_stacked_features_can_be_exported_for_any_length():
    module = sw.torch.Features("kaldi_mfcc", deltas=1, stack_frames=3, std=np.arange(1.0, 14))
    shapes = {"x": {1: torch.export.Dim("samples", min=2000)}}
    exported = torch.export.export(module, (torch.rand(2, 4000),), dynamic_shapes=shapes).module()
    x = torch.rand(2, 5555)
    assert torch.equal(exported(x), module(x))
