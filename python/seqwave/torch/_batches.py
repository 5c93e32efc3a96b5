"""Ragged batches from a DataLoader, and to and from nested tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import default_collate
from torch.utils.data._utils import collate as torch_collate

from seqwave._frameworks import Array
from seqwave._ragged import Ragged
from seqwave.torch._routing import offsets_tensor


def _as_tensor(array: Array) -> Array:
    if isinstance(array, torch.Tensor):
        return array
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))


def _join(arrays: Sequence[Array], **_: object) -> Any:
    if not arrays[0].ndim:
        return default_collate(arrays)
    return Ragged.from_list(map(_as_tensor, arrays))


def collate(samples: Sequence[Any]) -> Any:
    """A `collate_fn` that joins tensors and NumPy arrays into a `Ragged` of tensors.

    Numbers, strings, tuples and dicts are treated as by torch's `default_collate`, so samples
    `(clip, label)` give a `Ragged` of clips and a tensor of labels.
    """
    if not len(samples):
        raise ValueError("samples is empty, but a batch needs at least one")
    rules = torch_collate.default_collate_fn_map | {torch.Tensor: _join, np.ndarray: _join}
    return torch_collate.collate(samples, collate_fn_map=rules)


def to_nested(batch: Ragged) -> Array:
    """A jagged nested tensor `[S, *, ...]` that shares the values, and their gradient."""
    if not isinstance(batch, Ragged) or not isinstance(batch.values, torch.Tensor):
        shown = repr(batch) if isinstance(batch, Ragged) else f"of type {type(batch).__name__}"
        raise TypeError(f"batch is {shown}, but must be a Ragged of a torch tensor")
    lengths = batch.lengths.tolist() or [0]
    return torch.nested.nested_tensor_from_jagged(
        batch.values,
        offsets_tensor(batch).to(batch.values.device, copy=True),
        min_seqlen=min(lengths),
        max_seqlen=max(lengths),
    )


def from_nested(nested: Array) -> Ragged:
    """The sequences of a jagged nested tensor. Its values are shared unless they have gaps."""
    if getattr(nested, "layout", None) is not torch.jagged:
        shown = getattr(nested, "layout", type(nested).__name__)
        raise TypeError(f"nested is {shown}, but must be a nested tensor of layout torch.jagged")
    if not isinstance(nested.shape[1], torch.SymInt):
        raise ValueError(
            f"nested has shape {list(nested.shape)}, but axis 1 must be the jagged one"
        )
    if nested.lengths() is not None:
        return Ragged.from_list(nested.unbind())
    offsets = nested.offsets().cpu()
    return Ragged(nested.values()[offsets[0] : offsets[-1]], offsets - offsets[0])
