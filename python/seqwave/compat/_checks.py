"""What the originals refuse, and seqwave would read in a way of its own."""

from seqwave._frameworks import Array


def float_type(name: str, samples: Array) -> str:
    """The name of the samples' type. seqwave would scale int16, which the originals do not take."""
    dtype = str(samples.dtype).removeprefix("torch.")
    if dtype not in ("float32", "float64"):
        raise TypeError(f"{name} is {dtype}, but must be float32 or float64")
    return dtype
