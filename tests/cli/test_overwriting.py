"""No run replaces an input, or an output that is another's."""

import os
from pathlib import Path

import numpy as np
import pytest
from command import assert_same_bits, features_of, manifest, record, run

KALDI = "features --preset kaldi -o out"
CONV = "conv x.npy --weight w.npy"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(words, owner="A"):
    before = contents()
    for _ in range(2):
        assert f"features of {os.getcwd()}/{owner}/x.wav" in run(words, status=1).messages
    assert {path: Path(path).read_bytes() for path in before} == before


@pytest.fixture
def namesakes():
    return record("A/x.wav"), record("B/x.wav", seed=1)


def test_a_refused_run_with_other_settings_changes_nothing(namesakes):
    run(f"{KALDI} A")
    assert_refused(f"{KALDI} B --set n_mels=80")
    assert "1 up to date" in run(f"{KALDI} A").messages


def test_an_owner_outlasts_runs_with_other_settings(namesakes):
    record("C/y.wav")
    run(f"{KALDI} A")
    for _ in range(2):
        run(f"{KALDI} C --set n_mels=80")
    assert "other settings" in manifest()[1]["x.npy"]["error"]
    assert_refused(f"{KALDI} B --set n_mels=80")
    run(f"{KALDI} A --set n_mels=80")
    assert_same_bits(np.load("out/x.npy"), features_of("A/x.wav", n_mels=80))


@pytest.mark.parametrize("broken", ["A", "B"])
def test_an_owner_outlasts_a_failure(namesakes, broken):
    run(f"{KALDI} A")
    Path(broken, "x.wav").write_text("no audio")
    run(f"{KALDI} {broken} --force", status=1)
    record(f"{broken}/x.wav", seed=2)
    assert_refused(f"{KALDI} B")
    assert "1 written" in run(f"{KALDI} A").messages


def test_an_owner_is_known_to_all_of_a_folders_manifests(namesakes):
    for shard in ("0/2", "1/2"):
        run(f"{KALDI} A --shard {shard}")
    assert_refused(f"{KALDI} B")
    run(f"{KALDI} B --force")
    run(f"{KALDI} B --set n_mels=80")
    refusals = [run(f"{KALDI} A --shard {i}/2", status=None).messages for i in range(2)]
    assert "B/x.wav; choose another folder" in "".join(refusals)
    assert_same_bits(np.load("out/x.npy"), features_of("B/x.wav", n_mels=80))


@pytest.mark.parametrize("shards", [1, 3])
def test_a_renamed_input_is_listed_once(namesakes, shards):
    for inputs in ("A", "A B"):
        for i in range(shards):
            run(f"{KALDI} {inputs} --shard {i}/{shards}")
    names = [name for path in Path("out").glob("*.jsonl") for name in manifest(path)[1]]
    assert sorted(names) == ["A/x.npy", "B/x.npy"]


@pytest.mark.parametrize(
    "words",
    [
        f"{CONV} -o ./w.npy",
        f"{CONV} --bias v.npy -o v.npy",
        f"{CONV} --padding-data v.npy -o link.npy",
        f"{CONV} --offsets v.npy -o v.npy",
        f"{CONV} --offsets 0,4 -o y.npy --output-offsets w.npy",
        "pad x.npy --paddings v.npy -o v.npy",
        "stft x.npy --n-fft 4 --window v.npy -o v.npy",
        "stft a.wav --n-fft 4 --window v.npy -o y.npy --png v.npy",
        "istft x.npy --n-fft 4 --window v.npy -o v.npy",
        "istft x.npy --n-fft 4 --length v.npy -o v.npy",
        "features --settings settings a.wav -o settings",
        "features --preset kaldi --list a.npy -o .",
        "features --preset kaldi --list a.png -o out --png .",
        "features --preset kaldi v.npy -o .",
        "pad - --paddings 1,1 -o v.npy",
    ],
)
def test_no_input_is_overwritten(words):
    record("a.wav")
    for name in "xwv":
        np.save(name, np.arange(4))
    Path("link.npy").symlink_to("v.npy")
    Path("settings").write_bytes(run("features --preset kaldi --print-settings").stdout)
    for name in ("a.npy", "a.png"):
        Path(name).write_text("a.wav")
    before = contents()
    with open("v.npy", "rb") as file:
        options = {"stdin": file} if " - " in words else {}
        assert "would be overwritten" in run(words, status=2, **options).messages
    assert contents() == before


@pytest.mark.parametrize(
    ("first", "second"), [("y", "./y"), ("real/y", "link/y"), ("new/y", "./new/.//y"), ("-", "-")]
)
@pytest.mark.parametrize(
    "words",
    ["pad x.npy --paddings 1,1 --offsets 0,4 --output-offsets", "stft a.wav --n-fft 4 --png"],
)
def test_two_outputs_are_not_one_file(words, first, second):
    Path("real").mkdir()
    Path("link").symlink_to("real")
    assert "the same file" in run(f"{words} {first} -o {second}", status=2).messages
