"""The signal end of speech and sequence models, on ragged batches.

NumPy in, NumPy out; torch in, torch out; CuPy likewise. A clip gives the same bits alone and in
any batch.

>>> import numpy as np
>>> import seqwave as sw
>>> clips = sw.Ragged.from_list([np.zeros(16000, np.float32), np.zeros(8000, np.float32)])
>>> mels = sw.Features("whisper")(clips)
>>> sw.sequence_conv(mels, np.ones((3, 80, 384), np.float32), act="gelu")
Ragged(float32 [150, 384], lengths=[100,  50])
"""

from seqwave import _core, compat, ops
from seqwave._chain import Chain, Sum
from seqwave._convolution import SequenceConv
from seqwave._features import Features
from seqwave._functions import (
    istft,
    mirror_pad,
    resample,
    sequence_conv,
    sequence_conv_transpose,
    sequence_norm,
    sequence_pool,
    stft,
)
from seqwave._layers import Activation, SequenceNorm
from seqwave._load import load
from seqwave._plan import Plan
from seqwave._plot import plot
from seqwave._ragged import Ragged
from seqwave._resample import Resample
from seqwave._runtime import get_num_threads, info, set_num_threads
from seqwave._stream import Stream
from seqwave._stream_pool import StreamPool
from seqwave._transforms import Istft, Stft
from seqwave._transposed import SequenceConvTranspose
from seqwave._warnings import SeqwaveWarning

__version__ = _core.VERSION

__all__ = [
    "Activation",
    "Chain",
    "Features",
    "Istft",
    "Plan",
    "Ragged",
    "Resample",
    "SequenceConv",
    "SequenceConvTranspose",
    "SequenceNorm",
    "SeqwaveWarning",
    "Stft",
    "Stream",
    "StreamPool",
    "Sum",
    "compat",
    "get_num_threads",
    "info",
    "istft",
    "load",
    "mirror_pad",
    "ops",
    "plot",
    "resample",
    "sequence_conv",
    "sequence_conv_transpose",
    "sequence_norm",
    "sequence_pool",
    "set_num_threads",
    "stft",
]
