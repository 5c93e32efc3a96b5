"""The plans Chain and Sum."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from seqwave import _core, _options
from seqwave._frameworks import CPU
from seqwave._operator import Operator, RunArrays
from seqwave._plan import PICKLE_VERSION, Plan, check_pickle_version
from seqwave._tables import Table
from seqwave._warnings import warn_of_options


def _table(reduces: bool) -> Table:
    info: _core.OperatorInfo = {
        "name": "chain",
        "summary": "Run plans in turn",
        "options": [],
        "is_linear": False,
        "any_length": False,
        "reduces": reduces,
        "any_dtype": False,
    }
    return Table(info)


class _ChainOperator(Operator):
    """Joins its steps' plans anew for each type of input, unless it was loaded as one plan."""

    __slots__ = ("default_dtype", "loaded", "scale", "steps")

    def __init__(
        self, steps: tuple[Plan, ...], scale: float | None, loaded: _core.Plan | None = None
    ) -> None:
        self.steps, self.scale, self.loaded = steps, scale, loaded
        self.options, self.constants, self._plans = {}, {}, {}
        self.default_dtype = steps[0]._default_dtype if steps else "float32"
        try:
            plan = self.plan(self.default_dtype, CPU)
        except TypeError as error:  # A later step may take only float64.
            self.default_dtype = "complex128" if "complex" in self.default_dtype else "float64"
            try:
                plan = self.plan(self.default_dtype, CPU)
            except TypeError:
                raise error from None
        self.table = _table(_core.describe_chain(plan)["reduces"])
        warn_of_options(plan, again=True)

    def plan(self, dtype: str, device: int, *_: Any) -> _core.Plan:
        if device != CPU:
            raise NotImplementedError(f"x is on cuda:{device}, but a chain runs only on the CPU")
        if self.loaded is not None:
            return self.loaded
        if (dtype, CPU) not in self._plans:
            self._plans.setdefault((dtype, CPU), self.create(dtype, CPU))
        return self._plans[dtype, CPU]

    def create(self, dtype: str | None, device: int, run_arrays: RunArrays = ()) -> _core.Plan:
        plans = []
        for step in self.steps:
            plans.append(_plan_for(step, dtype))
            if self.scale is None:
                output = _core.describe_chain(_core.chain((plans[-1],)))["output"]
                dtype = output[0] if output else dtype
        scale = () if self.scale is None else (self.scale,)
        return _core.chain(tuple(plans), *scale)


def _plan_for(step: Plan, dtype: str | None) -> _core.Plan:
    """If the step has no plan for that type, the chain refuses its usual one by position."""
    try:
        return step._operator.plan(dtype or step._default_dtype, CPU)
    except (TypeError, ValueError):
        return step._operator.plan(step._default_dtype, CPU)


def _check_steps(name: str, steps: tuple[Any, ...]) -> tuple[Plan, ...]:
    for index, step in enumerate(steps):
        if not isinstance(step, Plan):
            raise TypeError(
                f"{name}[{index}] is of type {type(step).__name__}, but must be a plan, such as "
                "SequenceConv.from_conv1d makes of a layer"
            )
        if step._length is not None:
            raise ValueError(f"{name}[{index}] has a length, but a step of a chain may have none")
    return steps


class Chain(Plan):
    """A plan that runs plans in turn, on the CPU. An empty one copies.

    It gives the bits of its steps called one by one. Between them time comes first, and samples are
    rows of one channel. If all the steps can be streamed, so can the chain, and blocks of rows then
    pass from step to step while they are in the cache.

    >>> conv = SequenceConv(np.ones((3, 23, 8), np.float32))
    >>> net = Chain(Resample(8000, 16000), Features("kaldi"), conv, Activation("relu"))
    >>> net(np.zeros(8000, np.float32)).shape
    (98, 8)
    """

    _operator: _ChainOperator

    def __init__(self, *steps: Plan) -> None:
        self._operator = _ChainOperator(_check_steps("steps", steps), None)

    @property
    def _default_dtype(self) -> str:
        return self._operator.default_dtype

    def _host_plan(self) -> _core.Plan:
        return self._operator.plan(self._default_dtype, CPU)

    @property
    def latency(self) -> int | None:
        """The most that a stream lags behind its input, in the input's rows or samples.

        It is None if the chain cannot be streamed.
        """
        latency = _core.describe_chain(self._host_plan())["latency"]
        return None if latency < 0 else latency

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file with all the steps and their arrays, for Python, C and the command."""
        Path(path).write_bytes(_core.write_chain(self._host_plan()))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Chain:
        """The chain that `save` wrote. A file that is cut short or altered is a ValueError."""
        os.stat(path)  # for the usual exception if it is missing
        chain = Chain.__new__(Chain)
        chain._adopt(_core.load_chain(os.fsencode(path)))
        return chain

    def _adopt(self, plan: _core.Plan) -> None:
        try:
            _core.describe_chain(plan)
        except ValueError:  # C can save any plan.
            plan = _core.chain((plan,))
        self._operator = _ChainOperator((), None, plan)

    def __repr__(self) -> str:
        operator = self._operator
        parts = [repr(step) for step in operator.steps] if operator.loaded is None else ["<loaded>"]
        if operator.scale not in (None, 1):
            parts.append(f"scale={operator.scale!r}")
        return f"{type(self).__name__}({', '.join(parts)})"

    def __getstate__(self) -> dict[str, Any]:
        operator = self._operator
        if operator.loaded is not None:
            return {"version": PICKLE_VERSION, "saved": _core.write_chain(operator.loaded)}
        return {"version": PICKLE_VERSION, "steps": operator.steps, "scale": operator.scale}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state)
        if "saved" in state:
            self._adopt(_core.read_chain(state["saved"]))
        else:
            self._operator = _ChainOperator(state["steps"], state["scale"])


class Sum(Chain):
    """Gives each branch the same input, adds their results in order, and multiplies by `scale`.

    `Sum(Chain(), f)` is a residual. Results of different lengths are an error when it runs.

    >>> Sum(Chain(), Activation("relu"), scale=0.5)(np.array([-2.0, 2.0])).tolist()
    [-1.0, 2.0]
    """

    def __init__(self, *branches: Plan, scale: float = 1) -> None:
        self._operator = _ChainOperator(
            _check_steps("branches", branches), _options.real("scale", scale)
        )
