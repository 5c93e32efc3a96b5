"""Forward plus backward, through torch's autograd on both sides."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import CLIP_SAMPLES, CLIPS, Array, noise
from bench.results import Row
from bench.sections.convolution import DENSE
from bench.torch_rivals import Convolution, Layout, hann_stft, power_by_parts

# A sum that rounds to the other side of relu's corner changes a whole term of each gradient.
RELU_TOLERANCE = 5e-3


def _leaf(array: Array) -> Any:
    return torch.from_numpy(array).requires_grad_()


def _mel_entries(name: str, mel: Callable[[Any], Any], x: Array, upstream: Any) -> list[Entry]:
    """The whole batch, then clip by clip. Each gets the gradient in the layout of its result."""

    def step(clips: Any, gradient: Any) -> Any:
        return torch.autograd.grad(mel(clips), clips, gradient)[0]

    batch = _leaf(x)
    upstream = torch.empty_like(mel(batch)).copy_(upstream)
    pairs = [(_leaf(clip), gradient) for clip, gradient in zip(x, upstream, strict=True)]
    return [
        Entry(name, partial(step, batch, upstream)),
        Entry(name, lambda: [step(*pair) for pair in pairs], torch.stack),
    ]


def _torchaudio_mel(x: Array, upstream: Any) -> list[Entry]:
    from torchaudio.transforms import MelSpectrogram

    return _mel_entries("torchaudio", MelSpectrogram(hop_length=160, n_mels=80), x, upstream)


def mel_spectrogram(contest: Contest) -> list[Row]:
    if not contest.wants(workload := "Forward and backward, mel spectrogram"):
        return []
    x = noise(CLIPS, CLIP_SAMPLES)
    plan = sw.Features("torchaudio", hop_length=160, n_mels=80)
    upstream = torch.from_numpy(noise(*plan(x).shape))
    stft, bank = hann_stft(400, 160, 400), torch.from_numpy(plan.filterbank())
    rivals = [
        *contest.optional("torchaudio", _torchaudio_mel, x, upstream),
        *_mel_entries(
            "torch with re² + im²", lambda x: bank @ power_by_parts(stft(x)), x, upstream
        ),
    ]
    ours = _mel_entries(workload, plan, x, upstream)[:1]
    return contest.compare(ours, rivals)


def _torch_convolution(name: str, layout: Layout, upstream: Array) -> Entry:
    leaves = [tensor.requires_grad_() for tensor in (layout.x, layout.weight, layout.bias)]
    gradient = layout.spread(upstream)

    def view(gradients: Any) -> tuple[Any, ...]:
        x, weight, bias = gradients
        return layout.gather(x), weight.flatten(2).permute(2, 1, 0), bias

    return Entry(name, lambda: torch.autograd.grad(layout.forward(), leaves, gradient), view)


def _our_convolution(workload: str, job: Convolution, upstream: Array, algorithm: str) -> Entry:
    values, weight, bias = leaves = [_leaf(a) for a in (job.x.values, job.weight, job.bias)]
    x, gradient = sw.Ragged(values, job.x.offsets), torch.from_numpy(upstream)

    def step() -> Any:
        y = sw.sequence_conv(x, weight, bias, act="relu", algorithm=algorithm)
        return torch.autograd.grad(y.values, leaves, gradient)

    return Entry(workload, step, tuple)


def convolution(contest: Contest, shape: str) -> list[Row]:
    workload = f"Forward and backward, convolution, {shape}"
    if not contest.wants(fast := f"{workload}, fast"):
        return []
    job = Convolution.random(*DENSE[shape])
    upstream = noise(len(job.x.values), len(job.bias))
    rivals = [
        _torch_convolution("padded torch", job.padded(), upstream),
        _torch_convolution("packed torch", job.packed(channels_last=False), upstream),
        _torch_convolution("packed torch", job.packed(channels_last=True), upstream),
    ]
    ours = [
        _our_convolution(workload, job, upstream, "direct"),
        _our_convolution(fast, job, upstream, "fast"),
    ]
    return contest.compare(ours, rivals, min_rounds=3, tolerance=RELU_TOLERANCE)
