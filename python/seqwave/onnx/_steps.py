"""A tensor of a model as the steps that lead to it from the input, and the chain of such steps."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from seqwave._chain import Chain, Sum
from seqwave._convolution import SequenceConv
from seqwave._layers import Activation, SequenceNorm
from seqwave._plan import Plan
from seqwave._transposed import SequenceConvTranspose


@dataclass(frozen=True, eq=False)
class Step:
    """Steps are equal only to themselves, so paths have a common start only if the graph does."""

    place: str  # of its node, for messages
    kind: str
    options: dict[str, Any]
    branches: tuple[Path, ...] = ()
    size: int = 1  # counting the steps of its branches


Path: TypeAlias = tuple[Step, ...]


@contextlib.contextmanager
def blame(place: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from None


def _fork(a: Path, b: Path) -> tuple[Path, Path, Path]:
    """The common start, and the rest of each."""
    shared = 0
    while shared < min(len(a), len(b)) and a[shared] is b[shared]:
        shared += 1
    return a[:shared], a[shared:], b[shared:]


def add(place: str, a: Path, b: Path) -> Path:
    start, a, b = _fork(a, b)
    # (x + y) + z is one sum of three, with the same order of additions.
    branches = (*a[0].branches, b) if len(a) == 1 and a[0].kind == "sum" else (a, b)
    size = 1 + sum(step.size for branch in branches for step in branch)
    return (*start, Step(place, "sum", {"scale": 1.0}, branches, size))


# Exporters write these activations as x times a gate. Each row has the gate's steps, with the one
# number that each takes, and what the product is.
_GATES: list[tuple[list[tuple[str, float | None]], str, float]] = [
    ([("sigmoid", None)], "silu", 1),
    ([("softplus", None), ("tanh", None)], "mish", 1),
    ([("hard_sigmoid", 1 / 6)], "hard_swish", 1),
    ([("scale", math.sqrt(0.5)), ("erf", None), ("shift", 1)], "gelu", 2),
]


def _is(step: Step, name: str, number: float | None) -> bool:
    options = step.options
    found = options.get("act_param", options.get("by"))
    if options.get("act", step.kind) != name or (found is None) != (number is None):
        return False
    return number is None or math.isclose(found or 0, number, rel_tol=1e-6)


def _without_scale(path: Path) -> tuple[Path, float]:
    factor = 1.0
    while path and path[-1].kind == "scale":
        path, factor = path[:-1], factor * path[-1].options["by"]
    return path, factor


def multiply(place: str, a: Path, b: Path) -> Path:
    start, a, b = _fork(a, b)
    (a, a_factor), (b, b_factor) = _without_scale(a), _without_scale(b)
    gate = () if a and b else a or b
    for pattern, act, factor in _GATES:
        if len(gate) == len(pattern) and all(
            _is(step, *wanted) for step, wanted in zip(gate, pattern, strict=True)
        ):
            scale = Step(place, "scale", {"by": factor * a_factor * b_factor})
            return (*start, Step(place, "activation", {"act": act}), scale)
    raise ValueError("it multiplies two tensors, which a chain does only within an activation")


def _merged(first: Step, second: Step) -> Step | None:
    """One step that does both, if there is one."""
    a, b = first.options, second.options
    if second.kind == "scale" and first.kind in ("scale", "sum"):
        key = "by" if first.kind == "scale" else "scale"
        return replace(first, options={key: a[key] * b["by"]})
    if (first.kind, second.kind) == ("pad", "conv"):
        are_zeros = a["pad_mode"] == "constant" and a["padding_start"] <= 0 <= a["padding_end"]
        if are_zeros or b["padding_start"] == b["padding_end"] == 0:
            pads = {key: a[key] + b[key] for key in ("padding_start", "padding_end")}
            return replace(second, options=b | a | pads)
    return None


def _simplified(path: Path) -> list[Step]:
    steps: list[Step] = []
    for step in path:
        merged = _merged(steps[-1], step) if steps else None
        if merged:
            steps.pop()
        steps.append(merged or step)
    return [step for step in steps if step.kind != "scale" or step.options["by"] != 1]


class Builder:
    """Makes plans. It follows the number of channels, which some steps need to know."""

    def __init__(self, channels: int | None, dtype: Any, algorithm: str) -> None:
        self.channels, self.dtype, self.algorithm = channels, dtype, algorithm

    def chain(self, path: Path) -> Chain:
        return Chain(*(self._plan(step) for step in _simplified(path)))

    def _plan(self, step: Step) -> Plan:
        branches, channels = [], self.channels
        for branch in step.branches:
            self.channels = channels
            branches.append(self.chain(branch))
        with blame(step.place):
            return Sum(*branches, **step.options) if branches else self._leaf(step)

    def _takes(self, channels: int, gives: int | None = None) -> None:
        if self.channels not in (None, channels):
            raise ValueError(f"it takes {channels} channels, but is given {self.channels}")
        self.channels = gives or channels

    def _leaf(self, step: Step) -> Plan:
        options = step.options
        if step.kind == "conv":
            _, channels, filters = options["weight"].shape
            self._takes(channels * options["groups"], filters)
            return SequenceConv(**options, algorithm=self.algorithm)
        if step.kind == "conv_transpose":
            channels, filters, _ = options["conv"].shape
            self._takes(channels, filters * options["groups"])
            return SequenceConvTranspose.from_conv_transpose1d(**options, algorithm=self.algorithm)
        if step.kind == "activation":
            return Activation(**options)
        if step.kind == "norm":
            self._takes(len(options["weight"]))
            return SequenceNorm(**options)
        if step.kind == "scale":
            return Sum(Chain(), scale=options["by"])
        if step.kind == "pad":
            return self._depthwise(1, **options)
        if step.kind == "shift":
            return self._depthwise(1, options["by"])
        if step.kind == "affine":
            self._takes(len(options["weight"]))
            return self._depthwise(**options)
        raise ValueError("a chain has it only as a part of GELU")

    def _depthwise(self, weight: Any, bias: Any = None, **options: Any) -> Plan:
        if self.channels is None:
            raise ValueError("the model does not say how many channels its input has")
        return SequenceConv(
            np.full((1, 1, self.channels), weight, self.dtype),
            None if bias is None else np.full(self.channels, bias, self.dtype),
            groups=self.channels,
            **options,
        )
