"""Stand-ins for Hugging Face's audio feature extractors, which compute with `Features`."""

try:
    from seqwave.transformers._accelerate import accelerate
except ModuleNotFoundError as error:
    error.add_note("seqwave.transformers needs the extra: pip install 'seqwave[transformers]'")
    raise

__all__ = ["accelerate"]
