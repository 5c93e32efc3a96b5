"""From a file's bytes to one channel of float32 at a chosen rate, as the command reads it."""

try:
    from seqwave._audio._decoder import BadFile, Contents
    from seqwave._audio._recording import Recording, decode
except ModuleNotFoundError as error:
    error.add_note("Reading audio needs the extra: pip install 'seqwave[audio]'")
    raise

__all__ = ["BadFile", "Contents", "Recording", "decode"]
