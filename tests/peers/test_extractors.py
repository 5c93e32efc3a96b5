"""Each stand-in against its Hugging Face extractor. With -s, recordings print their errors."""

import numpy as np
import pytest
import soxr
import torch
from extractors import LIMITS, clips_of, difference, each_extractor, error_of, make, run
from signals import data_path, read_float

from seqwave.transformers import accelerate

pytestmark = pytest.mark.filterwarnings(
    "ignore:At least one mel filter", "error::seqwave.SeqwaveWarning"
)
TRIALS = 40
NORMALISED_IN_TORCH = ("Parakeet", "CohereAsr")


@each_extractor
def test_synthetic_clips(name):
    clips = clips_of(9000, 4321, 6400)
    pause = np.concatenate([clips[1], np.zeros(3000, np.float32), clips[2]])
    extractor = make(name)
    for audio in (pause, clips):
        assert error_of(extractor, audio) < LIMITS[name]


@each_extractor
@pytest.mark.parametrize("folder", ["whisper", "fsdd"])
def test_recordings(name, folder):
    """The samples are taken to have the extractor's rate, so that no band is empty."""
    clips = [read_float(path) for path in sorted(data_path(folder).glob("*.wav"))]
    errors = {None: 0, "float64": 0}
    extractor = make(name)
    stand_ins = {dtype: accelerate(extractor, dtype) for dtype in errors}
    for clip in clips:
        expected = run(extractor, clip)
        for dtype, stand_in in stand_ins.items():
            errors[dtype] = max(errors[dtype], difference(run(stand_in, clip), expected))
    print(f"\n{name}, {folder}/*.wav:", f"{errors[None]:.1e}, float64 {errors['float64']:.1e}")
    # Normalising a short clip magnifies the float32 rounding of the extractor itself.
    slack = 5 if folder == "fsdd" and name in NORMALISED_IN_TORCH else 1
    assert max(errors.values()) < slack * LIMITS[name]


@pytest.mark.parametrize("name", ["SeamlessM4T", "Lasr", "SpeechT5", "UnivNet", "Clvp", "Clap"])
def test_recording_with_empty_bands_matches_in_float64(name):
    """Above 4 kHz, float32 leaves only its rounding. These extractors transform in float64."""
    extractor = make(name)
    narrow = soxr.resample(read_float(data_path("whisper/jfk.wav")), 16000, 8000)
    clip = soxr.resample(narrow, 8000, extractor.sampling_rate)
    errors = [error_of(extractor, clip, dtype) for dtype in ("float32", "float64")]
    print(f"\n{name}, jfk.wav by way of 8 kHz: float32 {errors[0]:.1e}, float64 {errors[1]:.1e}")
    assert errors[1] < 1e-4


