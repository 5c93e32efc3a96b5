"""The operators as plain functions."""

from collections.abc import Sequence

from seqwave import _options
from seqwave._arrays import Constant, adopt, host_integers
from seqwave._dispatch import apply
from seqwave._frameworks import Array
from seqwave._operator import Operator
from seqwave._passes import Length, values_of
from seqwave._ragged import Batch, Ragged


def is_array_window(window: object) -> bool:
    return not (window is None or isinstance(window, str))


def window_constants(window: object) -> dict[str, Constant]:
    return {"window_values": Constant.of("window", window)} if is_array_window(window) else {}


def checked_length(length: object) -> Length:
    if length is None:
        return None
    if isinstance(length, Sequence) or getattr(length, "shape", None):
        return host_integers("length", length)
    if (samples := _options.integer("length", length)) < 0:
        raise ValueError(f"length is {samples}, but must not be negative")
    return samples


def _is_int_pair(pair: object) -> bool:
    return isinstance(pair, list | tuple) and [type(pad) for pad in pair] == [int, int]


def _paddings(paddings: object) -> tuple[tuple[int, int], ...]:
    # The usual form skips NumPy, which is slower and which torch.compile could not fold away.
    if isinstance(paddings, list | tuple) and paddings and all(map(_is_int_pair, paddings)):
        return tuple(
            (_options.integer("paddings", before), _options.integer("paddings", after))
            for before, after in paddings
        )
    pairs = host_integers("paddings", paddings)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"paddings has shape {list(pairs.shape)}, but must have shape [rank, 2]")
    return tuple((before, after) for before, after in pairs.tolist())


def padding_operator(paddings: object, mode: object, repeat: object) -> Operator:
    options = {
        "paddings": _paddings(paddings),
        "mode": _options.text("mode", mode),
        "repeat": _options.flag("repeat", repeat),
    }
    return Operator("mirror_pad", options)


def mirror_pad(
    x: Batch,
    paddings: Sequence[Sequence[int]] | Array,
    mode: str = "reflect",
    *,
    repeat: bool = False,
    out: Array | Ragged | None = None,
) -> Batch:
    """Pads `x` with its own mirror image.

    `paddings` is `[rank, 2]`: before and after, for each axis. In a ragged batch the first pair
    pads each sequence. "reflect" does not repeat the edge and takes pads up to `n - 1`;
    "symmetric" repeats it and takes up to `n`. `repeat=True` lifts the limit and keeps folding.

    >>> mirror_pad(np.array([1, 2, 3]), [[2, 1]]).tolist()
    [3, 2, 1, 2, 3, 2]
    >>> mirror_pad(Ragged(np.array([1, 2, 3]), [0, 2, 3]), [[1, 0]], "symmetric").values.tolist()
    [1, 1, 2, 3, 3]
    """
    return apply(padding_operator(paddings, mode, repeat), x, {}, out=out)


def stft(
    x: Batch,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: str | Array | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool = True,
    *,
    window_align: str = "center",
    time_major: bool | None = None,
    out: Array | Ragged | None = None,
) -> Batch:
    """The short-time Fourier transform, with the arguments and the numbers of `torch.stft`.

    Dense `[..., L]` gives `[..., bins, T]`, or `[..., T, bins]` with `time_major=True`. A ragged
    batch gives a ragged batch whose rows are frames. int16 samples are read as value/32768.
    `window` is an array, or "hann", "hamming", "blackman" (periodic, or with the suffix
    "_symmetric"), "povey", or "rectangular", which None means too.

    >>> stft(np.zeros(16000, np.float32), 400, 160, window="hann").shape
    (201, 101)
    >>> stft(Ragged(np.zeros(2400, np.float32), [0, 1600, 2400]), 400, 160)
    Ragged(complex64 [17, 201], lengths=[11,  6])
    """
    arrays = {}
    if is_array_window(window):
        _, arrays["window"] = adopt("window", window)
        if win_length is None and arrays["window"].ndim == 1:
            win_length = arrays["window"].shape[0]
    options = _options.transform(
        n_fft, hop_length, win_length, window, center, normalized, onesided, return_complex,
        window_align, time_major,
    )  # fmt: skip
    options["pad_mode"] = _options.text("pad_mode", pad_mode)
    return apply(Operator("stft", options), x, arrays, out=out)


