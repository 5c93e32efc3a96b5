"""MindSpore's MirrorPad and Paddle's sequence_conv, with their own signatures and errors."""

from __future__ import annotations

import difflib
import itertools
import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seqwave import _functions, _options
from seqwave._arrays import NUMPY, adopt, framework_of
from seqwave._frameworks import Array
from seqwave._ragged import Ragged
from seqwave._warnings import warn

__all__ = ["MirrorPad", "ParamAttr", "parameters", "sequence_conv"]

parameters: dict[str, Array] = {}
"""The named parameters of `sequence_conv`. Put a saved model's arrays here to load them."""

# Those that were made here. Any other entry of `parameters` was loaded.
_made: weakref.WeakValueDictionary[str, Array] = weakref.WeakValueDictionary()


class _TypeAndValueError(TypeError, ValueError):
    """For a mistake that the original documents as one and raises as the other."""


class MirrorPad:
    """`mindspore.ops.MirrorPad`.

    >>> MirrorPad("SYMMETRIC")(np.array([1, 2, 3]), np.array([[2, 0]])).tolist()
    [2, 1, 1, 2, 3]
    """

    def __init__(self, mode: str = "REFLECT") -> None:
        if not isinstance(mode, str) or mode not in ("REFLECT", "SYMMETRIC"):
            error = ValueError if isinstance(mode, str) else _TypeAndValueError
            raise error(f"mode is {mode!r}, but must be the string 'REFLECT' or 'SYMMETRIC'")
        self.mode = mode

    def __call__(self, input_x: Array, paddings: Array) -> Array:
        """Pads `input_x` by `paddings`, an int32 or int64 array `[rank, 2]`."""
        _, input_x = adopt("input_x", input_x)
        framework, paddings = adopt("paddings", paddings)
        if framework.dtype(paddings) not in ("int32", "int64"):
            raise TypeError(f"paddings is {paddings.dtype}, but must be int32 or int64")
        return _functions.mirror_pad(input_x, paddings, self.mode)


@dataclass(frozen=True, eq=False)
class ParamAttr:
    """How `sequence_conv` makes a parameter.

    One with a `name` is made once, and kept in `parameters`. `initializer` is an array, or a
    function from the shape to an array.
    """

    name: str | None = None
    initializer: ArrayLike | Callable[[tuple[int, ...]], ArrayLike] | None = None


def sequence_conv(
    input: Ragged,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: ParamAttr | str | bool | None = None,
    param_attr: ParamAttr | str | None = None,
    act: str | None = None,
    name: str | None = None,
) -> Ragged:
    """`paddle.static.nn.sequence_conv`, which makes its own parameters.

    The weight is Xavier-uniform, drawn from `np.random`, and the bias is zero, or absent with
    `bias_attr=False`. With `name="conv"`, they are "conv.w_0" and "conv.b_0" in `parameters`.
    `padding` has no effect.

    >>> x = Ragged(np.array([[1.0], [2.0], [3.0], [4.0]]), [[0, 3, 4]])
    >>> sequence_conv(x, 1, param_attr=ParamAttr(initializer=np.ones)).values.ravel().tolist()
    [3.0, 6.0, 5.0, 4.0]
    """
    if not isinstance(input, Ragged):
        error = _TypeAndValueError if framework_of(input) else TypeError
        raise error(f"input is of type {type(input).__name__}, but must be a Ragged")
    framework, rows = adopt("input", input.values)
    if (dtype := framework.dtype(rows)) not in ("float32", "float64"):
        raise TypeError(f"input is {dtype}, but must be float32 or float64")
    if rows.ndim != 2:
        raise ValueError(f"input has shape {list(rows.shape)}, but must be [rows, features]")
    _check_filter_stride(filter_stride)
    filters = _options.count("num_filters", num_filters)
    taps = _options.count("filter_size", filter_size)

    weight_shape, bias_shape = (taps * rows.shape[1], filters), (filters,)
    weight_attr = _named(_attribute("param_attr", param_attr), name, "w", weight_shape, dtype)
    attrs = {"param_attr": weight_attr}
    if bias_attr is not False:
        attrs["bias_attr"] = _named(
            _attribute("bias_attr", bias_attr), name, "b", bias_shape, dtype
        )
    made: dict[str, Array] = {}

    def parameter(role: str, shape: tuple[int, ...], default: Any) -> Array:
        attr = attrs[role]
        if attr.name in parameters or attr.name in made:
            holder, array = adopt(attr.name, (parameters | made)[attr.name])
        else:
            source = default if attr.initializer is None else attr.initializer
            holder, array = NUMPY, np.array(source(shape) if callable(source) else source, dtype)
            if attr.name is not None:
                made[attr.name] = array
        if tuple(array.shape) != shape:
            raise ValueError(
                f"the parameter {attr.name or role} has shape {list(array.shape)}, "
                f"but this call needs {list(shape)}"
            )
        return framework.from_host(array, framework.device(rows)) if holder is NUMPY else array

    weight = parameter("param_attr", weight_shape, _xavier_uniform)
    bias = parameter("bias_attr", bias_shape, np.zeros) if "bias_attr" in attrs else None
    result = _functions.sequence_conv(input, weight, bias, padding_start=padding_start, act=act)
    if doubt := _doubt(attrs, name if param_attr is None else None):
        warn(doubt)
    parameters.update(made)  # only now, so that a refused call leaves nothing behind
    _made.update(made)
    return result


