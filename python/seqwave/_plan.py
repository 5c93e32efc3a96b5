"""What all plans share."""

from typing import Any

from seqwave._arrays import Constant
from seqwave._dispatch import apply
from seqwave._frameworks import Array
from seqwave._operator import Operator
from seqwave._ragged import Batch, Ragged
from seqwave._stream import Stream

PICKLE_VERSION = 1


class Plan:
    """An operator with its options and its own copy of its arrays.

    It never changes, serves inputs on any device, and may be shared between threads.
    """

    _operator: Operator
    _usual_dtype = "float32"  # of the input: what options are checked with, and streams start with

    def __call__(self, x: Batch, out: Array | Ragged | None = None) -> Batch:
        """The result for `x`, written to `out` if that is given."""
        return apply(self._operator, x, {}, out=out)

    def stream(self) -> Stream:
        """A new stream, which takes one sequence in chunks."""
        return Stream(self._operator, self._usual_dtype)

    def __repr__(self) -> str:
        parts = [f"{k}={v!r}" for k, v in self._operator.options.items() if v is not None]
        for name, (dtype, values) in (self._operator.constants or {}).items():
            parts.append(f"{name}=<{dtype} {list(values.shape)}>")
        return f"{type(self).__name__}({', '.join(parts)})"

    def __getstate__(self) -> dict[str, Any]:
        operator = self._operator
        return {
            "version": PICKLE_VERSION,
            "kind": operator.kind,
            "options": operator.options,
            "arrays": {name: tuple(array) for name, array in (operator.constants or {}).items()},
            "attributes": {k: v for k, v in vars(self).items() if k != "_operator"},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("version") != PICKLE_VERSION:
            raise ValueError(
                f"the pickled plan has format version {state.get('version')}, "
                f"but this release reads version {PICKLE_VERSION}"
            )
        # An out-of-band buffer stays its sender's, so the arrays are copied here too.
        constants = {
            name: Constant(dtype, values.copy())
            for name, (dtype, values) in state["arrays"].items()
        }
        self._operator = Operator(state["kind"], state["options"], constants)
        vars(self).update(state["attributes"])
