"""A mistake raises the usual exception, with a message that names it."""

import numpy as np
import pytest

import seqwave as sw

X = np.zeros(32, np.float32)
ROWS = np.zeros((6, 2), np.float32)
WEIGHT = np.zeros((3, 2, 4), np.float32)
CLIPS = sw.Ragged(X, [0, 2, 32])
SPECTRUM = np.zeros((5, 4), np.complex64)
SPECTRA = sw.Ragged(SPECTRUM.T, [0, 1, 4])

MISTAKES = [
    (TypeError, "list", lambda: sw.stft([1.0, 2.0], 2)),
    (TypeError, "int32", lambda: sw.stft(X.astype(np.int32), 8)),
    (TypeError, "object", lambda: sw.stft(X.astype(object), 8)),
    (TypeError, "masked", lambda: sw.stft(np.ma.masked_array(X), 8)),
    (TypeError, "n_fft", lambda: sw.stft(X, 8.0)),
    (TypeError, "n_fft", lambda: sw.stft(X, True)),
    (TypeError, "hop_length", lambda: sw.stft(X, 8, [2])),
    (TypeError, "center", lambda: sw.stft(X, 8, center="False")),
    (TypeError, "pad_mode", lambda: sw.stft(X, 8, pad_mode=None)),
    (TypeError, "window", lambda: sw.stft(X, 8, window=np.hanning)),
    (ValueError, "n_fft", lambda: sw.stft(X, 0)),
    (ValueError, "n_fft", lambda: sw.Stft(2**20 + 1)),
    (ValueError, "n_fft", lambda: sw.stft(X, 2**64)),
    (ValueError, "hop_length", lambda: sw.stft(X, 8, -(2**63))),
    (ValueError, "hann", lambda: sw.stft(X, 8, window="han")),
    (ValueError, "window", lambda: sw.stft(X, 8, window="hann\0")),
    (ValueError, "window", lambda: sw.stft(X, 8, window="é" * 999)),
    (ValueError, "window", lambda: sw.stft(X, 8, 2, 8, X[:7])),
    (ValueError, "rank 0", lambda: sw.stft(np.float32(1), 8)),
    (ValueError, "rank 9", lambda: sw.stft(X.reshape([1] * 8 + [32]), 8)),
    (ValueError, "n_fft", lambda: sw.stft(X, 64, center=False)),
    (ValueError, "time_major", lambda: sw.stft(CLIPS, 8, time_major=False)),
    (ValueError, "onesided", lambda: sw.stft(SPECTRUM, 2, onesided=True)),
    (MemoryError, "", lambda: sw.stft(np.broadcast_to(X[:1], 2**45), 1024, 1)),
    (ValueError, "hop", lambda: sw.Istft(8, 8, window="hann")),
    (ValueError, "length", lambda: sw.istft(SPECTRUM, 8, length=-1)),
    (TypeError, "length", lambda: sw.istft(SPECTRUM, 8, length=1.5)),
    (ValueError, "dense", lambda: sw.istft(SPECTRUM, 8, length=[3])),
    (ValueError, "2 clips", lambda: sw.istft(SPECTRA, 8, length=[3])),
    (ValueError, r"length\[1\]", lambda: sw.istft(SPECTRA, 8, length=[3, -1])),
    (MemoryError, "", lambda: sw.istft(SPECTRUM, 8, length=2**62)),
    (MemoryError, "", lambda: sw.istft(SPECTRA, 8, length=2**62)),
    (ValueError, "symmetric", lambda: sw.mirror_pad(X, [[1, 1]], "wrap")),
    (ValueError, "-1", lambda: sw.mirror_pad(X, [[-1, 1]])),
    (ValueError, "paddings", lambda: sw.mirror_pad(X, [1, 1])),
    (ValueError, "paddings", lambda: sw.mirror_pad(ROWS, [[1, 1], [1]])),
    (ValueError, "rank", lambda: sw.mirror_pad(ROWS, [[1, 1]])),
    (ValueError, "rank", lambda: sw.mirror_pad(X, [[0, 0]] * 99)),
    (ValueError, "sequence 0", lambda: sw.mirror_pad(CLIPS, [[2, 2]])),
    (TypeError, "paddings", lambda: sw.mirror_pad(X, [[1.0, 1.0]])),
    (MemoryError, "", lambda: sw.mirror_pad(X, [[2**50, 0]], repeat=True)),
    (TypeError, "weight", lambda: sw.sequence_conv(ROWS, None)),
    (TypeError, "float64", lambda: sw.sequence_conv(ROWS, WEIGHT.astype(float))),
    (TypeError, "bias", lambda: sw.sequence_conv(ROWS, WEIGHT, np.zeros(4))),
    (TypeError, "act_param", lambda: sw.sequence_conv(ROWS, WEIGHT, act="elu", act_param="1")),
    (ValueError, "bias", lambda: sw.sequence_conv(ROWS, WEIGHT, X)),
    (ValueError, "softmax", lambda: sw.sequence_conv(ROWS, WEIGHT, act="glu")),
    (ValueError, "stride", lambda: sw.SequenceConv(WEIGHT, stride=0)),
    (ValueError, "weight", lambda: sw.SequenceConv(ROWS)),
    (ValueError, "average", lambda: sw.sequence_pool(ROWS, "mean")),
    (ValueError, "wisper", lambda: sw.Features("wisper")),
    (ValueError, "nmels", lambda: sw.Features("whisper", nmels=80)),
    (ValueError, "f_max", lambda: sw.Features("whisper", f_max=8001)),
    (ValueError, "log", lambda: sw.Features("whisper", log="ln\nn_mels=3")),
    (TypeError, "with_values", lambda: CLIPS.to("cpu")),
    (ValueError, "fill", lambda: sw.Ragged(np.ones(1, "int16"), [0, 1]).to_padded(float("inf"))),
    (TypeError, "n_mels", lambda: sw.Features("whisper", n_mels=80.5)),
    (TypeError, "with_values", lambda: CLIPS.to("cpu")),
    (ValueError, "fill", lambda: sw.Ragged(np.ones(1, "int16"), [0, 1]).to_padded(float("inf"))),
    (TypeError, "n_mels", lambda: sw.Features("whisper", n_mels=[80])),
    (ValueError, "dynamic_range", lambda: sw.Features("whisper").stream()),
    (ValueError, "clip_norm", lambda: sw.Features("nemo").stream()),
    (ValueError, "pad_to", lambda: sw.Features("kaldi", pad_to=999).stream()),
    (ValueError, "pad_to", lambda: sw.Features("whisper", pad_to=16)(X)),
    (ValueError, "version", lambda: sw.Features.from_settings("version=999\n")),
    (ValueError, "threads", lambda: sw.set_num_threads(-1)),
    (ValueError, "threads", lambda: sw.set_num_threads(2**32 + 1)),
]


