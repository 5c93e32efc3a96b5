"""The search for cliffs: many shapes against one rival. A workload is "family: point"."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import Array, aligned, noise
from bench.results import Row
from bench.sections.padding import our_padding, torch_padding
from bench.torch_rivals import Convolution, fused_convolution, packed_convolution

SUSPICIOUS = 1.1  # a first ratio below this is measured again, for longer
PRIMES = (11, 13, 17, 31, 61, 127, 251, 401, 509, 1021, 2053, 4099, 8191)
CHANNELS = (1, 2, 3, 4, 8, 16, 17, 32, 64, 100, 256, 1024)
TOLERANCES = {"float32": 1e-5, "float64": 1e-12}
DTYPES = tuple(TOLERANCES)


def probe(contest: Contest, ours: Entry, rivals: list[Entry], tolerance: float) -> list[Row]:
    compare = partial(contest.compare, [ours], rivals, tolerance=tolerance)
    rows = compare(seconds=0, min_rounds=3)
    return compare(seconds=0.05) if rows and min(rows[0].ratios.values()) < SUSPICIOUS else rows


def _probe(contest: Contest, ours: Entry, rivals: list[Entry], dtype: str) -> list[Row]:
    rivals = [replace(rival, name="torch") for rival in rivals]
    return probe(contest, ours, rivals, TOLERANCES[dtype])


def _stft(
    contest: Contest, workload: str, x: Array, n_fft: int, hop: int, center: bool = True
) -> list[Row]:
    if not contest.wants(workload):
        return []
    tensor = torch.from_numpy(x)
    window = torch.hamming_window(n_fft, dtype=tensor.dtype)
    ours = partial(sw.Stft(n_fft, hop, window=window.numpy(), center=center), x)
    theirs = partial(
        torch.stft, tensor, n_fft, hop, window=window, center=center, return_complex=True
    )
    return _probe(contest, Entry(workload, ours), [Entry("torch", theirs)], x.dtype.name)


def _is_smooth(n: int) -> bool:
    return pow(2 * 3 * 5 * 7, n.bit_length(), n) == 0


def transform_sizes(contest: Contest, dtype: str = "float32") -> Iterator[Row]:
    x = noise(1 << 21, dtype=dtype)
    for n_fft in sorted([*filter(_is_smooth, range(1, 8193)), *PRIMES, 1 << 16, 1 << 20]):
        hop = max(1, n_fft // 4)
        length = min(len(x), max(1 << 14, 50 * hop))
        yield from _stft(contest, f"STFT {dtype}, n_fft: {n_fft}", x[:length], n_fft, hop)


def frame_counts(contest: Contest) -> Iterator[Row]:
    counts = (*range(1, 10), 12, 16, 17, 24, 33, 100)
    for dtype in DTYPES:
        x = noise(1 << 21, dtype=dtype)
        for n_fft, frames in itertools.product((400, 2048, 8192, 65536), counts):
            workload = f"STFT {dtype} with n_fft {n_fft}, frames: {frames}"
            clip = x[: n_fft + (frames - 1) * (n_fft // 4)]
            yield from _stft(contest, workload, clip, n_fft, n_fft // 4, center=False)
        for length in (201, 400, 1000, 4000, 16_000, 160_000, 1_600_000):
            clips = x[: 1_600_000 // length * length].reshape(-1, length)
            workload = f"STFT {dtype} 400/160, a batch of clips of length: {length}"
            yield from _stft(contest, workload, clips, 400, 160)
            workload = f"STFT {dtype} 400/160, one clip of length: {length}"
            yield from _stft(contest, workload, clips[0], 400, 160)


def _convolution(contest: Contest, workload: str, job: Convolution) -> list[Row]:
    if not contest.wants(workload):
        return []
    rivals, dtype = packed_convolution(job), job.weight.dtype.name
    if dtype == "float32":
        rivals += contest.optional("fused oneDNN", fused_convolution, job)
    return _probe(contest, job.ours(workload), rivals, dtype)


def _convolution_jobs(dtype: str) -> Iterator[tuple[str, Convolution]]:
    for channels, filters in itertools.product(CHANNELS, CHANNELS):
        sequences = int(np.clip((1 << 17) // (channels * filters), 4, 128))
        job = Convolution.random(sequences, 24, channels, filters, 3, dtype=dtype)
        yield f"Convolution {dtype}, K→N: {channels}→{filters}", job
    for channels in CHANNELS:
        job = Convolution.random(16, 50, channels, channels, 7, channels, dtype)
        yield f"Depthwise convolution {dtype}, K: {channels}", job
    for rows in (1, 2, 3, 5, 8, 16, 50):
        job = Convolution.random(1, rows, 256, 256, 3, dtype=dtype)
        yield f"Convolution {dtype} 256→256, rows: {rows}", job


def convolution_shapes(contest: Contest, dtype: str = "float32") -> Iterator[Row]:
    for workload, job in _convolution_jobs(dtype):
        yield from _convolution(contest, workload, job)


def _winograd_jobs(dtype: str) -> Iterator[tuple[str, Convolution, dict[str, int]]]:
    """Those jobs, and others across what decides between the forms, with a plan's options."""
    for workload, job in _convolution_jobs(dtype):
        yield workload, job, {}
    for channels in (24, 32, 64, 256):
        family = f"Convolution {dtype} {channels}→{channels}"
        make = partial(Convolution.random, channels=channels, filters=channels, dtype=dtype)
        sequences = 1024 // channels
        for taps, stride in itertools.product((2, 3, 4, 5, 7, 11), (1, 2, 3)):
            job = make(sequences, 50, taps=taps)
            yield f"{family}, taps/stride: {taps}/{stride}", job, {"stride": stride}
        for dilation in (2, 5, 16, 64):
            job = make(sequences, 50, taps=3)
            yield f"{family}, dilation: {dilation}", job, {"dilation": dilation}
        for length in (1, 2, 4, 8, 16):
            yield f"{family}, median length: {length}", make(4 * sequences, length, taps=3), {}


