"""Random inputs, and the copy that is the floor of every workload bound by memory."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench.contest import Entry

Array = NDArray[Any]

SAMPLE_RATE = 16_000
CLIPS, CLIP_SAMPLES = 8, 30 * SAMPLE_RATE
CACHE_LINE = 64

_generator = np.random.default_rng(0)


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Zeros that start on a cache line, as torch's own tensors do."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.full(size + CACHE_LINE, 0, np.uint8)  # written, so every page exists
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: Array) -> Array:
    result = aligned(array.shape, array.dtype)
    result[...] = array
    return result


def noise(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Uniform in [-1, 1), or over the whole range of an integer type."""
    result = aligned(shape, dtype)
    if result.dtype.kind in "iu":
        limits = np.iinfo(result.dtype)
        result[...] = _generator.integers(limits.min, limits.max, shape, result.dtype)
    else:
        _generator.random(dtype=result.dtype, out=result)
        result *= 2
        result -= 1
    return result


def log_normal_lengths(count: int, median: int) -> Array:
    lengths = np.random.default_rng(0).lognormal(math.log(median), 0.7, count)
    return np.clip(lengths.round(), 1, 5 * median).astype(np.int64)


def copy_floor(*arrays: Array) -> Entry:
    """A memcpy whose bytes read plus written equal those of the job's inputs and outputs."""
    size = sum(array.nbytes for array in arrays) // 2
    source, target = aligned((size,), np.uint8), aligned((size,), np.uint8)
    return Entry("copy", lambda: np.copyto(target, source), view=None, is_floor=True)
