"""An operator with its options, and the C plans that serve it on each type and device."""

from __future__ import annotations

import functools
from typing import Any

from seqwave import _core
from seqwave._arrays import Constant
from seqwave._frameworks import CPU
from seqwave._options import Options

CACHED_PLANS = 32


class Operator:
    """`kind` names the function of _core that makes a plan from `options` and `constants`.

    An operator with `constants`, even none, owns its plans. The others are the plain functions':
    their scalar options say everything, so they share one cache.
    """

    __slots__ = ("__weakref__", "_plans", "constants", "kind", "options")

    def __init__(
        self, kind: str, options: Options, constants: dict[str, Constant] | None = None
    ) -> None:
        self.kind = kind
        self.options = options
        self.constants = constants
        self._plans: dict[tuple[str | None, int], _core.Plan] = {}

    def plan(self, dtype: str, device: int) -> _core.Plan:
        """The plan for input of this type, or for a weight of this type that a run brings."""
        typed = self.kind in ("stft", "istft") or "weight_shape" in self.options
        key = (dtype if typed else None, device)
        if self.constants is None:
            return _cached_plan(self.kind, *key, tuple(self.options.items()))
        if key not in self._plans:
            tensors = {name: constant.tensor() for name, constant in self.constants.items()}
            # Threads may race to here. They all go on with the first plan that arrives.
            self._plans.setdefault(key, _create(self.kind, *key, self.options | tensors))
        return self._plans[key]

    def with_window(self, window: Constant) -> Operator:
        """This istft with a window, which C takes only when it makes a plan."""
        return Operator(self.kind, self.options, {"window_values": window})

    def keep(self, plan: _core.Plan) -> None:
        """Takes a CPU plan that is already made, of an operator that needs one for all types."""
        self._plans[None, CPU] = plan


def _create(kind: str, dtype: str | None, device: int, options: Options) -> _core.Plan:
    if dtype and "weight_shape" in options:
        options["weight"] = _core.tensor(options.pop("weight_shape"), dtype)
    elif dtype:
        options["dtype"] = dtype
    plan: _core.Plan = getattr(_core, kind)(device, **options)
    return plan


@functools.lru_cache(maxsize=CACHED_PLANS)
def _cached_plan(
    kind: str, dtype: str | None, device: int, options: tuple[tuple[str, Any], ...]
) -> _core.Plan:
    return _create(kind, dtype, device, dict(options))
