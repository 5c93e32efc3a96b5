"""Where torchaudio keeps `kaldi`."""

import sys

from seqwave.compat.torchaudio import kaldi

sys.modules[f"{__name__}.kaldi"] = kaldi

__all__ = ["kaldi"]
