"""Plans, their cache, their pickles and their streams."""

import copy
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from signals import PRESETS, STREAMABLE, alone, assert_same_bits, noise, streamed

import seqwave as sw
from seqwave import _operator

WINDOW = np.hamming(48)
WEIGHT = noise(np.random.default_rng(0), (4, 3, 6))
# How to make a plan, and the shape and type of a sequence for it.
PLANS = {
    "stft": (lambda: sw.Stft(64, 20, window=WINDOW), (900,), "float32"),
    "stft64": (lambda: sw.Stft(30, 7, pad_mode="symmetric"), (900,), "float64"),
    "istft": (lambda: sw.Istft(64, 20, window=WINDOW), (40, 33), "complex64"),
    "istft128": (lambda: sw.Istft(30, 7, window="hann", length=300), (40, 16), "complex128"),
    "features": (lambda: sw.Features("kaldi", snip_edges=False), (3000,), "float32"),
    "conv": (lambda: sw.SequenceConv(WEIGHT, WEIGHT[0, 0], stride=2, act="gelu"), (50, 3), "f4"),
}


@pytest.fixture(params=PLANS)
def case(request, rng):
    make, shape, dtype = PLANS[request.param]
    return make(), noise(rng, shape, dtype)


def test_copies_give_the_same_bits(case):
    plan, x = case
    expected = alone(plan, x)
    for twin in (pickle.loads(pickle.dumps(plan)), copy.deepcopy(plan)):
        assert repr(twin) == repr(plan)
        assert_same_bits(alone(twin, x), expected)


def test_pickle_of_a_later_format_is_refused(case):
    plan, _ = case
    with pytest.raises(ValueError, match="format version 2"):
        plan.__setstate__(plan.__getstate__() | {"version": 2})


def test_threads_share_a_plan(case):
    plan, x = case
    inputs = [x * scale for scale in range(1, 65)]
    expected = [alone(plan, x) for x in inputs]
    shared = copy.copy(plan)  # its C plans are not made yet, so the threads race for that too
    with ThreadPoolExecutor(4) as pool:
        for i, result in enumerate(pool.map(lambda x: alone(shared, x), inputs)):
            assert_same_bits(result, expected[i])


