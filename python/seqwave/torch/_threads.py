"""Lets seqwave run on torch's OpenMP threads, so that the two never compete for the cores."""

import ctypes
import multiprocessing
import os
import sys

import torch

from seqwave import _core, _runtime

_FUNCTIONS = ("GOMP_parallel", "omp_get_thread_num", "omp_get_max_threads")


def share() -> None:
    """OpenMP's threads do not survive a fork, so a child has seqwave's own."""
    if sys.platform != "linux" or _runtime.was_forked() or multiprocessing.parent_process():
        return
    # In the loader's order, since torch itself calls a runtime that MKL has loaded before.
    for libraries in (ctypes.CDLL(None), ctypes.CDLL(torch._C.__file__)):
        if all(hasattr(libraries, name) for name in _FUNCTIONS):
            found = (ctypes.cast(libraries[name], ctypes.c_void_p).value for name in _FUNCTIONS)
            _core.borrow_threads(*found)
            os.register_at_fork(after_in_child=_core.use_own_threads)
            return
