"""Chain, Sum, saved chains and pools of streams. The C tests sweep their arithmetic."""

import copy
import pickle

import numpy as np
import pytest
from signals import assert_same_bits, noise, run_python, streamed

import seqwave as sw


def conv(rng, channels, filters, taps=3, dtype="float32", **options):
    weight = noise(rng, (taps, channels, filters), dtype) / (taps * channels)
    return sw.SequenceConv(weight, noise(rng, filters, dtype), **options)


@pytest.fixture
def steps(rng):
    residual = sw.Sum(
        sw.Chain(), sw.Chain(sw.Activation("gelu"), conv(rng, 48, 48, algorithm="fast"))
    )
    return [sw.Resample(8000, 16000), sw.Features("kaldi"), conv(rng, 23, 48, stride=2), residual]


def in_turn(steps, x):
    for step in steps:
        x = step(x)
    return x


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_a_chain_gives_the_bits_of_its_steps(steps, rng, dtype):
    samples = (noise(rng, 12000) * (30000 if dtype == "int16" else 1)).astype(dtype)
    for x in (
        samples,
        samples.reshape(2, 3, -1)[:, 0],
        sw.Ragged(samples, [0, 9000, 9000, 9100, 12000]),
    ):
        assert_same_bits(sw.Chain(*steps)(x), in_turn(steps, x))


def test_a_stream_gives_the_same_bits(steps, rng):
    net, x = sw.Chain(*steps), noise(rng, 9000)
    stream = net.stream()
    rows = [stream.push(chunk) for chunk in np.array_split(x, 37)]
    assert sum(map(len, rows)) >= (len(x) - net.latency) / 160
    assert_same_bits(np.concatenate([*rows, stream.flush()]), net(x))


def test_types_follow_the_input_from_step_to_step(rng):
    net = sw.Chain(sw.Stft(64, window="hann"), sw.Istft(64, window="hann"), sw.Activation("tanh"))
    for dtype, tolerance in [("float32", 1e-5), ("float64", 1e-13)]:
        x = noise(rng, 640, dtype)
        assert net(x).dtype == dtype
        np.testing.assert_allclose(net(x), np.tanh(x), atol=tolerance)


def test_a_chain_of_any_width_streams_and_an_empty_one_copies(rng):
    x = noise(rng, (9, 5), "float64")
    assert_same_bits(sw.Chain()(x), x)
    assert not np.shares_memory(sw.Chain()(x), x)
    assert_same_bits(sw.Chain().stream().push(x), x)
    net = sw.Sum(sw.Chain(), sw.Activation("relu"))
    assert_same_bits(net.stream().push(x), x + np.maximum(x, 0))


def test_steps_that_need_a_whole_clip_run_but_do_not_stream(rng):
    steps = [
        sw.Features("whisper"),
        conv(rng, 80, 4),
        sw.Activation("gelu"),
        sw.Plan("sequence_pool", pool_type="max"),
    ]
    net, x = sw.Chain(*steps), sw.Ragged(noise(rng, 5000), [0, 2000, 5000])
    assert_same_bits(net(x), in_turn(steps, x))
    assert_same_bits(net(x[1]), net(x)[1])
    assert net.latency is None
    with pytest.raises(ValueError, match=r"steps\[0\] \(features\).*dynamic_range"):
        net.stream()


def test_what_does_not_fit_is_named(rng):
    with pytest.raises(ValueError, match=r"steps\[1\] \(sequence_conv\).*takes 80 channels"):
        sw.Chain(sw.Features("kaldi"), conv(rng, 80, 4))
    with pytest.raises(TypeError, match=r"steps\[1\] \(sequence_conv\).*float64"):
        sw.Chain(sw.Features("kaldi"), conv(rng, 23, 4, dtype="float64"))
    with pytest.raises(TypeError, match=r"steps\[1\] \(resample\)"):
        sw.Chain(sw.Stft(16), sw.Resample(1, 2))
    with pytest.raises(TypeError, match=r"branches\[1\] is of type list"):
        sw.Sum(sw.Chain(), [sw.Activation("relu")])
    with pytest.raises(ValueError, match=r"steps\[0\] has a length"):
        sw.Chain(sw.Istft(16, length=9))
    with pytest.raises(ValueError, match=r"branches\[1\].*4 rows.*gives 7"):
        sw.Sum(sw.Chain(), conv(rng, 2, 2, stride=2))(noise(rng, (7, 2)))


def test_a_chain_prints_its_steps(steps):
    net = sw.Chain(*steps)
    assert "  3: sum(" in str(net)
    assert str(net).endswith(f"latency {net.latency}")
    assert repr(sw.Sum(sw.Chain(), scale=0.5)) == "Sum(Chain(), scale=0.5)"


def test_saving_and_pickling(steps, rng, tmp_path):
    net, x = sw.Chain(*steps), noise(rng, 4000)
    net.save(tmp_path / "é.chain")
    loaded = sw.Chain.load(tmp_path / "é.chain")
    twins = [
        loaded,
        sw.Chain(loaded),
        copy.deepcopy(net),
        *pickle.loads(pickle.dumps([net, loaded])),
    ]
    for twin in twins:
        assert_same_bits(twin(x), net(x))
        assert twin.latency == net.latency


