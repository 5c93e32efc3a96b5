"""seqwave run gives the bits of the chain in Python."""

import io
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import (
    assert_same_after_resampling,
    assert_same_bits,
    files_in,
    manifest,
    noise,
    record,
    refusal,
    result,
    run,
    samples_of,
)

import seqwave as sw

LONG = 2**20 + 5000  # which the command streams


def conv(channels, filters, seed=0, **options):
    return sw.SequenceConv(noise(3, channels, filters, seed=seed), **options)


def saved(*steps):
    chain = sw.Chain(*steps)
    chain.save("net.chain")
    return chain


def upsampler(channels=4):
    return sw.SequenceConvTranspose(noise(8, channels, 1), stride=4, padding=2, act="tanh")


@pytest.mark.parametrize("length", [0, 100, 4000, LONG])
@pytest.mark.parametrize(
    "steps",
    [
        lambda: (sw.Features("kaldi"), conv(23, 4, algorithm="fast")),
        lambda: (sw.Resample(16000, 8000),),
        lambda: (conv(1, 4, stride=5), sw.SequenceNorm("instance")),
        lambda: (sw.Features("kaldi"), sw.Plan("sequence_pool", pool_type="max")),
    ],
)
def test_a_recording(steps, length):
    chain = saved(*steps())
    record("a.wav", length)
    assert_same_bits(result("run net.chain a.wav"), chain(samples_of("a.wav")))


def test_a_recording_gets_the_chains_rate():
    chain = saved(sw.Activation("tanh"), sw.Features("kaldi"))
    record("a.wav", rate=44100)
    assert_same_after_resampling(result("run net.chain a.wav"), chain(samples_of("a.wav", 16000)))
    assert "takes 16000 Hz" in refusal("run net.chain a.wav --input-rate 8000", status=2)


def test_a_chain_without_a_rate_says_so():
    chain = saved(conv(1, 4))
    record("a.wav", rate=44100)
    assert "--input-rate" in run("run net.chain a.wav -o own.npy").messages
    resampled = result("run net.chain a.wav --input-rate 16000")
    assert_same_after_resampling(resampled, chain(samples_of("a.wav", 16000)))


def test_arrays():
    chain, x = saved(conv(2, 4, stride=2)), noise(9, 2)
    np.save("x.npy", x)
    assert_same_bits(result("run net.chain x.npy"), chain(x))
    assert_same_bits(result("run net.chain -", input=Path("x.npy").read_bytes()), chain(x))
    ragged = result("run net.chain x.npy --offsets 0,3,9 --output-offsets offsets.npy")
    assert_same_bits(ragged, chain(sw.Ragged(x, [0, 3, 9])).values)
    assert np.load("offsets.npy").tolist() == [0, 2, 5]


@pytest.mark.parametrize("shape", [(50, 4), (1, 50, 4)])
def test_an_array_becomes_sound(shape):
    chain, x = saved(upsampler()), noise(*shape)
    np.save("x.npy", x)
    piped = run("run net.chain x.npy --sample-rate 22050 -o -").stdout
    samples, rate = soundfile.read(io.BytesIO(piped), dtype="float32")
    assert rate == 22050
    assert_same_bits(samples, chain(x).ravel())


@pytest.mark.parametrize("length", [4000, LONG])
def test_a_recording_becomes_sound(length):
    chain = saved(conv(1, 4, stride=4), upsampler())
    record("a.wav", length)
    run("run net.chain a.wav --sample-rate 16000 -o b.wav")
    assert_same_bits(samples_of("b.wav"), chain(samples_of("a.wav")).ravel())


def test_a_wrong_rate_for_the_result_gets_a_warning():
    saved(sw.Resample(16000, 8000))
    record("a.wav")
    assert "gives 8000 Hz" in run("run net.chain a.wav --sample-rate 16000 -o b.wav").messages
    assert not run("run net.chain a.wav --sample-rate 8000 -o b.wav").messages


def test_a_corpus_resumes_until_a_weight_changes():
    for seed, name in enumerate(["a", "b/c"]):
        record(f"in/{name}.wav", seed=seed)
    for seed, expected in [(0, "2 written"), (0, "2 up to date"), (1, "2 written")]:
        chain = saved(sw.Features("kaldi"), conv(23, 4, seed))
        assert expected in run("run net.chain in -o out").messages
        assert_same_bits(np.load("out/b/c.npy"), chain(samples_of("in/b/c.wav")))
    assert manifest()[1]["a.npy"]["frames"] == 23


def test_a_corpus_of_sound_keeps_its_inputs():
    chain = saved(sw.Resample(16000, 8000))
    before = record("in/a.wav").read_bytes()
    run("run net.chain in --sample-rate 8000 -o out")
    assert files_in() == ["a.wav", "manifest.jsonl"]
    assert_same_bits(samples_of("out/a.wav"), chain(samples_of("in/a.wav")))
    assert "overwritten" in run("run net.chain in --sample-rate 8000 -o in", status=2).messages
    assert Path("in/a.wav").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("net.chain -o y.npy", 2, "name a saved chain, and then"),
        ("x.npy net.chain -o y.npy", 1, "x.npy: it is not a saved chain"),
        ("cut.chain x.npy -o y.npy", 1, "steps[0] (sequence_conv): the file ends inside weight"),
        ("net.chain x.npy -o net.chain", 2, "overwritten"),
        ("net.chain a.wav -o y.npy", 2, "takes no recordings"),
        ("net.chain x.npy x.npy -o y", 2, "only input"),
        ("net.chain x.npy -o y.wav", 2, "needs the result's --sample-rate"),
        ("net.chain x.npy -o y.flac --sample-rate 8000", 2, "a .npy or a .wav"),
        ("net.chain x.npy -o y.npy --sample-rate 8000", 2, "--input-rate"),
        ("net.chain x.npy -o y.wav --sample-rate 8000", 1, "has 3 channels"),
        ("net.chain turned.npy -o y.npy", 1, "turned.npy: steps[0] (sequence_conv)"),
    ],
)
def test_refusals(words, status, message):
    saved(conv(2, 3))
    Path("cut.chain").write_bytes(Path("net.chain").read_bytes()[:-8])
    np.save("x.npy", noise(9, 2))
    np.save("turned.npy", noise(2, 9))
    record("a.wav")
    before = files_in(".")
    assert message in run("run " + words, status=status).messages
    assert files_in(".") == before
