"""The arguments of the custom operators, derived from the operators' tables.

Saved programs pass arguments by position, so none may ever move. A table grows only at its end,
and a new option has a default, which the schema takes over.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from seqwave._tables import TABLES, Option, Table

_TYPES = {
    "integer": "int", "real": "float", "bool": "bool", "text": "str", "pairs": "int[]",
    "array": "Tensor",
}  # fmt: skip

# How many options come before `length`. It is none, except where a release has fixed the place.
_OPTIONS_BEFORE_LENGTH = {"istft": 11}


class Parameter(NamedTuple):
    name: str
    type: str
    required: bool = False
    default: Any = None


def _parameter(option: Option) -> Parameter:
    kind = _TYPES[option.type]
    # torch drops an argument that equals its default, which would turn -0.0 into 0.0. So for a
    # real number, None stands for the default.
    if option.type == "real" and not (option.required or option.nullable):
        return Parameter(option.key, f"{kind}?")
    optional = option.nullable or (option.default is None and not option.required)
    return Parameter(option.key, f"{kind}?" if optional else kind, option.required, option.default)


def _parameters(table: Table) -> tuple[Parameter, ...]:
    options = [_parameter(option) for option in table.options.values()]
    if table.any_length:
        at = _OPTIONS_BEFORE_LENGTH.get(table.name, 0)
        options[at:at] = [Parameter("length", "SymInt?"), Parameter("lengths", "Tensor?")]
    return (Parameter("x", "Tensor", True), Parameter("offsets", "Tensor?", True), *options)


PARAMETERS = {name: _parameters(table) for name, table in TABLES.items()}
DEFAULTS = {name: {p.name: p.default for p in found} for name, found in PARAMETERS.items()}


def declaration(name: str) -> str:
    """The parameters in torch's schema language, which allows defaults only at the end."""
    parameters = PARAMETERS[name]
    last_required = max(i for i, p in enumerate(parameters) if p.required)
    return ", ".join(
        f"{p.type} {p.name}={p.default!r}" if i > last_required else f"{p.type} {p.name}"
        for i, p in enumerate(parameters)
    )


def by_position(name: str, named: dict[str, Any]) -> list[Any]:
    """A call's arguments, in the schema's order."""
    return [named.get(key, default) for key, default in DEFAULTS[name].items()]


def by_name(name: str, arguments: Sequence[Any]) -> dict[str, Any]:
    """The reverse. The last arguments may be missing, since torch drops those at their default."""
    named = DEFAULTS[name].copy()
    named.update(zip(DEFAULTS[name], arguments, strict=False))
    return named
