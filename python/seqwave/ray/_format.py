"""The columns of the result, the header that travels in its schema, and the index."""

import json
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from seqwave import Features, _core, _options

NAME = "seqwave-parquet"
VERSION = 1
INDEX = "_seqwave.json"  # Parquet readers pass over names that start with "_" or "."
COUNTS = ("frames", "samples", "source_rate", "source_channels")


class Part(TypedDict):
    """One Parquet file, as the index lists it."""

    name: str
    files: int
    failed: int


def header(plan: Features, channel: int | None) -> dict[str, Any]:
    """With the keys of the command's manifest."""
    if not isinstance(plan, Features):
        raise TypeError(f"plan is {plan!r}, but must be a Features, such as Features('whisper')")
    if channel is not None and _options.integer("channel", channel) < 0:
        raise ValueError(f"channel is {channel}, but must be 0 or more, or None to mix")
    return {
        "format": NAME,
        "version": VERSION,
        "seqwave": _core.VERSION,
        "reading": f"channel={'mix' if channel is None else channel}",
        "settings": plan.settings,
    }


def schema(plan: Features, channel: int | None) -> Any:
    metadata = {"seqwave": json.dumps(header(plan, channel))}
    if plan.dtype == "bfloat16":
        raise TypeError("dtype is bfloat16, which Arrow lacks; use float16, float32 or float64")
    frame = pa.list_(pa.from_numpy_dtype(np.dtype(plan.dtype)), plan.bands)
    fields = [("input", pa.string()), ("error", pa.string())]
    fields += [(name, pa.int64()) for name in COUNTS]
    return pa.schema([*fields, ("features", pa.large_list(frame))], metadata)
