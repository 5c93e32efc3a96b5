"""Real models before and after accelerate. With -s, the tests print what they saw."""

import pytest
import torch
import transformers
from signals import data_path, read_float, relative_error

from seqwave.torch import _accelerate, accelerate


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def pretrained(cls, name):
    """The model, its processor, and the processor's result for a real recording."""
    clip = read_float(data_path("whisper/jfk.wav"))
    try:
        model = cls.from_pretrained(name)
        processor = transformers.AutoProcessor.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"{name} is not to be had: {error}")
    return model, processor, processor(audio=clip, sampling_rate=16000, return_tensors="pt")


def assert_only_rounding_differs(actual, expected, tolerance):
    error = relative_error(actual, expected)
    print(f"\nrelative error {error:.1e}")
    assert 0 < error < tolerance  # With no difference, seqwave would have computed nothing.


def test_whisper():
    cls = transformers.WhisperForConditionalGeneration
    model, processor, inputs = pretrained(cls, "openai/whisper-tiny")

    def run():
        encoded = model.model.encoder(inputs.input_features)
        tokens = model.generate(encoder_outputs=encoded, language="en", max_new_tokens=60)
        return encoded.last_hidden_state, processor.decode(tokens[0], skip_special_tokens=True)

    states, expected = run()
    accelerate(model)
    new_states, actual = run()
    assert_only_rounding_differs(new_states, states, 1e-4)
    print(actual)
    assert actual == expected and "your country" in actual


@pytest.fixture
def every_layer(monkeypatch):
    """A switch that gives seqwave also the layers on which torch is as fast."""

    def switch():
        monkeypatch.setattr(_accelerate, "_least_rows", lambda *_: 1)
        _accelerate._kernel.cache_clear()

    yield switch
    _accelerate._kernel.cache_clear()


def test_wav2vec2(every_layer):
    cls = transformers.Wav2Vec2ForCTC
    model, processor, inputs = pretrained(cls, "facebook/wav2vec2-base-960h")
    before, after = model(**inputs).logits, accelerate(model)(**inputs).logits
    every_layer()
    forced = model(**inputs).logits
    assert_only_rounding_differs(forced, before, 1e-4)
    expected, *actual = processor.batch_decode(torch.cat([before, after, forced]).argmax(-1))
    print(actual)
    assert actual == [expected, expected] and "YOUR COUNTRY" in expected


def test_hifigan():
    torch.manual_seed(0)
    model = transformers.SpeechT5HifiGan(transformers.SpeechT5HifiGanConfig()).eval()
    mels = torch.randn(40, 80)
    expected = model(mels)
    assert_only_rounding_differs(accelerate(model)(mels), expected, 2e-5)
