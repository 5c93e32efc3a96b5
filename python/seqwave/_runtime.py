"""What the library runs on."""

from typing import TypedDict

from seqwave import _core
from seqwave._options import integer


class Info(TypedDict):
    version: str
    isa: str
    threads: int
    cuda: bool


def set_num_threads(n: int) -> None:
    """Sets the most threads that a call uses, for the whole process. No result depends on it.

    0 restores the default: `OMP_NUM_THREADS`, or the cores that the process may use.

    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(0)
    """
    _core.set_num_threads(integer("threads", n))


def get_num_threads() -> int:
    """The most threads that a call uses. Small calls use one."""
    return _core.get_num_threads()


def info() -> Info:
    """The version, the CPU's vector tier, the threads, and whether CUDA was compiled in.

    >>> info()["isa"] in ("generic", "avx2", "avx512", "neon")
    True
    """
    return Info(
        version=_core.VERSION, isa=_core.get_isa(), threads=get_num_threads(), cuda=_core.HAS_CUDA
    )
