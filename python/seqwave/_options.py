"""Options as plain Python values, fit for a cache key and a pickle. C judges their ranges.

torch.compile traces these functions, and in torch 2.6 it cannot follow `isinstance(x, A | B)`.
"""

import numbers
import operator
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from seqwave._arrays import host_integers

Options: TypeAlias = dict[str, Any]

Length: TypeAlias = int | NDArray[np.int64] | None
"""The length that a caller chose for a result: one for all clips, one for each, or None."""


def _wrong_type(name: str, value: object, wanted: str) -> TypeError:
    shown = repr(value) if isinstance(value, str | numbers.Number | None) else type(value).__name__
    return TypeError(f"{name} is {shown}, but must be {wanted}")


def integer(name: str, value: Any) -> int:
    if type(value) is not int:
        if isinstance(value, (bool, np.bool_)):
            raise _wrong_type(name, value, "an integer")
        try:
            value = operator.index(value)
        except TypeError:
            raise _wrong_type(name, value, "an integer") from None
    if not -(2**63) < value < 2**63:
        raise ValueError(f"{name} is {value}, which does not fit in int64")
    return value  # type: ignore[no-any-return]


def optional_integer(name: str, value: object) -> int | None:
    return None if value is None else integer(name, value)


def count(name: str, value: object) -> int:
    if (number := integer(name, value)) < 1:
        raise ValueError(f"{name} is {number}, but must be at least 1")
    return number


def real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise _wrong_type(name, value, "a real number")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is {value}, which does not fit in float64") from None


def flag(name: str, value: object) -> bool:
    if value is True or value is False:
        return value
    if isinstance(value, (np.bool_, numbers.Integral)) and value in (0, 1):
        return bool(value)
    raise _wrong_type(name, value, "True or False")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong_type(name, value, "a string")
    if "\0" in value:
        raise ValueError(f"{name} holds a NUL character, but must be plain text")
    return value if type(value) is str else str.__str__(value)


def _is_int_pair(pair: object) -> bool:
    return isinstance(pair, (list, tuple)) and [type(item) for item in pair] == [int, int]


def pairs(name: str, value: object) -> tuple[tuple[int, int], ...]:
    # Plain lists skip NumPy, which is slower and which torch.compile cannot treat as a constant.
    if isinstance(value, (list, tuple)) and value and all(map(_is_int_pair, value)):
        return tuple((integer(name, before), integer(name, after)) for before, after in value)
    array = host_integers(name, value)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"{name} has shape {list(array.shape)}, but must have shape [rank, 2]")
    return tuple((before, after) for before, after in array.tolist())


def output_length(length: object) -> Length:
    if length is None:
        return None
    is_number = isinstance(length, int)  # as a symbolic size is, which has no attributes to ask
    if not is_number and (isinstance(length, Sequence) or getattr(length, "shape", None)):
        return host_integers("length", length)
    if (
        not is_number
        and (exporter := sys.modules.get("torch.onnx"))
        and exporter.is_in_onnx_export()
    ):
        raise NotImplementedError(
            "istft cannot be exported with a length that follows the input's; give a number or None"
        )
    if (samples := integer("length", length)) < 0:
        raise ValueError(f"length is {samples}, but must not be negative")
    return samples


def window_key(window: object) -> str:
    """Python's `window` is a name or an array. The tables have an option for each."""
    return "window" if window is None or isinstance(window, str) else "window_values"
