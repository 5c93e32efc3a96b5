"""PyTorch modules, and the ways between `Ragged`, a `DataLoader` and nested tensors.

The functions and plans of `seqwave` import this package by themselves when they meet a tensor.
Import it before loading a file: it registers `torch.ops.seqwave`, which an exported program needs,
and allows `torch.load` to read a `Ragged`.
"""

import torch

from seqwave._ragged import Ragged
from seqwave.torch import _framework as _framework
from seqwave.torch import _routing as _routing
from seqwave.torch import _threads
from seqwave.torch._accelerate import accelerate
from seqwave.torch._batches import collate, from_nested, to_nested
from seqwave.torch._convolution import SequenceConv
from seqwave.torch._layers import SequenceConvTranspose, SequenceNorm
from seqwave.torch._modules import Activation, Features, MirrorPad, Resample, SequencePool, Stft

torch.serialization.add_safe_globals([Ragged])
_threads.share()

__all__ = [
    "Activation",
    "Features",
    "MirrorPad",
    "Resample",
    "SequenceConv",
    "SequenceConvTranspose",
    "SequenceNorm",
    "SequencePool",
    "Stft",
    "accelerate",
    "collate",
    "from_nested",
    "to_nested",
]
