"""The STFT and its inverse, on eight clips of 30 s."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

import seqwave as sw
from bench import native
from bench.contest import Contest, Entry
from bench.data import CLIP_SAMPLES, CLIPS, SAMPLE_RATE, Array, aligned_copy, copy_floor, noise
from bench.results import Row, geometric_mean
from bench.torch_rivals import hann_stft, whole_or_by_clip

SIZES = ((400, 160, 400), (512, 160, 400), (1024, 256, 1024), (2048, 512, 2048))
LAYOUTS = {"[bins, T]": False, "[T, bins]": True}


def _swap(spectrum: Any) -> Any:
    return spectrum.swapaxes(-1, -2)


def _librosa(x: Array, n_fft: int, hop: int, window: Array) -> list[Entry]:
    import librosa

    centred = librosa.util.pad_center(window, size=n_fft)
    call = partial(librosa.stft, n_fft=n_fft, hop_length=hop, window=centred, pad_mode="reflect")
    outputs = [call(clip) for clip in x]
    pairs = list(zip(x, outputs, strict=True))
    return [Entry("librosa", lambda: [call(clip, out=out) for clip, out in pairs], np.stack)]


def forward(contest: Contest) -> Iterator[Row]:
    x, rows = noise(CLIPS, CLIP_SAMPLES), []
    for n_fft, hop, win_length in SIZES:
        ours = []
        for layout, time_major in LAYOUTS.items():
            plan = sw.Stft(n_fft, hop, win_length, "hann", time_major=time_major)
            view = _swap if time_major else np.asarray
            ours.append(Entry(f"STFT {n_fft}/{hop} {layout}", partial(plan, x), view))
        if not any(contest.wants(entry.name) for entry in ours):
            continue
        job = (x, n_fft, hop, torch.hann_window(win_length).numpy())
        rivals = [
            *whole_or_by_clip("torch", hann_stft(n_fft, hop, win_length), torch.from_numpy(x)),
            *contest.optional("librosa", _librosa, *job),
            *contest.optional("FFTW loop", native.fftw_loop, *job),
            *contest.optional("MKL loop", native.mkl_loop, *job),
            copy_floor(x, ours[0].call()),
        ]
        for row in contest.compare(ours, rivals, seconds=1.5):
            rows.append(row)
            yield row
    for layout in LAYOUTS:
        if len(sizes := [row for row in rows if layout in row.workload]) == len(SIZES):
            yield geometric_mean(f"STFT {layout}, geometric mean", sizes)
    yield from _one_second(contest)


def _one_second(contest: Contest) -> list[Row]:
    """The call that replaces torch's in a program: the plain function, on its tensors."""
    clip, window = torch.from_numpy(noise(SAMPLE_RATE)), torch.hann_window(400)
    ours = partial(sw.stft, clip, 400, 160, window=window)
    theirs = partial(torch.stft, clip, 400, 160, window=window, return_complex=True)
    workload = "STFT 400/160, one 1 s clip, plain function"
    return contest.compare([Entry(workload, ours)], [Entry("torch", theirs)])


def inverse(contest: Contest) -> Iterator[Row]:
    x = noise(CLIPS, CLIP_SAMPLES)
    for n_fft, hop, win_length in SIZES:
        spectrum = hann_stft(n_fft, hop, win_length)(torch.from_numpy(x))  # in torch's layout
        ours = []
        for layout, time_major in LAYOUTS.items():
            plan = sw.Istft(n_fft, hop, win_length, "hann", time_major=time_major)
            frames = aligned_copy((_swap(spectrum) if time_major else spectrum).numpy())
            ours.append(Entry(f"Inverse STFT {n_fft}/{hop} {layout}", partial(plan, frames)))
        window = torch.hann_window(win_length)
        istft = partial(
            torch.istft, n_fft=n_fft, hop_length=hop, win_length=win_length, window=window
        )
        rivals = [*whole_or_by_clip("torch", istft, spectrum), copy_floor(frames, x)]
        yield from contest.compare(ours, rivals)
