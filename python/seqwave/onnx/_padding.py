"""Padding in standard operators, for a sequence of any length."""

from seqwave.onnx._graph import Graph, Value


def _folded(g: Graph, places: Value, length: Value, mode: str) -> Value:
    """The places inside the sequence that these outside it read."""
    if mode == "replicate":
        return g.op("Min", g.op("Max", places, 0), places * 0 + (length - 1))
    if mode == "circular":
        return places % length
    shared_edges = int(mode == "reflect")
    period = g.op("Max", places * 0 + (length - shared_edges) * 2, 1)
    phase = places % period
    return g.op("Min", phase, period - phase - (1 - shared_edges))


def pad(
    g: Graph, x: Value, before: int, after: int, mode: str = "constant", axis: int = 2
) -> Value:
    """A negative pad cuts. Zeros can be added only along the last of three axes.

    ONNX's own Pad lacks `symmetric`, and cannot mirror a short sequence more than once.
    """
    head, tail = max(before, 0), max(after, 0)
    if mode == "constant" and (head or tail):
        x = g.op("Pad", x, [0, 0, head, 0, 0, tail])
    elif head or tail:
        length = g.length(x, axis)

        def outside(places: Value) -> Value:
            return g.op("Gather", x, _folded(g, places, length, mode), axis=axis)

        heads = [outside(g.arange(-head, 0))] if head else []
        tails = [outside(g.arange(0, tail) + length)] if tail else []
        x = g.op("Concat", *heads, x, *tails, axis=axis)
    if before < 0 or after < 0:
        x = g.cut(x, axis, head - before, after if after < 0 else None)
    return x


def pad_to(g: Graph, x: Value, length: int, truncate: bool, value: float = 0) -> Value:
    if not truncate:
        return g.op("Concat", x, g.filled(x, length - g.length(x), value), axis=2)
    return g.cut(g.op("Concat", x, g.filled(x, length, value), axis=2), 2, 0, length)
