"""A signal ends every long piece of work promptly, and leaves no partial file."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import CLI, files_in, noise, record, run

KALDI = "features --preset kaldi"


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def interrupt(words, number=signal.SIGTERM):
    """Sends the signal once the command is busy. Each case would otherwise run for long."""

    def hear_ctrl_c():  # a shell's background job inherits it ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([CLI, *words.split(), "-j1"], preexec_fn=hear_ctrl_c) as process:
        try:
            while process.poll() is None and processor_seconds(process) < 0.3:
                time.sleep(0.01)
            process.send_signal(number)
            assert process.wait(4) == -number
        finally:
            process.kill()


def silence(path, size=1 << 34):
    with open(path, "wb") as file:
        file.truncate(size)


# Each push and the flush transform tens of thousands of frames of 65,536 samples.
LONG_FLUSH = (
    "features --preset torchaudio --set n_fft=65536 --set hop_length=1 --set n_mels=1 "
    "--set pad_to=100000 --set center=true"
)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "words",
    [
        f"{LONG_FLUSH} a.wav",
        "features --preset nemo --raw s16le long.raw",
        f"{KALDI} --raw s16le --raw-rate 4000000 long.raw",
        f"{KALDI} --raw s16le long.raw --png out/a.png",
        "conv rows.npy --weight weight.npy",
    ],
    ids=["flush", "passes", "resampling", "picture", "one run"],
)
def test_a_computation(words, number):
    record("a.wav", 90000)
    silence("long.raw")
    np.save("rows.npy", noise(1 << 20, 1))
    np.save("weight.npy", noise(1 << 20, 1, 1))
    interrupt(f"{words} -o out/a.npy", number)
    assert files_in() == []


def test_a_corpus_that_is_inside_one_long_call_can_be_resumed():
    record("in/a.wav", 100)
    run(f"{KALDI} in -o out")
    record("in/b.wav", 90000)
    interrupt(f"{LONG_FLUSH} in/b.wav -o out/")
    assert not [name for name in files_in() if name.endswith(".tmp") or name == "b.npy"]
    run(f"{KALDI} in -o out")
    assert files_in() == ["a.npy", "b.npy", "manifest.jsonl"]


def test_reading_a_list():
    Path("list").write_text(f"{'./' * 100}x y\n" * 100000 + "# x\n" * 10000000)
    interrupt(f"{KALDI} --list list -o out")
    assert files_in() == []


def test_reading_a_manifest():
    record("in/a.wav")
    run(f"{KALDI} in -o out")
    path = Path("out/manifest.jsonl")
    header = path.read_text().splitlines(keepends=True)[0]
    content = header.replace("n_fft=512", "n_fft=65536") * 50000  # each makes a large plan
    path.write_text(content)
    interrupt(f"{KALDI} in -o out")
    assert files_in() == ["a.npy", "manifest.jsonl"]
    assert path.read_text() == content


def test_a_link_to_a_new_file_is_written_whole_or_not_at_all():
    record("a.wav", 90000)
    Path("out").mkdir()
    Path("out/link.npy").symlink_to("target.npy")
    interrupt(f"{LONG_FLUSH} a.wav -o out/link.npy")
    assert os.listdir("out") == ["link.npy"]
    run(f"{KALDI} a.wav -o out/link.npy")
    assert np.load("out/target.npy").shape == (561, 23)


def test_closed_standard_streams_are_not_taken_for_a_signal():
    def status(words):
        return subprocess.run(f"'{CLI}' {KALDI} {words}", shell=True, timeout=20).returncode

    record("a.wav", 800_000, 8000)
    assert status("- -o a.npy <&-") == 1
    assert status("a.wav -o a.npy >&- 2>&-") == 0
    assert np.load("a.npy").shape == (9998, 23)
