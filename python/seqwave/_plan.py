"""The class Plan, which serves any operator and is the base of the plans with own names."""

from collections.abc import Sequence
from typing import Any

from seqwave import _core, _passes
from seqwave._arrays import Constant
from seqwave._dispatch import apply
from seqwave._frameworks import CPU, Array
from seqwave._operator import Operator
from seqwave._options import Length, output_length, text
from seqwave._ragged import Batch, Ragged
from seqwave._stream import Stream
from seqwave._stream_pool import StreamPool
from seqwave._tables import find_table

PICKLE_VERSION = 1


def check_pickle_version(state: dict[str, Any]) -> None:
    if state.get("version") != PICKLE_VERSION:
        raise ValueError(
            f"the pickled plan has format version {state.get('version')}, "
            f"but this release reads version {PICKLE_VERSION}"
        )


class Plan:
    """An operator with its options and its own copy of its arrays.

    It never changes, serves inputs on any device, and may be shared between threads. `name` and
    `options` are those of a function in `seqwave.ops`. `print(plan)` shows every option and the
    kernel that the plan chose.

    >>> Plan("mirror_pad", paddings=[[2, 0]])(np.array([1, 2, 3])).tolist()
    [3, 2, 1, 2, 3]
    """

    _operator: Operator
    _length: Length = None

    def __init__(self, name: str, /, **options: Any) -> None:
        table = find_table(text("name", name))
        if table.any_length:
            self._length = output_length(options.pop("length", None))
        table.check_keys(options)
        values, arrays = table.convert(options)
        constants = {table.arrays[role].key: Constant.of(role, a) for role, a in arrays.items()}
        self._operator = Operator(table.name, values, constants)
        if not self._needs_gpu():
            self._operator.check(self._default_dtype)

    def __call__(self, x: Batch, out: Array | Ragged | None = None) -> Batch:
        """The result for `x`, written to `out` if that is given."""
        return apply(self._operator, x, {}, self._length, out)

    def backward(
        self, grad_output: Array | Ragged, x: Batch, wrt: str | Sequence[str] = "input"
    ) -> Any:
        """The gradient of `x`, given that of `self(x)`. Nothing is recorded.

        `wrt` may also name one of the plan's arrays, such as "weight", or be several names, which
        give a tuple. The gradient of a ragged `x` is ragged.

        >>> plan = Plan("mirror_pad", paddings=[[2, 0]])
        >>> plan.backward(np.ones(5), np.zeros(3)).tolist()
        [1.0, 2.0, 2.0]
        """
        if (
            isinstance(x, Ragged)
            and self._operator.table.reduces
            and isinstance(grad_output, Ragged)
        ):
            grad_output = grad_output.values
        roles = [wrt] if isinstance(wrt, str) else list(wrt)
        found = _passes.backward(self._operator, x, {}, grad_output, roles)
        if isinstance(x, Ragged) and "input" in found:
            found["input"] = Ragged._of(found["input"], x._offsets)
        return found[wrt] if isinstance(wrt, str) else tuple(found[role] for role in roles)

    def stream(self) -> Stream:
        """A new stream, which takes one sequence in chunks."""
        if not isinstance(self._length, int | None):
            raise ValueError("length has a number per clip, but a stream takes one sequence")
        return Stream(self._operator, self._default_dtype, self._length)

    def streams(self, count: int) -> StreamPool:
        """A new pool of so many streams, whose rows go through the kernels together."""
        if self._length is not None:
            raise ValueError("the plan has a length, but a pool takes one only with each flush")
        return StreamPool(self._operator, self._default_dtype, count)

    @property
    def _default_dtype(self) -> str:
        """The type of input that is assumed until one arrives."""
        option = self._operator.table.input_type
        return str(option.default) if option and option.default else "float32"

    def _needs_gpu(self) -> bool:
        """Whether a weight is in half precision. Only a GPU can check that, on the first call."""
        operator = self._operator
        return any(
            operator.table.options[key].required and dtype in ("float16", "bfloat16")
            for key, (dtype, _) in (operator.constants or {}).items()
        )

    def __str__(self) -> str:
        operator = self._operator
        plan = operator.any_plan() if self._needs_gpu() else operator.plan(self._default_dtype, CPU)
        return repr(self) if plan is None else _core.plan_text(plan).rstrip()

    def __repr__(self) -> str:
        operator = self._operator
        parts = [repr(operator.table.name)] if type(self) is Plan else []
        parts += [f"{k}={v!r}" for k, v in operator.options.items() if v is not None]
        for key, (dtype, values) in (operator.constants or {}).items():
            parts.append(f"{key}=<{dtype} {list(values.shape)}>")
        return f"{type(self).__name__}({', '.join(parts)})"

    def __getstate__(self) -> dict[str, Any]:
        operator = self._operator
        return {
            "version": PICKLE_VERSION,
            "kind": operator.table.name,
            "options": operator.options,
            "arrays": {name: tuple(array) for name, array in (operator.constants or {}).items()},
            "attributes": {k: v for k, v in vars(self).items() if k != "_operator"},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state)
        # With pickle's out-of-band buffers, the arrays may still share the sender's memory.
        constants = {
            name: Constant(dtype, values.copy())
            for name, (dtype, values) in state["arrays"].items()
        }
        # An option that the pickle lacks was added later, and the library gives it its default.
        self._operator = Operator(find_table(state["kind"]).name, state["options"], constants)
        vars(self).update(state["attributes"])
