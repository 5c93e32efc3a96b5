"""Parts of real models as chains. With -s, the tests print what they saw."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from signals import assert_same_bits, data_path, read_float, relative_error, run_python

import seqwave as sw
import seqwave.onnx

VOICES = {
    "medium": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "high": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
FRAMES, SAMPLES = "/Mul_7_output_0", "/dec/Tanh_output_0"


def fetched(fetch, *names):
    try:
        return fetch(*names)
    except OSError as error:
        pytest.skip(f"{names[-1]} is not to be had: {error}")


def voice(name):
    return fetched(hf_hub_download, "rhasspy/piper-voices", VOICES[name])


def assert_close(actual, expected, tolerance):
    error = relative_error(actual, expected)
    print(f"\nrelative error {error:.1e}")
    assert error < tolerance


@pytest.mark.parametrize("name", VOICES)
def test_piper(name, rng):
    model = onnx.load(path := voice(name))
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(FRAMES))
    ids = rng.integers(14, 39, (1, 40))
    inputs = {"input": ids, "input_lengths": [40], "scales": np.float32([0.667, 1, 0.8])}
    expected, frames = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)

    decoder, frames = seqwave.onnx.load(path, FRAMES, SAMPLES), frames[0].T
    samples, stream = decoder(frames), decoder.stream()
    assert_close(samples.ravel(), expected.ravel(), 1e-4)
    chunks = [stream.push(frames[at : at + 16]) for at in range(0, len(frames), 16)]
    assert_same_bits(np.concatenate([*chunks, stream.flush()]), samples)


def test_a_decoders_memory_does_not_grow(tmp_path):
    seqwave.onnx.load(voice("medium"), FRAMES, SAMPLES).save(tmp_path / "voice.chain")
    growth = run_python(f"""
        import resource, numpy as np, seqwave as sw
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        frames = np.ones((60 * 22050 // 256, 192), np.float32)
        decoder, before = sw.Chain.load({str(tmp_path / "voice.chain")!r}), peak()
        samples = decoder(frames)
        print(peak() - before - samples.nbytes)
    """)
    assert int(growth) < 30e6  # One step's result for that minute is 169 MB.


def clips():
    speech = read_float(data_path("whisper/jfk.wav"))
    return [speech[:50_000], speech[40_000:45_001], speech[100_000:]]


def assert_matches_torch(chain, inputs, model):
    with torch.no_grad():
        for result, x in zip(chain(sw.Ragged.from_list(inputs)), inputs, strict=True):
            assert_close(result, model(torch.from_numpy(x.T)[None])[0].T, 1e-5)


def test_wav2vec2():
    model = fetched(transformers.Wav2Vec2Model.from_pretrained, "facebook/wav2vec2-base-960h")
    first, *others = model.feature_extractor.conv_layers
    chain = sw.Chain(
        sw.SequenceConv.from_conv1d(first.conv),
        sw.SequenceNorm("instance", *(p.detach() for p in first.layer_norm.parameters())),
        sw.Activation("gelu"),
        *(sw.SequenceConv.from_conv1d(each.conv, act="gelu", algorithm="fast") for each in others),
    )
    assert_matches_torch(chain, clips(), model.feature_extractor)


def test_whisper():
    encoder = fetched(transformers.WhisperModel.from_pretrained, "openai/whisper-tiny").encoder
    layers, gelu = (encoder.conv1, encoder.conv2), torch.nn.GELU()
    chain = sw.Chain(
        *(sw.SequenceConv.from_conv1d(layer, act="gelu", algorithm="fast") for layer in layers)
    )
    mels = list(sw.Features("whisper")(sw.Ragged.from_list(clips())))
    assert_matches_torch(chain, mels, torch.nn.Sequential(layers[0], gelu, layers[1], gelu))
