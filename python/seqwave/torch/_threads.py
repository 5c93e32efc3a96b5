"""Lets seqwave run on torch's OpenMP threads, so that the two never compete for the cores."""

import ctypes
import os
from pathlib import Path

import torch

from seqwave import _core

_FUNCTIONS = ("GOMP_parallel", "omp_get_thread_num", "omp_get_max_threads")
_STATUS, _PF_FORKNOEXEC = Path("/proc/self/stat"), 0x40


def share() -> None:
    """It needs Linux, which tells of a fork that came before seqwave was imported."""
    if not _STATUS.exists():
        return
    flags = int(_STATUS.read_bytes().rpartition(b")")[2].split()[6])
    if flags & _PF_FORKNOEXEC:
        _core.note_fork()
    os.register_at_fork(after_in_child=_core.note_fork)

    # In the loader's order, since torch itself calls a runtime that MKL has loaded before.
    for libraries in (ctypes.CDLL(None), ctypes.CDLL(torch._C.__file__)):
        if all(hasattr(libraries, name) for name in _FUNCTIONS):
            found = (ctypes.cast(libraries[name], ctypes.c_void_p).value for name in _FUNCTIONS)
            _core.borrow_threads(*found)
            return