def fast_against_direct(contest: Contest, dtype: str = "float32") -> Iterator[Row]:
    for workload, job, options in _winograd_jobs(dtype):
        if not contest.wants(workload):
            continue
        fast, direct = job.plan("fast", **options), job.plan("direct", **options)
        if "Winograd" in str(fast):  # Otherwise both are the same kernel.
            ours, rival = job.entry(workload, fast), job.entry("direct", direct)
            yield from probe(contest, ours, [rival], TOLERANCES[dtype])


def _with_row_stride(rows: Array, stride: int) -> Any:
    view = aligned((len(rows), stride), rows.dtype)[:, : rows.shape[1]]
    view[...] = rows
    return view


def row_strides(contest: Contest) -> Iterator[Row]:
    """Rows a power of two apart all fall into the same few sets of the cache."""
    for dtype, stride in itertools.product(DTYPES, (256, 512, 1024, 2048, 4096, 16384)):
        workload = f"STFT {dtype} 512/128, output row stride: {stride}"
        yield from _stft(contest, workload, noise(128 * (stride - 1), dtype=dtype), 512, 128)
        workload = f"STFT {dtype} with n_fft 512, hop: {stride}"
        yield from _stft(contest, workload, noise(256 * stride, dtype=dtype), 512, stride)

        job = Convolution.random(32, 24, 128, 128, 3, dtype=dtype)
        job.x = sw.Ragged(_with_row_stride(job.x.values, stride), job.x.offsets)
        workload = f"Convolution {dtype} 128→128, input row stride: {stride}"
        yield from _convolution(contest, workload, job)

        x, pads = noise((1 << 16) // stride, 64, stride - 8, dtype=dtype), (0, 4, 4)
        ours = our_padding(f"Padding {dtype}, output row stride: {stride}", x, pads)
        yield from _probe(contest, ours, torch_padding(x, pads), dtype)
