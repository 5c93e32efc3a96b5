"""The real openai/whisper-tiny on seqwave's features. With -s, the tests print what they saw."""

import runpy

import numpy as np
import pytest
import torch
import transformers
from extractors import LIMITS, clips_of, difference, make
from signals import ROOT, data_path, read_float, relative_error, voice
from transformers import WhisperForConditionalGeneration, WhisperProcessor, pipeline

import seqwave as sw
from seqwave.transformers import accelerate

MODEL = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def whisper():
    try:
        model = WhisperForConditionalGeneration.from_pretrained(MODEL)
        return model.requires_grad_(False), WhisperProcessor.from_pretrained(MODEL)
    except OSError as error:
        pytest.skip(f"{MODEL} is not to be had: {error}")


@pytest.fixture(scope="module")
def jfk():
    return read_float(data_path("whisper/jfk.wav"))


def test_same_transcript(jfk, whisper):
    model, processor = whisper
    theirs = processor(jfk, sampling_rate=16000, return_tensors="pt").input_features
    ours = sw.Features("whisper", pad_to=480000)(torch.tensor(jfk)[None])
    tokens = model.generate(torch.cat([theirs, ours]), language="en", max_new_tokens=60)
    expected, actual = processor.batch_decode(tokens, skip_special_tokens=True)
    print(f"\n{actual}")
    assert actual == expected and "your country" in actual


@pytest.mark.parametrize("source", ["synthetic", "jfk"])
def test_pipeline_gives_the_same_text_with_the_stand_in(source, whisper, request):
    clip = (
        request.getfixturevalue("jfk")
        if source == "jfk"
        else voice(np.random.default_rng(0), 40000)
    )
    model, processor = whisper
    texts = []
    for extractor in (processor.feature_extractor, accelerate(processor.feature_extractor)):
        recognise = pipeline(
            "automatic-speech-recognition",
            model,
            tokenizer=processor.tokenizer,
            feature_extractor=extractor,
            device="cpu",
        )
        assert recognise.feature_extractor is extractor
        options = {"language": "en", "max_new_tokens": 30, "num_beams": 1}
        texts.append(recognise(clip, generate_kwargs=options)["text"])
    print(f"\n{texts[1]}")
    assert texts[0] == texts[1] and (source != "jfk" or "your country" in texts[1])


def test_processor_takes_the_stand_in(whisper, tmp_path):
    _, original = whisper
    processor = WhisperProcessor(accelerate(original.feature_extractor), original.tokenizer)
    arguments = {
        "audio": voice(np.random.default_rng(0), 40000),
        "text": "a buzz",
        "sampling_rate": 16000,
        "return_tensors": "pt",
        "add_special_tokens": False,
    }
    expected = original(**arguments)
    assert difference(processor(**arguments), expected) < 2e-4
    processor.save_pretrained(tmp_path)
    assert difference(WhisperProcessor.from_pretrained(tmp_path)(**arguments), expected) == 0


@pytest.mark.parametrize("name", ["SeamlessM4T", "Speech2Text", "Parakeet", "Lasr", "Clap", "Clvp"])
def test_other_processors_take_their_stand_ins(name, whisper):
    """They pass on options of their own. Any tokenizer will do, for there is no text."""
    kind, extractor = getattr(transformers, f"{name}Processor"), make(name)
    arguments = {"sampling_rate": extractor.sampling_rate, "return_tensors": "pt"}
    actual, expected = (
        kind(each, whisper[1].tokenizer)(audio=clips_of(9000), **arguments)
        for each in (accelerate(extractor), extractor)
    )
    assert difference(actual, expected) < LIMITS[name]


@pytest.mark.parametrize("source", ["synthetic", "jfk"])
def test_example_computes_the_encoders_stem(source, request):
    rng = np.random.default_rng(0)
    clip = request.getfixturevalue("jfk") if source == "jfk" else voice(rng, 40000)
    model, processor = request.getfixturevalue("whisper")
    encoder = model.model.encoder
    make_stem = runpy.run_path(str(ROOT / "examples" / "whisper_stem.py"))["make_stem"]
    plans = make_stem({name: value.numpy() for name, value in encoder.state_dict().items()})

    clips = [clip, clip[:16160]]
    batch = plans[0](sw.Ragged.from_list(clips))
    expected = [
        processor(x, sampling_rate=16000, padding="longest", return_tensors="pt").input_features[0]
        for x in clips
    ]
    for name, plan in zip(("conv1", "conv2"), plans[1:], strict=True):
        batch = plan(batch)
        expected = [torch.nn.functional.gelu(getattr(encoder, name)(x)) for x in expected]
        error = max(relative_error(y, x.T) for y, x in zip(batch, expected, strict=True))
        print(f"\n{source}, after {name}: relative_error {error:.1e}")
        assert error < 1e-4
