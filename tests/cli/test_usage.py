"""Help, the manual pages, and wrong usage."""

import os
import re
import shlex

import numpy as np
import pytest
from command import ROOT, assert_same_bits, noise, record, result, run

import seqwave as sw

# These have examples and sections in the manual. Any other operator is a command without them.
COMMANDS = ["features", "stft", "istft", "resample", "pad", "conv", "pool", "info"]
COMMANDS += ["conv-transpose", "activation", "norm", "run"]


def help_of(command):
    return run(f"{command} --help").stdout.decode()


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
    listed = re.findall(r"^  ([\w-]+)  ", help_of(""), re.MULTILINE)
    assert set(listed) >= set(COMMANDS)
    assert len(listed) == len(set(listed))
    for command in listed:
        assert help_of(command).startswith(f"Usage: seqwave {command}")


@pytest.mark.parametrize(
    ("name", "short"), [("mirror_pad", "pad"), ("sequence-conv", "conv"), ("sequence_pool", "pool")]
)
def test_an_operator_answers_to_its_full_name(name, short):
    assert help_of(name) == help_of(short)


def test_the_help_gives_the_librarys_choices_and_defaults():
    words = " ".join(help_of("pad").split())
    assert words.startswith("Usage: seqwave pad IN.npy --paddings LIST -o OUT.npy")
    assert "reflect or symmetric; default: reflect" in words
    assert "--output-offsets" in words
    assert "--output-offsets" not in help_of("pool")
    assert "--length" in help_of("istft")
    assert "--length" not in help_of("stft")


@pytest.mark.parametrize(
    "words",
    [
        "a.npy --n_fft=8 --hop_length 3 --no_center --output y_1.npy",
        "--n-fft 4 --hop=3 --center=FALSE a.npy --n-fft 8 -oy_1.npy -j1 -q",
        "-n_fft 8 -hop 3 -no-center -o=y_1.npy -q1 --j 2 a.npy",
        "--n-fft +8 --hop 3 --center --center=0 --o y_1.npy --no-q -- -a.npy",
    ],
)
@pytest.mark.parametrize("environment", [{}, {"POSIXLY_CORRECT": "1"}])
def test_the_spellings_of_a_command_line(words, environment):
    for name in ("a.npy", "-a.npy"):
        np.save(name, noise(50))
    run(f"stft {words}", env=os.environ | environment)
    assert_same_bits(np.load("y_1.npy"), sw.stft(noise(50), 8, 3, center=False))


def test_a_value_may_look_like_an_option():
    np.save("a.npy", noise(4))
    for name in ("--", "--help", "-no_q"):
        run("pad -o", name, "a.npy", "--paddings", "0,0")
        assert_same_bits(np.load(name), noise(4))


def test_a_plans_warning_is_one_line_for_a_whole_corpus():
    for name in "abc":
        record(f"in/{name}.wav", rate=22050)
    words = "features --preset librosa in -o out --force"
    assert "warning" not in run(words).messages
    lines = run(f"{words} --set n_fft=256").messages.splitlines()
    (warning,) = [line for line in lines if line.startswith("seqwave: warning: ")]
    assert "20" in warning
    assert run(f"{words} --set n_fft=256 -q").messages == ""


def test_an_array_with_channels_last_gets_a_warning():
    np.save("wrong.npy", noise(16000, 2))
    np.save("right.npy", noise(2, 16000))
    options = "--n-fft 16 -o y.npy"
    (warning,) = run(f"stft wrong.npy {options}").messages.splitlines()
    assert warning.startswith("seqwave: warning: wrong.npy: ")
    assert np.load("y.npy").shape == (16000, 9, 1)
    assert run(f"stft wrong.npy {options} -q").messages == ""
    assert run(f"stft right.npy {options}").messages == ""


@pytest.mark.parametrize("words", ["features --preset whisper", "stft --n-fft 400"])
def test_the_plan_is_printed_and_the_run_goes_on(words):
    record("a.wav")
    done = run(f"{words} a.wav -o y.npy --print-plan")
    assert words.split()[0] in done.messages
    assert re.search(r"n_fft\W+400", done.messages)
    assert_same_bits(np.load("y.npy"), result(f"{words} a.wav"))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_the_help_run(command):
    record("talk.wav")
    record("recordings/a.wav")
    np.save("spec.npy", sw.stft(noise(1000), 400, 160, window="hann"))
    shapes = {"clip": (999,), "matrix": (2, 3), "rows": (4, 5), "weight": (3, 5, 2)}
    for name, shape in shapes.items():
        np.save(name, noise(*shape))
    np.save("mels.npy", noise(9, 80))
    sw.Chain(sw.Features("kaldi")).save("net.chain")
    sw.Chain(sw.SequenceConvTranspose(noise(4, 80, 1), stride=4)).save("vocoder.chain")
    examples = help_of(command).split("Example:\n")[1].splitlines()
    assert examples
    for example in examples:
        run("", *shlex.split(example)[1:])


@pytest.mark.parametrize("page", ["cli/seqwave.1", "docs/command-line.md"])
def test_the_manual_has_every_option_and_no_other(page):
    def options_in(text):
        return set(re.findall(r"(?<![\w-])--(?:no-)?([a-z][\w-]+)", text))

    helps = "".join(help_of(command) for command in COMMANDS)
    manual = (ROOT / page).read_text(encoding="utf-8").replace("\\-", "-").replace("\\fB", "")
    assert options_in(manual) - {"version"} == options_in(helps)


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
        ("stft a.wav -o x.npy --n-fft 8 --norm", "no option --norm"),
        ("stft a.wav -o x.npy --n-fft 8 -norm", "no option -norm"),
        ("stft a.wav -o x.npy --n-fft 8 -hop4", "no option -hop4"),
        ("stft a.wav -o x.npy --n-fft 8 --no-center=true", "--no-center takes no value"),
        ("stft a.wav -o x.npy --n-fft 8 --window=", "--window needs a value"),
        ("stft a.wav -o x.npy --n-fft 8 --dtype float64", "no option --dtype"),
        ("stft a.wav --n-fft 8 -o", "-o needs a value"),
        ("stft - -o x.npy --n-fft 8 --raw s16le", "--raw-rate"),
        ("stft a.wav a.wav -o x.npy --n-fft 8", "one input, not 2"),
        ("conv a.npy -o x.npy", "needs --weight"),
        ("pool a.npy -o x.npy", "needs --pool-type"),
    ],
)
def test_wrong_usage_is_status_2_and_writes_nothing(words, message):
    wav = record("a.wav").read_bytes()
    assert message in run(words, status=2).messages
    assert os.listdir() == ["a.wav"]
    assert os.path.getsize("a.wav") == len(wav)
