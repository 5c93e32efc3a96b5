"""Every operator of the C library as a function `ops.NAME(x, **options)`.

The options have the names and defaults of the C API, and `help(ops.NAME)` lists them. Each function
also takes `out`, and `length` if the caller may choose the length of the result. `seqwave.Plan`
makes a plan from the same name and options.

>>> stft(np.zeros(16000, np.float32), n_fft=400, hop_length=160, window="hann").shape
(201, 101)
"""

from collections.abc import Callable
from typing import Any

from seqwave._dispatch import call
from seqwave._frameworks import Array
from seqwave._options import output_length
from seqwave._ragged import Ragged
from seqwave._tables import TABLES, Table


def _docstring(table: Table) -> str:
    lines = [table.summary, ""]
    for key, option in table.options.items():
        lines.append(f"{key}{'' if option.required else f'={option.default!r}'}: {option.help}")
    return "\n".join(lines)


def _function(table: Table) -> Callable[..., Any]:
    def function(x: Array | Ragged, *, out: Array | Ragged | None = None, **options: Any) -> Any:
        length = output_length(options.pop("length", None)) if table.any_length else None
        table.check_keys(options)
        return call(table.name, x, options, length, out)

    function.__name__ = function.__qualname__ = table.name
    function.__doc__ = _docstring(table)
    return function


def __getattr__(name: str) -> Callable[..., Any]:
    raise AttributeError(f"seqwave.ops has no {name!r}; its operators are {', '.join(TABLES)}")


__all__ = list(TABLES)
globals().update({name: _function(table) for name, table in TABLES.items()})
