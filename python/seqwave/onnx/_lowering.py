"""Any operator or chain in standard operators. Between steps a tensor is `[B, K, T]`."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqwave import _core
from seqwave._features import Features
from seqwave.onnx import _layers, _spectral
from seqwave.onnx._features import features
from seqwave.onnx._graph import Graph, Value
from seqwave.onnx._padding import pad


@dataclass(frozen=True)
class Operation:
    """An operator with the options that it was given. A chain or a sum has `steps`."""

    name: str
    options: dict[str, Any]
    steps: tuple[Operation, ...] = ()

    @classmethod
    def of(cls, plan: _core.Plan) -> Operation:
        return cls._from_description(*_core.describe_plan(plan))

    @classmethod
    def _from_description(
        cls, name: str, given: list[tuple[str, Any]], steps: list[Any]
    ) -> Operation:
        options = {key: _option(value) for key, value in given if value is not None}
        return cls(name, options, tuple(cls._from_description(*step) for step in steps))

    @functools.cached_property
    def features(self) -> Features:
        return Features._from_table_options(self.options)

    def ends(self, index: int) -> list[Operation]:
        """The operators that read the input, for 0, or that write the result, for -1."""
        if self.name not in ("chain", "sum"):
            return [self]
        steps = self.steps if self.name == "sum" else self.steps[index:][:1]
        return [end for step in steps for end in step.ends(index)]


def _option(value: Any) -> Any:
    if isinstance(value, bytes):
        return np.frombuffer(value, np.int64).reshape(-1, 2).tolist()
    if isinstance(value, tuple):
        (dtype, shape), data = value
        return np.frombuffer(data, dtype).reshape(shape)
    return value


def mirror_pad(g: Graph, x: Value, options: dict[str, Any], axes: Any) -> Value:
    for axis, (before, after) in zip(axes, options["paddings"], strict=False):
        x = pad(g, x, before, after, options.get("mode", "reflect").lower(), axis)
    return x


_LOWERINGS = {
    "activation": _layers.activation,
    "istft": _spectral.istft,
    "mirror_pad": functools.partial(mirror_pad, axes=(2, 1)),
    "resample": _spectral.resample,
    "sequence_conv": _layers.conv,
    "sequence_conv_transpose": _layers.conv_transpose,
    "sequence_norm": _layers.norm,
    "sequence_pool": _layers.pool,
    "stft": _spectral.stft,
}


def _lower_steps(g: Graph, x: Value, operation: Operation) -> Value:
    results: list[Value] = []
    is_sum = operation.name == "sum"
    for index, step in enumerate(operation.steps):
        try:
            results.append(lower(g, x if is_sum or not results else results[-1], step))
        except NotImplementedError as error:
            raise NotImplementedError(
                f"{'branches' if is_sum else 'steps'}[{index}]: {error}"
            ) from None
    if not is_sum:
        return results[-1] if results else x
    total, scale = sum(results[1:], results[0]), operation.options["scale"]
    return total if scale == 1 else total * scale


def lower(g: Graph, x: Value, operation: Operation) -> Value:
    name, options = operation.name, operation.options
    if name in ("chain", "sum"):
        return _lower_steps(g, x, operation)
    try:
        for key in ("weight", "bias"):
            if key in options and "float32" not in str(options[key].dtype):
                raise NotImplementedError(f"its {key} is {options[key].dtype}, but must be float32")
        if name == "features":
            return features(g, x, operation.features)
        if name not in _LOWERINGS:
            raise NotImplementedError("it has no form in standard operators")
        return _LOWERINGS[name](g, x, options)  # type: ignore[operator]
    except NotImplementedError as error:
        raise NotImplementedError(f"{name} cannot be exported, because {error}") from None


def _swap(g: Graph, x: Value) -> Value:
    return g.op("Transpose", x, perm=[0, 2, 1])


def enter(g: Graph, x: Value, rank: int, operation: Operation) -> Value:
    """From a dense batch of samples, of rows, or of complex rows with two parts each."""
    if rank < 4:
        return _swap(g, x) if rank == 3 else g.op("Unsqueeze", x, [1])
    time_major = operation.name != "istft" or operation.options.get("time_major")
    parts_first = g.op("Transpose", x, perm=[0, 3, 2, 1] if time_major else [0, 3, 1, 2])
    bins = _spectral.count_bins(operation.ends(0)[0].options)
    return g.op("Reshape", parts_first, [0, 2 * bins, -1])


def leave(g: Graph, y: Value, rank: int, operation: Operation) -> Value:
    """To the layout that the operation gives for a dense batch, which has `rank` axes."""
    last = next(iter(operation.ends(-1)), operation)
    if rank == 2:
        return g.op("Squeeze", y, [2 if last.name == "sequence_pool" else 1])
    time_major = operation.options.get("time_major", operation.name != "stft")
    if operation.name == "features":
        time_major = operation.features.time_major
    if rank == 3:
        return _swap(g, y) if time_major else y
    parts_first = g.op("Reshape", y, [0, 2, _spectral.count_bins(last.options), -1])
    return g.op("Transpose", parts_first, perm=[0, 3, 2, 1] if time_major else [0, 2, 3, 1])