def istft(
    spec: Batch,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: str | Array | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | Sequence[int] | Array | None = None,
    return_complex: bool = False,
    *,
    window_align: str = "center",
    time_major: bool | None = None,
) -> Batch:
    """The inverse of `stft`, with the arguments and the numbers of `torch.istft`.

    `length` is the number of samples, which for a ragged batch may differ from clip to clip. An
    array as the window costs a plan per call, which waits for a GPU; name it, or keep an `Istft`.

    >>> x = np.sin(np.arange(1000.0))
    >>> np.allclose(istft(stft(x, 64, window="hann"), 64, window="hann", length=1000), x)
    True
    """
    options = _options.transform(
        n_fft, hop_length, win_length, window, center, normalized, onesided, return_complex,
        window_align, time_major,
    )  # fmt: skip
    arrays = {"window": adopt("window", window)[1]} if is_array_window(window) else {}
    return apply(Operator("istft", options), spec, arrays, checked_length(length))


def sequence_conv(
    x: Batch,
    weight: Array,
    bias: Array | None = None,
    *,
    padding_start: int | None = None,
    padding_end: int | None = None,
    act: str | None = None,
    act_param: float | None = None,
    padding_data: Array | None = None,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    out: Array | Ragged | None = None,
) -> Batch:
    """Convolves each sequence of `x`, which is ragged `[M, K]`, or dense `[T, K]` or `[B, T, K]`.

    `weight` is `[F, K/groups, N]`, or Paddle's `[F*K/groups, N]`. Output row `t` reads input rows
    from `t*stride + padding_start` on; outside its sequence it finds zeros, or `padding_data`.
    By default the filter is centred and the length is kept. `act` is one of Paddle's activations,
    and `act_param` replaces its constant.

    >>> x = Ragged(np.array([[1.0], [2.0], [3.0], [4.0]]), [0, 3, 4])
    >>> sequence_conv(x, np.array([[1.0], [10.0], [100.0]])).values.ravel().tolist()
    [210.0, 321.0, 32.0, 40.0]
    """
    given = {"weight": weight, "bias": bias, "padding_data": padding_data}
    arrays = {
        role: adopt(role, array)[1]
        for role, array in given.items()
        if array is not None or role == "weight"
    }
    _, rows = adopt("x", values_of(x))
    channels = rows.shape[-1] if rows.ndim and arrays["weight"].ndim == 2 else None
    options = _options.convolution(
        channels, padding_start, padding_end, act, act_param, stride, dilation, groups
    )
    options["weight_shape"] = tuple(arrays["weight"].shape)
    return apply(Operator("sequence_conv", options), x, arrays, out=out)


def sequence_pool(x: Array | Ragged, pool_type: str, pad_value: float = 0) -> Array:
    """Reduces each sequence to one row: ragged `[M, K]` or dense `[S, T, K]` gives `[S, K]`.

    `pool_type` is "sum", "average", "sqrt", "max", "first" or "last". An empty sequence gives
    `pad_value`.

    >>> sequence_pool(Ragged(np.array([[1.0], [2.0], [4.0]]), [0, 2, 2, 3]), "sum", -1).tolist()
    [[3.0], [-1.0], [4.0]]
    """
    options = {
        "pool_type": _options.text("pool_type", pool_type),
        "pad_value": _options.real("pad_value", pad_value),
    }
    # Not cached: its plan costs nothing, and a key could not tell -0.0 from 0.0.
    return apply(Operator("sequence_pool", options, {}), x, {})
