"""Walks an ONNX graph from one tensor to another."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx.reference import ReferenceEvaluator

from seqwave import _core
from seqwave._chain import Chain
from seqwave.onnx._nodes import CONVERTERS, Layout, Node, Sequence
from seqwave.onnx._steps import Builder, blame


def load(
    path: str | os.PathLike[str],
    input: str | None = None,
    output: str | None = None,
    algorithm: str = "fast",
) -> Chain:
    """The chain that computes the tensor `output` of an ONNX model from its tensor `input`.

    Each may be left out if the model has only one. The chain takes and gives `[..., T, K]`, where
    the model usually has `[B, K, T]`. A node that a chain cannot compute is a ValueError.
    """
    try:
        model = onnx.load(path)
    except DecodeError:
        raise ValueError(f"{os.fspath(path)} is not an ONNX model, or is damaged") from None
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    given = [tensor.name for tensor in graph.input if tensor.name not in stored]
    known = {*given, *(name for node in graph.node for name in node.output)}
    input = _choose("input", input, given, known)
    output = _choose("output", output, [tensor.name for tensor in graph.output], known)
    opsets = {opset.domain: opset.version for opset in model.opset_import}

    nodes, sources = _nodes_between(graph, input, output)
    if input not in sources:
        raise ValueError(f"{output!r} does not depend on {input!r}")
    if others := sorted(sources - {input} - stored.keys()):
        raise ValueError(f"{output!r} depends on {others[0]!r} as well as on {input!r}")
    values: dict[str, Any] = {
        name: onnx.numpy_helper.to_array(stored[name]) for name in sources - {input}
    }
    values[input] = Sequence((), False)
    layout = Layout()
    for index, node in nodes:
        place = f"node {index} ({node.op_type} {node.name!r})"
        with blame(place):
            values.update(_evaluate(place, node, values, opsets, layout))
    return Builder(*_describe(graph, input, layout), algorithm).chain(values[output].path)


def _choose(role: str, name: str | None, candidates: list[str], known: set[str]) -> str:
    if name is None and len(candidates) != 1:
        raise ValueError(f"the model's {role}s are {candidates}, so name one tensor as {role}=")
    if name is not None and name not in known:
        raise ValueError(f"{role} is {name!r}, but the model has no such tensor")
    return candidates[0] if name is None else name


def _nodes_between(graph: Any, input: str, output: str) -> tuple[list[tuple[int, Any]], set[str]]:
    """The nodes that the output needs, in order, and the tensors from which they start."""
    nodes, wanted = [], {output}
    for index, node in reversed(list(enumerate(graph.node))):
        if made := wanted.intersection(node.output) - {input}:
            nodes.append((index, node))
            wanted = (wanted - made) | set(filter(None, node.input))
    return nodes[::-1], wanted


def _evaluate(
    place: str, node: Any, values: dict[str, Any], opsets: dict[str, int], layout: Layout
) -> dict[str, Any]:
    if missing := [name for name in node.input if name and name not in values]:
        raise ValueError(f"it reads {missing[0]!r}, which a chain does not compute")
    inputs = [values[name] if name else None for name in node.input]
    is_random = node.op_type.startswith(("Random", "Bernoulli", "Multinomial", "Dropout"))
    if not is_random and not any(isinstance(value, Sequence) for value in inputs):
        # Exporters leave arithmetic on constants in the graph, for pads and for weight norms.
        results = ReferenceEvaluator(node, opsets).run(
            None, {n: values[n] for n in node.input if n}
        )
        return dict(zip(node.output, results, strict=True))

    if node.domain not in ("", "ai.onnx") or node.op_type not in CONVERTERS:
        raise ValueError(
            "a chain has no such step; choose an input and an output that leave it out"
        )
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    attributes = {k: v.decode() if isinstance(v, bytes) else v for k, v in attributes.items()}
    opset = opsets.get("", opsets.get("ai.onnx", 1))
    result = CONVERTERS[node.op_type](Node(place, node.op_type, inputs, attributes, opset, layout))
    if sum(step.size for step in result.path) > _core.MAX_CHAIN_STEPS:
        raise ValueError(f"the chain up to it has over {_core.MAX_CHAIN_STEPS} steps")
    return {node.output[0]: result}


def _describe(graph: Any, name: str, layout: Layout) -> tuple[int | None, Any]:
    """A tensor's channels and type, as far as the model states them."""
    for info in (*graph.input, *graph.value_info):
        if info.name == name:
            tensor = info.type.tensor_type
            sizes = [size.dim_value or None for size in tensor.shape.dim]
            if sizes and len(sizes) != 3:
                raise ValueError(f"{name!r} has {len(sizes)} axes, but must be a batch of 3")
            dtype = np.float64 if tensor.elem_type == onnx.TensorProto.DOUBLE else np.float32
            return sizes[layout.channel_axis or 1] if sizes else None, dtype
    return None, np.float32
