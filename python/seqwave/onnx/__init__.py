"""Chains from ONNX models, and plans as such models."""

try:
    from seqwave.onnx._export import export
    from seqwave.onnx._load import load
except ModuleNotFoundError as error:
    error.add_note("seqwave.onnx needs the extra: pip install 'seqwave[onnx]'")
    raise

__all__ = ["export", "load"]
