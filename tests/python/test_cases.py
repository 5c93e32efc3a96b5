"""Small inputs for which similar libraries have given wrong answers."""

import numpy as np
import pytest
from signals import assert_same_bits, noise

import seqwave as sw


def f(*values):
    return np.array(values, np.float32)


def col(*values):
    return f(*values)[:, None]


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_last_frame_does_not_see_the_batch():
    batch = sw.Ragged.from_list([f(1, 2, 3, 4), f(*range(8))])
    close(sw.stft(batch, 4, 2)[0][-1], [12, -2j, 0])


@pytest.mark.parametrize(
    ("taps", "start", "expected"),
    [
        ((1, 10, 100), None, [210, 321, 32, 40]),
        ((1, 10, 100), -2, [100, 210, 321, 400]),
        ((1, 10, 100, 1000), None, [2100, 3210, 321, 400]),
    ],
    ids=["centred", "causal", "even"],
)
def test_convolution_stays_inside_its_sequence(taps, start, expected):
    y = sw.sequence_conv(sw.Ragged(col(1, 2, 3, 4), [0, 3, 4]), col(*taps), padding_start=start)
    assert y.values.ravel().tolist() == expected


def test_clip_shorter_than_the_centre_pad_keeps_folding():
    close(sw.stft(f(1, 2, 3), 8, 2, time_major=True), [[16, 0, -4, 0, 0], [16, 0, 4, 0, 0]])


def test_pads_at_and_past_the_limit():
    assert sw.mirror_pad(f(1, 2, 3), [[3, 0]], "symmetric").tolist() == [3, 2, 1, 1, 2, 3]
    assert sw.mirror_pad(f(1, 2, 3), [[3, 0]], repeat=True).tolist() == [2, 3, 2, 1, 2, 3]
    with pytest.raises(ValueError, match="axis 0"):
        sw.mirror_pad(f(1, 2, 3), [[3, 0]])


def test_odd_size_has_no_extra_frame():
    close(sw.stft(f(1, 2, 3, 4, 5, 6), 3, 2)[0], [5, 9, 15])


@pytest.mark.parametrize(
    ("align", "expected"),
    [("center", [[5, -3 - 2j, 1], [9, -5 - 4j, 1]]), ("left", [[3, 1 - 2j, -1], [7, 3 - 4j, -1]])],
)
def test_short_window_sits_where_asked(align, expected):
    x = f(1, 2, 3, 4, 5, 6)
    close(sw.stft(x, 4, 2, 2, center=False, time_major=True, window_align=align), expected)


def test_strided_view_is_read_by_its_strides():
    close(sw.stft(f(*range(8))[::2], 4, 4, center=False).ravel(), [12, -4 + 4j, -4])


def test_whisper_floor_is_each_clips_own():
    tone = np.sin(np.arange(16000, dtype=np.float32))
    close(sw.Features("whisper")(np.stack([tone, np.zeros_like(tone)]))[1], -1.5)


def test_whisper_frames_are_centred_on_multiples_of_the_hop():
    impulse = np.zeros(3200, np.float32)
    impulse[1600] = 1
    mels = sw.Features("whisper")(impulse)
    assert mels.sum(axis=0).argmax() == 10
    close(mels[:, 9], mels[:, 11])


def test_normalising_one_frame_gives_zeros(rng):
    assert sw.Features("nemo")(noise(rng, 200)).tolist() == [[0]] * 80


def test_half_precision_rounds_only_the_final_value(rng):
    x = noise(rng, 4000)  # times 32768, its power is far past float16's largest value
    expected = sw.Features("kaldi")(x).astype(np.float16)
    assert np.isfinite(expected).all()
    assert_same_bits(sw.Features("kaldi", dtype=np.float16)(x), expected)


def test_istft_returns_the_length_that_is_asked_for(rng):
    x = noise(rng, 5119)
    spectrum = sw.stft(x, 4096, 1024, window="hann")
    assert sw.istft(spectrum, 4096, 1024, window="hann").shape == (4096,)
    close(sw.istft(spectrum, 4096, 1024, window="hann", length=5119), x)


def test_batch_of_more_than_65535_sequences(rng):
    x = noise(rng, (70000, 4))
    spectra = sw.stft(sw.Ragged(x.ravel(), np.arange(70001) * 4), 4, center=False)
    close(spectra.values, np.fft.rfft(x))


def test_view_that_reaches_past_2_to_the_31_elements():
    memory = np.zeros(2**31 + 2, np.uint8)  # only two pages of it are ever touched
    memory[0], memory[-1] = 3, 7
    assert sw.mirror_pad(memory[:: 2**31 + 1], [[1, 1]]).tolist() == [7, 3, 7, 3]
