"""Writes a plan as an ONNX model."""

from __future__ import annotations

import os
from typing import Any

import onnx

from seqwave import _core
from seqwave._frameworks import CPU
from seqwave._plan import Plan
from seqwave.onnx._graph import OPSET, OnnxGraph, Tensor
from seqwave.onnx._lowering import Operation, enter, leave, lower, mirror_pad
from seqwave.onnx._spectral import count_bins


def _shapes(plan: _core.Plan, operation: Operation) -> tuple[list[Any], int]:
    """The shape of a dense batch that the plan takes, and the rank of its result."""
    rows = _core.describe_chain(_core.chain((plan,)))
    first = next(iter(operation.ends(0)), operation)
    taken: list[Any] = ["batch", "time", *(rows["input"][1][1:] if rows["input"] else ["channels"])]
    if first.name == "stft":  # It may take complex samples, so the library names no rows.
        taken = taken[:2]
    elif first.name == "istft":
        taken = ["batch", "time", count_bins(first.options), 2]
        if first is operation and not first.options.get("time_major"):
            taken[1:3] = taken[2:0:-1]
    if any(last.name == "stft" for last in operation.ends(-1)):
        return taken, 4
    _, shape = rows["output"] or (None, taken[1:])
    return taken, 2 if rows["reduces"] else 1 + len(shape)


def _as_chain_step(plan: Plan) -> _core.Plan:
    """In a chain a spectrum is complex and has time first, which changes no axis's meaning."""
    operator = plan._operator
    if operator.table.name not in ("stft", "istft"):
        return operator.plan(plan._default_dtype, CPU)
    options = operator.options | {"time_major": True}
    options |= {"return_complex": True} if operator.table.name == "stft" else {}
    return type(operator)(operator.table.name, options, operator.constants).create(
        plan._default_dtype, CPU
    )


def export(plan: Plan, path: str | os.PathLike[str]) -> None:
    """Writes a model of standard operators that computes the plan, in float32.

    Its `input` is a dense batch of any size and length, in the layout that the plan takes. A
    complex tensor has a last axis of 2. What cannot be exported is a NotImplementedError.
    """
    if not isinstance(plan, Plan):
        raise TypeError(
            f"plan is a {type(plan).__name__}; for a torch module use torch.onnx.export"
        )
    operation = Operation.of(plan._operator.plan(plan._default_dtype, CPU))
    if not isinstance(plan._length, int | None):
        raise NotImplementedError("istft cannot be exported with a length for each clip")
    if plan._length is not None:
        operation.options["length"] = plan._length

    g = OnnxGraph()
    x = Tensor(g, "input")
    taken: list[Any]
    if operation.name == "mirror_pad":
        rank = len(operation.options["paddings"])
        taken, y = (
            [f"axis_{axis}" for axis in range(rank)],
            mirror_pad(g, x, operation.options, range(rank)),
        )
    else:
        taken, rank = _shapes(_as_chain_step(plan), operation)
        y = leave(g, lower(g, enter(g, x, len(taken), operation), operation), rank, operation)
    g.nodes.append(onnx.helper.make_node("Identity", [y.name], ["output"]))

    source = onnx.helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, taken)
    target = onnx.helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, [None] * rank)
    model = onnx.helper.make_model_gen_version(
        onnx.helper.make_graph(g.nodes, operation.name, [source], [target], g.arrays),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        producer_name="seqwave",
        producer_version=_core.VERSION,
    )
    onnx.save(model, path, "protobuf")
