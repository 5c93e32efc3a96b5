"""Record what the real Paddle computes for sequence_conv and sequence_pool, in paddle.npz.

Regenerate in an environment of its own (Python 3.11, CPU):

    pip install paddlepaddle==2.6.2 "numpy<2" setuptools
    python tests/conformance/make_paddle_fixtures.py

Layout. `version` is a string. `cases` is a JSON string: a list of objects, each with a `name`, an
`op` and the options below. A case's arrays are stored as `<name>/<role>`.

    op "sequence_conv"
        options  dtype, offsets, filter_size, padding_start (null: the default), act (null: none)
        inputs   x [M, K], weight [F*K, N], and in some cases bias [N], padding_data [U + D, K]
    op "sequence_pool"
        options  dtype, offsets, pool_type, pad_value
        inputs   x [M, K]

Every case also holds the result `y`, a random output gradient `grad_y`, and Paddle's gradient
`grad_<role>` of each input, with one exception: `grad_weight` is left out where Paddle gets it
wrong (see `weight_gradient_is_wrong`).

The name tells a case's purpose: `conv_*` vary the geometry, `padding_*` have padding_data, `act_*`
cross each activation's kinks with random values, and `kink_*` pass exact values through an identity
filter, which pins the value and the slope at the kinks themselves. `pool_*` are the pooling cases.

What Paddle cannot run has no case:

- sequence_conv in float64, which its Python layer accepts and its CPU kernel refuses. The inputs
  lie on a grid so coarse that every sum is exact, so a case with no `act` holds for float64 too.
- sequence_conv with padding_start <= -filter_size, or on a batch with no rows.
- sequence_pool on a batch with more sequences than rows.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle import static

Arrays = dict[str, NDArray[Any]]
Case = tuple[dict[str, Any], Arrays]

SEED = 1
# Pairs of filter_size and padding_start.
GEOMETRIES = (
    (1, None), (2, None), (3, None), (4, None), (5, None), (6, None), (9, None),
    (2, 0), (3, 0), (3, -2), (4, -1), (4, -3), (7, -6), (1, 1), (3, 1), (4, 2), (2, 5),
)  # fmt: skip
PADDING_DATA_GEOMETRIES = (
    (2, None), (3, None), (4, None), (7, None), (3, 0), (4, -3), (5, -1), (1, 1), (3, 2), (2, 5),
)  # fmt: skip
POOL_TYPES = ("sum", "average", "sqrt", "max", "first", "last")
ACTIVATIONS = (
    "relu", "relu6", "leaky_relu", "elu", "sigmoid", "hard_sigmoid", "tanh", "stanh", "gelu",
    "silu", "swish", "hard_swish", "softplus", "softsign", "exp", "tanh_shrink", "hard_shrink",
    "softshrink", "thresholded_relu", "softmax",
)  # fmt: skip
# Every kink of every activation, points between them, and both sides of softplus's switch at 20.
KINK_POINTS = (0, 0.25, 0.5, 0.75, 1, 2, 2.5, 2.75, 3, 4, 6, 7, 20, 21)


def differentiate(
    build: Callable[[], Any],
    inputs: Arrays,
    offsets: list[int],
    rng: np.random.Generator,
) -> Arrays:
    """Run the graph that `build` makes, forward and backward, and return all of a case's arrays.

    The graph's variables are named after their roles. `x` is fed, and the rest are parameters.
    """
    place = paddle.CPUPlace()
    x = paddle.base.core.LoDTensor()
    x.set(inputs["x"], place)
    x.set_lod([offsets])
    executor = static.Executor(place)
    program, startup = static.Program(), static.Program()
    with static.scope_guard(static.Scope()), static.program_guard(program, startup):
        y = build()
        executor.run(startup)
        for role in inputs.keys() - {"x"}:
            static.global_scope().find_var(role).get_tensor().set(inputs[role], place)
        (result,) = executor.run(program, {"x": x}, [y], return_numpy=False)
        result = np.array(result)

        grad_y = sample(rng, result.shape, result.dtype.name)
        variables = [program.global_block().var(role) for role in inputs]
        seed = static.data("grad_y", y.shape, y.dtype)
        gradients = static.gradients([y], variables, [seed])
        fetched = executor.run(program, {"x": x, "grad_y": grad_y}, gradients, return_numpy=False)
    arrays = {**inputs, "y": result, "grad_y": grad_y}
    arrays.update({f"grad_{r}": np.array(g) for r, g in zip(inputs, fetched, strict=True)})
    return arrays


def declare_input(x: NDArray[Any]) -> Any:
    variable = static.data("x", [-1, x.shape[1]], x.dtype.name, lod_level=1)
    variable.stop_gradient = False
    return variable


def weight_gradient_is_wrong(offsets: list[int], padding_start: int | None) -> bool:
    """Whether a sequence is so short that all its windows lie in the zeros past its end.

    Its rows do not depend on the weight, yet Paddle adds (grad_y @ weight.T).T @ grad_y over them
    to the weight's gradient. The result and the other gradients are not affected.
    """
    return padding_start is not None and any(0 < n <= padding_start for n in np.diff(offsets))


def run_conv(
    name: str,
    inputs: Arrays,
    offsets: list[int],
    padding_start: int | None,
    act: str | None,
    rng: np.random.Generator,
) -> Case:
    x, weight = inputs["x"], inputs["weight"]
    filter_size = weight.shape[0] // x.shape[1]

    def build() -> Any:
        y = static.nn.sequence_conv(
            declare_input(x),
            num_filters=weight.shape[1],
            filter_size=filter_size,
            padding_start=padding_start,
            param_attr=paddle.ParamAttr(name="weight"),
            bias_attr=paddle.ParamAttr(name="bias") if "bias" in inputs else False,
            act=act,
        )
        if "padding_data" in inputs:
            # The Python layer has no argument for this input, so it is set on the operator itself.
            static.create_parameter(inputs["padding_data"].shape, x.dtype.name, "padding_data")
            (operator,) = (op for op in y.block.ops if op.type == "sequence_conv")
            operator.desc.set_input("PaddingData", ["padding_data"])
            operator.desc._set_bool_attr("paddingTrainable", True)
        return y

    options = {
        "name": name,
        "op": "sequence_conv",
        "dtype": x.dtype.name,
        "offsets": offsets,
        "filter_size": filter_size,
        "padding_start": padding_start,
        "act": act,
    }
    arrays = differentiate(build, inputs, offsets, rng)
    if "padding_data" not in inputs and weight_gradient_is_wrong(offsets, padding_start):
        del arrays["grad_weight"]
    return options, arrays


def run_pool(
    name: str,
    x: NDArray[Any],
    offsets: list[int],
    pool_type: str,
    pad_value: float,
    rng: np.random.Generator,
) -> Case:
    def build() -> Any:
        return static.nn.sequence_pool(declare_input(x), pool_type, pad_value=pad_value)

    options = {
        "name": name,
        "op": "sequence_pool",
        "dtype": x.dtype.name,
        "offsets": offsets,
        "pool_type": pool_type,
        "pad_value": pad_value,
    }
    return options, differentiate(build, {"x": x}, offsets, rng)


def sample(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: str = "float32", bound: int = 1
) -> NDArray[Any]:
    """Draw odd multiples of bound/64 from (-bound, bound): never zero, and exact in short sums."""
    return np.asarray((2 * rng.integers(-32, 32, shape) + 1) * (bound / 64), dtype)


def random_offsets(rng: np.random.Generator, shortest: int = 1) -> list[int]:
    """Shuffle an empty sequence, one of `shortest` rows and two that are a little longer."""
    lengths = [0, shortest, *(shortest + rng.integers(1, 6, 2))]
    return [0, *np.cumsum(rng.permutation(lengths)).tolist()]


def conv_inputs(rng: np.random.Generator, rows: int, filter_size: int, *, bias: bool) -> Arrays:
    features, filters = rng.integers(1, 5, 2).tolist()
    inputs = {
        "x": sample(rng, (rows, features)),
        "weight": sample(rng, (filter_size * features, filters)),
    }
    if bias:
        inputs["bias"] = sample(rng, (filters,))
    return inputs


def geometry_name(filter_size: int, padding_start: int | None) -> str:
    return f"size{filter_size}_start{'_default' if padding_start is None else padding_start}"


def geometry_cases(rng: np.random.Generator) -> Iterator[Case]:
    for index, (size, start) in enumerate(GEOMETRIES):
        name = f"conv_{geometry_name(size, start)}"
        batches = {name: random_offsets(rng)}
        if start is not None and start > 0:
            # The one-row sequence costs the first batch its weight gradient. This one keeps it.
            batches[f"{name}_long"] = random_offsets(rng, shortest=start + 1)
        for name, offsets in batches.items():
            inputs = conv_inputs(rng, offsets[-1], size, bias=index % 2 == 0)
            yield run_conv(name, inputs, offsets, start, None, rng)


def padding_data_cases(rng: np.random.Generator) -> Iterator[Case]:
    for index, (size, start) in enumerate(PADDING_DATA_GEOMETRIES):
        offsets = random_offsets(rng)
        inputs = conv_inputs(rng, offsets[-1], size, bias=index % 2 == 0)
        first_tap = -(size // 2) if start is None else start
        rows = max(0, -first_tap) + max(0, first_tap + size - 1)
        inputs["padding_data"] = sample(rng, (rows, inputs["x"].shape[1]))
        yield run_conv(f"padding_{geometry_name(size, start)}", inputs, offsets, start, None, rng)


def activation_cases(rng: np.random.Generator) -> Iterator[Case]:
    for act in ACTIVATIONS:
        offsets = random_offsets(rng, shortest=2)
        inputs = {
            "x": sample(rng, (offsets[-1], 2), bound=8 if act == "relu6" else 4),
            "weight": sample(rng, (6, 4)),
            "bias": sample(rng, (4,)),
        }
        yield run_conv(f"act_{act}", inputs, offsets, None, act, rng)


def kink_cases(rng: np.random.Generator) -> Iterator[Case]:
    points = sorted({sign * point for point in KINK_POINTS for sign in (1, -1)})
    inputs = {"x": np.array(points, np.float32)[:, None], "weight": np.ones((1, 1), np.float32)}
    for act in ACTIVATIONS:
        if act != "softmax":  # Constant on a single filter.
            yield run_conv(f"kink_{act}", inputs, [0, len(points)], None, act, rng)


def pool_cases(rng: np.random.Generator) -> Iterator[Case]:
    for dtype, pad_value in (("float32", 0.0), ("float64", -2.5)):
        for pool_type in POOL_TYPES:
            offsets = random_offsets(rng)
            x = sample(rng, (offsets[-1], 3), dtype)
            yield run_pool(f"pool_{pool_type}_{dtype}", x, offsets, pool_type, pad_value, rng)
        # Two values only, both negative: ties abound, and a maximum that starts from zero shows.
        offsets = [0, 0, 5, 6, 6, 10, 10]
        x = rng.integers(-2, 0, (offsets[-1], 4)).astype(dtype)
        yield run_pool(f"pool_max_ties_{dtype}", x, offsets, "max", 1.5, rng)


def main() -> None:
    paddle.enable_static()
    rng = np.random.default_rng(SEED)
    cases = []
    entries: dict[str, Any] = {"version": f"paddlepaddle {paddle.__version__}"}
    for group in (geometry_cases, padding_data_cases, activation_cases, kink_cases, pool_cases):
        for options, arrays in group(rng):
            cases.append(options)
            entries.update({f"{options['name']}/{role}": array for role, array in arrays.items()})
    entries["cases"] = json.dumps(cases)
    np.savez_compressed(Path(__file__).with_name("paddle.npz"), **entries)


if __name__ == "__main__":
    main()
