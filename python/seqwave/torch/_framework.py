"""torch tensors on the CPU and on CUDA, through DLPack."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from seqwave import _core
from seqwave._frameworks import CPU, ELEMENT_SIZES, Array, slices

_HUGE_PAGES_FROM = 1 << 22  # bytes, as in NumPy
_TYPES = {name: getattr(torch, name) for name in ELEMENT_SIZES}
_NAMES = {element: name for name, element in _TYPES.items()}
_ORDINARY = (torch.Tensor, torch.nn.Parameter)
_HOST = torch.device("cpu")


def _place(device: int) -> Any:
    return _HOST if device == CPU else torch.device("cuda", device)


def dtype(x: Array) -> str:
    return _NAMES.get(x.dtype) or str(x.dtype)


def device(x: Array) -> int:
    return int(x.get_device())


def in_forward_mode() -> bool:
    return bool(forward_ad._current_level >= 0)


def has_tangent(x: Array) -> bool:
    return in_forward_mode() and forward_ad.unpack_dual(x)[1] is not None


def needs_gradient(x: Array) -> bool:
    return bool(x.requires_grad and torch.is_grad_enabled()) or has_tangent(x)


def is_traced() -> bool:
    """Whether a tracer or a transform is at work."""
    return bool(
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
    )


def runs_eagerly(*arrays: Array) -> bool:
    """Whether these are ordinary tensors, and nothing traces what is done with them."""
    return not is_traced() and all(type(x) in _ORDINARY and not x.is_meta for x in arrays)


def check_layout(name: str, x: Array) -> None:
    if x.layout is not torch.strided or x.is_nested:
        kind = "nested" if x.is_nested else x.layout
        raise TypeError(f"{name} is a {kind} tensor, but must be an ordinary strided one")


def plain(name: str, x: Array) -> Array:
    check_layout(name, x)
    if not (x.is_cpu or x.is_cuda):
        raise ValueError(f"{name} is on {x.device}, but must be on the CPU or a CUDA device")
    if x._is_zerotensor():  # autograd's zeros, which have no memory
        return x.clone()
    # C refuses a null address, but cannot see one behind an offset.
    if x.storage_offset() and x.numel() and not x.untyped_storage().data_ptr():
        raise ValueError(f"{name} is a fake or freed tensor, but must have memory")
    # These two bits change a view's values and not its memory, and DLPack drops them.
    return aligned(x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x)


def aligned(x: Array) -> Array:
    """A tensor that is mapped from a safetensors file may start at any byte, which C refuses."""
    return x.detach().clone() if x.data_ptr() % x.element_size() else x


def export(x: Array) -> object:
    return to_dlpack(x)


def empty(shape: tuple[int, ...], dtype: str, device: int) -> Array:
    try:
        result = torch.empty(shape, dtype=_TYPES[dtype], device=_place(device))
    except RuntimeError as error:
        if device != CPU and not isinstance(error, torch.OutOfMemoryError):
            raise
        raise MemoryError(f"cannot allocate a {dtype} tensor of shape {list(shape)}") from error
    if device == CPU and math.prod(shape) * ELEMENT_SIZES[dtype] >= _HUGE_PAGES_FROM:
        _core.advise_huge_pages(_core.tensor(export(result), dtype))
    return result


def stream(device: int) -> int:
    return int(torch.cuda.current_stream(device).cuda_stream)


def is_capturing(device: int) -> bool:
    with torch.cuda.device(device):
        return bool(torch.cuda.is_current_stream_capturing())


def to_host(x: Array) -> NDArray[Any]:
    x = x.detach()
    return np.asarray((x.view(torch.int16) if x.dtype is torch.bfloat16 else x).cpu().numpy())


def from_host(x: NDArray[Any], device: int) -> Array:
    return torch.tensor(x, device=_place(device))


def concatenate(arrays: Sequence[Array]) -> Array:
    return torch.cat(list(arrays))


def split(x: Array, lengths: list[int]) -> Iterable[Array]:
    if not (lengths and x.requires_grad and torch.is_grad_enabled() and runs_eagerly(x)):
        return slices(x, lengths)
    # Backward through a slice for each sequence would be quadratic, but a split is one node. torch
    # forbids changing its results in place, so each gets an alias that is marked as a plain slice.
    views = [view[...] for view in x.split(lengths)]
    for view in views:
        torch._C._autograd._set_creation_meta(view, torch._C._autograd.CreationMeta.DEFAULT)
    return views
