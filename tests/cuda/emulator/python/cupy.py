"""As much of CuPy as seqwave calls, on the emulated GPU.

Its allocator behaves like torch's: a freed block is reused by its own stream, except that a block
of a capture stays with the graph. SEQWAVE_EMULATOR names the emulator's library.
"""

import collections
import contextlib
import ctypes
import math
import os
import types
import weakref

import numpy as np

_runtime = ctypes.CDLL(os.environ["SEQWAVE_EMULATOR"])
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_MEMCPY_DEFAULT, _DLPACK_CUDA = 2, 2


def _call(name, *arguments):
    words = (ctypes.c_size_t(a) if isinstance(a, int) else a for a in arguments)
    if error := getattr(_runtime, name)(*words):
        raise RuntimeError(f"{name} failed with error {error}")


def _made_by(name, *before, after=()):
    result = ctypes.c_size_t()
    _call(name, *before, ctypes.byref(result), *after)
    return result.value


class Stream:
    def __init__(self):
        self.ptr, self._capturing = _made_by("cudaStreamCreate"), False
        self._free = collections.defaultdict(list)

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()

    def is_capturing(self):
        return self._capturing

    def begin_capture(self):
        _call("cudaStreamBeginCapture", self.ptr, 0)
        self._capturing = True

    def end_capture(self):
        self._capturing, graph = False, _made_by("cudaStreamEndCapture", self.ptr)
        return types.SimpleNamespace(launch=lambda: _call("cudaGraphLaunch", graph, self.ptr))


_streams = [Stream()]
_next_block = _made_by("cudaMalloc", after=[1 << 26])
cuda = types.SimpleNamespace(
    Stream=Stream, Device=contextlib.nullcontext, get_current_stream=lambda: _streams[-1]
)


def _allocate(size):
    global _next_block
    stream = _streams[-1]
    if stream._free[size] and not stream._capturing:
        address = stream._free[size].pop()
    else:
        address, _next_block = _next_block, _next_block + (size // 256 + 1) * 256
    block = (ctypes.c_char * size).from_address(address)
    if not stream._capturing:
        weakref.finalize(block, stream._free[size].append, address)
    return block


class ndarray:
    """NumPy keeps the shape and strides, and never touches the memory."""

    device = types.SimpleNamespace(id=0)

    def __init__(self, block, view):
        self._block, self._view = block, view
        self.shape, self.strides, self.ndim = view.shape, view.strides, view.ndim
        self.dtype, self.itemsize = view.dtype, view.itemsize

    def __getitem__(self, index):
        return ndarray(self._block, self._view[index])

    def __dlpack__(self, stream):
        capsule = self._view.__dlpack__()
        tensor = _pointer_of(capsule, b"dltensor")
        ctypes.c_int32.from_address(tensor + 8).value = _DLPACK_CUDA
        strides = ctypes.POINTER(ctypes.c_int64).from_address(tensor + 32)
        for axis, stride in enumerate(self.strides if strides else ()):
            strides[axis] = stride % 2**64 // self.itemsize  # as CuPy divides it
        return capsule

    def get(self):
        host = (ctypes.c_char * len(self._block))()
        _call("cudaMemcpy", host, self._block, len(host), _MEMCPY_DEFAULT)
        start = self._view.ctypes.data - ctypes.addressof(self._block)
        return np.ndarray(self.shape, self.dtype, host, start, self.strides).copy()

    def set(self, values):
        host = np.ascontiguousarray(values, self.dtype)
        _call("cudaMemcpy", self._block, host.ctypes.data, host.nbytes, _MEMCPY_DEFAULT)

    def copy(self):
        return asarray(self.get())


def empty(shape, dtype):
    block = _allocate(math.prod(shape) * np.dtype(dtype).itemsize)
    return ndarray(block, np.ndarray(shape, dtype, block))


def asarray(values):
    result = empty(values.shape, values.dtype)
    result.set(values)
    return result