def test_files_that_are_no_chain(steps, tmp_path):
    path = tmp_path / "net.chain"
    with pytest.raises(FileNotFoundError):
        sw.Chain.load(path)
    sw.Chain(*steps).save(path)
    saved = path.read_bytes()
    for damaged, message in [
        (saved[:-9], r"steps\[3\].*inside bias.*cut short"),
        (saved + b"\n", "goes on after"),
        (saved.replace(b"\n", b"\r\n"), "seqwave_chain"),
        (b"", "not a saved chain"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=f"net.chain: .*{message}"):
            sw.Chain.load(path)


def test_sessions_join_and_leave_a_pool(steps, rng):
    net = sw.Chain(*steps)
    waiting = [noise(rng, length) for length in (3000, 0, 900, 5000, 161, 2000)]
    expected = [net(sw.Ragged.from_list([clip]))[0] for clip in waiting]
    pool, sessions, results = net.streams(3), [None] * 3, [[] for _ in waiting]
    queue = iter(range(len(waiting)))
    for _ in range(60):
        sessions = [next(queue, None) if s is None else s for s in sessions]
        chunks = [waiting[0][:0] if s is None else waiting[s][:160] for s in sessions]
        for i, (s, rows) in enumerate(
            zip(sessions, pool.push(sw.Ragged.from_list(chunks)), strict=True)
        ):
            if s is None:
                continue
            results[s].append(rows)
            waiting[s] = waiting[s][160:]
            if not len(waiting[s]):
                results[s].append(pool.flush(i))
                pool.reset(i)
                sessions[i] = None
    for rows, whole in zip(results, expected, strict=True):
        assert_same_bits(np.concatenate(rows), whole)


def test_a_pool_takes_its_type_from_the_first_chunks(rng):
    plan, x = sw.Stft(8), noise(rng, 40, "float64")
    pool = plan.streams(2)
    pool.flush(1)
    with pytest.raises(ValueError, match="stream 1 was flushed"):
        pool.push(sw.Ragged(x, [0, 20, 40]))
    assert_same_bits(pool.push(sw.Ragged(x, [0, 40, 40]))[0], plan.stream().push(x))
    with pytest.raises(TypeError, match="must be a Ragged"):
        pool.push([x, x])
    with pytest.raises(ValueError, match="stream is 2"):
        pool.flush(2)
    with pytest.raises(ValueError, match="streams is 0"):
        plan.streams(0)
    assert len(pool) == 2


def test_rates_that_do_not_meet_get_a_warning():
    with pytest.warns(sw.SeqwaveWarning, match=r"steps\[2\] \(features\) takes 16000 Hz.* 8000"):
        sw.Chain(sw.Resample(48000, 8000), sw.Activation("tanh"), sw.Features("kaldi"))


def test_rates_are_followed_through_other_steps():
    fir = sw.SequenceConv(np.ones((3, 1, 1), np.float32))
    with pytest.warns(sw.SeqwaveWarning, match="takes 16000 Hz, but is given 8000"):
        sw.Chain(sw.Resample(48000, 8000), fir, sw.Stft(8), sw.Istft(8), sw.Features("kaldi"))


@pytest.mark.parametrize("shape", [(300,), (300, 1), (2, 300), (2, 300, 1)])
def test_an_activation_before_a_resampler_takes_samples_or_one_channel(shape, rng):
    x = noise(rng, shape)
    expected = sw.resample(sw.Activation("tanh")(x.reshape(-1, 300)), 3, 2)
    actual = sw.Chain(sw.Activation("tanh"), sw.Resample(3, 2))(x)
    assert_same_bits(actual.reshape(-1, 200), expected)


def test_a_step_across_channels_is_not_given_samples():
    with pytest.raises(ValueError, match=r"steps\[1\] \(resample\).*\[T, 3\]"):
        sw.Chain(sw.Activation("softmax"), sw.Resample(1, 2))(np.ones((2, 3), np.float32))


def test_float64_need_not_start_with_the_first_step(rng):
    x, conv = noise(rng, 500, "float64"), sw.SequenceConv(noise(rng, (3, 1, 4), "float64"))
    expected = conv(sw.resample(x, 1, 2)[:, None])
    assert_same_bits(sw.Chain(sw.Resample(1, 2), conv)(x), expected)
    net = sw.Chain(sw.Activation("tanh"), kaldi := sw.Features("kaldi"))
    assert_same_bits(streamed(net, x, rng), kaldi(sw.Activation("tanh")(x)))


def test_a_chain_of_any_width_runs_in_blocks():
    extra = run_python("""
        import resource, numpy as np, seqwave as sw
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        net = sw.Chain(sw.Activation("relu"), sw.SequenceNorm("layer"), sw.Activation("relu"))
        x, out = np.ones((2, 200000, 64), np.float32)
        before = peak()
        net(x, out)
        print(net.latency, peak() - before < 10e6)
    """)
    assert extra == "0 True"
