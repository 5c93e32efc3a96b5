"""seqwave against torch on a GPU: `python -m bench.gpu`. A ratio is the rival's time over ours."""

import functools
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

import seqwave as sw
from bench.data import CLIP_SAMPLES
from bench.torch_rivals import Convolution

DEVICE = "cuda"
CLIPS, ROUNDS, CALLS = 64, 21, 10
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
Rivals = Mapping[str, Sequence[Call]]  # of a rival's variants, the fastest counts


@dataclass
class Workload:
    name: str
    ours: Call
    rivals: Rivals
    expected: Any  # what `ours` must give
    tolerance: float = 1e-5


def milliseconds(call: Call) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(CALLS):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / CALLS


def measure(job: Workload) -> None:
    got, expected = job.ours().to(job.expected.dtype), job.expected
    error = float(torch.linalg.vector_norm(got - expected) / torch.linalg.vector_norm(expected))
    if not error <= job.tolerance:
        raise SystemExit(f"{job.name}: the relative error is {error:.2g}, over {job.tolerance}")
    calls = [job.ours, *(call for variants in job.rivals.values() for call in variants)]
    rounds = [{call: milliseconds(call) for call in calls} for _ in range(1 + ROUNDS)][1:]
    ratios = {
        rival: min(statistics.median(t[call] / t[job.ours] for t in rounds) for call in variants)
        for rival, variants in job.rivals.items()
    }
    ours = statistics.median(times[job.ours] for times in rounds)
    print(f"{job.name:36} {ours:7.3f} ms ", *(f" {name} {r:.2f}" for name, r in ratios.items()))


def copy_of(*tensors: Any) -> list[Call]:
    """Reads and writes as many bytes in all as the tensors hold."""
    source = torch.zeros(sum(t.nbytes for t in tensors) // 2, dtype=torch.uint8, device=DEVICE)
    return [functools.partial(torch.empty_like(source).copy_, source)]


def with_backward(forward: Call, leaves: Sequence[Any]) -> Call:
    """Gives the gradient of the last leaf, for a result's gradient of ones."""
    seed = torch.ones_like(forward())
    return lambda: torch.autograd.grad(forward(), leaves, seed)[-1]


def transforms() -> Iterator[Workload]:
    x = torch.rand(CLIPS, CLIP_SAMPLES, device=DEVICE) * 2 - 1
    for n_fft, hop, length in TRANSFORMS:
        sizes = (n_fft, hop, length, torch.hann_window(length, device=DEVICE))
        theirs = functools.partial(torch.stft, x, *sizes, return_complex=True)
        ours = functools.partial(sw.Stft(n_fft, hop, length, "hann"), x)
        spectrum = theirs()
        rivals: Rivals = {"torch": [theirs], "copy": copy_of(x, spectrum)}
        yield Workload(f"STFT {n_fft}/{hop}", ours, rivals, spectrum)
        theirs = functools.partial(torch.istft, spectrum, *sizes)
        ours = functools.partial(sw.Istft(n_fft, hop, length, "hann"), spectrum)
        yield Workload(f"Inverse STFT {n_fft}/{hop}", ours, {"torch": [theirs]}, theirs())


def whisper() -> Iterator[Workload]:
    x = torch.rand(CLIPS, CLIP_SAMPLES, device=DEVICE) * 2 - 1
    plan, window = sw.Features("whisper"), torch.hann_window(400, device=DEVICE)
    bank = torch.tensor(plan.filterbank(), device=DEVICE)

    def theirs() -> Any:
        power = torch.stft(x, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
        logs = (bank @ power).clamp(min=1e-10).log10()
        return (torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8) + 4) / 4

    yield Workload("Whisper log-mel", lambda: plan(x), {"torch": [theirs]}, theirs())
    x.requires_grad_()
    ours, rival = with_backward(lambda: plan(x), [x]), with_backward(theirs, [x])
    yield Workload("Whisper log-mel, with backward", ours, {"torch": [rival]}, rival(), 1e-2)


def torch_pad(x: Any, pads: list[int]) -> Any:
    """torch pads only the last axes, so those that are padded are viewed as such."""
    order = sorted(range(x.ndim), key=lambda axis: pads[axis] > 0)
    amounts = [pads[axis] for axis in reversed(order) if pads[axis] for _ in range(2)]
    return F.pad(x.permute(order), amounts, "reflect").permute([*map(order.index, range(x.ndim))])


def paddings() -> Iterator[Workload]:
    for name, (shape, pads) in PADDINGS.items():
        x = torch.rand(shape, device=DEVICE)
        ours = functools.partial(sw.mirror_pad, x, [[pad, pad] for pad in pads])
        theirs = functools.partial(torch_pad, x, pads)
        rivals: Rivals = {"torch": [theirs], "copy": copy_of(x, theirs())}
        yield Workload(f"Padding, {name}", ours, rivals, theirs(), 0)


def convolution(name: str, job: Convolution, dtype: Any) -> Workload:
    layouts = [job.packed(channels_last=last) for last in (False, True)]
    for layout in layouts:
        layout.x, layout.weight, layout.bias = (
            tensor.to(DEVICE, dtype) for tensor in (layout.x, layout.weight, layout.bias)
        )
    valid = torch.from_numpy(layouts[0].valid).to(DEVICE)
    expected = layouts[0].forward().transpose(1, 2)[valid].float()

    values, weight, bias = (
        torch.from_numpy(array).to(DEVICE, dtype) for array in (job.x.values, job.weight, job.bias)
    )
    plan, x = sw.SequenceConv(weight, bias, act="relu"), job.x.with_values(values)
    rivals = [layout.forward for layout in layouts]
    title = f"Convolution, {name}, {str(dtype).removeprefix('torch.')}"
    tolerance = max(1e-5, 2 * torch.finfo(dtype).eps)
    return Workload(title, lambda: plan(x).values, {"packed torch": rivals}, expected, tolerance)


def convolutions() -> Iterator[Workload]:
    for name, shape in CONVOLUTIONS.items():
        job = Convolution.random(*shape)
        for dtype in (torch.float32, torch.bfloat16):
            yield convolution(name, job, dtype)


def main() -> None:
    if not (torch.cuda.is_available() and sw.info()["cuda"]):
        raise SystemExit("This needs a GPU, and both torch and seqwave built with CUDA.")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, TF32 off")
    print("A ratio is the rival's time over ours.")
    for section in (transforms, whisper, paddings, convolutions):
        for job in section():
            measure(job)


if __name__ == "__main__":
    main()
