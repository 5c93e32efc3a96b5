"""The rivals in C: a frame loop around FFTW or MKL, and the bare GEMM of MKL and OpenBLAS."""

import ctypes
import ctypes.util
import functools
import importlib.metadata
from collections.abc import Callable
from ctypes import CDLL, byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from bench.contest import Entry, Unavailable
from bench.data import Array, aligned, aligned_copy
from bench.results import BUILD

BLOCK_FRAMES = 16

# From fftw3.h, mkl_dfti.h and cblas.h.
FFTW_MEASURE = 0
DFTI_NUMBER_OF_TRANSFORMS, DFTI_CONJUGATE_EVEN_STORAGE, DFTI_PLACEMENT = 7, 10, 11
DFTI_FWD_DISTANCE, DFTI_BWD_DISTANCE = 58, 59
DFTI_REAL, DFTI_COMPLEX_COMPLEX, DFTI_NOT_INPLACE = 33, 39, 44
ROW_MAJOR, NO_TRANSPOSE, TRANSPOSE, PACKED, B_MATRIX = 101, 111, 112, 151, 162

versions: dict[str, str] = {}  # of the libraries that have been loaded


def _load(name: str, path: str | Path | None) -> CDLL:
    if path is None:
        raise Unavailable(f"{name} is not installed")
    try:
        return CDLL(str(path))
    except OSError as error:
        raise Unavailable(f"{name} does not load: {error}") from error


def _address(array: Array) -> c_void_p:
    return array.ctypes.data_as(c_void_p)  # which keeps the array alive


@functools.cache
def _fftw() -> CDLL:
    fftw = _load("FFTW", ctypes.util.find_library("fftw3f"))
    fftw.fftwf_plan_many_dft_r2c.restype = c_void_p
    version = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(fftw, "fftwf_version")))
    versions["FFTW"] = version.decode().removeprefix("fftw-")
    return fftw


@functools.cache
def _openblas() -> CDLL:
    blas = _load("OpenBLAS", ctypes.util.find_library("openblas"))
    blas.openblas_get_config.restype = blas.openblas_get_corename.restype = c_char_p
    version, kernels = blas.openblas_get_config().split()[1], blas.openblas_get_corename()
    versions["OpenBLAS"] = f"{version.decode()} ({kernels.decode()} kernels)"
    return blas


@functools.cache
def _mkl() -> CDLL:
    files = importlib.metadata.files("mkl") or []
    paths = (str(file.locate()) for file in files if file.name.startswith("libmkl_rt.so"))
    mkl = _load("MKL", next(paths, None))
    mkl.cblas_sgemm_pack_get_size.restype = c_size_t
    mkl.cblas_sgemm_pack_get_size(B_MATRIX, 1, 1, 1)  # makes it choose and load its kernels
    maps = Path("/proc/self/maps").read_text()
    tiers = [t for t in ("avx10", "avx512", "avx2", "mc3", "def") if f"libmkl_{t}.so" in maps]
    versions["MKL"] = f"{importlib.metadata.version('mkl')} ({', '.join(tiers)} kernels)"
    return mkl


class _FrameLoop(ctypes.Structure):
    _fields_ = [(name, c_void_p) for name in ("transform", "plan", "buffer", "window")] + [
        (name, c_int64) for name in ("block_frames", "n_fft", "win_length", "hop")
    ]


def _frame_loop(
    name: str,
    make_plan: Callable[[Array, Array], tuple[Any, Any]],
    x: Array,
    n_fft: int,
    hop: int,
    window: Array,
) -> list[Entry]:
    library = _load("the C loop (SEQWAVE_BENCH=ON)", BUILD / "bench/libframe_loop.so")
    clips, length = x.shape
    frames, bins = 1 + (length - n_fft % 2) // hop, n_fft // 2 + 1
    buffer = aligned((BLOCK_FRAMES, n_fft))
    spectra = aligned((clips * frames + BLOCK_FRAMES, bins), np.complex64)
    transform, plan = make_plan(buffer, spectra)
    buffer[...] = 0  # planning may have written to it

    def call() -> Array:
        loop = _FrameLoop(
            ctypes.cast(transform, c_void_p), plan, buffer.ctypes.data, window.ctypes.data,
            BLOCK_FRAMES, n_fft, len(window), hop,
        )  # fmt: skip
        library.run_frame_loop(
            byref(loop), _address(x), c_int64(clips), c_int64(length), _address(spectra)
        )
        return spectra[: clips * frames].reshape(clips, frames, bins).swapaxes(1, 2)

    return [Entry(name, call)]


