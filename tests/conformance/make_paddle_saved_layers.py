"""Save two sequence_conv layers with the real Paddle 2.6, and what they compute.

Regenerate in the environment of make_paddle_fixtures.py. paddle-2.6.pdparams is as Paddle wrote it.
paddle-2.6.npz holds the input `x`, its two levels of LoD as JSON, the layers' result `y` on the
inner level, and `pooled`, which is the maximum of each inner sequence of `x`, with its LoD.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import static

LOD = [[0, 1, 4], [0, 3, 4, 9, 11]]


def main() -> None:
    paddle.enable_static()
    paddle.seed(1)
    rows = np.random.default_rng(1).uniform(-1, 1, (LOD[1][-1], 5)).astype(np.float32)
    place = paddle.CPUPlace()

    def fed(lod: list[list[int]]) -> Any:
        tensor = paddle.base.core.LoDTensor()
        tensor.set(rows, place)
        tensor.set_lod(lod)
        return tensor

    bias = paddle.ParamAttr(initializer=paddle.nn.initializer.Uniform())
    x = static.data("x", [-1, 5], lod_level=1)
    hidden = static.nn.sequence_conv(x, 6, 4, bias_attr=bias, act="tanh", name="first")
    y = static.nn.sequence_conv(hidden, 2, padding_start=-2, bias_attr=bias)
    pooled = static.nn.sequence_pool(static.data("nested", [-1, 5], lod_level=2), "max")

    executor = static.Executor(place)
    executor.run(static.default_startup_program())
    feed = {"x": fed(LOD[1:]), "nested": fed(LOD)}
    results = executor.run(feed=feed, fetch_list=[y, pooled], return_numpy=False)
    with tempfile.TemporaryDirectory() as folder:
        static.save(static.default_main_program(), f"{folder}/model")
        shutil.copy(f"{folder}/model.pdparams", Path(__file__).with_name("paddle-2.6.pdparams"))
    np.savez(
        Path(__file__).with_name("paddle-2.6.npz"),
        x=rows,
        lod=json.dumps(LOD),
        y=np.array(results[0]),
        pooled=np.array(results[1]),
        pooled_lod=json.dumps(results[1].lod()),
    )


if __name__ == "__main__":
    main()
