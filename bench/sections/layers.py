"""Convolutions of real models, on one long sequence, and a whole model after `accelerate`."""

import copy
import statistics
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

import seqwave as sw
import seqwave.torch
from bench.contest import Contest, Entry
from bench.data import Array, aligned, aligned_copy, noise
from bench.results import Row

# Input rows, channels, filters, taps, stride and dilation.
LAYERS = {
    "Whisper 1": (3000, 80, 384, 3, 1, 1),
    "Whisper 2": (3000, 384, 384, 3, 2, 1),
    "wav2vec2 0": (80_000, 1, 512, 10, 5, 1),
    "wav2vec2 1": (16_000, 512, 512, 3, 2, 1),
    "HiFi-GAN a": (1824, 256, 256, 7, 1, 3),
    "HiFi-GAN b": (14_592, 128, 128, 11, 1, 5),
    "HiFi-GAN c": (29_184, 64, 64, 3, 1, 1),
    "HiFi-GAN d": (58_368, 32, 32, 7, 1, 1),
    "VITS flow": (320, 192, 384, 5, 1, 1),
    "Upsampling a": (1824, 256, 128, 16, 8, 1),
    "Upsampling b": (14_592, 64, 32, 8, 4, 1),
}
TRANSPOSED = ("Upsampling a", "Upsampling b")
VARIANTS = [
    f"{algorithm}, {axes}" for algorithm in ("direct", "fast") for axes in ("[T, K]", "[K, T]")
]
HIFIGAN_FRAMES = 228


def _onnx_runtime(conv: Any, x: Array, shape: tuple[int, ...]) -> list[Entry]:
    """`Conv` in one dimension, and in two, for which ONNX Runtime has its blocked kernels."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    def entry(height: tuple[int, ...]) -> Entry:
        def lifted(array: Array) -> Array:
            return array.reshape(*array.shape[:2], *height, -1)

        arrays = {"x": lifted(x), "y": lifted(aligned(shape))}
        node = helper.make_node(
            "ConvTranspose" if conv.transposed else "Conv",
            ["x", "weight", "bias"],
            ["y"],
            strides=[*height, *conv.stride],
            dilations=[*height, *conv.dilation],
            pads=2 * [*(0 for _ in height), *conv.padding],
        )
        source, target = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, array.shape)
            for name, array in arrays.items()
        )
        constants = [
            numpy_helper.from_array(lifted(conv.weight.numpy()), "weight"),
            numpy_helper.from_array(conv.bias.numpy(), "bias"),
        ]
        graph = helper.make_graph([node], "layer", [source], [target], constants)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        binding = session.io_binding()
        binding.bind_cpu_input("x", arrays["x"])
        binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(arrays["y"]))
        call = partial(session.run_with_iobinding, binding)
        return Entry("ONNX Runtime", call, lambda _: arrays["y"].reshape(shape))

    return [entry(()), entry((1,))]


def _ours(workload: str, variant: str, conv: Any, x: Array, shape: tuple[int, ...]) -> Entry:
    algorithm, axes = variant.split(", ", 1)
    transposed = sw.SequenceConvTranspose.from_conv_transpose1d
    plan = (transposed if conv.transposed else sw.SequenceConv.from_conv1d)(
        conv, algorithm=algorithm
    )
    if axes == "[T, K]":
        rows = torch.from_numpy(aligned_copy(x.swapaxes(1, 2)))
        return Entry(workload, partial(plan, rows), lambda y: np.asarray(y.mT))
    rows = torch.from_numpy(x).mT
    return Entry(workload, lambda: plan(rows, torch.empty(shape).mT), lambda y: np.asarray(y.mT))


def _layer(contest: Contest, name: str) -> list[Row]:
    workloads = {f"{name}, {variant}": variant for variant in VARIANTS}
    if not any(map(contest.wants, workloads)):
        return []
    rows, channels, filters, taps, stride, dilation = LAYERS[name]
    if name in TRANSPOSED:
        conv = torch.nn.ConvTranspose1d(channels, filters, taps, stride, (taps - stride) // 2)
        function = torch.conv_transpose1d
    else:
        padding = (taps - 1) * dilation // 2
        conv = torch.nn.Conv1d(channels, filters, taps, stride, padding, dilation)
        function = torch.conv1d
    conv.requires_grad_(False)
    x = noise(1, channels, rows)
    arguments = torch.from_numpy(x), conv.weight, conv.bias, stride, conv.padding
    theirs = partial(function, *arguments, dilation=dilation)
    job = conv, x, tuple(theirs().shape)
    rivals = [Entry("torch", theirs), *contest.optional("ONNX Runtime", _onnx_runtime, *job)]
    ours = [_ours(workload, variant, *job) for workload, variant in workloads.items()]
    return contest.compare(ours, rivals, seconds=3)


def run(contest: Contest) -> Iterator[Row]:
    unit_stride = [name for name, (*_, stride, _dilation) in LAYERS.items() if stride == 1]
    ratios = defaultdict(list)
    for name in LAYERS:
        for row in _layer(contest, name):
            yield row
            if name in unit_stride:
                ratios[row.workload.removeprefix(name)].append(min(row.ratios.values()))
    for variant, found in ratios.items():
        if len(found) == len(unit_stride):
            mean = {"the faster one": statistics.geometric_mean(found)}
            yield Row(f"Mean at stride 1{variant}", None, mean)


def _hifigan() -> list[Entry]:
    from transformers import SpeechT5HifiGan, SpeechT5HifiGanConfig

    model = SpeechT5HifiGan(SpeechT5HifiGanConfig()).eval()
    models = {
        f"SpeechT5HifiGan, {algorithm}": seqwave.torch.accelerate(copy.deepcopy(model), algorithm)
        for algorithm in ("direct", "fast")
    }
    mels = torch.from_numpy(noise(HIFIGAN_FRAMES, 80))
    return [
        Entry(name, partial(torch.inference_mode()(each.forward), mels))
        for name, each in (models | {"torch": model}).items()
    ]


def hifigan(contest: Contest) -> list[Row]:
    entries = contest.optional("transformers", _hifigan)
    return contest.compare(entries[:-1], entries[-1:], seconds=30, min_rounds=3, tolerance=2e-5)
