"""seqwave against torch on a GPU. A ratio is the rival's time over ours."""

import argparse
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

import seqwave as sw
from bench.data import CLIP_SAMPLES
from bench.torch_rivals import Convolution, Layout

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CLIPS, ROUNDS, CALLS = 64, 11, 10
TRANSFORMS = [(400, 160, 400), (512, 160, 400), (1024, 256, 1024), (2048, 512, 2048)]
PADDINGS = {
    "audio": ((256, 480_000), [0, 200]),
    "images": ((32, 64, 256, 256), [0, 0, 3, 3]),
    "small planes": ((128, 256, 32, 32), [0, 0, 1, 1]),
    "channels last": ((64, 512, 512, 3), [0, 8, 8, 0]),
}
# Sequences, median length, channels, filters and taps.
CONVOLUTIONS = {
    "text": (4096, 24, 128, 128, 3),
    "speech": (256, 600, 80, 384, 3),
    "wide": (512, 100, 512, 512, 5),
}

Call = Callable[[], Any]


@dataclass
class Workload:
    ours: Call
    rivals: Mapping[str, Sequence[Call]]  # of a rival's variants, the fastest counts
    expected: Any  # what `ours` must give
    tolerance: float = 1e-5

    def error(self) -> float:
        difference = self.ours().to(self.expected.dtype) - self.expected
        return float(torch.linalg.vector_norm(difference) / torch.linalg.vector_norm(self.expected))


# Each name comes with a maker, so that a failure in making one workload spares the next.
Section = Iterator[tuple[str, Callable[[], Workload]]]


def on_gpu() -> bool:
    return DEVICE == "cuda"


def batch_size(usual: int) -> int:
    return usual if on_gpu() else 2


def noise(batch: int, *shape: int) -> Any:
    return torch.rand(batch_size(batch), *shape, device=DEVICE) * 2 - 1


def milliseconds(call: Call) -> float:
    if not on_gpu():
        began = time.perf_counter()
        call()
        return 1e3 * (time.perf_counter() - began)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(CALLS):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / CALLS


def timings(job: Workload) -> str:
    calls = [job.ours, *(call for variants in job.rivals.values() for call in variants)]
    count = ROUNDS if on_gpu() else 1
    rounds = [{call: milliseconds(call) for call in calls} for _ in range(1 + count)][1:]
    ratios = {
        rival: min(statistics.median(t[call] / t[job.ours] for t in rounds) for call in variants)
        for rival, variants in job.rivals.items()
    }
    ours = statistics.median(times[job.ours] for times in rounds)
    return f"{ours:8.3f} ms  " + ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())


def profile(job: Workload) -> str:
    with torch.cuda.profiler.profile():
        job.ours()
        torch.cuda.synchronize()
    return "profiled"


