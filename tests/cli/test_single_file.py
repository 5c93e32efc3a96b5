"""seqwave features and stft on one recording."""

import io
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import (
    CLI,
    DATA,
    PRESETS,
    assert_same_after_resampling,
    assert_same_bits,
    features_of,
    needs_data,
    record,
    refusal,
    result,
    run,
    samples_of,
)

import seqwave as sw

LONG = 2**20 + 12345  # more than the command holds at once


def exact_stft(samples, n_fft, hop):
    padded = np.pad(samples.astype(np.float64), n_fft // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, n_fft)[::hop]
    return np.fft.rfft(frames * np.hanning(n_fft + 1)[:-1]).T


def check_stft(path):
    actual = result("stft --n-fft 400 --hop 160 --window hann", path)
    expected = exact_stft(samples_of(path), 400, 160)
    assert (actual.dtype, actual.shape) == (np.complex64, expected.shape)
    assert np.linalg.norm(actual - expected) <= 3e-7 * np.linalg.norm(expected)


def read_png(path):
    content = Path(path).read_bytes()
    width, height = struct.unpack(">II", content[16:24])
    at, packed = 8, b""
    while at < len(content):
        size, kind = struct.unpack(">I4s", content[at : at + 8])
        packed += content[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    return np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, 1 + 3 * width)


def plot_column(path, x):
    """Brightness from the lowest band up. PNG's filters need only the pixels to the left."""
    above, column = [0] * (3 * x + 6), []
    for kind, *line in read_png(path)[:420, : 3 * x + 4].tolist():
        row = [0, 0, 0]
        for i, byte in enumerate(line):
            a, b, c = row[i], above[i + 3], above[i]
            paeth = min((a, b, c), key=lambda v, p=a + b - c: abs(p - v)) if kind == 4 else 0
            row.append((byte + (0, a, b, (a + b) // 2, paeth)[kind]) % 256)
        above = row
        column.append(sum(row[-3:]))
    return np.array(column[:19:-1])


def test_stft_agrees_with_float64():
    check_stft(record("a.wav", channels=2))


@needs_data
def test_stft_of_speech_agrees_with_float64():
    check_stft(DATA / "whisper/jfk.wav")


@pytest.mark.parametrize("length", [3000, LONG])
@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--hop-length=100 --win_length 200", {"hop_length": 100, "win_length": 200}),
        (
            "--time-major --no-center --normalized",
            {"time_major": True, "center": False, "normalized": True},
        ),
        ("--no-return-complex --onesided=false", {"return_complex": False, "onesided": False}),
    ],
)
def test_stft_has_the_librarys_options(words, options, length):
    path = record("a.wav", length)
    expected = sw.stft(samples_of(path), 256, **options)
    assert_same_bits(result(f"stft a.wav --n-fft 256 {words}"), expected)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("length", [5000, LONG])
def test_each_preset_has_the_packages_bits_in_both_layouts(preset, length):
    path = record("a.wav", length, sw.Features(preset).sample_rate)
    expected = features_of(path, preset)
    assert_same_bits(result(f"features --preset {preset} a.wav"), expected)
    other = f"time_major={not sw.Features(preset).time_major}".lower()
    assert_same_bits(result(f"features --preset {preset} --set {other} a.wav"), expected.T)


@pytest.mark.parametrize("length", [2**20 - 1, 2**20, 2**21])
def test_a_long_pipe_is_read_for_every_pass(length):
    path = record("a.wav", length)
    actual = result("features --preset nemo -", input=path.read_bytes())
    assert_same_bits(actual, features_of(path, "nemo"))


def test_a_long_file_is_resampled_anew_for_every_pass():
    path = record("a.flac", LONG // 2, 8000, 2)
    assert_same_after_resampling(
        result("features --preset whisper a.flac"), features_of(path, "whisper")
    )


@pytest.mark.parametrize(
    "overrides",
    [
        {"n_mels": 128, "pad_to": 480000},
        {"pad_to": 3 * 2**20},
        {"dtype": "float16"},
        {"dtype": "float64"},
        {"n_mels": 0, "hop_length": 1},
    ],
)
def test_overrides(overrides):
    path = record("a.wav", 8000)
    words = " ".join(f"--set {key}={value}" for key, value in overrides.items())
    actual = result(f"features --preset whisper {words} a.wav --png a.png")
    assert_same_bits(actual, features_of(path, "whisper", **overrides))


@pytest.mark.parametrize("length", [8000, LONG])
@pytest.mark.parametrize(
    "overrides",
    [
        {"n_mfcc": 13, "deltas": 2, "clip_norm": "mean", "dither": 1e-4},
        {"stack_frames": 7, "stack_step": 6, "stack_left": 3, "stack_edges": "replicate"},
        {"log_ref": "max", "pad_frames_to": 1024, "truncate": "true", "mean": 0.5},
    ],
)
def test_rows_that_are_not_frames(overrides, length):
    path = record("a.wav", length)
    words = " ".join(f"--set {key}={value}" for key, value in overrides.items())
    actual = result(f"features --preset whisper {words} a.wav --png a.png")
    assert_same_bits(actual, features_of(path, "whisper", **overrides))


def test_bfloat16_is_stored_as_its_bits():
    path = record("a.wav")
    assert "uint16" in run("features --preset kaldi --set dtype=bfloat16 a.wav -o a.npy").messages
    widened = (np.load("a.npy").astype(np.uint32) << 16).view(np.float32)
    np.testing.assert_allclose(widened, features_of(path), rtol=2**-8)


@pytest.mark.parametrize("length", [9000, LONG])
def test_a_clip_longer_than_pad_to_is_refused_unless_truncated(length):
    path = record("a.wav", length)
    words = "features --preset whisper --set pad_to=8000 a.wav"
    assert "pad_to" in refusal(words)
    expected = features_of(path, "whisper", pad_to=8000, truncate=True)
    assert_same_bits(result(f"{words} --set truncate=true"), expected)


def test_a_clip_too_short_for_a_frame():
    record("a.wav", 100)
    assert "too short" in run("features --preset whisper a.wav -o a.npy --png a.png").messages
    assert np.load("a.npy").shape == (80, 0)
    assert "a.wav" in refusal("stft a.wav --n-fft 400 --no-center")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_pass_between_python_and_the_shell(encoding):
    path = record("a.wav")
    plan = sw.Features("nemo", n_mels=40)
    printed = run("features --preset nemo --set n_mels=40 --print-settings").stdout.decode()
    assert printed == plan.settings
    Path("saved.txt").write_text(printed, encoding=encoding, newline="\r\n")
    assert_same_bits(result("features --settings saved.txt a.wav"), plan(samples_of(path)))
    assert result("features --settings saved.txt --set n_mels=20 a.wav").shape[0] == 20


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_list_in_utf_16(encoding):
    name = "caf\u00e9 \u8a9e \U0001f3a4"
    record(f"{name}.wav")
    words = "features --preset kaldi --list - -o out"
    content = f"\ufeff{name}.wav".encode(encoding)
    run(words, input=content)
    assert Path("out", f"{name}.npy").exists()
    for damaged in (content[:-1], content[:-10]):  # inside a unit, and inside a surrogate pair
        assert "damaged or cut short" in run(words, input=damaged, status=1).messages


def test_standard_output_pipes_and_links_are_written_through():
    expected = features_of(record("a.wav"))
    words = "features --preset kaldi a.wav -o"
    assert_same_bits(np.load(io.BytesIO(run(words, "-").stdout)), expected)

    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    run(words, "pipe")
    assert_same_bits(np.load(io.BytesIO(os.read(reader, 1 << 16))), expected)
    os.close(reader)

    Path("target.npy").touch()
    Path("link.npy").symlink_to("target.npy")
    run(words, "link.npy")
    assert_same_bits(np.load("target.npy"), expected)


def test_a_failure_keeps_the_previous_output():
    Path("bad.wav").write_bytes(record("bad.flac", LONG + 50000).read_bytes()[:-100])
    Path("a.npy").write_text("earlier")
    run("features --preset kaldi bad.wav -o a.npy", status=1)
    assert Path("a.npy").read_text() == "earlier"
    assert sorted(os.listdir()) == ["a.npy", "bad.flac", "bad.wav"]


@pytest.mark.parametrize("length", [16000, LONG])
def test_a_tone_is_drawn_at_its_frequency(length):
    soundfile.write("a.wav", 0.5 * np.sin(2 * np.pi * 2000 / 16000 * np.arange(length)), 16000)
    run("stft a.wav --n-fft 400 --window hann -o a.npy --png a.png")
    brightness = plot_column("a.png", 200)
    assert abs(brightness.argmax() / 400 * 8000 - 2000) < 60
    assert brightness[300] < 10


@pytest.mark.skipif(b"__asan_init" in CLI.read_bytes(), reason="the sanitizer holds freed memory")
@pytest.mark.parametrize("preset", ["whisper", "kaldi", "torchaudio"])
def test_memory_does_not_grow_with_the_length(preset):
    # A child's peak starts from its parent's size, so a small process stands between.
    measure = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "print(os.wait4(child, 0)[2].ru_maxrss)"
    )

    def peak_kilobytes(minutes):
        with open("silence.raw", "wb") as file:
            file.truncate(minutes * 60 * 32000)
        words = f"features --preset {preset} --raw s16le silence.raw -o a.npy".split()
        printed = subprocess.check_output([sys.executable, "-S", "-c", measure, CLI, *words])
        assert max(np.load("a.npy", mmap_mode="r").shape) >= minutes * 4800
        return int(printed)

    assert peak_kilobytes(30) < peak_kilobytes(3) + 4000
