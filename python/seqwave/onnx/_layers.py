"""Convolutions, activations, norms and pooling in standard operators, on `[B, K, T]`."""

from typing import Any

from seqwave._convolution import pads_of
from seqwave.onnx._graph import Graph, Value
from seqwave.onnx._padding import pad

# The ONNX operator, and seqwave's default for its alpha.
_STANDARD = {
    "relu": ("Relu", None),
    "leaky_relu": ("LeakyRelu", 0.02),
    "elu": ("Elu", 1.0),
    "sigmoid": ("Sigmoid", None),
    "hard_sigmoid": ("HardSigmoid", 0.2),
    "tanh": ("Tanh", None),
    "hard_swish": ("HardSwish", None),
    "softsign": ("Softsign", None),
    "exp": ("Exp", None),
    "thresholded_relu": ("ThresholdedRelu", 1.0),
    "mish": ("Mish", None),
    "selu": ("Selu", None),
    "celu": ("Celu", 1.0),
}
_CONSTANTS = {
    "relu6": 6,
    "stanh": 0.67,
    "softplus": 1,
    "hard_shrink": 0.5,
    "softshrink": 0.5,
    "db": 1e-10,
}


def activation(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    act, given = (options.get("act") or "").lower(), options.get("act_param")
    if act in _STANDARD:
        name, alpha = _STANDARD[act]
        return g.op(
            name, x, **{} if alpha is None else {"alpha": alpha if given is None else given}
        )
    c: Any = _CONSTANTS.get(act) if given is None else given
    spelled_out = {
        "": lambda: x,
        "relu6": lambda: g.op("Clip", x, 0, c),
        "stanh": lambda: g.op("Tanh", x * c) * 1.7159,
        "gelu": lambda: x * (g.op("Erf", x * 0.5**0.5) + 1) * 0.5,
        "silu": lambda: x * g.op("Sigmoid", x),
        "swish": lambda: x * g.op("Sigmoid", x),
        "softplus": lambda: g.op("Softplus", x) if c == 1 else g.op("Softplus", x * c) / c,
        "tanh_shrink": lambda: x - g.op("Tanh", x),
        "hard_shrink": lambda: g.op("Shrink", x, lambd=float(c)),
        "softshrink": lambda: x - g.op("Clip", x, -c, c),
        "logsigmoid": lambda: g.op("Softplus", x * -1) * -1,
        "db": lambda: g.op("Log", g.op("Max", x, c)) * 4.342944819032518,
        "softmax": lambda: g.op("Softmax", x, axis=1),
        "log_softmax": lambda: g.op("LogSoftmax", x, axis=1),
    }
    return spelled_out[act]()  # type: ignore[no-untyped-call]


def _geometry(options: dict[str, Any]) -> dict[str, Any]:
    stride, dilation, groups = (options.get(key, 1) for key in ("stride", "dilation", "groups"))
    return {"strides": [stride], "dilations": [dilation], "group": groups}


def _bias(g: Graph, options: dict[str, Any]) -> list[Value]:
    return [] if options.get("bias") is None else [g.constant(options["bias"])]


def conv(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    weight, rows = options["weight"], options.get("padding_data")
    if weight.ndim == 2:
        weight = weight.reshape(
            -1, options["channels"] // options.get("groups", 1), weight.shape[1]
        )
    before, after = pads_of(weight.shape[0], options)
    mode = options.get("pad_mode", "constant").lower()
    if rows is not None:
        head, tail = rows[: max(before, 0)], rows[max(before, 0) :]
        ends = [g.filled(x, len(end), 0) + g.constant(end.T[None]) for end in (head, tail)]
        x = g.op("Concat", ends[0], x, ends[1], axis=2)
        before, after = min(before, 0), min(after, 0)
    if mode != "constant" or min(before, after) < 0:
        x, before, after = pad(g, x, before, after, mode), 0, 0
    arrays = g.constant(weight.swapaxes(0, 2)), *_bias(g, options)
    y = g.op("Conv", x, *arrays, pads=[before, after], **_geometry(options))
    return activation(g, y, options)


def conv_transpose(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    taps, channels, _ = options["weight"].shape
    groups, before, after = (
        options.get("groups", 1),
        options.get("padding", 0),
        options.get("padding_end"),
    )
    weight = options["weight"].reshape(taps, channels, groups, -1).swapaxes(0, 2).swapaxes(2, 3)
    y = g.op(
        "ConvTranspose",
        x,
        g.constant(weight.reshape(groups * channels, -1, taps)),
        *_bias(g, options),
        pads=[before, before if after is None else after],
        output_padding=[options.get("output_padding", 0)],
        **_geometry(options),
    )
    return activation(g, y, options)


def moments(g: Graph, x: Value, axis: int) -> tuple[Value, Value]:
    """The deviations from the mean, and the variance."""
    x = x - g.cut(x, axis, 0, 1)  # so that a constant has no deviation, however the mean rounds
    deviations = x - g.op("ReduceMean", x, [axis])
    return deviations, g.op("ReduceMean", deviations * deviations, [axis])


def count_rows(g: Graph, x: Value) -> Value:
    """The length, as a float."""
    return g.op("ReduceSum", g.filled(g.cut(x, 1, 0, 1), g.length(x), 1), [2])


def norm(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    deviations, variance = moments(g, x, 1 if options["kind"].lower() == "layer" else 2)
    epsilon = options.get("epsilon")
    y = deviations / g.op("Sqrt", variance + (1e-5 if epsilon is None else epsilon))
    if options.get("weight") is not None:
        y = y * g.constant(options["weight"][:, None])
    return y if options.get("bias") is None else y + g.constant(options["bias"][:, None])


def pool(g: Graph, x: Value, options: dict[str, Any]) -> Value:
    """It gives one row."""
    kind = options["pool_type"].lower()
    if kind in ("first", "last"):
        return g.cut(x, 2, 0, 1) if kind == "first" else g.cut(x, 2, -1, None)
    if kind == "std":
        return g.op("Sqrt", moments(g, x, 2)[1])
    y = g.op({"max": "ReduceMax", "average": "ReduceMean"}.get(kind, "ReduceSum"), x, [2])
    return y / g.op("Sqrt", count_rows(g, x)) if kind == "sqrt" else y
