"""Options as plain Python values, fit for a cache key and a pickle. C judges their ranges."""

import numbers
import operator
from typing import Any

import numpy as np

Options = dict[str, Any]


def _wrong_type(name: str, value: object, wanted: str) -> TypeError:
    shown = repr(value) if isinstance(value, str | numbers.Number | None) else type(value).__name__
    return TypeError(f"{name} is {shown}, but must be {wanted}")


def integer(name: str, value: Any) -> int:
    if type(value) is not int:
        if isinstance(value, bool | np.bool_):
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
    if isinstance(value, np.bool_ | numbers.Integral) and value in (0, 1):
        return bool(value)
    raise _wrong_type(name, value, "True or False")


def optional_flag(name: str, value: object) -> bool | None:
    return None if value is None else flag(name, value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong_type(name, value, "a string")
    if "\0" in value:
        raise ValueError(f"{name} holds a NUL character, but must be plain text")
    return value if type(value) is str else str.__str__(value)


def transform(
    n_fft: object,
    hop_length: object,
    win_length: object,
    window: object,
    center: object,
    normalized: object,
    onesided: object,
    return_complex: object,
    window_align: object,
    time_major: object,
) -> Options:
    """What stft and istft have in common. A window that is an array is left to the caller."""
    return {
        "n_fft": integer("n_fft", n_fft),
        "hop_length": optional_integer("hop_length", hop_length),
        "win_length": optional_integer("win_length", win_length),
        "window": text("window", window) if isinstance(window, str) else None,
        "center": flag("center", center),
        "normalized": flag("normalized", normalized),
        "onesided": optional_flag("onesided", onesided),
        "return_complex": flag("return_complex", return_complex),
        "window_align": text("window_align", window_align),
        "time_major": optional_flag("time_major", time_major),
    }


def convolution(
    channels: object,
    padding_start: object,
    padding_end: object,
    act: object,
    act_param: object,
    stride: object,
    dilation: object,
    groups: object,
) -> Options:
    return {
        "channels": optional_integer("channels", channels),
        "padding_start": optional_integer("padding_start", padding_start),
        "padding_end": optional_integer("padding_end", padding_end),
        "act": None if act is None else text("act", act),
        # Adding zero turns -0.0 into 0.0, from which a cache key cannot tell it.
        "act_param": None if act_param is None else real("act_param", act_param) + 0.0,
        "stride": integer("stride", stride),
        "dilation": integer("dilation", dilation),
        "groups": integer("groups", groups),
    }
