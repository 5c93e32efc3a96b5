"""seqwave.mindspore and seqwave.paddle against those frameworks, each in its own environment."""

import dataclasses
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import CLIP_SAMPLES, CLIPS, log_normal_lengths, noise
from bench.results import ROOT, Row

Match = tuple[Entry, Entry]


def _mindspore() -> Iterator[Match]:
    import mindspore as ms

    import seqwave.mindspore as swm

    def match(name: str, call: Any) -> Match:
        # MindSpore returns before it has computed, so the calls ask for the values.
        return (
            Entry(name, lambda: call(swm).asnumpy()),
            Entry(f"MindSpore {ms.__version__}", lambda: call(ms.ops).asnumpy()),
        )

    ms.device_context.cpu.op_tuning.threads_num(1)
    images, pads = ms.Tensor(noise(4, 64, 256, 256)), ms.Tensor([[0, 0], [0, 0], [3, 3], [3, 3]])
    yield match("MirrorPad of images", lambda package: package.MirrorPad()(images, pads))


def _paddle() -> Iterator[Match]:
    import paddle

    import seqwave.paddle as swp

    rival, place = f"Paddle {paddle.__version__}", paddle.CPUPlace()
    clips, window = paddle.to_tensor(noise(CLIPS, CLIP_SAMPLES)), paddle.to_tensor(noise(400))
    yield (
        Entry("stft 400/160", lambda: sw.stft(clips, 400, 160, window=window)),
        Entry(rival, lambda: paddle.signal.stft(clips, 400, 160, window=window)),
    )

    offsets = [0, *np.cumsum(log_normal_lengths(256, 24)).tolist()]
    rows, layer = noise(offsets[-1], 128), swp.SequenceConv(128, 128, act="relu")
    batch, fed = sw.Ragged(paddle.to_tensor(rows), offsets), paddle.base.core.DenseTensor()
    fed.set(rows, place)
    fed.set_lod([offsets])
    weight = paddle.nn.initializer.Assign(layer.weight.numpy())
    # Paddle 3 has the operator only in its old kind of static graph.
    with paddle.pir_utils.OldIrGuard():
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            x = paddle.static.data("x", [-1, 128], lod_level=1)
            y = paddle.static.nn.sequence_conv(x, 128, param_attr=weight, act="relu")
        executor = paddle.static.Executor(place)
        executor.run(startup)

    def run_graph() -> Any:
        with paddle.pir_utils.OldIrGuard():
            return executor.run(program, {"x": fed}, [y], return_numpy=False)[0]

    yield Entry("sequence_conv of text", lambda: layer(batch).values), Entry(rival, run_graph)


def run(contest: Contest) -> Iterator[Row]:
    for name in ("mindspore", "paddle"):
        command = [ROOT / f".venv-{name}/bin/python", "-m", __name__, name]
        printed = subprocess.check_output(
            [*command, str(contest.effort), contest.only], env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
        yield from (Row(**row) for row in json.loads(printed.splitlines()[-1]))


def main(name: str, effort: str, only: str) -> None:
    contest, matches = Contest(float(effort), only), {"mindspore": _mindspore, "paddle": _paddle}
    sw.set_num_threads(1)
    rows = [row for ours, rival in matches[name]() for row in contest.compare([ours], [rival])]
    print(json.dumps([dataclasses.asdict(row) for row in rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
