"""The jobs as torch does them, in every form that may be its fastest."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

import seqwave as sw
from bench.contest import Entry, Unavailable
from bench.data import Array, aligned_copy, log_normal_lengths, noise


def whole_or_by_clip(name: str, function: Callable[[Any], Any], batch: Any) -> list[Entry]:
    """Clip by clip, torch's intermediate arrays may stay in the cache."""
    entries = [Entry(name, lambda: function(batch))]
    if len(batch) > 1:
        clips = batch.unbind()
        entries.append(Entry(name, lambda: [function(clip) for clip in clips], np.stack))
    return entries


def hann_stft(n_fft: int, hop: int, win_length: int, dtype: Any = None) -> Callable[[Any], Any]:
    window = torch.hann_window(win_length, dtype=dtype)
    return lambda x: torch.stft(x, n_fft, hop, win_length, window, return_complex=True)


def power_by_abs(spectrum: Any) -> Any:
    return spectrum.abs() ** 2


def power_by_parts(spectrum: Any) -> Any:
    return spectrum.real * spectrum.real + spectrum.imag * spectrum.imag


@dataclass
class Convolution:
    """A centred convolution that keeps the length, with bias and relu."""

    x: sw.Ragged
    weight: Array  # [taps, channels/groups, filters]
    bias: Array
    groups: int

    @classmethod
    def random(
        cls,
        sequences: int,
        median: int,
        channels: int,
        filters: int,
        taps: int,
        groups: int = 1,
        dtype: Any = np.float32,
    ) -> "Convolution":
        lengths = log_normal_lengths(sequences, median) if sequences > 1 else np.array([median])
        offsets = np.concatenate([[0], lengths.cumsum()])
        x = sw.Ragged(noise(offsets[-1], channels, dtype=dtype), offsets)
        weight = noise(taps, channels // groups, filters, dtype=dtype)
        return cls(x, weight, noise(filters, dtype=dtype), groups)

    @property
    def reach(self) -> int:
        return len(self.weight) // 2

    def plan(self, algorithm: str, **options: Any) -> sw.SequenceConv:
        return sw.SequenceConv(
            self.weight, self.bias, act="relu", groups=self.groups, algorithm=algorithm, **options
        )

    def entry(self, name: str, plan: sw.SequenceConv) -> Entry:
        return Entry(name, lambda: plan(self.x), lambda y: y.values)

    def ours(self, workload: str, algorithm: str = "direct") -> Entry:
        return self.entry(workload, self.plan(algorithm))

    def padded(self) -> "Layout":
        """Every sequence as long as the longest."""
        lengths = np.asarray(self.x.lengths)
        return Layout(self, np.arange(lengths.max()) < lengths[:, None], channels_last=False)

    def packed(self, *, channels_last: bool) -> "Layout":
        """All sequences in one row, with just enough zeros between them."""
        sequence = np.repeat(np.arange(len(self.x)), np.asarray(self.x.lengths))
        places = np.arange(len(sequence)) + self.reach * sequence
        valid = np.zeros((1, places[-1] + 1), bool)
        valid[0, places] = True
        return Layout(self, valid, channels_last)

    def unfolded(self) -> Array:
        """`[rows, taps*channels]`: the matrix that makes the convolution one GEMM."""
        layout = self.packed(channels_last=True)
        row = np.pad(layout.rows_last(layout.x)[0], ((self.reach, self.reach), (0, 0)))
        places = np.flatnonzero(layout.valid)[:, None] + np.arange(len(self.weight))
        return aligned_copy(row[places].reshape(len(places), -1))


class Layout:
    """A convolution's tensors as torch takes them. `valid [B, T]` marks the real rows."""

    def __init__(self, job: Convolution, valid: Array, channels_last: bool) -> None:
        self.job, self.valid, self.channels_last = job, valid, channels_last
        self.x = self.spread(job.x.values)
        self.weight = self._arrange(torch.from_numpy(job.weight).permute(2, 1, 0))
        self.bias = torch.from_numpy(job.bias)
        self._convolve = functools.partial(
            F.conv2d if channels_last else F.conv1d,
            padding=(0, job.reach) if channels_last else job.reach,
            groups=job.groups,
        )

    def _arrange(self, tensor: Any) -> Any:
        if self.channels_last:  # which only the two-dimensional operators know
            return tensor[:, :, None].clone(memory_format=torch.channels_last)
        return tensor.clone(memory_format=torch.contiguous_format)

    def spread(self, rows: Array) -> Any:
        dense = np.zeros((*self.valid.shape, rows.shape[1]), rows.dtype)
        dense[self.valid] = rows
        return self._arrange(torch.from_numpy(dense).transpose(1, 2))

    def rows_last(self, tensor: Any) -> Array:
        return np.asarray(tensor.detach().flatten(2).transpose(1, 2))

    def gather(self, tensor: Any) -> Any:
        return self.rows_last(tensor)[self.valid]

    def forward(self) -> Any:
        return self._convolve(self.x, self.weight, self.bias).relu_()


def packed_convolution(job: Convolution) -> list[Entry]:
    layouts = [job.packed(channels_last=last) for last in (False, True)]
    return [Entry("packed torch", layout.forward, layout.gather) for layout in layouts]


def fused_convolution(job: Convolution) -> list[Entry]:
    """The packed form at its best: oneDNN with the weights packed beforehand and relu fused."""
    if not torch.backends.mkldnn.is_available():
        raise Unavailable("this torch has no oneDNN")
    layout, ops = job.packed(channels_last=True), torch.ops.mkldnn
    geometry = ([0, job.reach], [1, 1], [1, 1], job.groups)
    weight = ops._reorder_convolution_weight(layout.weight, *geometry, list(layout.x.shape))
    arguments: tuple[Any, ...] = (layout.x, weight, layout.bias, *geometry, "relu", [], "")
    call = functools.partial(ops._convolution_pointwise.default, *arguments)
    return [Entry("packed torch", call, layout.gather)]
