"""A stand-in as an object: in processors, files and workers, with its plan and its errors."""

import copy
import inspect
import pickle
import re

import numpy as np
import pytest
import torch
import transformers
from extractors import LIMITS, clips_of, difference, each_extractor, error_of, features, make, run
from signals import ROOT, assert_same_bits, run_python

import seqwave as sw
from seqwave.transformers import accelerate

pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filter", "ignore:.* mel filters")
CLIPS = clips_of(9000, 4321)


@each_extractor
def test_copies_and_files(name, tmp_path):
    extractor = make(name)
    stand_in = accelerate(extractor, "float64")
    assert isinstance(stand_in, type(extractor)) and not hasattr(extractor, "plan")
    expected = run(stand_in, CLIPS)
    for twin in (
        pickle.loads(pickle.dumps(stand_in)),
        copy.copy(stand_in),
        copy.deepcopy(stand_in),
    ):
        assert twin.plan.settings == stand_in.plan.settings
        assert difference(run(twin, CLIPS), expected) == 0

    stand_in.save_pretrained(tmp_path)
    assert (tmp_path / "preprocessor_config.json").read_text() == extractor.to_json_string()
    assert type(transformers.AutoFeatureExtractor.from_pretrained(tmp_path)) is type(extractor)
    assert (
        type(stand_in).from_pretrained(tmp_path).plan.settings
        == accelerate(extractor).plan.settings
    )


@each_extractor
def test_plan_gives_one_clips_features(name):
    """The lengths are those at which no extractor repeats the clip or pads it to a multiple."""
    (clip,) = clips_of(480000 if name == "Clap" else 8960)
    stand_in = accelerate(make(name, **{"dither": 0} if name == "CohereAsr" else {}))
    expected = features(run(stand_in, clip))
    if name == "Clap":
        expected = expected[0]
    elif name in ("Parakeet", "CohereAsr"):
        expected = expected[:-1]  # the masked frame
    plan = sw.Features.from_settings(stand_in.plan.settings)
    assert_same_bits(plan(clip).astype(np.float32), expected)


@each_extractor
def test_the_manuals_settings_are_the_plans(name):
    page = (ROOT / "docs/models.md").read_text()
    (settings,) = re.findall(rf"^\| {name} \| `(.*?)` \|", page, re.MULTILINE)
    clip = CLIPS[0]
    assert_same_bits(eval(f"sw.Features({settings})")(clip), accelerate(make(name)).plan(clip))


@each_extractor
def test_a_clip_has_the_same_bits_in_a_batch(name):
    stand_in = accelerate(make(name))
    assert_same_bits(features(run(stand_in, CLIPS)), features(run(stand_in, CLIPS[0])))


def test_it_follows_changes_of_its_configuration():
    extractor = make("AST")
    stand_in = accelerate(extractor)
    for each in (extractor, stand_in):
        each.mean, each.max_length = 2.0, 100
    assert difference(run(stand_in, CLIPS), run(extractor, CLIPS)) < LIMITS["AST"]


def test_it_follows_the_extractors_own_arrays():
    extractor = make("SpeechT5")
    extractor.window = np.bartlett(1024)
    extractor.mel_filters = extractor.mel_filters[:, ::-1] * 2
    assert error_of(extractor, CLIPS) < LIMITS["SpeechT5"]


class Collator:
    def __init__(self, extractor):
        self.extractor = extractor

    def __call__(self, clips):
        return run(self.extractor, clips, return_tensors="pt")


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_in_a_data_loaders_worker(start):
    collate = Collator(accelerate(make("Whisper")))
    expected = collate(CLIPS)  # so that the worker forks from a process that has used threads
    loader = torch.utils.data.DataLoader(
        CLIPS, 2, num_workers=1, collate_fn=collate, multiprocessing_context=start, timeout=200
    )
    assert [difference(batch, expected) for batch in loader] == [0]


def test_transformers_is_imported_on_use():
    assert run_python("import sys, seqwave; print('transformers' in sys.modules)") == "False"


def test_other_classes_are_refused_by_name():
    class WhisperFeatureExtractor(transformers.WhisperFeatureExtractor):
        pass

    for other in (make("Wav2Vec2"), WhisperFeatureExtractor(), "openai/whisper-tiny"):
        kind = type(other)
        with pytest.raises(TypeError, match=f"is a {kind.__module__}.{kind.__name__}, but"):
            accelerate(other)