FRAMES = {"n_fft": [400, 511, 1024], "hop_length": [100, 256], "win_length": [320, 399]}
RATES = {"sampling_rate": [8000, 22050]}
BANDS = {"feature_size": [40, 64]}
PADDED = {"padding_value": [1.0, -0.25], "padding_side": ["left"]}
MASKED = {"return_attention_mask": [True, False]}
NEMO = FRAMES | RATES | BANDS | {"preemphasis": [None, 0.9]}
CONFIGURATIONS = {
    "Whisper": RATES | PADDED | MASKED | {
        "feature_size": [128], "n_fft": [401, 512], "hop_length": [100, 333], "chunk_length": [1],
        "dither": [1e-3],
    },
    "VoxtralRealtime": FRAMES | RATES | BANDS | PADDED | {"global_log_mel_max": [None, 4, -3]},
    "GraniteSpeech": FRAMES | RATES | {
        "n_mels": [40], "projector_window_size": [8], "projector_downsample_rate": [2],
    },
    "Parakeet": NEMO,
    "CohereAsr": NEMO | {
        "dither": [0, 1e-2], "max_audio_clip_s": [0.4], "overlap_chunk_second": [0.1],
        "min_energy_window_samples": [300],
    },
    "AST": RATES | {
        "num_mel_bins": [40], "max_length": [30, 100], "do_normalize": [False], "mean": [1.5],
        "std": [2],
    },
    "SeamlessM4T": RATES | PADDED | MASKED | {"num_mel_bins": [40], "stride": [1, 3]},
    "Speech2Text": RATES | {
        "padding_value": [1.0], "num_mel_bins": [40], "do_ceptral_normalize": [False],
        "normalize_means": [False], "normalize_vars": [False],
    },
    "FunAsrNano": RATES | BANDS | PADDED | MASKED | {
        "frame_length": [20, 32], "frame_shift": [8], "num_frames_lfr": [1, 4],
        "stride_lfr": [1, 3], "window": ["hanning", "povey", "blackman", "rectangular"],
    },
    "Phi4Multimodal": BANDS | PADDED | {
        "sampling_rate": [22050], "n_fft": [400, 1024], "hop_length": [100], "win_length": [320],
        "preemphasis": [0, 0.9], "audio_compression_rate": [3], "audio_downsample_rate": [2],
        "audio_feat_stride": [2], "mel_min_frequency": [50], "mel_max_frequency": [4000],
    },
    "Lasr": FRAMES | RATES | BANDS | PADDED,
    "Gemma3nAudio": RATES | PADDED | {
        "padding_value": [0.01],  # above the floor, frames of a constant are all rounding noise
        "frame_length_ms": [20], "hop_length_ms": [12.5], "min_frequency": [0],
        "max_frequency": [3800], "preemphasis": [0, 0.9], "preemphasis_htk_flavor": [False],
        "fft_overdrive": [False], "dither": [1e-3], "input_scale_factor": [2],
        "mel_floor": [1e-2], "per_bin_mean": [list(range(128))],
        "per_bin_stddev": [list(range(1, 129))],
    },
    "SpeechT5": PADDED | MASKED | {
        "sampling_rate": [22050], "num_mel_bins": [40], "hop_length": [10], "win_length": [25, 30],
        "win_function": ["hamming", "povey", "boxcar"], "fmin": [0], "fmax": [4000],
        "mel_floor": [1e-3], "do_normalize": [True],
    },
    "UnivNet": RATES | PADDED | MASKED | {
        "do_normalize": [True], "num_mel_bins": [40], "hop_length": [100, 255], "fmin": [50],
        "win_function": ["hamming"], "filter_length": [None], "fmax": [3800], "mel_floor": [1e-3],
        "compression_factor": [3], "compression_clip_val": [1e-2], "normalize_max": [5],
        "model_in_channels": [8], "pad_end_length": [3],
    },
    "Clvp": PADDED | MASKED | {
        "sampling_rate": [8000, 16000], "default_audio_length": [1], "hop_length": [100],
        "n_fft": [401, 512], "mel_norms": [np.linspace(-8, -2, 80).tolist()],
    },
    "Clap": RATES | {
        "hop_length": [300], "max_length_s": [1], "fft_window_size": [511, 2048],
        "frequency_min": [50], "frequency_max": [4000], "top_db": [10],
        "truncation": ["rand_trunc"], "padding": ["repeat", "pad"],
    },
}  # fmt: skip

TENSORS = {"return_tensors": ["np", "pt"]}
CUTS = TENSORS | MASKED | {"padding": [True, False, "max_length"], "truncation": [True, False]}
IN_SAMPLES = CUTS | {"max_length": [5000, 9001, 90000], "pad_to_multiple_of": [None, 7, 1600]}
IN_FRAMES = CUTS | {"max_length": [5, 21, 80], "pad_to_multiple_of": [None, 3, 8]}
ARGUMENTS = dict.fromkeys(LIMITS, IN_SAMPLES) | {
    "Whisper": IN_SAMPLES | {"do_normalize": [True, False]},
    "VoxtralRealtime": IN_SAMPLES | {"center": [False]},
    "GraniteSpeech": {"device": [None]},
    "AST": IN_FRAMES,
    "SeamlessM4T": IN_FRAMES | {"do_normalize_per_mel_bins": [False]},
    "Speech2Text": IN_FRAMES,
    "FunAsrNano": IN_FRAMES | {"return_tensors": [None, "np"]},
    "SpeechT5": IN_FRAMES | {"audio": [clips_of(500, 500)]},
    "UnivNet": IN_SAMPLES | {
        "return_noise": [False], "pad_end": [True], "pad_length": [2],
        "do_normalize": [True, False],
    },
    "Clap": TENSORS | {
        "truncation": ["fusion", "rand_trunc"], "padding": [True, "repeat", "repeatpad", "pad"],
        "max_length": [5000, 20000],
    },
}  # fmt: skip


def draw(rng, choices):
    return {k: v[rng.integers(len(v))] for k, v in choices.items() if rng.random() < 0.5}