def copy_of(*tensors: Any) -> list[Call]:
    """Reads and writes as many bytes in all as the tensors hold."""
    source = torch.zeros(sum(t.nbytes for t in tensors) // 2, dtype=torch.uint8, device=DEVICE)
    return [partial(torch.empty_like(source).copy_, source)]


def with_backward(forward: Call, leaves: Sequence[Any], seed: Any) -> Call:
    """Computes the gradient of every leaf, and gives the last one's."""
    leaves = [leaf.requires_grad_() for leaf in leaves]
    return lambda: torch.autograd.grad(forward(), leaves, seed)[-1]


def against_torch(
    x: Any, ours: Callable[[Any], Any], theirs: Callable[[Any], Any], backward: bool
) -> Workload:
    mine, rival, expected = partial(ours, x), partial(theirs, x), theirs(x)
    if not backward:
        return Workload(mine, {"torch": [rival], "copy": copy_of(x, expected)}, expected)
    seed = torch.rand_like(expected)
    step, rival_step = (with_backward(call, [x], seed) for call in (mine, rival))
    return Workload(step, {"torch": [rival_step]}, rival_step())


def both_ways(name: str, make: Callable[..., Workload], *arguments: Any) -> Section:
    yield name, partial(make, *arguments, backward=False)
    yield f"{name}, with backward", partial(make, *arguments, backward=True)


def transform(n_fft: int, hop: int, length: int, inverse: bool, backward: bool) -> Workload:
    x = noise(CLIPS, CLIP_SAMPLES)
    sizes = {"n_fft": n_fft, "hop_length": hop, "win_length": length}
    window = torch.hann_window(length, device=DEVICE)
    stft = partial(torch.stft, **sizes, window=window, return_complex=True)
    if inverse:
        istft = partial(torch.istft, **sizes, window=window)
        return against_torch(stft(x), sw.Istft(n_fft, hop, length, "hann"), istft, backward)
    return against_torch(x, sw.Stft(n_fft, hop, length, "hann"), stft, backward)


def transforms() -> Section:
    for n_fft, hop, length in TRANSFORMS:
        yield from both_ways(f"STFT {n_fft}/{hop}", transform, n_fft, hop, length, False)
        yield from both_ways(f"Inverse STFT {n_fft}/{hop}", transform, n_fft, hop, length, True)


def whisper(backward: bool) -> Workload:
    plan, window = sw.Features("whisper"), torch.hann_window(400, device=DEVICE)
    bank = torch.tensor(plan.filterbank(), device=DEVICE)

    def theirs(x: Any) -> Any:
        power = torch.stft(x, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
        logs = (bank @ power).clamp(min=1e-10).log10()
        return (torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8) + 4) / 4

    job = against_torch(noise(CLIPS, CLIP_SAMPLES), plan, theirs, backward)
    if backward:
        job.tolerance = 1e-2  # the logarithm's slope magnifies the rounding of quiet bands
    return job


def features() -> Section:
    yield from both_ways("Whisper log-mel", whisper)


def torch_pad(x: Any, pads: list[int]) -> Any:
    """torch pads only the last axes, so those that are padded are viewed as such."""
    order = sorted(range(x.ndim), key=lambda axis: pads[axis] > 0)
    amounts = [pads[axis] for axis in reversed(order) if pads[axis] for _ in range(2)]
    return F.pad(x.permute(order), amounts, "reflect").permute([*map(order.index, range(x.ndim))])


def padding(shape: tuple[int, ...], pads: list[int], backward: bool) -> Workload:
    ours = partial(sw.mirror_pad, paddings=[[pad, pad] for pad in pads])
    job = against_torch(noise(*shape), ours, partial(torch_pad, pads=pads), backward)
    if not backward:
        job.tolerance = 0
    return job


def paddings() -> Section:
    for name, (shape, pads) in PADDINGS.items():
        yield from both_ways(f"Padding, {name}", padding, shape, pads)


def packed_on_device(job: Convolution, dtype: Any) -> list[Layout]:
    layouts = [job.packed(channels_last=last) for last in (False, True)]
    for layout in layouts:
        layout.x, layout.weight, layout.bias = (
            tensor.to(DEVICE, dtype) for tensor in (layout.x, layout.weight, layout.bias)
        )
    return layouts


def convolution(job: Convolution, dtype: Any, backward: bool) -> Workload:
    layouts = packed_on_device(job, dtype)
    valid = torch.tensor(layouts[0].valid, device=DEVICE)
    rows, weight, bias = (
        torch.from_numpy(a).to(DEVICE, dtype) for a in (job.x.values, job.weight, job.bias)
    )
    x, eps = job.x.with_values(rows), torch.finfo(dtype).eps
    if not backward:
        plan, matrix = sw.SequenceConv(weight, bias, act="relu"), weight.flatten(0, 1)
        unfolded = torch.rand(len(rows), len(matrix), dtype=dtype, device=DEVICE)
        rivals: dict[str, list[Call]] = {
            "packed torch": [layout.forward for layout in layouts],
            "cuBLAS": [partial(torch.mm, unfolded, matrix)],  # a floor: the bare product
        }
        expected = layouts[0].forward().transpose(1, 2)[valid].float()
        return Workload(lambda: plan(x).values, rivals, expected, max(1e-5, 2 * eps))

    def ours() -> Any:
        return sw.sequence_conv(x, weight, bias, act="relu").values

    slope = 1 / 64  # keeps the sums over all rows within float16
    steps = []
    for layout in layouts:
        seed = torch.empty_like(layout.forward()).copy_(slope * valid)
        steps.append(with_backward(layout.forward, [layout.x, layout.bias, layout.weight], seed))
    step = with_backward(ours, [rows, bias, weight], torch.full_like(ours(), slope))
    # A sum that rounds to the other side of relu's corner changes a whole term of the gradient.
    tolerance = max(5e-3, 4 * eps)
    return Workload(step, {"packed torch": steps}, steps[0]().permute(2, 1, 0).float(), tolerance)


def convolutions() -> Section:
    dtypes = ("float32", "bfloat16", "float16") if on_gpu() else ("float32",)
    for name, (sequences, *layer) in CONVOLUTIONS.items():
        job = Convolution.random(batch_size(sequences), *layer)
        for dtype in dtypes:
            title = f"Convolution, {name}, {dtype}"
            yield from both_ways(title, convolution, job, getattr(torch, dtype))


SECTIONS = {
    "transforms": transforms,
    "features": features,
    "padding": paddings,
    "convolution": convolutions,
}


def passes(name: str, make: Callable[[], Workload], measure: Callable[[Workload], str]) -> bool:
    try:
        job = make()
        error = job.error()
        right = error <= job.tolerance
        verdict = "" if right else f"  WRONG: the relative error is {error:.2g}"
        print(f"{name:46} {measure(job)}{verdict}", flush=True)
    except Exception:
        print(f"{name:46} FAILED\n{traceback.format_exc()}", flush=True)
        return False
    return right


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("section", nargs="?", choices=SECTIONS, help="by default, all")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--profile", action="store_true", help="mark one call of each for ncu")
    mode.add_argument("--rehearse", action="store_true", help="without a GPU, run tiny batches")
    options = parser.parse_args()
    if not (options.rehearse or (on_gpu() and sw.info()["cuda"])):
        sys.exit("This needs a GPU, and both torch and seqwave built with CUDA.")
    if on_gpu():
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = not options.profile
        print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, TF32 off")
    print("A ratio is the rival's time over ours.")
    measure = profile if options.profile else timings
    names = [options.section] if options.section else list(SECTIONS)
    results = [passes(name, make, measure) for each in names for name, make in SECTIONS[each]()]
    if not all(results):
        sys.exit(f"{results.count(False)} of {len(results)} workloads failed.")


if __name__ == "__main__":
    main()
