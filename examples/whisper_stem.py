"""Whisper's log-mel and both convolutions of its encoder's stem, on clips of different lengths.

Nothing is padded to 30 seconds, and no clip sees its neighbours. The weights here are random, in
the shapes of whisper-tiny; a real encoder's `state_dict()` fits `make_stem` as it is.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

import seqwave as sw

MELS, WIDTH, TAPS = 80, 384, 3


def make_stem(weights: Mapping[str, Any]) -> tuple[sw.Features, sw.SequenceConv, sw.SequenceConv]:
    """The plans that take 16 kHz samples to the rows to which the encoder adds its positions."""

    def convolution(name: str, stride: int) -> sw.SequenceConv:
        weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return sw.SequenceConv.from_conv1d(weight, bias, stride=stride, padding=1, act="gelu")

    features = sw.Features("whisper", n_mels=weights["conv1.weight"].shape[1])
    return features, convolution("conv1", stride=1), convolution("conv2", stride=2)


def main() -> None:
    rng = np.random.default_rng(0)
    shapes = {
        "conv1.weight": (WIDTH, MELS, TAPS),
        "conv1.bias": (WIDTH,),
        "conv2.weight": (WIDTH, WIDTH, TAPS),
        "conv2.bias": (WIDTH,),
    }
    weights = {name: rng.standard_normal(shape, np.float32) / 30 for name, shape in shapes.items()}

    batch = sw.Ragged.from_list(
        rng.standard_normal(int(seconds * 16000), np.float32) / 10 for seconds in (2.5, 0.31, 1.0)
    )
    print(f"samples  {batch}")
    for name, plan in zip(("log-mel", "conv1", "conv2"), make_stem(weights), strict=True):
        batch = plan(batch)
        print(f"{name:8} {batch}")


if __name__ == "__main__":
    main()
