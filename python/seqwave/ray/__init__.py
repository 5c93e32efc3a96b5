"""Features of a corpus on Ray Data, from audio files to Parquet, with the command's numbers.

Only `features` and `write` import Ray. `extract`, the work on one batch, and `Corpus`, which reads
the result, need no cluster.
"""

try:
    from seqwave.ray._corpus import Batch, Corpus
    from seqwave.ray._extract import extract
    from seqwave.ray._pipeline import features, write
except ModuleNotFoundError as error:
    error.add_note("seqwave.ray needs the extra: pip install 'seqwave[ray]'")
    raise

__all__ = ["Batch", "Corpus", "extract", "features", "write"]
