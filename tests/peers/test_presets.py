"""Each preset against its real package. With -s, the tests on recordings print their errors."""

import kaldi_native_fbank as knf
import librosa
import numpy as np
import pytest
import torch
import torchaudio
from signals import data_path, noise, read_float, read_pcm, relative_error, voice
from transformers import ParakeetFeatureExtractor, WhisperFeatureExtractor

import seqwave as sw

# Each function takes seqwave's options, and runs the real package with what they stand for.


def whisper_recipe(x, n_mels=80):
    bank = torch.from_numpy(librosa.filters.mel(sr=16000, n_fft=400, n_mels=n_mels))
    spectrum = torch.stft(
        torch.tensor(x), 400, 160, None, torch.hann_window(400), return_complex=True
    )
    level = (bank @ spectrum[:, :-1].abs() ** 2).clamp(min=1e-10).log10()
    return (level.maximum(level.max() - 8) + 4).numpy() / 4


def whisper_extractor(x, pad_to, n_mels=80, n_fft=400, hop_length=160, truncate=False):
    extractor = WhisperFeatureExtractor(n_mels, n_fft=n_fft, hop_length=hop_length)
    return extractor(x, sampling_rate=16000, max_length=pad_to).input_features[0]


def kaldi_native_fbank(x, sample_rate=16000, cepstra=False, **options):
    config = knf.MfccOptions() if cepstra else knf.FbankOptions()
    frame, mel = config.frame_opts, config.mel_opts
    frame.dither, frame.samp_freq = 0, sample_rate
    fields = {
        "frame_length_ms": (frame, "frame_length_ms"),
        "frame_shift_ms": (frame, "frame_shift_ms"),
        "snip_edges": (frame, "snip_edges"),
        "remove_dc": (frame, "remove_dc_offset"),
        "preemphasis": (frame, "preemph_coeff"),
        "window": (frame, "window_type"),
        "n_mels": (mel, "num_bins"),
        "f_min": (mel, "low_freq"),
        "f_max": (mel, "high_freq"),
        "power": (config, "use_power"),
        "dither": (frame, "dither"),
        "n_mfcc": (config, "num_ceps"),
        "lifter": (config, "cepstral_lifter"),
    }
    names = {"hamming_symmetric": "hamming", "hann_symmetric": "hanning"}
    for key, value in options.items():
        setattr(
            *fields.get(key, (config, key)),
            value == 2 if key == "power" else names.get(value, value),
        )
    fbank = (knf.OnlineMfcc if cepstra else knf.OnlineFbank)(config)
    fbank.accept_waveform(sample_rate, (x * 32768).tolist())
    fbank.input_finished()
    return np.array([fbank.get_frame(i) for i in range(fbank.num_frames_ready)])


def parakeet_extractor(x, n_mels=80, sample_rate=16000, **options):
    extractor = ParakeetFeatureExtractor(n_mels, sample_rate, **options)
    result = extractor(x, sampling_rate=sample_rate)
    mels = np.asarray(result.input_features[0][result.attention_mask[0]]).T
    # An empty filter gives a constant band, which normalises to 0. The extractor returns the
    # rounding error of its float32 mean there, divided by 1e-5.
    mels[~extractor.mel_filters.numpy().any(axis=1)] = 0
    return mels


def librosa_mels(x, sample_rate=22050, f_min=0, f_max=None, log=None, **options):
    scale = {
        "htk": options.pop("mel_scale", None) == "htk",
        "norm": options.pop("mel_norm", "slaney"),
    }
    mels = librosa.feature.melspectrogram(
        y=x, sr=sample_rate, fmin=f_min, fmax=f_max, **scale, **options
    )
    return librosa.power_to_db(mels) if log else mels


def torchaudio_mels(x, mel_norm=None, **options):
    return torchaudio.transforms.MelSpectrogram(norm=mel_norm, **options)(torch.tensor(x)).numpy()


def largest_error(actual, expected):
    assert actual.shape == expected.shape
    return float(abs(actual - expected).max())


# The preset and its overrides, the real package, how the error is measured, and its limit.
PEERS = {
    "whisper": ("whisper", {}, whisper_recipe, largest_error, 2e-4),
    "whisper-128": ("whisper", {"n_mels": 128}, whisper_recipe, largest_error, 2e-4),
    "whisper-30s": ("whisper", {"pad_to": 480000}, whisper_extractor, largest_error, 2e-4),
    "kaldi": ("kaldi", {}, kaldi_native_fbank, largest_error, 1e-2),
    "kaldi-80": ("kaldi", {"n_mels": 80}, kaldi_native_fbank, largest_error, 1e-2),
    "nemo": ("nemo", {}, parakeet_extractor, largest_error, 1e-3),
    "librosa": ("librosa", {}, librosa_mels, relative_error, 1e-5),
    "librosa-db": ("librosa", {"log": "db"}, librosa_mels, largest_error, 1e-2),
    "torchaudio": ("torchaudio", {}, torchaudio_mels, relative_error, 1e-5),
}
pytestmark = pytest.mark.filterwarnings("ignore:.*(mel filter|Empty filters|is too large for)")


