"""librosa's transforms and features, with their arguments, defaults and meanings."""

from seqwave.compat.librosa import feature
from seqwave.compat.librosa._transforms import istft, stft

__all__ = ["feature", "istft", "stft"]
