"""Whole networks as chains: vocoders, the first layers of recognisers, and many live streams."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

import seqwave as sw
from bench.contest import Contest, Entry, Unavailable
from bench.data import SAMPLE_RATE, Array, noise
from bench.results import Row

VOICES = {
    "Piper medium": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "Piper high": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
FRAMES, FRAMES_PER_PUSH = 100, 16
CLIP_SECONDS = [2, 7, 3, 11, 5, 4]
SESSIONS, CHUNK_SAMPLES, CHUNKS = 300, 320, 12


def _streamed(stream: sw.Stream, frames: Array) -> list[Array]:
    stream.reset()
    starts = range(0, len(frames), FRAMES_PER_PUSH)
    return [*(stream.push(frames[at : at + FRAMES_PER_PUSH]) for at in starts), stream.flush()]


def _decoders(name: str) -> list[Entry]:
    import onnx
    import onnxruntime
    from huggingface_hub import hf_hub_download

    import seqwave.onnx

    try:
        path = hf_hub_download("rhasspy/piper-voices", VOICES[name])
    except OSError as error:
        raise Unavailable("the voice cannot be downloaded") from error
    model = onnx.load(path)
    nodes = [node for node in model.graph.node if node.name.startswith("/dec/")]
    source, target = nodes[0].input[0], nodes[-1].output[0]
    for tensor, shape in {source: [1, 192, FRAMES], target: [1, 1, 256 * FRAMES]}.items():
        info = onnx.helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, shape)
        model.graph.value_info.append(info)
    decoder = onnx.utils.Extractor(model).extract_model([source], [target])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(decoder.SerializeToString(), options)

    chain, frames = seqwave.onnx.load(path, source, target), noise(FRAMES, 192)
    inputs = {source: np.ascontiguousarray(frames.T[None])}
    return [
        Entry(name, partial(chain, frames)),
        Entry(f"{name}, streamed", partial(_streamed, chain.stream(), frames), np.concatenate),
        Entry("ONNX Runtime", partial(session.run, None, inputs), lambda y: y[0][0].T),
    ]


def _against_torch(name: str, chain: sw.Chain, model: Any, clips: list[Array]) -> list[Entry]:
    inputs = [torch.from_numpy(np.ascontiguousarray(np.atleast_2d(clip.T))) for clip in clips]

    @torch.inference_mode()
    def clip_by_clip() -> list[torch.Tensor]:
        return [model(x)[0] for x in inputs]

    return [
        Entry(name, partial(chain, sw.Ragged.from_list(clips)), lambda y: y.values),
        Entry("torch", clip_by_clip, lambda ys: torch.cat(ys, 1).T.numpy()),
    ]


def _wav2vec2(name: str) -> list[Entry]:
    from transformers import Wav2Vec2Config
    from transformers.models.wav2vec2.modeling_wav2vec2 import Wav2Vec2FeatureEncoder

    encoder = Wav2Vec2FeatureEncoder(Wav2Vec2Config()).eval().requires_grad_(False)
    first, *others = encoder.conv_layers
    chain = sw.Chain(
        sw.SequenceConv.from_conv1d(first.conv),
        sw.SequenceNorm("instance", first.layer_norm.weight, first.layer_norm.bias),
        sw.Activation("gelu"),
        *(sw.SequenceConv.from_conv1d(each.conv, act="gelu", algorithm="fast") for each in others),
    )
    return _against_torch(name, chain, encoder, [noise(s * SAMPLE_RATE) for s in CLIP_SECONDS])


def _whisper(name: str) -> list[Entry]:
    layers = [torch.nn.Conv1d(80, 384, 3, 1, 1), torch.nn.Conv1d(384, 384, 3, 2, 1)]
    stem = torch.nn.Sequential(layers[0], torch.nn.GELU(), layers[1], torch.nn.GELU())
    chain = sw.Chain(
        *(sw.SequenceConv.from_conv1d(layer, act="gelu", algorithm="fast") for layer in layers)
    )
    clips = [noise(100 * seconds, 80) for seconds in CLIP_SECONDS]
    return _against_torch(name, chain, lambda mels: stem(mels[None]), clips)


def _live(name: str, algorithm: str) -> list[Entry]:
    weights = [noise(3, channels, 256) / 32 for channels in (80, 256, 256, 256)]
    chain = sw.Chain(
        sw.Features("kaldi", n_mels=80),
        *(sw.SequenceConv(w, padding_start=-2, act="relu", algorithm=algorithm) for w in weights),
    )
    pool, streams = chain.streams(SESSIONS), [chain.stream() for _ in range(SESSIONS)]
    ticks = [sw.Ragged.from_list(list(x)) for x in noise(CHUNKS, SESSIONS, CHUNK_SAMPLES)]
    chunks = [pair for tick in ticks for pair in zip(streams, tick, strict=True)]
    return [
        Entry(name, lambda: [pool.push(tick).values for tick in ticks], np.concatenate),
        Entry("single streams", lambda: [s.push(chunk) for s, chunk in chunks], np.concatenate),
    ]


WORKLOADS = {
    **dict.fromkeys(VOICES, _decoders),
    "wav2vec2's feature encoder": _wav2vec2,
    "Whisper's stem": _whisper,
    "Live sessions": partial(_live, algorithm="direct"),
    "Live sessions, fast": partial(_live, algorithm="fast"),
}


def run(contest: Contest) -> Iterator[Row]:
    for name, make in WORKLOADS.items():
        if contest.wants(name):
            entries = contest.optional(name, make, name)
            yield from contest.compare(entries[:-1], entries[-1:], seconds=8, tolerance=1e-4)
