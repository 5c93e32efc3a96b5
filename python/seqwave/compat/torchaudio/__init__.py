"""torchaudio's transforms and Kaldi features, with their arguments, defaults and meanings.

The names stand here, and also where torchaudio has them: in `transforms` and `compliance.kaldi`.
"""

from seqwave.compat.torchaudio import compliance, kaldi, transforms
from seqwave.compat.torchaudio.transforms import (
    MFCC,
    AmplitudeToDB,
    InverseSpectrogram,
    MelSpectrogram,
    Resample,
    Spectrogram,
)

__all__ = [
    "MFCC",
    "AmplitudeToDB",
    "InverseSpectrogram",
    "MelSpectrogram",
    "Resample",
    "Spectrogram",
    "compliance",
    "kaldi",
    "transforms",
]