def check(name, clips, slack=1, **options):
    preset, overrides, package, measure, limit = PEERS[name]
    options = overrides | options
    plan = sw.Features(preset, **options)
    error = max(measure(plan(x), package(x, **options)) for x in clips)
    assert error < slack * limit, options
    return f"{name} against {package.__name__}: {measure.__name__} {error:.1e}"


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("folder", ["whisper", "fsdd"])
def test_recordings(name, folder):
    paths = sorted(data_path(folder).glob("*.wav"))
    # The digits are 8 kHz, which Whisper lacks; it takes them for faster speech.
    rate = {"sample_rate": 8000} if folder == "fsdd" and "whisper" not in name else {}
    # One speaker's lowest band hardly varies, so normalising it magnifies the FFT's rounding:
    # there the extractor is itself 1e-3 from the same recipe in float64.
    slack = 2 if (folder, name) == ("fsdd", "nemo") else 1
    print(f"\n{folder}/*.wav: {check(name, map(read_float, paths), slack, **rate)}")


def test_recordings_of_digits_without_our_own_rounding():
    plan = sw.Features("nemo", sample_rate=8000, dtype="float64")
    clips = map(read_float, data_path("fsdd").glob("*.wav"))
    error = max(largest_error(plan(x), parakeet_extractor(x, sample_rate=8000)) for x in clips)
    print(f"\nfsdd/*.wav: nemo in float64: largest_error {error:.1e}")
    assert error < 1e-3


@pytest.mark.parametrize("name", PEERS)
def test_synthetic_signals(name):
    rng = np.random.default_rng(0)
    pause = np.concatenate([voice(rng, 4000), np.zeros(3000, np.float32), voice(rng, 4001)])
    check(
        name, [voice(rng, 16000), voice(rng, 2399), noise(rng, 5000), noise(rng, 5000) / 999, pause]
    )


FRAMING = {"n_fft": [256, 400, 510, 1024], "hop_length": [64, 100, 160, 333]}
MEL_BANK = {"n_mels": [13, 40, 64], "f_min": [0, 55.5, 300], "sample_rate": [8000, 16000, 44100]}
SPECTROGRAM = FRAMING | MEL_BANK | {
    "n_fft": [256, 401, 510, 1024],
    "win_length": [200, 255, 256],
    "f_max": [3400, 4000],
    "center": [True, False],
    "pad_mode": ["reflect", "constant"],
    "power": [1, 2],
    "mel_scale": ["htk", "slaney"],
    "mel_norm": [None, "slaney"],
}  # fmt: skip
CHOICES = {
    "whisper-30s": FRAMING | {"n_mels": [40, 128], "pad_to": [4000, 16000], "truncate": [True]},
    "kaldi": MEL_BANK | {
        "frame_length_ms": [20, 25.6, 32],
        "frame_shift_ms": [7.5, 10, 12.5],
        "snip_edges": [True, False],
        "remove_dc": [True, False],
        "preemphasis": [0, 0.9],
        "window": ["hamming_symmetric", "hann_symmetric", "rectangular"],
        "f_max": [-400, 0, 3800],
        "power": [1, 2],
    },
    "nemo": {
        "n_mels": [40, 128],
        "n_fft": [400, 1024],
        "win_length": [320, 399],
        "hop_length": [80, 200],
        "preemphasis": [None, 0.9],
        "sample_rate": [8000, 22050],
    },
    "librosa": SPECTROGRAM | {"window": ["hamming", "blackman"]},
    "torchaudio": SPECTROGRAM,
}  # fmt: skip


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("name", CHOICES)
def test_random_options(name, seed):
    """Some options are left out each time, so that both sides have to derive them."""
    rng = np.random.default_rng(seed)
    options = {
        key: values[rng.integers(len(values))]
        for key, values in CHOICES[name].items()
        if len(values) == 1 or rng.random() < 0.6
    }
    check(name, [voice(rng, rng.integers(3000, 9000))], **options)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("test.txt", {}),
        ("test-40.txt", {"n_mels": 40}),
        ("test-40-no-snip-edges.txt", {"n_mels": 40, "snip_edges": False}),
    ],
)
def test_recordings_of_kaldi_itself(file, options):
    """The recording is a sweep, whose quiet bins hold only float32 rounding noise."""
    matrix = data_path(f"kaldi/{file}").read_text().split("[")[1].split("]")[0]
    expected = np.loadtxt(matrix.strip().splitlines())
    actual = sw.Features("kaldi", **options)(read_pcm(data_path("kaldi/test.wav")))
    largest, mean = largest_error(actual, expected), abs(actual - expected).mean()
    print(f"\nkaldi/{file}: largest_error {largest:.1e}, mean {mean:.1e}")
    assert largest < 0.06 and mean < 2e-3


@pytest.mark.parametrize("n_mels", [80, 128])
def test_mel_bank_beside_whispers_recordings(n_mels):
    expected = np.load(data_path("whisper/mel_filters.npz"))[f"mel_{n_mels}"]
    error = largest_error(sw.Features("whisper", n_mels=n_mels).filterbank(), expected)
    print(f"\nmel_filters.npz, {n_mels} mels: largest_error {error:.1e}")
    assert error < 1e-8
