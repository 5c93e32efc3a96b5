"""Shows the C library's warnings through Python's `warnings`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Container
from types import FrameType

from seqwave import _core

# A module's call reaches seqwave through torch, so neither package holds the user's line.
_LIBRARIES = ("seqwave", "torch")

_shown: set[str] = set()


class SeqwaveWarning(UserWarning):
    """A likely mistake in a call that is accepted. The message says what to write instead."""


def warn(message: str) -> None:
    """Gives a SeqwaveWarning at the user's line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SeqwaveWarning, stacklevel=level)


def warn_of_options(plan: _core.Plan, *, again: bool, known: Container[str] = ()) -> None:
    """Shows the plan's warnings. Without `again`, those that were shown before are left out.

    A plan that the user makes warns again. The plans that seqwave makes by itself, for another
    type or device or for its cache, do not. `known` messages are always left out.
    """
    for message in _core.plan_warnings(plan):
        if message not in known and (again or message not in _shown):
            warn(message)
            _shown.add(message)


def warn_of_input(plan: _core.Plan, message: str) -> None:
    """Shows what `_core.input_warning` gave. The plan then warns of no further input."""
    warn(message)
    _core.mute_input_warnings(plan)