def test_what_cannot_be_matched_is_refused_at_once():
    with pytest.raises(ValueError, match=r"UnivNetFeatureExtractor .* center"):
        accelerate(make("UnivNet", center=True))
    with pytest.raises(ValueError, match=r"FunAsrNanoFeatureExtractor .* window"):
        accelerate(make("FunAsrNano", window="tukey"))
    with pytest.raises(ValueError, match="dtype is 'float16'"):
        accelerate(make("Whisper"), "float16")


def test_a_parameter_of_another_release_is_refused(monkeypatch):
    stand_in = accelerate(make("Lasr"))
    signature = inspect.signature(lambda self, raw_speech, sampling_rate, gain=1: None)
    monkeypatch.setattr(type(stand_in), "_signature", signature)
    with pytest.raises(TypeError, match="lacks gain"):
        run(stand_in, CLIPS, gain=2)


@pytest.mark.parametrize(
    ("name", "configuration", "arguments", "message"),
    [
        ("Whisper", {}, {"sampling_rate": 8000}, "sampling_rate is 8000"),
        ("Gemma3nAudio", {}, {"sampling_rate": 8000}, "sampling_rate is 8000"),
        ("Whisper", {}, {"device": "cuda"}, "device is 'cuda'"),
        ("Whisper", {}, {"padding": "shortest"}, "padding is 'shortest'"),
        ("Whisper", {}, {"padding": False}, "from 4321 to 9000"),
        ("Whisper", {"padding_side": "both"}, {}, "padding_side is 'both'"),
        ("Whisper", {"padding_value": None}, {}, "padding_value"),
        ("Lasr", {}, {"truncation": True}, "max_length is None"),
        ("Lasr", {}, {"pad_to_multiple_of": -8}, "pad_to_multiple_of is -8"),
        ("Parakeet", {"padding_side": "left"}, {}, "padding_side is 'left'"),
        ("Parakeet", {"padding_value": 1, "preemphasis": None}, {}, "padding_value is 1"),
        ("Speech2Text", {"padding_side": "left"}, {"padding": True}, "padding_side is 'left'"),
        ("Clap", {}, {"truncation": True, "max_length": 5000}, "truncation is True"),
    ],
)
def test_calls_are_refused_by_name(name, configuration, arguments, message):
    with pytest.raises(ValueError, match=message):
        run(accelerate(make(name, **configuration)), CLIPS, **arguments)


@pytest.mark.parametrize(
    ("name", "audio", "message"),
    [
        ("Whisper", [CLIPS[0], np.zeros((500, 2))], r"clip 1 has shape \[500, 2\]"),
        ("Whisper", np.zeros((0, 500)), "no clips"),
        ("Clap", np.zeros(0), "clip 0 is empty"),
        ("GraniteSpeech", np.zeros(500, np.int16), "integers"),
        ("Whisper", np.zeros(500, complex), "complex"),
    ],
)
def test_bad_audio(name, audio, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(accelerate(make(name)), audio)


def test_seamless_takes_a_tensor_of_two_axes_for_one_clip():
    extractor, stereo = transformers.SeamlessM4TFeatureExtractor(), torch.rand(2, 6000)
    expected, actual = (
        each(stereo, sampling_rate=16000).input_features
        for each in (extractor, accelerate(extractor))
    )
    np.testing.assert_allclose(actual, expected, atol=2e-3)


@pytest.mark.parametrize("options", [{"padding_side": "left"}, {"padding_value": 0.5}])
def test_a_plan_that_would_pad_otherwise_is_refused(options):
    stand_in = accelerate(transformers.WhisperFeatureExtractor(**options))
    with pytest.raises(ValueError, match="pads only with zeros on the right"):
        _ = stand_in.plan


def test_dither_follows_torchs_seed():
    stand_in = accelerate(transformers.Speech2TextFeatureExtractor(dither=1.0))

    def run(seed):
        torch.manual_seed(seed)
        return stand_in(np.zeros(4000, np.float32), sampling_rate=16000).input_features[0]

    assert np.array_equal(run(0), run(0)) and not np.array_equal(run(0), run(1))


def test_a_class_is_no_extractor():
    with pytest.raises(TypeError, match="must be exactly one of these"):
        accelerate(transformers.WhisperFeatureExtractor)
