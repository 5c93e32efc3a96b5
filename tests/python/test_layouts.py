"""However an array lies in memory, the result has the same bits."""

import array
import sys
import tracemalloc

import numpy as np
import pytest
from signals import assert_same_bits, noise

import seqwave as sw


def filled(target, x):
    target[...] = x
    return target


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "gapped": lambda x: np.repeat(x, 3, axis=-1)[..., 1::3],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": lambda x: filled(np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), 1), x),
    "field": lambda x: filled(np.zeros(x.shape, [("x", x.dtype), ("gap", "u4")])["x"], x),
}
GENERATOR = np.random.default_rng(0)
WEIGHT = noise(GENERATOR, (3, 4, 5))
# A call that takes `out`, and the shape and type of its input.
CALLS = {
    "mirror_pad": (lambda x, **out: sw.mirror_pad(x, [[1, 0], [2, 3]], **out), (3, 5), "c8"),
    "stft": (lambda x, **out: sw.stft(x, 16, window="hann", **out), (2, 100), "f4"),
    "istft": (lambda x, **out: sw.Istft(16)(x, **out), (2, 9, 20), "c8"),
    "features": (lambda x, **out: sw.Features("whisper")(x, **out), (2, 1000), "f4"),
    "conv": (lambda x, **out: sw.sequence_conv(x, WEIGHT, **out), (2, 9, 4), "f4"),
}


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), read_only], ids=[*LAYOUTS, "read_only"])
class TestInputs:
    @pytest.mark.parametrize("name", CALLS)
    def test_input(self, rng, name, layout):
        call, shape, dtype = CALLS[name]
        x = noise(rng, shape, dtype)
        assert_same_bits(call(layout(x)), call(x))

    def test_other_arrays(self, rng, layout):
        x, window, bias = noise(rng, (9, 4)), noise(rng, 4), noise(rng, 5)
        spectrum, y = sw.stft(x, 4, window=window), sw.sequence_conv(x, WEIGHT, bias)
        assert_same_bits(sw.stft(x, 4, window=layout(window)), spectrum)
        assert_same_bits(sw.Stft(4, window=layout(window))(x), spectrum)
        assert_same_bits(sw.sequence_conv(x, layout(WEIGHT), layout(bias)), y)
        assert_same_bits(sw.SequenceConv(layout(WEIGHT), layout(bias))(x), y)
        pooled = sw.sequence_pool(sw.Ragged(x, [0, 2, 9]), "sum")
        assert_same_bits(sw.sequence_pool(sw.Ragged(layout(x), [0, 2, 9]), "sum"), pooled)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", CALLS)
def test_out(rng, name, layout):
    call, shape, dtype = CALLS[name]
    x = noise(rng, shape, dtype)
    expected = call(x)
    out = LAYOUTS[layout](np.full_like(expected, np.nan))
    assert call(x, out=out) is out
    assert_same_bits(out.astype(expected.dtype), expected)


@pytest.mark.parametrize("name", CALLS)
def test_refused_out_is_untouched(rng, name):
    call, shape, dtype = CALLS[name]
    x = noise(rng, shape, dtype)
    blank = np.zeros_like(call(x))
    for out, error, message in [
        (read_only(blank), ValueError, "read-only"),
        (read_only(LAYOUTS["swapped"](blank)), ValueError, "read-only"),
        (blank[..., 1:], ValueError, "shape"),
        (np.zeros(blank.shape, np.int8), TypeError, "int8"),
    ]:
        with pytest.raises(error, match=message):
            call(x, out=out)
        assert not out.any()


def test_out_may_not_overlap_the_input():
    x = np.arange(8.0)
    with pytest.raises(ValueError, match="overlaps"):
        sw.mirror_pad(x[:6], [[1, 1]], out=x)


def test_ragged_out(rng):
    clips = sw.Ragged(noise(rng, 30), [0, 10, 30])
    expected = sw.stft(clips, 8)
    out = expected.with_values(np.zeros_like(expected.values))
    assert sw.stft(clips, 8, out=out) is out
    assert_same_bits(out, expected)
    values = np.zeros_like(expected.values)
    result = sw.stft(clips, 8, out=values)
    assert result.values is values
    assert_same_bits(result, expected)
    with pytest.raises(ValueError, match="offsets"):
        sw.stft(clips, 8, out=sw.Ragged(values, [0, 1, len(values)]))


def test_broadcast_input(rng):
    x = np.broadcast_to(noise(rng, 50), (3, 50))
    assert_same_bits(sw.stft(x, 8), sw.stft(x.copy(), 8))


def test_int16_is_read_as_a_fraction(rng):
    pcm = rng.integers(-32768, 32768, 1000, np.int16)
    for plan in (sw.Stft(64), sw.Features("kaldi")):
        assert_same_bits(plan(pcm), plan(pcm / np.float32(32768)))


class Foreign:
    """Exports a copy, as DLPack allows."""

    def __init__(self, x, device_type=1):
        self.x, self.device_type = x, device_type

    def __dlpack__(self, **options):
        return self.x.copy().__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device_type, 0


def test_memory_of_other_libraries(rng):
    x = noise(rng, 50)
    for other in (array.array("f", x), memoryview(x), Foreign(x)):
        assert_same_bits(sw.stft(other, 8), sw.stft(x, 8))
    assert sw.Ragged(x, Foreign(np.array([0, 20, 50]))).lengths.tolist() == [20, 30]


def test_no_result_is_lost_in_an_exported_copy():
    x, out = np.arange(3.0), array.array("d", [0] * 5)
    with pytest.raises(TypeError, match="out is of type Foreign"):
        sw.mirror_pad(x, [[1, 1]], out=Foreign(np.zeros(5)))
    assert sw.mirror_pad(x, [[1, 1]], out=out).tolist() == [1, 0, 1, 2, 1]


def test_what_dlpack_cannot_give_is_named():
    for cuda_or_managed in (2, 13):
        with pytest.raises(ValueError, match=r"window is of type Foreign .* host memory"):
            sw.stft(np.ones(8), 4, window=Foreign(np.ones(4), cuda_or_managed))
    with pytest.raises(TypeError, match=r"x cannot be viewed .* byte order"):
        sw.stft(Foreign(LAYOUTS["swapped"](np.ones(8))), 4)
    with pytest.raises(TypeError, match="x is of type Deviceless"):
        sw.stft(type("Deviceless", (), {"__dlpack__": np.ones(8).__dlpack__})(), 4)


def test_strided_input_is_not_copied():
    x = np.zeros(2**20, np.float32)[::-2]
    out = np.empty(len(x) + 2, np.float32)
    tracemalloc.start()
    sw.mirror_pad(x, [[1, 1]], out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 20


def test_large_results_start_on_a_cache_line():
    for length in range(2**16, 2**16 + 8):
        result = sw.mirror_pad(np.zeros(length, np.float32), [[1, 1]])
        assert result.ctypes.data % 64 == 0
        assert result.flags.c_contiguous and result.flags.writeable


def test_no_reference_is_kept(rng):
    x, window = noise(rng, 50), noise(rng, 8)
    before = sys.getrefcount(x), sys.getrefcount(window)
    sw.stft(sw.Ragged(x, [0, 50]), 8, window=window)
    sw.Stft(8, window=window).stream().push(x)
    assert (sys.getrefcount(x), sys.getrefcount(window)) == before
