"""What the C library says about each operator: its options, its arrays and its traits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from seqwave import _core, _options
from seqwave._arrays import adopt
from seqwave._frameworks import CPU, Array
from seqwave._options import Options

_CONVERTERS: dict[str, Callable[[str, Any], Any]] = {
    "integer": _options.integer,
    "real": _options.real,
    "bool": _options.flag,
    "text": _options.text,
    "pairs": _options.pairs,
}


class Option(NamedTuple):
    """An `sqw_option_info`, which include/seqwave/operator.h explains."""

    key: str
    help: str
    type: str
    default: Any
    role: str
    required: bool
    nullable: bool
    per_run: bool
    has_gradient: bool


def _converter(option: Option) -> Callable[[str, Any], Any]:
    convert = _CONVERTERS[option.type]
    if option.nullable and option.default is not None:
        return lambda key, value: None if value is None else convert(key, value)
    return convert


class Table:
    """An `sqw_operator_info` with its options."""

    def __init__(self, info: _core.OperatorInfo) -> None:
        self.name, self.summary = info["name"], info["summary"]
        self.is_linear, self.reduces = info["is_linear"], info["reduces"]
        self.any_length, self.any_dtype = info["any_length"], info["any_dtype"]

        options = [Option(**fields) for fields in info["options"]]
        # Callers never give the input's type as an option, because the input has it.
        self.input_type = next((o for o in options if o.type == "dtype"), None)
        self.options = {o.key: o for o in options if o.type != "dtype"}
        self.arrays = {o.role: o for o in options if o.type == "array"}
        self.reals = tuple(o.key for o in options if o.type == "real")
        self.pairs = tuple(o.key for o in options if o.type == "pairs")
        self._absent_if_none = frozenset(o.key for o in options if o.nullable and o.default is None)
        self._bools = frozenset(o.key for o in options if o.type == "bool")
        self._converters = {o.key: _converter(o) for o in options if o.type in _CONVERTERS}

    def convert(self, given: Mapping[str, Any]) -> tuple[Options, dict[str, Array]]:
        """Splits a caller's options into plain values, by key, and arrays, by role."""
        options, arrays = {}, {}
        converters, absent_if_none, bools = self._converters, self._absent_if_none, self._bools
        for key, value in given.items():
            if value is None and key in absent_if_none:
                continue
            if type(value) is bool and key in bools:  # common, and quicker than the converter
                options[key] = value
            elif key in converters:
                options[key] = converters[key](key, value)
            else:
                role = self.options[key].role
                arrays[role] = adopt(role, value)[1]
        return options, arrays

    def check_keys(self, given: Mapping[str, Any]) -> None:
        """Refuses unknown and missing options, as a function's signature would."""
        for key in given:
            if self.input_type and key == self.input_type.key:
                raise TypeError(f"{self.name} takes {key} from its input, and not as an option")
            if key not in self.options:
                try:  # The library's refusal suggests the nearest key.
                    _core.create(self.name, {key: None}, CPU)
                except ValueError as refusal:
                    raise TypeError(str(refusal)) from None
        for key, option in self.options.items():
            if option.required and key not in given:
                raise TypeError(f"{self.name} needs the option {key}")


TABLES = {info["name"]: Table(info) for info in _core.operators()}


def find_table(name: str) -> Table:
    if name not in TABLES:
        raise ValueError(f"the operator is {name!r}, but must be among {', '.join(TABLES)}")
    return TABLES[name]
