"""Files past a limit are refused by name, under a cap on memory far below their size."""

import json
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
from command import CLI, assert_same_bits, files_in, manifest, noise, record, refusal, result, run

KALDI = "features --preset kaldi"
HUGE = 1 << 33


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))


@pytest.fixture(scope="module")
def capped():
    """A sanitizer cannot start under the cap."""
    return {} if b"__asan_init" in CLI.read_bytes() else {"preexec_fn": cap_memory}


def sparse_file(path, start=b"", size=HUGE):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)


def npy_header(shape, length=118):
    text = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(length)
    return b"\x93NUMPY\2\0" + struct.pack("<I", length) + text.encode()


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"", "it is not a .npy file"),
        (npy_header((1,), 65537), "65537 bytes; the limit is 65536"),
        (npy_header((2,) * 9), "more than 8 axes"),
        (npy_header((2**54 + 1,)), "over 2^56 bytes"),
    ],
    ids=["other", "header", "rank", "bytes"],
)
def test_an_array_is_judged_by_its_header(start, message, capped):
    sparse_file("a.npy", start)
    assert message in refusal("pad a.npy --paddings 0,0", **capped)


def test_an_endless_input_is_no_array(capped):
    assert "not a .npy file" in refusal("pad /dev/zero --paddings 0,0", **capped)


def test_the_longest_header_is_read_and_nothing_past_the_array(capped):
    content = npy_header((50000,), 65536) + noise(50000).tobytes()
    sparse_file("a.npy", content)
    assert_same_bits(result("pad a.npy --paddings 0,0 -j1", **capped), noise(50000))
    assert_same_bits(result("pad - --paddings 0,0", input=content), noise(50000))


def test_lists_and_settings(capped):
    sparse_file("text", size=2**30 + 1)
    messages = run(f"{KALDI} --list text -o out", status=1, **capped).messages
    assert "text: it is larger than the limit of 1073741824 bytes" in messages
    sparse_file("text", size=2**28 + 1)
    messages = refusal("features --settings text a.wav", status=2, **capped)
    assert "text: it is larger than the limit of 268435456 bytes" in messages


def test_a_line_of_a_list(capped):
    record("a.wav")
    words = f"{KALDI} --list - -o out -j1"
    longest = b"a.wav".ljust(8192)
    messages = run(words, input=longest + b" ", status=1, **capped).messages
    assert "line 1 has 8193 bytes; the limit is 8192" in messages
    run(words, input=longest, **capped)
    assert files_in() == ["a.npy", "manifest.jsonl"]


@pytest.mark.parametrize("name", ["manifest.jsonl", ".manifest.jsonl.journal"])
def test_a_line_of_a_manifest(name, capped):
    record("out/a.wav")
    sparse_file(f"out/{name}")
    messages = run(f"{KALDI} out -o out -j1", status=1, **capped).messages
    assert f"{name}: line 1 is longer than the limit of 4194304 bytes" in messages
    assert Path("out", name).stat().st_size == HUGE


def test_a_manifests_header_may_be_longer_and_have_any_number_of_keys():
    record("in/a.wav")
    words = f"{KALDI} in -o out"
    run(words)
    header, rows = manifest()
    added = {f"key{i}": i for i in range(100)}
    lines = [header | added | {"note": "x" * (5 << 20)}, added | rows["a.npy"]]
    Path("out/manifest.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert "1 up to date" in run(words).messages

    sparse_file("out/manifest.jsonl", json.dumps(header).encode())
    assert "longer than the limit of 272629760 bytes" in run(words, status=1).messages


def test_channels(capped):
    wav = record("a.wav", 1025, channels=1024).read_bytes()
    assert result("stft --n-fft 1 a.wav -j1", **capped).shape == (1, 1025)
    Path("a.wav").write_bytes(wav[:22] + struct.pack("<HIIH", 1025, 16000, 0, 2050) + wav[34:])
    assert "channels" in refusal(f"{KALDI} a.wav", **capped)
    assert "1024" in refusal(f"{KALDI} a.wav --raw u8 --raw-channels 1025", status=2)


@pytest.mark.parametrize(("source", "target"), [(100, 25600), (25600, 100)])
def test_resampling(source, target, capped):
    record("a.wav", source, source)
    assert result(f"stft --n-fft 1 a.wav --sample-rate {target} -j1", **capped).shape == (1, target)
    record("a.wav", rate=source + (1 if source > target else -1))
    words = f"stft --n-fft 1 a.wav --sample-rate {target}"
    assert "not within a factor of 256" in refusal(words, **capped)


@pytest.mark.parametrize("preset", ["whisper", "kaldi"])
@pytest.mark.parametrize("length", [4000, 2**20 + 1])
def test_a_result_that_cannot_fit_on_the_disk(preset, length, capped):
    record("a.wav", length)
    messages = refusal(f"features --preset {preset} --set pad_to={10**14} a.wav", **capped)
    assert "refused.npy needs " in messages
    assert "No space left" in messages


def test_padding_that_cannot_fit_in_memory(capped):
    if not capped:
        pytest.skip("memory cannot be capped")
    record("a.wav")
    messages = refusal("features --preset whisper --set pad_to=100000000 a.wav", **capped)
    assert "the frames that pad_to adds must fit in memory" in messages


def test_threads_shards_and_taps(capped):
    record("a.wav")
    assert "1024" in refusal(f"{KALDI} a.wav --threads 1025", status=2, **capped)
    assert "N <= 1000000" in refusal(f"{KALDI} a.wav --shard 0/1000001", status=2, **capped)
    np.save("x.npy", noise(4, 1))
    np.save("w.npy", noise(2**20 + 1, 1, 1))
    assert "at most 1048576" in refusal("conv x.npy --weight w.npy", status=2, **capped)
