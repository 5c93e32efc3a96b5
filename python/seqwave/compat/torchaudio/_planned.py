"""A module that keeps plans, which hold copies of its buffers."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

import torch

import seqwave as sw
from seqwave._frameworks import Array
from seqwave.torch._framework import is_traced


class _Copied(NamedTuple):
    """A buffer as it was. Writes through `.data` and in inference mode leave no mark on a tensor,
    so values are compared, except on a GPU, where that would wait."""

    buffer: Array
    mark: Any

    @classmethod
    def of(cls, buffer: Array) -> _Copied:
        return cls(buffer, buffer.detach().clone() if buffer.is_cpu else cls._version(buffer))

    @staticmethod
    def _version(buffer: Array) -> tuple[int, int]:
        return buffer.data_ptr(), 0 if buffer.is_inference() else buffer._version

    def is_still(self, buffer: Array) -> bool:
        if buffer is not self.buffer or buffer.is_cpu != isinstance(self.mark, torch.Tensor):
            return False
        if not buffer.is_cpu:
            return bool(self.mark == self._version(buffer))
        return bool(buffer.dtype == self.mark.dtype and torch.equal(buffer, self.mark))


class Planned(torch.nn.Module):
    """Its plan for each type of input follows its settings and buffers.

    A tracer cannot read a buffer, so the plan is also made whenever the module is built, loaded,
    copied or converted.
    """

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[str, tuple[tuple[Any, ...], list[_Copied], sw.Plan]] = {}
        self.register_load_state_dict_post_hook(Planned._renew)

    def _settings(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def _constants(self) -> list[Array]:
        raise NotImplementedError

    def _make(self, dtype: str) -> sw.Plan:
        raise NotImplementedError

    def _plan(self, dtype: str) -> Any:
        settings, buffers, kept = self._settings(), self._constants(), self._kept.get(dtype)
        if torch.is_grad_enabled() and any(buffer.requires_grad for buffer in buffers):
            raise ValueError(
                "a window or a filterbank requires a gradient, but here it is a constant"
            )
        if (
            kept
            and kept[0] == settings
            and (is_traced() or all(map(_Copied.is_still, kept[1], buffers)))
        ):
            return kept[2]
        keep = torch.compiler.disable(self._keep) if torch.compiler.is_compiling() else self._keep
        return keep(dtype)

    def _keep(self, dtype: str) -> sw.Plan:
        plan = self._make(dtype)
        self._kept[dtype] = self._settings(), list(map(_Copied.of, self._constants())), plan
        return plan

    def _renew(self, *_: object) -> None:
        self._kept, buffers = {}, self._constants()
        if not any(buffer.is_meta for buffer in buffers):
            with contextlib.suppress(ValueError):  # as of unfilled memory; a call raises it again
                self._keep("float64" if buffers[0].dtype == torch.float64 else "float32")

    def _apply(self, *arguments: Any, **options: Any) -> Any:
        super()._apply(*arguments, **options)
        self._renew()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_kept": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._renew()
