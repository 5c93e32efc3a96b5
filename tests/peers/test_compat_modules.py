"""seqwave.compat.torchaudio and seqwave.compat.librosa against their originals."""

import copy
import importlib
import inspect
import pickle
import random

import librosa
import numpy as np
import pytest
import torch
import torchaudio
from signals import noise, relative_error

from seqwave.compat import librosa as our_librosa
from seqwave.compat import torchaudio as our_torchaudio

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of empty mel filters, from both
seeds = pytest.mark.parametrize("seed", range(25))
TRANSFORMS = our_torchaudio.transforms.__all__


def choose(seed, **choices):
    """Each option is left out or takes one of its values."""
    chooser = random.Random(seed)
    return {
        key: chooser.choice(values) for key, values in choices.items() if chooser.random() < 0.6
    }


def assert_alike(actual, expected, tolerance=2e-5):
    assert actual.dtype == expected.dtype
    assert relative_error(actual, expected) < tolerance


def samples(seed, shapes=((6000,), (2, 6000), (2, 3, 5000))):
    scales = np.random.default_rng(seed).uniform(0, 6, (*shapes[seed % len(shapes)][:-1], 1))
    return (noise(np.random.default_rng(seed), shapes[seed % len(shapes)]) * 0.1**scales).astype(
        np.float32
    )


@pytest.mark.parametrize(
    "name",
    [
        *(f"torchaudio.transforms.{name}" for name in TRANSFORMS),
        *(f"torchaudio.compliance.kaldi.{name}" for name in ("fbank", "mfcc")),
        *(
            f"librosa.{name}"
            for name in ("stft", "istft", "feature.melspectrogram", "feature.mfcc")
        ),
    ],
)
def test_signatures(name):
    module, _, member = name.rpartition(".")
    ours, theirs = (
        inspect.signature(getattr(importlib.import_module(prefix + module), member)).parameters
        for prefix in ("seqwave.compat.", "")
    )
    assert [(p.name, p.kind, p.default) for p in ours.values()] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]


def both(name, **options):
    return [getattr(module.transforms, name)(**options) for module in (our_torchaudio, torchaudio)]


FRAMES = {
    "n_fft": [512, 401],
    "win_length": [400, 255],
    "hop_length": [100, 37],
    "pad": [9],
    "window_fn": [torch.hamming_window, torch.blackman_window],
    "wkwargs": [{"periodic": False}],
    "normalized": [True, "frame_length"],
}
MELS = FRAMES | {
    "center": [False],
    "pad_mode": ["constant", "replicate"],
    "power": [1.0, 1.5],
    "f_min": [50.0],
    "f_max": [3999.5],
    "n_mels": [40, 64],
    "norm": ["slaney"],
    "mel_scale": ["slaney"],
}


@seeds
def test_spectrogram(seed):
    edges = {"center": [False], "pad_mode": ["constant", "circular"], "onesided": [False]}
    ours, theirs = both("Spectrogram", **choose(seed, **FRAMES, **edges, power=[None, 1.0, 3]))
    x = torch.from_numpy(samples(seed))
    if seed % 5 == 0:
        ours, theirs, x = ours.double(), theirs.double(), x.double()
    assert_alike(ours(x), theirs(x))


@seeds
def test_inverse_spectrogram(seed):
    options = choose(seed, **FRAMES, onesided=[False])
    spectrum = both("Spectrogram", **options, power=None)[1](torch.from_numpy(samples(seed)))
    ours, theirs = both("InverseSpectrogram", **options)
    length = [None, 4900][seed % 2]
    assert_alike(ours(spectrum, length), theirs(spectrum, length))


@seeds
def test_mel_spectrogram_and_its_gradient(seed):
    x = torch.from_numpy(samples(seed)).requires_grad_()
    actual, expected = (
        m(x) for m in both("MelSpectrogram", **choose(seed, **MELS, sample_rate=[8001]))
    )
    assert_alike(actual.detach(), expected.detach(), 1e-4)
    assert_alike(*(torch.autograd.grad(y.sum(), x)[0] for y in (actual, expected)), 1e-4)


@seeds
def test_mfcc(seed):
    options = choose(
        seed, n_mfcc=[13], norm=[None], log_mels=[True], melkwargs=[choose(seed, **MELS)]
    )
    assert_alike(*(m(torch.from_numpy(samples(seed))) for m in both("MFCC", **options)), 1e-4)