def fftw_loop(x: Array, n_fft: int, hop: int, window: Array) -> list[Entry]:
    def make_plan(buffer: Array, spectra: Array) -> tuple[Any, Any]:
        plan = _fftw().fftwf_plan_many_dft_r2c(
            1, byref(c_int(n_fft)), BLOCK_FRAMES, _address(buffer), None, 1, n_fft,
            _address(spectra), None, 1, spectra.shape[1], FFTW_MEASURE,
        )  # fmt: skip
        if not plan:
            raise Unavailable(f"FFTW makes no plan for {n_fft} points")
        return _fftw().fftwf_execute_dft_r2c, plan

    return _frame_loop("FFTW loop", make_plan, x, n_fft, hop, window)


def mkl_loop(x: Array, n_fft: int, hop: int, window: Array) -> list[Entry]:
    def make_plan(buffer: Array, spectra: Array) -> tuple[Any, Any]:
        mkl, plan = _mkl(), c_void_p()
        settings = {
            DFTI_PLACEMENT: DFTI_NOT_INPLACE,
            DFTI_CONJUGATE_EVEN_STORAGE: DFTI_COMPLEX_COMPLEX,
            DFTI_NUMBER_OF_TRANSFORMS: len(buffer),
            DFTI_FWD_DISTANCE: n_fft,
            DFTI_BWD_DISTANCE: spectra.shape[1],
        }
        if (
            mkl.DftiCreateDescriptor_s_1d(byref(plan), DFTI_REAL, c_int64(n_fft))
            or any(mkl.DftiSetValue(plan, key, c_int64(value)) for key, value in settings.items())
            or mkl.DftiCommitDescriptor(plan)
        ):
            raise Unavailable(f"MKL makes no plan for {n_fft} points")
        return mkl.DftiComputeForward, plan

    return _frame_loop("MKL loop", make_plan, x, n_fft, hop, window)


def _gemm_calls(blas: CDLL, a: Array, b: Array, c: Array) -> list[Callable[[], object]]:
    """c = a @ b, with b stored in either order."""
    (m, k), n = a.shape, b.shape[1]
    return [
        functools.partial(
            blas.cblas_sgemm, ROW_MAJOR, NO_TRANSPOSE, order, m, n, k, c_float(1), _address(a), k,
            _address(stored), stored.shape[1], c_float(0), _address(c), n,
        )
        for order, stored in ((NO_TRANSPOSE, b), (TRANSPOSE, aligned_copy(b.T)))
    ]  # fmt: skip


def _gemm_entries(
    name: str, calls: list[Callable[[], object]], c: Array, finish: Callable[[Array], Array]
) -> list[Entry]:
    def view(_: object) -> Array:
        result = finish(c)
        c[...] = 0  # so that the next variant cannot pass on this one's result
        return result

    return [Entry(name, call, view, is_floor=True) for call in calls]


def openblas_gemm(a: Array, b: Array, finish: Callable[[Array], Array]) -> list[Entry]:
    """`finish` adds, untimed, what the product lacks to be the convolution."""
    c = aligned((len(a), b.shape[1]))
    calls = _gemm_calls(_openblas(), a, b, c)
    numpy_blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    if "openblas" in numpy_blas["name"]:  # often a later release than the system's
        versions["NumPy's OpenBLAS"] = numpy_blas["version"]
        calls.append(lambda: np.matmul(a, b, out=c))
    return _gemm_entries("OpenBLAS GEMM", calls, c, finish)


def mkl_gemm(a: Array, b: Array, finish: Callable[[Array], Array]) -> list[Entry]:
    """As `openblas_gemm`, and also with the weights packed beforehand."""
    mkl, (m, k), n = _mkl(), a.shape, b.shape[1]
    c = aligned((m, n))
    packed = aligned((mkl.cblas_sgemm_pack_get_size(B_MATRIX, m, n, k),), np.uint8)
    mkl.cblas_sgemm_pack(
        ROW_MAJOR, B_MATRIX, NO_TRANSPOSE, m, n, k, c_float(1), _address(b), n, _address(packed)
    )
    prepacked = functools.partial(
        mkl.cblas_sgemm_compute, ROW_MAJOR, NO_TRANSPOSE, PACKED, m, n, k, _address(a), k,
        _address(packed), n, c_float(0), _address(c), n,
    )  # fmt: skip
    return _gemm_entries("MKL GEMM", [*_gemm_calls(mkl, a, b, c), prepacked], c, finish)