def _is_loaded(key: str) -> bool:
    return key in parameters and parameters[key] is not _made.get(key)


def _named(
    attr: ParamAttr, layer: str | None, kind: str, shape: tuple[int, ...], dtype: str
) -> ParamAttr:
    """Gives a parameter without a name the one that Paddle would, if its layer has a name."""
    if attr.name is not None or layer is None:
        return attr
    if _is_loaded(first := f"{layer}.{kind}_0"):
        return ParamAttr(first)
    if attr.initializer is not None:
        return attr
    # There is no graph, so only another shape or type tells a second layer from a second call.
    keys = (f"{layer}.{kind}_{i}" for i in itertools.count())
    kinds = {key: (array.shape, str(array.dtype)) for key, array in _made.items()}
    return ParamAttr(next(k for k in keys if k not in parameters or kinds.get(k) == (shape, dtype)))


def _doubt(attrs: dict[str, ParamAttr], layer: str | None) -> str | None:
    """A warning, if a saved model is loaded and this call may have missed its parameters."""
    if not (loaded := list(filter(_is_loaded, parameters))):
        return None
    if layer is not None and f"{layer}.w_1" in loaded:
        return (
            f"several saved layers are named {layer}, and this call takes the first; choose one, "
            f'as in param_attr="{layer}.w_1", bias_attr="{layer}.b_1"'
        )
    weight = attrs["param_attr"].name or ""
    has_saved_bias = ".w_" in weight and weight.replace(".w_", ".b_") in loaded
    for role, attr in attrs.items():
        matters = attr.name is not None or role == "param_attr" or has_saved_bias
        if matters and attr.name not in parameters and attr.initializer is None:
            nearest = difflib.get_close_matches(attr.name or weight, loaded, 3, 0)
            other = "bias_attr=False if it has no bias" if role == "bias_attr" else "an initializer"
            new = attr.name or f"the parameter of {role}"
            return (
                f"{new} was made anew, though compat.parameters holds a saved model; give {role} "
                f"a saved name, such as {', '.join(nearest)}, or give the layer {other}"
            )
    return None


def _check_filter_stride(value: object) -> None:
    if _options.integer("filter_stride", value) != 1:
        raise ValueError(
            f"filter_stride is {value}, but must be 1, as in Paddle; "
            "seqwave.sequence_conv and seqwave.torch.SequenceConv take stride="
        )


def _attribute(role: str, given: object) -> ParamAttr:
    if given is None or given is True:
        return ParamAttr()
    if isinstance(given, str):
        return ParamAttr(given)
    if not isinstance(given, ParamAttr):
        raise TypeError(f"{role} is {given!r}, but must be a ParamAttr, a name or None")
    return given


def _xavier_uniform(shape: tuple[int, ...]) -> NDArray[np.float64]:
    bound = math.sqrt(6 / sum(shape))
    return np.random.uniform(-bound, bound, shape)