@seeds
def test_amplitude_to_db(seed):
    x = torch.from_numpy(samples(seed, ((9, 70), (2, 9, 70), (2, 3, 9, 70))))
    x = (x.mT if seed % 2 else x).requires_grad_()
    options = choose(seed, stype=["magnitude"], top_db=[30.0])
    actual, expected = (m(x) for m in both("AmplitudeToDB", **options))
    assert_alike(actual.detach(), expected.detach(), 1e-6)
    assert_alike(*(torch.autograd.grad(y.sum(), x)[0] for y in (actual, expected)))


@seeds
def test_resample(seed):
    rates = {"orig_freq": [44100, 48000.0], "new_freq": [8000, 22050]}
    kinds = {"resampling_method": ["sinc_interp_kaiser"], "beta": [8.0], "rolloff": [0.9]}
    ours, theirs = both("Resample", **choose(seed, **rates, **kinds, lowpass_filter_width=[16]))
    x = torch.from_numpy(samples(seed, ((2, 5001), (3_000_001 + seed,))[: 1 + (seed < 8)]))
    assert_alike(ours(x), theirs(x), 5e-5)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_the_originals_checkpoint_loads_and_counts(name):
    ours, theirs = both(name, **{"orig_freq": 3, "new_freq": 2} if name == "Resample" else {})
    x = torch.from_numpy(samples(1))
    x = both("Spectrogram", power=None)[1](x) if name == "InverseSpectrogram" else x
    ours(x)
    for buffer in [] if name == "Resample" else theirs.buffers():
        buffer *= torch.linspace(0.5, 2, buffer.shape[-1])
    ours.load_state_dict(theirs.state_dict())
    for twin in (ours, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert_alike(twin(x), theirs(x))


@pytest.mark.parametrize("name", ["fbank", "mfcc"])
@seeds
def test_kaldi(name, seed):
    switches = ["htk_compat", "subtract_mean", "use_energy"]
    others = ["raw_energy", "remove_dc_offset", "round_to_power_of_two", "snip_edges"]
    own = {
        "fbank": {"use_log_fbank": [False], "use_power": [False]},
        "mfcc": {"cepstral_lifter": [0.0, 9.5], "num_ceps": [20]},
    }
    options = choose(
        seed,
        **dict.fromkeys(switches, (True,)) | dict.fromkeys(others, (False,)) | own[name],
        blackman_coeff=[0.4],
        channel=[1],
        energy_floor=[0.0, 1e9],
        frame_length=[20.0, 32.0],
        frame_shift=[12.5],
        high_freq=[-400.0, 3500.0],
        low_freq=[60.0],
        num_mel_bins=[30],
        preemphasis_coefficient=[0.0, 0.5],
        sample_frequency=[8000.0],
        window_type=["hamming", "hanning", "blackman", "rectangular"],
    )
    x = torch.from_numpy(32768 * noise(np.random.default_rng(seed), (2, 5000)))
    modules = our_torchaudio.compliance.kaldi, torchaudio.compliance.kaldi
    assert_alike(*(getattr(module, name)(x, **options) for module in modules), 1e-4)


LIBROSA_FRAMES = {
    "n_fft": [512, 601],
    "hop_length": [64, 99],
    "win_length": [400],
    "window": ["hamming", ("kaiser", 4.0), "triang", np.hanning],
}
LIBROSA_EDGES = {"center": [False], "pad_mode": ["reflect", "symmetric", "edge"]}
BANK = {"n_mels": [40], "fmin": [80.0], "fmax": [3500], "htk": [True], "sr": [8000, 16000.0]}


def librosa_samples(seed):
    return samples(seed).astype(np.float64 if seed % 4 == 0 else np.float32)


@seeds
def test_librosa_stft_and_istft(seed):
    frames, y = choose(seed, **LIBROSA_FRAMES), librosa_samples(seed)
    options = frames | choose(seed, **LIBROSA_EDGES, dtype=[np.complex64, np.complex128])
    assert_alike(our_librosa.stft(y, **options), librosa.stft(y, **options))
    spectrum = librosa.stft(y, **frames)
    spectrum *= noise(np.random.default_rng(seed), spectrum.shape)
    options = frames | choose(seed, length=[3000, 4900], dtype=[np.float64])
    assert_alike(our_librosa.istft(spectrum, **options), librosa.istft(spectrum, **options))


@pytest.mark.parametrize("name", ["melspectrogram", "mfcc"])
@seeds
def test_librosa_features(name, seed):
    cepstra = {"n_mfcc": [13, 200], "dct_type": [1, 3], "mel_norm": [None]}
    options = choose(seed, **LIBROSA_FRAMES, **LIBROSA_EDGES, **BANK, power=[1.0], norm=[None])
    options |= choose(seed + 99, **cepstra) if name == "mfcc" else {}
    options |= {"lifter": 9} if name == "mfcc" and options.get("n_mfcc") == 13 else {}
    ours, theirs = getattr(our_librosa.feature, name), getattr(librosa.feature, name)
    y = librosa_samples(seed)
    assert_alike(ours(y=y, **options), theirs(y=y, **options), 1e-4)
    given = {"S": np.abs(librosa.stft(y, n_fft=256))}
    assert_alike(ours(**given, **options), theirs(**given, **options), 1e-4)


def test_librosa_writes_into_out():
    y, out = samples(0), np.zeros((1025, 20), np.complex64)
    assert_alike(our_librosa.stft(y, out=out), librosa.stft(y))
    assert_alike(out[:, :12], librosa.stft(y))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: our_torchaudio.kaldi.fbank(torch.ones(1, 999), vtln_warp=1.1), "vtln_warp"),
        (lambda: our_torchaudio.kaldi.fbank(torch.ones(999)), "channels, samples"),
        (lambda: our_torchaudio.MelSpectrogram(pad_mode="circular"), "pad_mode is 'circular'"),
        (lambda: our_torchaudio.Spectrogram()(torch.ones(999, dtype=torch.int16)), "int16"),
        (lambda: our_librosa.stft(samples(0), pad_mode="linear_ramp"), "linear_ramp"),
        (lambda: our_librosa.feature.melspectrogram(y=samples(0), norm=2), "norm is 2"),
        (lambda: our_librosa.feature.mfcc(y=samples(0), f_max=9), "f_max"),
    ],
)
def test_what_cannot_be_honoured_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def mel_modules():
    """Ours with one filterbank, and the original with another."""
    original = torchaudio.transforms.MelSpectrogram(n_mels=40, norm="slaney")
    return our_torchaudio.MelSpectrogram(n_mels=40), original


