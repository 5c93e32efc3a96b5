"""Each operator against its definition, written out in NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from signals import assert_same_bits, noise, relative_error

import seqwave as sw

generators = st.integers(0, 2**32).map(np.random.default_rng)
lengths = st.lists(st.integers(0, 70), min_size=1, max_size=5)
modes = st.sampled_from(["reflect", "symmetric"])
NUMPY_MODES = {"replicate": "edge"}


@settings(max_examples=60)
@given(st.data(), modes, st.sampled_from(["?", "i1", "u2", "f2", "f4", "i8", "c8", "c16"]))
def test_mirror_pad_is_numpys_pad(data, mode, dtype):
    x = data.draw(hnp.arrays(dtype, hnp.array_shapes(max_dims=4, max_side=4)))
    limits = [st.integers(0, n - (mode == "reflect")) for n in x.shape]
    paddings = data.draw(st.tuples(*(st.tuples(pad, pad) for pad in limits)))
    assert_same_bits(sw.mirror_pad(x, paddings, mode.upper()), np.pad(x, paddings, mode))


@given(generators, lengths, modes, st.integers(0, 9), st.integers(0, 9))
def test_ragged_mirror_pad_pads_each_sequence(rng, lengths, mode, before, after):
    clips = [noise(rng, (n, 2)) for n in lengths]
    paddings = [[before, after], [0, 0]]
    padded = sw.mirror_pad(sw.Ragged.from_list(clips), paddings, mode, repeat=True)
    for clip, result in zip(clips, padded, strict=True):
        assert_same_bits(result, np.pad(clip, paddings, mode) if len(clip) else clip)


@given(
    generators,
    lengths,
    st.integers(1, 48),
    st.integers(1, 20),
    st.sampled_from([None, "reflect", "symmetric", "constant", "replicate"]),
    st.sampled_from(["center", "left"]),
    st.sampled_from(["float32", "float64", "complex64", "complex128"]),
)
def test_stft_is_the_fft_of_each_frame(rng, lengths, n_fft, hop, pad_mode, align, dtype):
    window = rng.uniform(0.5, 1, rng.integers(1, n_fft + 1))
    left = (n_fft - len(window)) // 2 if align == "center" else 0
    placed = np.pad(window, (left, n_fft - len(window) - left))
    options = {"center": bool(pad_mode), "pad_mode": pad_mode or "reflect", "window_align": align}
    clips = sw.Ragged.from_list([noise(rng, n, dtype) for n in lengths])
    spectra = sw.stft(clips, n_fft, hop, window=window, onesided=False, **options)
    assert_same_bits(sw.Stft(n_fft, hop, window=window, onesided=False, **options)(clips), spectra)
    for x, spectrum in zip(clips, spectra, strict=True):
        if pad_mode and len(x):
            x = np.pad(x, n_fft // 2, NUMPY_MODES.get(pad_mode, pad_mode))
        frames = [x[start : start + n_fft] for start in range(0, len(x) - n_fft + 1, hop)]
        expected = np.fft.fft(np.reshape(frames, (-1, n_fft)) * placed)
        assert relative_error(spectrum, expected) < 20 * np.finfo(dtype).eps


@given(generators, lengths, st.integers(4, 48), st.booleans(), st.booleans())
def test_istft_undoes_stft(rng, lengths, n_fft, normalized, onesided):
    clips = sw.Ragged.from_list([noise(rng, n, "float64") for n in lengths])
    options = {"window": "hamming", "normalized": normalized, "onesided": onesided}
    restored = sw.istft(sw.stft(clips, n_fft, **options), n_fft, length=lengths, **options)
    assert restored.lengths.tolist() == lengths
    assert relative_error(restored.values, clips.values) < 1e-13


def convolve(x, weight, bias, start, end, stride, dilation, groups, padding_data):
    taps, _, filters = weight.shape
    rows = max(0, (len(x) - start + end - (taps - 1) * dilation - 1) // stride + 1) if len(x) else 0
    before = max(0, -start)
    extended = np.concatenate([padding_data[:before], x, padding_data[before:]])
    y = np.tile(bias, (rows, 1))
    for t in range(rows):
        patch = extended[before + t * stride + start + dilation * np.arange(taps)]
        parts = zip(np.split(patch, groups, 1), np.split(weight, groups, 2), strict=True)
        y[t] += np.concatenate([np.einsum("jk,jkc->c", v, w) for v, w in parts])
    return y.reshape(rows, filters)


@given(
    generators,
    lengths,
    st.tuples(*[st.integers(1, 4)] * 6),
    st.integers(-7, 3),
    st.integers(-3, 7),
    st.booleans(),
)
def test_sequence_conv_is_its_formula(rng, lengths, sizes, start, end, trainable_padding):
    taps, channels, filters, stride, dilation, groups = sizes
    clips = sw.Ragged.from_list([rng.normal(size=(n, channels * groups)) for n in lengths])
    weight = rng.normal(size=(taps, channels, filters * groups))
    bias = rng.normal(size=filters * groups)
    outside = rng.normal(size=(max(0, -start) + max(0, end), channels * groups)) * trainable_padding
    options = {
        "padding_start": start,
        "padding_end": end,
        "stride": stride,
        "dilation": dilation,
        "groups": groups,
        "padding_data": outside if trainable_padding else None,
    }
    result = sw.sequence_conv(clips, weight, bias, **options)
    assert_same_bits(sw.SequenceConv(weight, bias, **options)(clips), result)
    flat = weight.reshape(-1, filters * groups)
    assert_same_bits(sw.sequence_conv(clips, flat, bias, **options), result)
    for x, y in zip(clips, result, strict=True):
        expected = convolve(x, weight, bias, start, end, stride, dilation, groups, outside)
        assert relative_error(y, expected) < 1e-12


POOLS = {
    "sum": lambda x: x.sum(0),
    "average": lambda x: x.mean(0),
    "sqrt": lambda x: x.sum(0) / np.sqrt(len(x)),
    "max": lambda x: x.max(0),
    "first": lambda x: x[0],
    "last": lambda x: x[-1],
}


@given(generators, lengths, st.sampled_from(sorted(POOLS)))
def test_sequence_pool_reduces_each_sequence(rng, lengths, pool_type):
    clips = [rng.normal(size=(n, 3)) for n in lengths]
    expected = [POOLS[pool_type](x) if len(x) else [-2] * 3 for x in clips]
    pooled = sw.sequence_pool(sw.Ragged.from_list(clips), pool_type, -2)
    assert relative_error(pooled, expected) < 1e-13
