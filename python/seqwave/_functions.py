"""The operators as plain functions."""

from collections.abc import Sequence

from seqwave._arrays import adopt
from seqwave._dispatch import call
from seqwave._frameworks import Array
from seqwave._options import output_length, window_key
from seqwave._passes import values_of
from seqwave._ragged import Batch, Ragged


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
    return call("mirror_pad", x, {"paddings": paddings, "mode": mode, "repeat": repeat}, out=out)


def resample(
    x: Batch,
    orig_rate: int,
    new_rate: int,
    method: str = "hq",
    *,
    lowpass_filter_width: int | None = None,
    rolloff: float | None = None,
    resampling_method: str | None = None,
    beta: float | None = None,
    out: Array | Ragged | None = None,
) -> Batch:
    """Changes the sample rate of `x`, which is dense `[..., L]` or ragged, and adds no delay.

    A clip gives `ceil(L * new_rate / orig_rate)` samples. int16 is read as value/32768, and gives
    float32. "hq" is flat within 0.01 dB up to 0.91 of the lower Nyquist frequency, and at least
    120 dB down from that frequency on. "torchaudio" has the numbers of
    `torchaudio.functional.resample`, and alone takes its four options, for which None is
    torchaudio's default. "scipy" has those of `scipy.signal.resample_poly`.

    >>> resample(np.zeros((2, 44100), np.float32), 44100, 16000).shape
    (2, 16000)
    >>> resample(Ragged(np.zeros(7, np.int16), [0, 3, 7]), 48000, 16000, "torchaudio")
    Ragged(float32 [3], lengths=[1, 2])
    """
    options = {
        "orig_rate": orig_rate,
        "new_rate": new_rate,
        "method": method,
        "lowpass_filter_width": lowpass_filter_width,
        "rolloff": rolloff,
        "resampling_method": resampling_method,
        "beta": beta,
    }
    return call("resample", x, options, out=out)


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
    `window` is a real or complex array, or "hann", "hamming", "blackman", "bartlett", "kaiser",
    "sine" (periodic, or with the suffix "_symmetric"), "povey", or "rectangular", as None is too.

    >>> stft(np.zeros(16000, np.float32), 400, 160, window="hann").shape
    (201, 101)
    >>> stft(Ragged(np.zeros(2400, np.float32), [0, 1600, 2400]), 400, 160)
    Ragged(complex64 [17, 201], lengths=[11,  6])
    """
    options = {
        "n_fft": n_fft,
        "hop_length": hop_length,
        "win_length": win_length,
        window_key(window): window,
        "center": center,
        "normalized": normalized,
        "onesided": onesided,
        "return_complex": return_complex,
        "window_align": window_align,
        "time_major": time_major,
        "pad_mode": pad_mode,
    }
    return call("stft", x, options, out=out)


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
    options = {
        "n_fft": n_fft,
        "hop_length": hop_length,
        "win_length": win_length,
        window_key(window): window,
        "center": center,
        "normalized": normalized,
        "onesided": onesided,
        "return_complex": return_complex,
        "window_align": window_align,
        "time_major": time_major,
    }
    return call("istft", spec, options, output_length(length))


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
    algorithm: str = "direct",
    pad_mode: str = "constant",
    out: Array | Ragged | None = None,
) -> Batch:
    """Convolves each sequence of `x`, which is ragged `[M, K]`, or dense `[T, K]` or `[B, T, K]`.

    `weight` is `[F, K/groups, N]`, or Paddle's `[F*K/groups, N]`. Output row `t` reads input rows
    from `t*stride + padding_start` on; outside its sequence it finds zeros, or `padding_data`,
    or what the `pad_mode` "reflect", "symmetric" or "replicate" puts there. By default the filter
    is centred and the length is kept. `act` is one of Paddle's activations, and `act_param`
    replaces its constant. `algorithm="fast"` uses fewer multiplications, and rounds differently.

    >>> x = Ragged(np.array([[1.0], [2.0], [3.0], [4.0]]), [0, 3, 4])
    >>> sequence_conv(x, np.array([[1.0], [10.0], [100.0]])).values.ravel().tolist()
    [210.0, 321.0, 32.0, 40.0]
    """
    (_, weight), (_, rows) = adopt("weight", weight), adopt("x", values_of(x))
    # Paddle's weight does not show how many taps it has, unless the channels are known.
    channels = rows.shape[-1] if rows.ndim and weight.ndim == 2 else None
    options = {
        "weight": weight,
        "bias": bias,
        "padding_data": padding_data,
        "channels": channels,
        "padding_start": padding_start,
        "padding_end": padding_end,
        "act": act,
        "act_param": act_param,
        "stride": stride,
        "dilation": dilation,
        "groups": groups,
        "algorithm": algorithm,
        "pad_mode": pad_mode,
    }
    return call("sequence_conv", x, options, out=out)


def sequence_conv_transpose(
    x: Batch,
    weight: Array,
    bias: Array | None = None,
    *,
    stride: int = 1,
    padding: int = 0,
    output_padding: int = 0,
    dilation: int = 1,
    groups: int = 1,
    act: str | None = None,
    act_param: float | None = None,
    algorithm: str = "direct",
    padding_end: int | None = None,
    out: Array | Ragged | None = None,
) -> Batch:
    """torch's `ConvTranspose1d` on each sequence of `x`: ragged `[M, K]`, `[T, K]` or `[B, T, K]`.

    `weight` is `[F, K/groups, N]`. Tap `j` of input row `t` is added to output row
    `t*stride + j*dilation - padding`. `padding_end` cuts another number of rows than `padding`
    from the end. `act`, `act_param` and `algorithm` are those of `sequence_conv`.

    >>> weight = np.array([1.0, 10.0, 100.0]).reshape(3, 1, 1)
    >>> sequence_conv_transpose(np.array([[1.0], [2.0]]), weight, stride=2).ravel().tolist()
    [1.0, 10.0, 102.0, 20.0, 200.0]
    """
    options = {
        "weight": weight,
        "bias": bias,
        "stride": stride,
        "padding": padding,
        "output_padding": output_padding,
        "dilation": dilation,
        "groups": groups,
        "act": act,
        "act_param": act_param,
        "algorithm": algorithm,
        "padding_end": padding_end,
    }
    return call("sequence_conv_transpose", x, options, out=out)


def sequence_norm(
    x: Batch,
    kind: str,
    weight: Array | None = None,
    bias: Array | None = None,
    epsilon: float = 1e-5,
    *,
    out: Array | Ragged | None = None,
) -> Batch:
    """Gives rows `[..., T, K]` a mean of 0 and a variance of 1, times `weight`, plus `bias`.

    The `kind` "layer" normalises each row, and "instance" each channel over its sequence.

    >>> x = Ragged(np.array([[1.0], [3.0], [8.0], [0.0]]), [0, 2, 4])
    >>> sequence_norm(x, "instance", epsilon=0).values.ravel().tolist()
    [-1.0, 1.0, 1.0, -1.0]
    """
    options = {"kind": kind, "weight": weight, "bias": bias, "epsilon": epsilon}
    return call("sequence_norm", x, options, out=out)


def sequence_pool(x: Array | Ragged, pool_type: str, pad_value: float = 0) -> Array:
    """Reduces each sequence to one row: ragged `[M, K]` or dense `[S, T, K]` gives `[S, K]`.

    `pool_type` is "sum", "average", "sqrt", "max", "first", "last" or "std", which divides by
    the length like NumPy's. An empty sequence gives `pad_value`. Of a batch with two LoD levels,
    the result is a Ragged with the first.

    >>> sequence_pool(Ragged(np.array([[1.0], [2.0], [4.0]]), [0, 2, 2, 3]), "sum", -1).tolist()
    [[3.0], [-1.0], [4.0]]
    """
    return call("sequence_pool", x, {"pool_type": pool_type, "pad_value": pad_value})