def test_any_chunks_give_the_offline_bits(case, rng):
    plan, x = case
    for length in (0, 1, 2, len(x) // 3, len(x)):
        for _ in range(5):
            assert_same_bits(streamed(plan, x[:length], rng), alone(plan, x[:length]))


def test_push_after_flush_needs_a_reset(case):
    plan, x = case
    stream = plan.stream()
    first = stream.push(x), stream.flush()
    with pytest.raises(ValueError, match="reset"):
        stream.push(x)
    stream.reset()
    assert_same_bits(stream.push(x), first[0])
    assert_same_bits(stream.flush(), first[1])


def test_refused_chunk_consumes_nothing(case):
    plan, x = case
    stream = plan.stream()
    rows = [stream.push(x[:5])]
    with pytest.raises(TypeError, match="int8"):
        stream.push(np.zeros(x.shape, np.int8))
    with pytest.raises((TypeError, ValueError)):
        stream.push(x[None])
    rows += [stream.push(x[5:]), stream.flush()]
    assert_same_bits(np.concatenate(rows), alone(plan, x))


def test_stream_takes_its_precision_from_the_first_samples(rng):
    plan, x = sw.Stft(8), noise(rng, 20)
    stream = plan.stream()
    stream.push(np.array([]))
    assert stream.push(x).dtype == np.complex64
    with pytest.raises(TypeError, match="float64"):
        stream.push(x.astype(float))
    stream.reset()
    assert stream.push(x.astype(float)).dtype == np.complex128


def test_istft_stream_is_flushed_to_a_length(rng):
    plan, frames = sw.Istft(16), noise(rng, (10, 9), "complex64")
    assert_same_bits(streamed(plan, frames, rng, length=39), plan(frames.T, length=39))


@pytest.mark.parametrize("length", [0, 10, 300])
@pytest.mark.parametrize("bins", [9, 16])
def test_istft_stream_keeps_to_the_plans_length_with_either_sidedness(rng, length, bins):
    plan, frames = sw.Istft(16, length=length), noise(rng, (40, bins), "complex64")
    assert_same_bits(streamed(plan, frames, rng), plan(frames.T))


def test_the_furthest_padding_start_reads_only_zeros(rng):
    y = sw.sequence_conv(noise(rng, (4, 3)), np.ones((3, 3, 2), "float32"), padding_start=2**56)
    assert y.tolist() == [[0, 0]] * 4


def test_plans_copy_their_arrays(rng):
    x, window, weight = noise(rng, (9, 3), "float64"), np.ones(2), np.ones((2, 3, 1))
    expected = sw.stft(x, 2, window=window), sw.sequence_conv(x, weight)
    plans = sw.Stft(2, window=window), sw.SequenceConv(weight)
    window[:] = weight[:] = 0
    for plan, wanted in zip(plans, expected, strict=True):
        assert_same_bits(plan(x), wanted)


def test_functions_read_their_arrays_on_every_call(rng):
    x, window, weight = noise(rng, (9, 3)), np.ones(2), WEIGHT.copy()
    spectrum, y = sw.stft(x, 2, window=window), sw.sequence_conv(x, weight)
    samples = sw.istft(spectrum, 2, window=window)
    window *= 2
    weight *= 2
    assert_same_bits(sw.stft(x, 2, window=window), spectrum + spectrum)
    assert_same_bits(sw.sequence_conv(x, weight), y * 2)
    assert_same_bits(sw.istft(spectrum, 2, window=window), samples / 2)


def test_cache_is_reused_and_bounded(rng):
    x, cache = noise(rng, 99), _operator._cached_plan
    cache.cache_clear()
    for n_fft in (8, np.int32(8), np.array(8)):
        sw.stft(x, n_fft, window=noise(rng, 8))
    assert cache.cache_info().misses == 1
    for n_fft in range(1, 99):
        sw.stft(x, n_fft)
    assert cache.cache_info().currsize == _operator.CACHED_PLANS


@pytest.mark.parametrize("preset", PRESETS)
def test_settings_give_the_same_bits(preset, rng, tmp_path):
    plan, x = sw.Features(preset, f_min=np.float32(33.3), n_mels=np.int64(20)), noise(rng, 5000)
    plan.save(tmp_path / "settings.txt")
    loaded = sw.Features.load(tmp_path / "settings.txt")
    assert loaded.settings == plan.settings
    assert_same_bits(loaded(x), plan(x))
    live = sw.Features.from_settings(plan.settings, **STREAMABLE)
    assert_same_bits(streamed(live, x, rng), alone(live, x))


def test_an_endless_settings_file_is_read_only_up_to_the_limit():
    with subprocess.Popen(["yes", "# a comment"], stdout=subprocess.PIPE) as writer:
        with pytest.raises(ValueError, match=str(2**28)):
            sw.Features.load(f"/dev/fd/{writer.stdout.fileno()}")
        writer.kill()


def test_own_window_and_filterbank_are_used_and_saved(rng):
    x, window, bank = noise(rng, 900), rng.uniform(size=400), rng.uniform(size=(5, 201))
    plan = sw.Features("torchaudio", window=window, filterbank=bank, dtype=float)
    expected = bank @ abs(sw.stft(x.astype(float), 400, 200, window=window)) ** 2
    np.testing.assert_allclose(plan(x), expected, rtol=1e-12)
    assert_same_bits(plan.filterbank(np.float64), bank)
    assert_same_bits(sw.Features.from_settings(plan.settings)(x), plan(x))


def test_features_describe_themselves():
    plan = sw.Features("kaldi", sample_rate=8000, dtype="float16")
    assert (plan.sample_rate, plan.n_fft, plan.hop_length, plan.bands) == (8000, 256, 80, 23)
    assert (plan.time_major, plan.dtype, plan.filterbank().shape) == (True, "float16", (23, 129))


@pytest.mark.parametrize(
    ("preset", "overrides", "line"),
    [
        ("whisper", {"frame_shift_ms": 20}, "hop_length=320"),
        ("whisper", {"frame_shift_ms": 20, "hop_length": 100}, "hop_length=100"),
        ("nemo", {"frame_length_ms": 20}, "win_length=320"),
        ("librosa", {"hop_length": None, "n_fft": 1024}, "hop_length=256"),
        ("librosa", {"power": 1.0}, "power=1"),
        ("kaldi", {"remove_dc": None}, "remove_dc=false"),
    ],
)
def test_overrides_take_effect(preset, overrides, line):
    assert line in sw.Features(preset, **overrides).settings.splitlines()


def test_settings_cut_inside_the_last_number_are_refused():
    settings = sw.Features("torchaudio", n_fft=2, filterbank=np.array([[1, 0.123456]])).settings
    with pytest.raises(ValueError, match="cut short"):
        sw.Features.from_settings(settings[:-6])


def test_own_arrays_become_text_only_when_the_settings_are_read(rng, monkeypatch):
    window, filterbank, x = noise(rng, 400), abs(noise(rng, (5, 201))), noise(rng, 999)
    with monkeypatch.context() as patch:
        patch.delattr(sw._core, "features_settings")
        plan = sw.Features("whisper", window=window, filterbank=filterbank)
        expected, pickled = plan(x), pickle.dumps(plan)
    window[:] = filterbank[:] = 0
    loaded = sw.Features.from_settings("# a comment\n" + plan.settings)
    assert loaded.settings == plan.settings and pickle.dumps(plan) == pickled
    for other in (loaded, pickle.loads(pickled), pickle.loads(pickle.dumps(loaded))):
        assert_same_bits(other(x), expected)


def test_a_function_sees_a_change_in_an_array_that_its_plan_copied(rng):
    spectrum, window = sw.stft(noise(rng, 99), 8), np.ones(8, np.float32)
    for window[3] in (1, 2, 1):
        assert_same_bits(sw.istft(spectrum, 8, window=window), sw.Istft(8, window=window)(spectrum))


def test_a_result_of_many_huge_pages():
    x = np.arange(2**23 + 5, dtype=np.int32)
    assert np.array_equal(sw.mirror_pad(x, [[3, 2]]), np.pad(x, (3, 2), "reflect"))
