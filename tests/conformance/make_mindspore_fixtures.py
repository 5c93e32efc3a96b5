"""Record what the real mindspore.ops.MirrorPad computes and raises on a CPU, in mindspore.npz.

Regenerate in an environment of its own (Python 3.11):

    pip install mindspore==2.10.0
    python tests/conformance/make_mindspore_fixtures.py

Layout. `version` is a string. `cases` is a JSON string: a list of objects, each with a `name` and

    mode       the constructor's argument
    paddings   the pads, as lists
    dtype      the element type of the input
    not_array  null, or "input_x" or "paddings": that argument was passed as a list, not a tensor
    error      null, or the name of the exception that MindSpore raised

The input is the array `<name>/x`. Where `error` is null, the result is `<name>/y`.

`pad_*` cases are random, `limit_*` take the largest legal pads, and `bad_*` are bad arguments.
MindSpore refuses ranks above 5, uint32, uint64 and bfloat16, so those have no cases.
"""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mindspore
import numpy as np
from numpy.typing import NDArray

SEED = 1
MODES = ("REFLECT", "SYMMETRIC")
DTYPES = (
    "bool", "int8", "uint8", "int16", "uint16", "int32", "int64",
    "float16", "float32", "float64", "complex64", "complex128",
)  # fmt: skip
# The longest axis at each rank. Padding can triple every axis, so it has to shrink quickly.
LONGEST_AXIS = {1: 40, 2: 8, 3: 4, 4: 3, 5: 3}


@dataclass(frozen=True)
class Call:
    name: str
    x: NDArray[Any]
    paddings: list[Any]
    mode: object = "REFLECT"
    not_array: str | None = None

    def run(self) -> NDArray[Any]:
        x = self.x.tolist() if self.not_array == "input_x" else mindspore.Tensor(self.x)
        pads = self.paddings if self.not_array == "paddings" else mindspore.Tensor(self.paddings)
        return np.array(mindspore.ops.MirrorPad(self.mode)(x, pads).asnumpy())


def random_input(rng: np.random.Generator, rank: int, dtype: str, shortest: int) -> NDArray[Any]:
    """Random bits for integers, so that every byte of an element counts; else normal values."""
    shape = rng.integers(shortest, LONGEST_AXIS[rank] + 1, rank)
    element = np.dtype(dtype)
    if element.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if element.kind in "iu":
        return np.frombuffer(rng.bytes(int(shape.prod()) * element.itemsize), dtype).reshape(shape)
    real, imaginary = rng.standard_normal((2, *shape))
    return np.asarray(real + 1j * imaginary if element.kind == "c" else real, dtype)


def largest_pad(size: int, mode: str) -> int:
    return size - 1 if mode == "REFLECT" else size


def good_calls(rng: np.random.Generator) -> Iterator[Call]:
    for dtype, mode, rank in itertools.product(DTYPES, MODES, LONGEST_AXIS):
        x = random_input(rng, rank, dtype, shortest=1)
        paddings = [rng.integers(0, largest_pad(n, mode) + 1, 2).tolist() for n in x.shape]
        yield Call(f"pad_{dtype}_{mode.lower()}_rank{rank}", x, paddings, mode)
    for mode, rank in itertools.product(MODES, LONGEST_AXIS):
        x = random_input(rng, rank, "float32", shortest=2)
        paddings = [[largest_pad(n, mode)] * 2 for n in x.shape]
        yield Call(f"limit_{mode.lower()}_rank{rank}", x, paddings, mode)
    # Only SYMMETRIC: with REFLECT, MindSpore refuses an empty axis even if it is not padded.
    yield Call("limit_empty_axis", np.zeros((0, 3), np.float32), [[0, 0], [3, 3]], "SYMMETRIC")


def bad_calls() -> Iterator[Call]:
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    legal = [[1, 1], [2, 2]]
    yield Call("bad_mode_integer", x, legal, mode=1)
    yield Call("bad_mode_none", x, legal, mode=None)
    yield Call("bad_mode_lower_case", x, legal, mode="reflect")
    yield Call("bad_mode_unknown", x, legal, mode="CONSTANT")
    yield Call("bad_input_list", x, legal, not_array="input_x")
    yield Call("bad_paddings_list", x, legal, not_array="paddings")
    yield Call("bad_paddings_float", x, [[1.0, 1.0], [2.0, 2.0]])
    yield Call("bad_paddings_flat", x, [1, 1, 2, 2])
    yield Call("bad_paddings_too_few_rows", x, [[1, 1]])
    yield Call("bad_paddings_too_many_rows", x, [[1, 1]] * 3)
    yield Call("bad_paddings_three_columns", x, [[1, 1, 1]] * 2)
    for mode in MODES:
        prefix = f"bad_{mode.lower()}"
        rows, columns = (largest_pad(n, mode) for n in x.shape)
        yield Call(f"{prefix}_negative_before", x, [[-1, 0], [0, 0]], mode)
        yield Call(f"{prefix}_negative_after", x, [[0, 0], [0, -1]], mode)
        yield Call(f"{prefix}_past_limit_before", x, [[rows + 1, 0], [0, 0]], mode)
        yield Call(f"{prefix}_past_limit_after", x, [[0, 0], [0, columns + 1]], mode)


def exception_name(call: Call) -> str:
    try:
        call.run()
    except (TypeError, ValueError) as error:
        return type(error).__name__
    raise AssertionError(f"MindSpore accepted {call.name}")


def describe(call: Call, error: str | None) -> dict[str, Any]:
    return {
        "name": call.name,
        "mode": call.mode,
        "paddings": call.paddings,
        "dtype": call.x.dtype.name,
        "not_array": call.not_array,
        "error": error,
    }


def main() -> None:
    mindspore.set_device("CPU")
    cases = []
    entries: dict[str, Any] = {"version": f"mindspore {mindspore.__version__}"}
    for call in good_calls(np.random.default_rng(SEED)):
        cases.append(describe(call, None))
        entries[f"{call.name}/x"] = call.x
        entries[f"{call.name}/y"] = call.run()
    for call in bad_calls():
        cases.append(describe(call, exception_name(call)))
        entries[f"{call.name}/x"] = call.x
    entries["cases"] = json.dumps(cases)
    np.savez_compressed(Path(__file__).with_name("mindspore.npz"), **entries)


if __name__ == "__main__":
    main()
