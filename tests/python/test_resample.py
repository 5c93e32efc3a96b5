"""resample and Resample. The tests in C compare them with their definition."""

import pickle

import numpy as np
import pytest
from signals import assert_same_bits, noise, run_python, streamed

import seqwave as sw

COMMON_RATES = [(48000, 16000), (44100, 16000), (8000, 16000), (22050, 16000), (16000, 44100)]
RANDOM_RATES = np.random.default_rng(0).integers(4000, 96000, (8, 2)).tolist()


def split_tone(orig_rate, new_rate, frequency, dtype):
    """Resamples a complex tone. Returns its gain, and the amplitude of all else that came out."""
    count = 1500 * orig_rate // min(orig_rate, new_rate)
    tone = np.exp(2j * np.pi * frequency / orig_rate * np.arange(count))
    real, imaginary = sw.resample(np.array([tone.real, tone.imag], dtype), orig_rate, new_rate)
    times = np.arange(len(real) // 10, len(real) * 9 // 10)
    steady = (real + 1j * imaginary)[times] * np.exp(-2j * np.pi * frequency / new_rate * times)
    return steady.mean(dtype=complex), steady.std()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("orig", "new"), [*COMMON_RATES, (48000, 44100), (2, 1), *RANDOM_RATES])
def test_hq_is_flat_adds_no_delay_and_lets_nothing_alias(orig, new, dtype, rng):
    nyquist = min(orig, new) / 2
    for share in [0, 0.91, 0.96, 0.9999, *rng.uniform(0, 1, 6)]:
        gain, rest = split_tone(orig, new, share * nyquist, dtype)
        assert rest < 1e-6, share
        assert abs(gain.imag) < 1e-6, share
        assert share > 0.91 or abs(20 * np.log10(gain.real)) < 0.01, share

    # Each stage's worst sidelobe lies just past its edge.
    edges = [*np.linspace(1, 1.02, 11), *np.linspace(1.48, 1.56, 9)]
    for share in [*edges, *rng.uniform(1, max(orig / new, 1), 8)]:
        if share * nyquist <= orig / 2 and orig > new:
            gain, rest = split_tone(orig, new, share * nyquist, dtype)
            assert np.hypot(abs(gain), rest) < 1e-6, share


@pytest.mark.parametrize("method", ["hq", "torchaudio", "scipy"])
def test_a_function_a_plan_a_pickle_a_batch_and_a_stream_agree(method, rng):
    x = rng.integers(-32768, 32768, (2, 5001), np.int16)
    plan, expected = sw.Resample(44100, 16000, method), sw.resample(x, 44100, 16000, method)
    assert (expected.shape, expected.dtype) == ((2, 1815), np.float32)
    assert_same_bits(plan(x / np.float32(32768)), expected)
    assert_same_bits(pickle.loads(pickle.dumps(plan))(x), expected)
    assert_same_bits(plan(sw.Ragged.from_list([x[0, :7], x[0, :0], x[1]]))[2], expected[1])
    assert_same_bits(streamed(plan, x[0], rng), expected[0])
    assert_same_bits(streamed(plan, x[0] / 32768, rng), plan(x[0] / 32768))


def test_features_resample_from_the_rate_of_a_call(rng):
    plan, x = sw.Features("kaldi"), sw.Ragged.from_list([noise(rng, 9000), noise(rng, 4410)])
    expected = plan(sw.resample(x, 44100, 16000))
    assert_same_bits(plan(x, sample_rate=44100), expected)
    assert_same_bits(pickle.loads(pickle.dumps(plan))(x[1], sample_rate=44100), expected[1])
    assert_same_bits(plan(x, sample_rate=16000), plan(x))
    with pytest.raises(ValueError, match="sample_rate is 0"):
        plan(x, sample_rate=0)


def test_a_pickle_keeps_torchaudios_options(rng):
    options = {"lowpass_filter_width": 9, "rolloff": 0.8, "beta": 6.0}
    options["resampling_method"] = "sinc_interp_kaiser"
    plan, x = pickle.loads(pickle.dumps(sw.Resample(3, 2, "torchaudio", **options))), noise(rng, 99)
    assert_same_bits(plan(x), sw.resample(x, 3, 2, "torchaudio", **options))
    assert not np.allclose(plan(x), sw.resample(x, 3, 2, "torchaudio"), atol=0.01)


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (ValueError, "orig_rate is 0", (0, 16000)),
        (ValueError, "new_rate is -1", (16000, -1)),
        (TypeError, "orig_rate is 44.1", (44.1, 16)),
        (ValueError, "512 times", (16000, 16)),
        (ValueError, "method", (2, 1, "sinc")),
    ],
)
def test_bad_options_are_named(error, message, arguments):
    with pytest.raises(error, match=message):
        sw.Resample(*arguments)


def test_channels_that_come_last_get_a_warning():
    with pytest.warns(sw.SeqwaveWarning, match="time must be the last axis"):
        sw.resample(np.zeros((4410, 2), np.float32), 44100, 16000)


@pytest.mark.parametrize("rate", [48000, 44101])
def test_a_long_recording_needs_its_output_and_little_more(rate):
    extra = run_python(
        f"""
        import numpy as np, seqwave as sw
        def peak():
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        sw.set_num_threads(1)
        x, y = np.ones(600 * {rate}, np.int16), np.ones(600 * 16000, np.float32)
        before = peak()
        sw.resample(x, {rate}, 16000, out=y)
        print(peak() - before)
        """
    )
    assert int(extra) < 10e6


@pytest.mark.parametrize("preset", ["whisper", "kaldi", "nemo", "librosa_mfcc"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_a_long_clip_is_resampled_in_pieces(preset, dtype, rng):
    plan = sw.Features(preset)
    x = (rng.uniform(-1, 1, 1_100_001) * (30000 if dtype == "int16" else 1)).astype(dtype)
    assert_same_bits(plan(x, sample_rate=8000), plan(sw.resample(x, 8000, plan.sample_rate)))


@pytest.mark.parametrize("preset", ["whisper", "kaldi_mfcc"])
def test_a_long_clip_at_another_rate_needs_only_its_result(preset):
    extra = run_python(f"""
        import resource, numpy as np, seqwave as sw
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        x, plan = np.ones(1200 * 8000, np.int16), sw.Features({preset!r})
        before = peak()
        result = plan(x, sample_rate=8000)
        print(peak() - before - result.nbytes)
    """)
    assert int(extra) < 10e6
