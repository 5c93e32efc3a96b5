"""An operator with its options, and the C plans that serve it on each type and device."""

from __future__ import annotations

import functools
from collections.abc import Container
from typing import Any, TypeAlias

from seqwave import _core
from seqwave._arrays import Constant, FrozenConstant
from seqwave._frameworks import CPU
from seqwave._options import Options
from seqwave._tables import TABLES
from seqwave._warnings import warn_of_options

CACHED_PLANS = 32

RunArrays: TypeAlias = tuple[tuple[str, str, tuple[int, ...]], ...]
"""The role, type and shape of each array that a run will bring."""


class Operator:
    """`options` holds plain values and `constants` arrays, both under the keys of the table.

    With `constants`, even an empty dict, the operator owns its plans. With None it serves one call
    of a plain function, and takes its plan from a cache that all such calls share.
    """

    __slots__ = ("__weakref__", "_plans", "constants", "options", "table")

    def __init__(
        self, name: str, options: Options, constants: dict[str, Constant] | None = None
    ) -> None:
        self.table = TABLES[name]
        self.options = options
        self.constants = constants
        self._plans: dict[tuple[str | None, int], _core.Plan] = {}

    def plan(
        self,
        dtype: str,
        device: int,
        run_arrays: RunArrays = (),
        copied: tuple[FrozenConstant, ...] = (),
    ) -> _core.Plan:
        """The plan for input of this type on this device.

        `copied` holds those arrays of a plain function that C takes only when it makes a plan.
        """
        table, options = self.table, self.options
        typed = dtype if table.input_type else None
        if self.constants is None:
            # Equality cannot tell -0.0 from 0.0, so a real option that is zero adds its text.
            zeros = ""
            for name in table.reals:
                if options.get(name) == 0:
                    zeros += repr(options[name])
            return _cached_plan(
                table.name, typed, device, tuple(options.items()), run_arrays, copied, zeros
            )
        key = (typed, device)
        if key not in self._plans:
            plan = self.create(*key, run_arrays)
            warn_of_options(plan, again=False)
            self._plans.setdefault(key, plan)  # If threads race, they all use the first plan.
        return self._plans[key]

    def check(self, dtype: str, run_arrays: RunArrays = ()) -> None:
        """Makes the CPU's plan now, so that errors and warnings come where the options stand."""
        self.keep(self.create(dtype, CPU, run_arrays), dtype)

    def keep(self, plan: _core.Plan, dtype: str, known: Container[str] = ()) -> None:
        """Takes a plan that was made for the CPU, and shows its warnings, except `known` ones."""
        warn_of_options(plan, again=True, known=known)
        self._plans[dtype if self.table.input_type else None, CPU] = plan

    def any_plan(self) -> _core.Plan | None:
        """The first plan that the operator made, if it has made one."""
        return next(iter(self._plans.values()), None)

    def create(self, dtype: str | None, device: int, run_arrays: RunArrays = ()) -> _core.Plan:
        """A new plan, which is not kept and shows no warning."""
        table = self.table
        values = self.options | {key: c.tensor() for key, c in (self.constants or {}).items()}
        if table.input_type:
            values[table.input_type.key] = dtype
        for role, array_dtype, shape in run_arrays:
            if (option := table.arrays[role]).required:
                values[option.key] = _core.tensor(tuple(shape), array_dtype)
            # The plan never sees a window that a run brings, so it has to be told the length.
            elif role == "window" and len(shape) == 1:
                if values.get("win_length") is None:
                    values["win_length"] = shape[0]
                if array_dtype.startswith("complex"):  # and that it is complex
                    values[option.key] = Constant.ones(tuple(shape), array_dtype).tensor()
        return _core.create(table.name, values, device)


@functools.lru_cache(maxsize=CACHED_PLANS)
def _cached_plan(
    name: str,
    dtype: str | None,
    device: int,
    options: tuple[tuple[str, Any], ...],
    run_arrays: RunArrays,
    copied: tuple[FrozenConstant, ...],
    _zeros: str,
) -> _core.Plan:
    constants = {constant.key: constant.thawed() for constant in copied}
    plan = Operator(name, dict(options), constants).create(dtype, device, run_arrays)
    warn_of_options(plan, again=False)
    return plan