@pytest.mark.parametrize("way", ["compile", "export", "copy", "inference", "data", "meta"])
def test_new_buffers_reach_every_way_of_running(way):
    x = torch.randn(2, 4000)
    with torch.inference_mode(way == "inference"):
        ours, original = mel_modules()
        ours(x)
        if way == "meta":
            with torch.device("meta"):
                ours = our_torchaudio.MelSpectrogram(n_mels=40)
            ours.to_empty(device="cpu")
        if way == "data":
            ours.mel_scale.fb.data.copy_(original.mel_scale.fb)
        else:
            ours.load_state_dict(original.state_dict())
    if way in ("compile", "copy"):
        ours = copy.deepcopy(ours) if way == "copy" else ours
        ours = torch.compile(ours, backend="aot_eager", fullgraph=True)
    elif way == "export":
        ours = torch.export.export(ours, (x,)).module()
    assert relative_error(ours(x), original(x).clone()) < 1e-5


@pytest.mark.parametrize(
    ("name", "value"), [("power", 1), ("power", None), ("hop_length", 99), ("normalized", True)]
)
def test_an_attribute_may_be_set_later(name, value):
    x, modules = (
        torch.randn(2000),
        (our_torchaudio.Spectrogram(), torchaudio.transforms.Spectrogram()),
    )
    for module in modules:
        module(x)
        setattr(module, name, value)
    assert relative_error(*(module(x) for module in modules)) < 1e-5


def test_a_filterbank_that_is_made_trainable_is_refused():
    module, x = mel_modules()[0], torch.randn(2000)
    assert relative_error(module.mel_scale(module.spectrogram(x)), module(x)) < 1e-5
    module.mel_scale.fb.requires_grad_()
    with pytest.raises(ValueError, match="requires a gradient"):
        module(x)


def test_a_filterbank_in_float64_gives_float64():
    y = np.ones(4000, np.float32)
    assert our_librosa.feature.melspectrogram(y=y, dtype=np.float64).dtype == np.float64
