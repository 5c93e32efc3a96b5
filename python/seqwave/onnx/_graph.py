"""Where standard operators are written to: an ONNX graph here, or torch's exporter."""

from __future__ import annotations

from typing import Any, Protocol, TypeAlias

import numpy as np
import onnx

Value: TypeAlias = Any
"""A tensor or a size in a graph. It has Python's arithmetic, also with numbers."""

OPSET = 18


class Graph(Protocol):
    has_stft: bool

    def constant(self, array: Any) -> Value:
        """An array of NumPy's becomes float32, and one that is in the graph already stays."""

    def op(self, name: str, *inputs: Any, **attributes: Any) -> Value:
        """ONNX's operator. Numbers among its inputs take the first one's type, and lists are axes
        or shapes."""

    def length(self, x: Value, axis: int = 2) -> Value: ...

    def arange(self, start: int, stop: int) -> Value: ...

    def cut(self, x: Value, axis: int, start: int, stop: Value | None, step: int = 1) -> Value:
        """As a slice of Python's."""

    def filled(self, like: Value, length: Value, value: float) -> Value:
        """A tensor with the first two sizes of `like`. A negative length fails when it runs."""


def _operator(name: str, reverse: bool = False) -> Any:
    def apply(self: Tensor, other: Any) -> Tensor:
        other = self.graph.operand(other, self.is_integer)
        return self.graph.op(name, *((other, self) if reverse else (self, other)))

    return apply


class Tensor:
    def __init__(self, graph: OnnxGraph, name: str, is_integer: bool = False) -> None:
        self.graph, self.name, self.is_integer = graph, name, is_integer

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reverse=True)
    __truediv__ = __floordiv__ = _operator("Div")  # Sizes are never negative.
    __mod__ = _operator("Mod")


class OnnxGraph:
    has_stft = True

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.arrays: list[Any] = []

    def _store(self, array: Any) -> Tensor:
        name = f"constant_{len(self.arrays)}"
        self.arrays.append(onnx.numpy_helper.from_array(array, name))
        return Tensor(self, name, array.dtype == np.int64)

    def constant(self, array: Any) -> Tensor:
        return self._store(np.asarray(array, np.float32))

    def operand(self, value: Any, is_integer: bool) -> Tensor:
        if isinstance(value, Tensor):
            return value
        return self._store(
            np.asarray(value, np.int64 if is_integer or isinstance(value, list) else np.float32)
        )

    def op(self, name: str, *inputs: Any, **attributes: Any) -> Tensor:
        is_integer = inputs[0].is_integer
        names = ["" if x is None else self.operand(x, is_integer).name for x in inputs]
        result = Tensor(self, f"{name}_{len(self.nodes)}", is_integer or name == "Shape")
        self.nodes.append(
            onnx.helper.make_node(name, names, [result.name], result.name, **attributes)
        )
        return result

    def length(self, x: Tensor, axis: int = 2) -> Tensor:
        return self.op("Shape", x, start=axis, end=axis + 1)

    def arange(self, start: int, stop: int) -> Tensor:
        return self._store(np.arange(start, stop, dtype=np.int64))

    def cut(self, x: Tensor, axis: int, start: int, stop: Any, step: int = 1) -> Tensor:
        end = stop if isinstance(stop, Tensor) else [2**62 if stop is None else stop]
        return self.op("Slice", x, [start], end, [axis], [step])

    def filled(self, like: Tensor, length: Any, value: float) -> Tensor:
        length = length if isinstance(length, Tensor) else [length]
        shape = self.op("Concat", self.op("Shape", like, end=2), length, axis=0)
        fill = onnx.numpy_helper.from_array(np.array([value], np.float32))
        return Tensor(self, self.op("ConstantOfShape", shape, value=fill).name)
