"""PyTorch modules, and the ways between `Ragged`, a `DataLoader` and nested tensors.

The functions and plans of `seqwave` itself are recorded by autograd without this module.
Importing it also registers `torch.ops.seqwave`, which loading an exported program needs.
"""

from seqwave.torch._batches import collate, from_nested, to_nested
from seqwave.torch._convolution import SequenceConv
from seqwave.torch._modules import Features, MirrorPad, SequencePool, Stft

__all__ = [
    "Features",
    "MirrorPad",
    "SequenceConv",
    "SequencePool",
    "Stft",
    "collate",
    "from_nested",
    "to_nested",
]