@pytest.mark.parametrize(("error", "message", "call"), MISTAKES)
def test_mistake(error, message, call):
    with pytest.raises(error, match=message or None):
        call()


ODD_VALUES = [
    None, True, -1, 0, 1, 2**31, 2**62, 2**63 - 1, 1 - 2**63, 10**30, 0.5, float("nan"), 1j, "",
    "relu", "\ud800", b"x", [], [[]], [1, 2], {}, object(), np.array(2), np.zeros(0, np.float32),
    np.zeros((0, 0), np.float32), np.zeros((2, 0, 3), np.float32), np.zeros(3, "V0"),
    np.zeros(3, "M8[s]"), np.zeros([1] * 9, np.float32), X, ROWS, SPECTRUM, CLIPS,
]  # fmt: skip
TRANSFORM = dict.fromkeys(["hop_length", "win_length", "window", "onesided", "time_major"])
CONVOLUTION = dict.fromkeys(["bias", "padding_start", "padding_end", "padding_data", "act_param"])
CONVOLUTION |= {"weight": WEIGHT, "act": "elu", "stride": 1, "dilation": 1, "groups": 1}
FEATURES = {"n_mels": 8, "n_fft": 400, "hop_length": 160, "window": "hann", "filterbank": None}
FEATURES |= {"sample_rate": 16000, "f_min": 0, "dynamic_range": 80, "dtype": "float32"}


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (sw.Ragged, {"values": X, "offsets": [0, 32]}),
        (sw.mirror_pad, {"x": X, "paddings": [[1, 1]], "mode": "reflect", "out": None}),
        (sw.stft, {"x": X, "n_fft": 8, "out": None, **TRANSFORM}),
        (sw.istft, {"spec": SPECTRUM, "n_fft": 8, **TRANSFORM}),
        (sw.SequenceConv, CONVOLUTION),
        (sw.sequence_conv, {"x": ROWS[:0], "out": None, **CONVOLUTION}),
        (sw.sequence_pool, {"x": ROWS, "pool_type": "max", "pad_value": 0}),
        (sw.Features, {"preset": "whisper", **FEATURES}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_any_value_in_any_place_works_or_raises_a_usual_exception(function, arguments):
    function(**arguments)
    refused = 0
    for name in arguments:
        for value in ODD_VALUES:
            try:
                function(**(arguments | {name: value}))
            except (TypeError, ValueError, MemoryError):
                refused += 1
    assert refused > len(arguments) * len(ODD_VALUES) / 2
