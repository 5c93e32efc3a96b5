"""Arrays of any framework, as the C library sees them."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqwave import _core
from seqwave._frameworks import ELEMENT_SIZES, Array, Framework
from seqwave._frameworks import numpy as numpy_framework

NUMPY: Framework = numpy_framework
_DLPACK_HOST_DEVICES = (1, 3)  # kDLCPU and kDLCUDAHost


def framework_of(x: Any, is_result: bool = False) -> Framework | None:
    """The framework that `x` is an array of, or None. It imports no framework to find out.

    A tensor of Paddle's counts only if it needs a gradient, or is a result of seqwave.paddle.
    """
    if isinstance(x, np.ndarray):
        return NUMPY
    # torch.compile traces this function. It follows an import statement, but not a cache.
    if isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ())):
        import seqwave.torch

        return seqwave.torch._framework
    if isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ())):
        import seqwave._frameworks.cupy as cupy_framework

        return cupy_framework
    if isinstance(x, getattr(sys.modules.get("paddle"), "Tensor", ())) and (
        is_result or not x.stop_gradient  # type: ignore[union-attr]
    ):
        import seqwave._frameworks.paddle as paddle_framework

        return paddle_framework
    return None


def _from_dlpack(name: str, x: Any) -> NDArray[Any]:
    # NumPy would also read CUDA's managed memory, without waiting for the stream that fills it.
    if (device := x.__dlpack_device__()[0]) not in _DLPACK_HOST_DEVICES:
        raise ValueError(
            f"{name} is of type {type(x).__name__} and on DLPack's device type {int(device)}, "
            "but must be in host memory; torch.from_dlpack or cupy.from_dlpack can view it"
        )
    try:
        return np.from_dlpack(x)
    except (BufferError, RuntimeError) as error:  # the producer's refusal, and NumPy's
        raise TypeError(f"{name} cannot be viewed as a NumPy array: {error}") from error


def _from_mindspore(name: str, x: Any) -> NDArray[Any]:
    recorder = sys.modules["mindspore"].graph.api._pynative_executor
    if x._requires_grad and recorder.requires_grad():
        raise TypeError(
            f"{name} needs a gradient, which only seqwave.mindspore records, and only for its "
            f"input; use that, or ops.stop_gradient({name})"
        )
    if not x.device.startswith("CPU"):
        raise ValueError(f"{name} is on {x.device}, but must be on the CPU")
    return np.asarray(x.asnumpy())


def adopt(name: str, x: Any) -> tuple[Framework, Array]:
    """`x` and its framework. Host memory of any other library is viewed as a NumPy array."""
    if type(x) is np.ndarray:
        return NUMPY, x
    if framework := framework_of(x):
        return framework, x
    if isinstance(x, getattr(sys.modules.get("mindspore"), "Tensor", ())):
        return NUMPY, _from_mindspore(name, x)
    if hasattr(x, "__dlpack_device__"):
        return NUMPY, _from_dlpack(name, x)
    try:
        return NUMPY, np.asarray(memoryview(x))
    except TypeError:
        raise TypeError(
            f"{name} is of type {type(x).__name__}, but must be a NumPy, torch or CuPy array"
        ) from None


class Operand:
    """An array that C can address: the caller's own, unless its layout forced a copy."""

    __slots__ = ("array", "device", "dtype", "framework", "tensor")

    def __init__(self, name: str, x: object) -> None:
        framework, array = (NUMPY, x) if type(x) is np.ndarray else adopt(name, x)
        self.framework = framework
        self.dtype = dtype = framework.dtype(array)
        if dtype not in ELEMENT_SIZES:
            raise TypeError(f"{name} is {dtype}, but must be among {', '.join(ELEMENT_SIZES)}")
        self.array = array = framework.plain(name, array)
        self.device = framework.device(array)
        self.tensor = _core.tensor(framework.export(array), dtype)


def allocate(
    framework: Framework, shape: tuple[int, ...], dtype: str, device: int
) -> tuple[Array, _core.Tensor]:
    array = framework.empty(shape, dtype, device)
    return array, _core.tensor(framework.export(array), dtype)


def untracked(name: str, x: object, reason: str) -> Operand:
    """An operand that no gradient can reach. Asking for one is an error that gives `reason`."""
    framework = framework_of(x)
    if framework and framework.needs_gradient(x):
        raise ValueError(f"{name} requires a gradient, but {reason}; pass {name}.detach()")
    return Operand(name, x)


class Constant(NamedTuple):
    """A plan's own copy of an array, on the host."""

    dtype: str
    values: NDArray[Any]

    @classmethod
    def of(cls, name: str, x: object) -> Constant:
        given = untracked(name, x, "it is copied as a constant")
        return cls(given.dtype, given.framework.to_host(given.array).copy())

    @classmethod
    def ones(cls, shape: tuple[int, ...], dtype: str) -> Constant:
        # NumPy has no bfloat16, so its bits are kept as integers.
        ones = np.full(shape, 0x3F80, np.int16) if dtype == "bfloat16" else np.ones(shape, dtype)
        return cls(dtype, ones)

    def tensor(self) -> _core.Tensor:
        return _core.tensor(NUMPY.plain("values", self.values), self.dtype)

    def frozen(self, key: str) -> FrozenConstant:
        values = self.values
        return FrozenConstant(key, self.dtype, values.dtype, values.shape, values.tobytes())


class FrozenConstant(NamedTuple):
    """The constant of the option `key`, in a form that a cache can hash and compare."""

    key: str
    dtype: str
    host_dtype: np.dtype[Any]
    shape: tuple[int, ...]
    data: bytes

    def thawed(self) -> Constant:
        return Constant(self.dtype, np.frombuffer(self.data, self.host_dtype).reshape(self.shape))


def host_integers(name: str, x: object) -> NDArray[np.int64]:
    """A fresh int64 array from nested lists or an array. One on a GPU is waited for."""
    if framework_of(x) or hasattr(x, "__dlpack_device__"):
        x = Operand(name, x)
        dtype, values = x.dtype, x.framework.to_host(x.array)
    else:
        try:
            values = np.asarray(x)
        except ValueError:
            raise ValueError(f"{name} has rows of different lengths") from None
        if values.dtype.kind in "fO" and all(type(v) is int for v in np.array(x, object).flat):
            values = np.array(x, object)  # NumPy gives up on integers that need over 64 bits
            dtype = "int"
        else:
            dtype = values.dtype.name
    if "int" not in dtype:
        raise TypeError(f"{name} holds {dtype}, but must hold integers")
    if (
        values.dtype != np.int64
        and values.size
        and not -(2**63) < values.min() <= values.max() < 2**63
    ):
        raise ValueError(f"{name} holds {max(values.flat, key=abs)}, which does not fit in int64")
    return values.astype(np.int64, order="C")
