"""What the tests of the stand-ins for Hugging Face's extractors share."""

import numpy as np
import pytest
import torch
import transformers
from signals import voice
from transformers import BatchFeature

from seqwave.transformers import accelerate

# The largest error that is allowed in each extractor's result.
LOG, KALDI = 2e-3, 1e-2
LIMITS = {
    "Whisper": LOG,
    "VoxtralRealtime": LOG,
    "GraniteSpeech": LOG,
    "Parakeet": LOG,
    "CohereAsr": LOG,
    "AST": KALDI,
    "SeamlessM4T": KALDI,
    "Speech2Text": KALDI,
    "FunAsrNano": KALDI,
    "Phi4Multimodal": KALDI,
    "Lasr": KALDI,
    "Gemma3nAudio": KALDI,
    "SpeechT5": LOG,
    "UnivNet": LOG,
    "Clvp": LOG,
    "Clap": LOG,
}
each_extractor = pytest.mark.parametrize("name", LIMITS)


def make(name, **configuration):
    return getattr(transformers, f"{name}FeatureExtractor")(**configuration)


def run(extractor, audio, **arguments):
    """Every source of noise starts from the same seed."""
    torch.manual_seed(0)
    np.random.seed(0)
    name = type(extractor).__name__
    if not name.startswith("Granite"):
        arguments.setdefault("sampling_rate", extractor.sampling_rate)
    if name.startswith("UnivNet"):
        arguments["generator"] = np.random.default_rng(0)
    if name.startswith("SpeechT5"):
        return extractor(audio_target=audio, **arguments)
    return extractor(audio, **arguments)


def difference(actual, expected):
    """The largest error in any real number. All else, containers included, must be the same."""
    assert type(actual) is type(expected)
    if isinstance(expected, BatchFeature):
        assert list(actual) == list(expected)
        return max(difference(actual[key], expected[key]) for key in expected)
    if isinstance(expected, np.ndarray | torch.Tensor):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        actual, expected = np.asarray(actual), np.asarray(expected)
        if expected.dtype.kind == "f":
            return float(np.nan_to_num(abs(actual - expected), nan=np.inf).max(initial=0))
        if expected.dtype != object:
            np.testing.assert_array_equal(actual, expected)
            return 0
    elif not isinstance(expected, list):
        assert actual == expected
        return 0
    return max(difference(*pair) for pair in zip(actual, expected, strict=True))


def error_of(extractor, audio, dtype=None, **arguments):
    stand_in = accelerate(extractor, dtype)
    return difference(run(stand_in, audio, **arguments), run(extractor, audio, **arguments))


def features(result):
    return np.asarray(next(iter(result.values()))[0])


def clips_of(*lengths):
    rng = np.random.default_rng(0)
    return [voice(rng, length) for length in lengths]
