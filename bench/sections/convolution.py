"""Sequence convolution with bias and relu, on ragged batches."""

from collections.abc import Iterator

import numpy as np

from bench import native
from bench.contest import Contest, Entry
from bench.data import Array, copy_floor
from bench.results import Row
from bench.torch_rivals import Convolution, fused_convolution, packed_convolution

# Sequences, median length, channels, filters, taps and groups.
DENSE = {
    "text": (256, 24, 128, 128, 3, 1),
    "speech": (16, 600, 80, 384, 3, 1),
    "wide": (32, 100, 512, 512, 5, 1),
}
THIN = {
    "depthwise": (32, 100, 256, 256, 31, 256),
    "few filters": (4096, 24, 10, 2, 3, 1),
}


def _gemms(contest: Contest, job: Convolution) -> list[Entry]:
    def finish(product: Array) -> Array:
        return np.asarray(np.maximum(product + job.bias, 0))

    operands = (job.unfolded(), job.weight.reshape(-1, len(job.bias)), finish)
    return [
        *contest.optional("MKL GEMM", native.mkl_gemm, *operands),
        *contest.optional("OpenBLAS GEMM", native.openblas_gemm, *operands),
    ]


def run(contest: Contest) -> Iterator[Row]:
    for name, shape in (DENSE | THIN).items():
        workload = f"Convolution, {name}"
        if not contest.wants(fast := f"{workload}, fast"):
            continue
        job = Convolution.random(*shape)
        padded = job.padded()
        ours = job.ours(f"{workload} ({1 - padded.valid.mean():.0%} padding)")
        rivals = [
            Entry("padded torch", padded.forward, padded.gather),
            *packed_convolution(job),
            *contest.optional("fused oneDNN", fused_convolution, job),
        ]
        if name in DENSE:
            both = [ours, job.ours(fast, "fast")]
            yield from contest.compare(both, rivals + _gemms(contest, job))
        else:
            rivals.append(copy_floor(job.x.values, ours.call().values))
            yield from contest.compare([ours], rivals, seconds=0.5)
