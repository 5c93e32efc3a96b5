"""Chains from ONNX models."""

try:
    from seqwave.onnx._load import load
except ModuleNotFoundError as error:
    error.add_note("seqwave.onnx needs the extra: pip install 'seqwave[onnx]'")
    raise

__all__ = ["load"]
