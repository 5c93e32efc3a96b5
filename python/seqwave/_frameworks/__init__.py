"""What seqwave needs from an array library.

The modules here provide it for NumPy and CuPy, and seqwave.torch._framework for torch.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy array, a torch tensor or a CuPy array."""

CPU = -1
"""A device is this, or the index of a CUDA device."""

ELEMENT_SIZES = {
    "bool": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "int32": 4, "uint32": 4,
    "int64": 8, "uint64": 8, "float16": 2, "bfloat16": 2, "float32": 4, "float64": 8,
    "complex64": 8, "complex128": 16,
}  # fmt: skip


class Framework(Protocol):
    """An array library. Element types go by NumPy's names."""

    def dtype(self, x: Array) -> str: ...

    def device(self, x: Array) -> int: ...

    def needs_gradient(self, x: Array) -> bool:
        """Whether the library would record an operation on `x` now."""

    def plain(self, name: str, x: Array) -> Array:
        """`x` if C can read its values from its memory by strides, else a copy that it can."""

    def export(self, x: Array) -> object:
        """The memory of a plain array, as a buffer or a DLPack capsule."""

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> Array: ...

    def stream(self, device: int) -> int:
        """The address of the current stream on a CUDA device."""

    def is_capturing(self, device: int) -> bool:
        """Whether that stream's work is being captured in a CUDA graph."""

    def to_host(self, x: Array) -> NDArray[Any]:
        """A plain array in NumPy, shared if it can be. bfloat16 may come as 16-bit integers."""

    def from_host(self, x: NDArray[Any], device: int) -> Array: ...

    def concatenate(self, arrays: Sequence[Array]) -> Array: ...

    def split(self, x: Array, lengths: list[int]) -> Iterable[Array]:
        """Views of consecutive runs of rows."""


def slices(x: Array, lengths: list[int]) -> Iterable[Array]:
    """`Framework.split`, for a library that has no gradients."""
    return (x[a:b] for a, b in itertools.pairwise(itertools.accumulate(lengths, initial=0)))