@each_extractor
def test_random_configurations_and_arguments(name):
    """Whatever the extractor accepts of them, the stand-in matches."""
    rng, compared = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        configuration, arguments = draw(rng, CONFIGURATIONS[name]), draw(rng, ARGUMENTS[name])
        clips = clips_of(*rng.integers(4000, 10000, rng.integers(1, 4)))
        extractor = make(name, **configuration)
        try:
            expected = run(extractor, clips, **arguments)
        except (ValueError, TypeError, RuntimeError, AttributeError, IndexError):
            continue
        if np.isnan(np.concatenate([np.ravel(x) for x in next(iter(expected.values()))])).any():
            continue  # it divided by the deviation of one frame, or of a constant band
        if name in NORMALISED_IN_TORCH:  # an empty filter's band is a rounding error over 1e-5
            expected.input_features[..., ~extractor.mel_filters.numpy().any(1)] = 0
        actual = run(accelerate(extractor), clips, **arguments)
        assert difference(actual, expected) < LIMITS[name], (configuration, arguments)
        compared += 1
    assert compared >= TRIALS // 4


@pytest.mark.parametrize("name", ["AST", "Speech2Text"])
def test_extractor_without_torchaudio(name, monkeypatch):
    """It then has frames of 400 samples at any rate."""
    monkeypatch.setattr(f"{type(make(name)).__module__}.is_speech_available", lambda: False)
    assert error_of(make(name, sampling_rate=22050), clips_of(9000)) < LIMITS[name]


def test_granite_counts_frames_as_if_n_fft_were_even():
    extractor = make("GraniteSpeech", n_fft=511)
    assert error_of(extractor, clips_of(31 * 160)) < LIMITS["GraniteSpeech"]


def test_long_clips():
    (clip,) = clips_of(80 * 16000)
    assert error_of(make("Whisper"), clip, truncation=False, padding="longest") < LIMITS["Whisper"]
    assert error_of(make("CohereAsr"), [clip, clip[: 31 * 16000], clip[:999]]) < LIMITS["CohereAsr"]
    for name in ("Whisper", "AST", "Gemma3nAudio", "Clap"):
        assert error_of(make(name), [clip[:500000], clip[:480100], clip[:9000]]) < LIMITS[name]


def test_dither_of_each_frame_has_the_extractors_level_and_is_new_in_each_call():
    extractor = make("Speech2Text", dither=3, do_ceptral_normalize=False)
    stand_in, silence = accelerate(extractor), np.zeros(160000, np.float32)
    expected, first = (run(each, silence).input_features[0] for each in (extractor, stand_in))
    second = stand_in(silence, sampling_rate=16000).input_features[0]
    np.testing.assert_allclose(first.mean(0), expected.mean(0), atol=0.3)
    assert abs(first.mean() - expected.mean()) < 0.03 and abs(first - second).mean() > 0.1


CLIP, OTHER = clips_of(4000, 3000)
STEREO = np.stack([CLIP, CLIP[::-1]])
TORCH_BASED = ["VoxtralRealtime", "Parakeet", "CohereAsr", "Phi4Multimodal", "Lasr"]
FORMS = {
    "float64": (CLIP.astype(np.float64), LIMITS),
    "matrix": (STEREO, set(LIMITS) - {"FunAsrNano"}),
    "strided": (np.repeat(CLIP, 2)[::2], LIMITS),
    "int16": ((CLIP * 32767).astype(np.int16), ["Whisper", "Parakeet", "Clvp"]),
    "list": (CLIP.tolist(), ["Whisper", "AST", "Lasr", "FunAsrNano", "SpeechT5", "Clap"]),
    "lists": ([CLIP.tolist(), OTHER.tolist()], ["Whisper", "Speech2Text", "Lasr", "UnivNet"]),
    "tensor": (torch.tensor(CLIP), [*TORCH_BASED, "Whisper", "GraniteSpeech", "FunAsrNano"]),
    "tensors": ([torch.tensor(CLIP), torch.tensor(OTHER)], ["Parakeet", "SeamlessM4T"]),
    "channels last": (STEREO.T[None], TORCH_BASED),
    "channels first": (STEREO[None], ["SeamlessM4T"]),
    "one channel first": ([CLIP[None], OTHER[None]], ["GraniteSpeech"]),
    "nested": ([[CLIP], [], [OTHER, CLIP]], ["FunAsrNano"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_audio(form):
    audio, names = FORMS[form]
    for name in names:
        assert error_of(make(name), audio) < LIMITS[name], name


def test_one_frame_normalises_to_zero_where_the_extractor_gives_nan():
    extractor = make("Parakeet")
    assert run(extractor, CLIP[:200]).input_features.isnan().all()
    assert run(accelerate(extractor), CLIP[:200]).input_features.tolist() == [[[0] * 80] * 2]
