"""Features of one long clip at another rate, without ever holding the resampled clip."""

from __future__ import annotations

import sys

from seqwave import _core
from seqwave._arrays import Operand, allocate, framework_of
from seqwave._frameworks import CPU, Array
from seqwave._resample import Resample

LONGEST_HELD = 1 << 21  # resampled samples
_CHUNK = 1 << 16


def is_long_clip(x: object, rate: int, new_rate: int) -> bool:
    """Whether `x` is such a clip, and nothing needs the resampled one."""
    framework = framework_of(x)
    if framework is None or framework.needs_gradient(x) or framework.device(x) != CPU:
        return False
    if (torch := sys.modules.get("torch")) and torch.compiler.is_compiling():
        return False
    clip: Array = x
    return bool(clip.ndim == 1 and len(clip) * new_rate > LONGEST_HELD * rate)


def features_in_passes(
    plan: _core.Plan, time_major: bool, x: Array, rate: int, new_rate: int
) -> Array:
    """Options that need the whole clip take a pass each, for which it is resampled again."""
    length = -(-len(x) * new_rate // rate)
    dtype, shape = _core.output_shape(plan, _core.tensor((length,), "float32"))
    result, _ = allocate(Operand("x", x).framework, shape, dtype, CPU)
    rows, done = result if time_major else result.T, 0
    streamer, passes = _core.multipass_streamer(plan)
    resampler, step = Resample(rate, new_rate).stream(), max(_CHUNK * rate // new_rate, 1)
    for _ in range(passes):
        resampler.reset()
        for first in (*range(0, len(x), step), None):
            samples = (
                resampler.flush() if first is None else resampler.push(x[first : first + step])
            )
            chunk = Operand("x", samples)
            count = _core.push_shape(streamer, chunk.tensor)[1][0]
            _core.push(streamer, chunk.tensor, Operand("out", rows[done:]).tensor)
            done += count
        _core.flush(streamer, None, Operand("out", rows[done:]).tensor)
    return result
