"""Help, the manual pages, and wrong usage."""

import os
import re
import shlex

import numpy as np
import pytest
from command import ROOT, noise, record, run

import seqwave as sw

COMMANDS = ["features", "stft", "istft", "pad", "conv", "pool", "info"]


def test_info():
    printed = run("info", env={**os.environ, "SEQWAVE_ISA": "generic"}).stdout.decode()
    facts = dict(line.split(": ") for line in printed.splitlines())
    assert (facts["version"], facts["isa"]) == (sw.__version__, "generic")
    assert int(facts["threads"]) >= 1
    assert "z80" in run("info", status=1, env={**os.environ, "SEQWAVE_ISA": "z80"}).messages


def test_zero_threads_are_the_default_as_in_the_library():
    record("in/a.wav")
    run("features --preset kaldi in -o out --threads 0")
    assert np.load("out/a.npy").shape == (23, 23)


def test_the_overview_lists_every_command():
    assert re.findall(r"^  (\w+)  ", run("--help").stdout.decode(), re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_the_help_run(command):
    record("talk.wav")
    record("recordings/a.wav")
    np.save("spec.npy", sw.stft(noise(1000), 400, 160, window="hann"))
    for name, shape in {"matrix": (2, 3), "rows": (4, 5), "weight": (3, 5, 2)}.items():
        np.save(name, noise(*shape))
    examples = run(f"{command} --help").stdout.decode().split("Example:\n")[1].splitlines()
    assert examples
    for example in examples:
        run("", *shlex.split(example)[1:])


@pytest.mark.parametrize("page", ["cli/seqwave.1", "docs/command-line.md"])
def test_the_manual_has_every_option_and_no_other(page):
    def options_in(text):
        return set(re.findall(r"(?<![\w-])--(?:no-)?([a-z][\w-]+)", text))

    helps = "".join(run(f"{command} --help").stdout.decode() for command in COMMANDS)
    manual = (ROOT / page).read_text(encoding="utf-8").replace("\\-", "-").replace("\\fB", "")
    assert options_in(manual) - {"name", "version"} == options_in(helps)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage"),
        ("feature", "no command 'feature'"),
        ("features a.wav -o x.npy", "either --preset or --settings"),
        ("features --preset wisper a.wav -o x.npy", "wisper"),
        ("features --preset kaldi --set mels=3 a.wav -o x.npy", "mels"),
        ("features --preset kaldi --set f_max=9000 a.wav -o x.npy", "f_max"),
        ("features --settings gone.txt a.wav -o x.npy", "gone.txt: cannot open"),
        ("features --preset kaldi a.wav", "-o"),
        ("features --preset kaldi -o x.npy", "name a recording"),
        ("features --preset kaldi a.wav -o ./a.wav", "would be overwritten"),
        ("features --preset kaldi a.wav -o x.npy --png a.wav", "would be overwritten"),
        ("features --preset kaldi a.wav -o x --png x", "the same file"),
        ("features --preset kaldi a.wav a.wav -o x.npy", "need a folder"),
        ("features --preset kaldi a.wav - -o out", "only input"),
        ("features --preset kaldi . -o out --shard 3/3", "0 <= I < N"),
        ("features --preset kaldi . -o out --shard 1", "I/N"),
        ("features --preset kaldi . -o out --threads -1", "from 0 to 1024"),
        ("features --preset kaldi - -o x.npy --raw pcm", "s16le"),
        ("features --preset kaldi - -o x.npy --raw-rate 8000", "need --raw"),
        ("stft a.wav -o x.npy", "needs --n-fft"),
        ("stft a.wav -o x.npy --n-fft", "--n-fft needs a value"),
        ("stft a.wav -o x.npy --n-fft 4e2", "'4e2'"),
        ("stft a.wav -o x.npy --n-fft 2000000", "1048576"),
        ("stft a.wav -o x.npy --n-fft 8 --hop -9223372036854775808", "--hop"),
        ("stft a.wav -o x.npy --n-fft 8 --window hanning", "hann"),
        ("stft a.wav -o x.npy --n-fft 8 --center=maybe", "true or false"),
        ("stft a.wav -o x.npy --n-fft 8 --no-window", "no option --no-window"),
        ("stft - -o x.npy --n-fft 8 --raw s16le", "--raw-rate"),
        ("stft a.wav a.wav -o x.npy --n-fft 8", "one input, not 2"),
        ("conv a.npy -o x.npy", "needs --weight"),
        ("pool a.npy -o x.npy --pool-type median", "median"),
    ],
)
def test_wrong_usage_is_status_2_and_writes_nothing(words, message):
    wav = record("a.wav").read_bytes()
    assert message in run(words, status=2).messages
    assert os.listdir() == ["a.wav"]
    assert os.path.getsize("a.wav") == len(wav)
