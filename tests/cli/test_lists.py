"""Tables of recordings, segments of them, and Kaldi's archives."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import kaldiio
import numpy as np
import pytest
from command import CLI, assert_same_bits, features_of, files_in, manifest, record, run, samples_of

import seqwave as sw

KALDI = "features --preset kaldi"
PLAN = sw.Features("kaldi")


@pytest.fixture
def clips():
    return [record(name, 4000, seed=seed) for seed, name in enumerate(["in/a.wav", "in/b, c.wav"])]


def outputs():
    return [name for name in files_in() if name != "manifest.jsonl"]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("l.csv", 'ID,wav,text\none,in/a.wav,"say ""hi"",\nthen"\ntwo,"in/b, c.wav",\n', ""),
        ("l.csv", "id;path\r\none;in/a.wav\r\n;\r\ntwo;in/b, c.wav\r\n", ""),
        (
            "l.tsv",
            'key\tpath\tsentence\none\ta.wav\t"Hi\ntwo\tb, c.wav\tthere"\n',
            "--id-column key --root in",
        ),
        (
            "l.txt",
            'n,clip\none,in/a.wav\ntwo,"in/b, c.wav"',
            "--list-format csv --path-column clip --id-column n",
        ),
        ("l.csv", 'in/a.wav|one|"Hi, there\nin/b, c.wav|two|x\n', "--path-column 1 --id-column 2"),
        (
            "l.json",
            '{"id": "one", "audio_filepath": "in/a.wav", '
            '"words": [{"w": "]\\""}], "offset": null}\n'
            '{"audio_filepath": "in\\/b, c.wav", "duration": 0.25, "id": "two"}\n',
            "",
        ),
        ("wav.scp", "one in/a.wav\ntwo in/b, c.wav\n", ""),
    ],
)
def test_forms_of_a_list(name, text, options, clips):
    Path(name).write_text(text, newline="")
    assert "read as" not in run(f"{KALDI} --list {name} {options} -o out").messages
    assert outputs() == ["one.npy", "two.npy"]
    for output, clip in zip(outputs(), clips, strict=True):
        assert_same_bits(np.load(f"out/{output}"), features_of(clip))


def test_a_guess_is_told_and_can_be_overruled():
    record("talk.wav")
    Path("list").write_text("my talk.wav\n")
    assert "read as lines of 'id path'" in run(f"{KALDI} --list list -o out").messages
    assert (
        "'my talk.wav'" in run(f"{KALDI} --list list --list-format paths -o out", status=1).messages
    )


def test_plain_paths_may_have_any_name(clips):
    Path("l.csv").write_text("in/a.wav\nin/b, c.wav\n")
    run(f"{KALDI} --list l.csv -o out")
    assert outputs() == ["a.npy", "b, c.npy"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("l.txt", "in/a.wav|some text\n" * 50, "--list-format"),
        ("l.txt", '{"path": "in/a.wav"}\n' * 50, "--list-format"),
        ("l.csv", "in/a.wav|some text\n" * 50, "--path-column"),
        ("l.tsv", "path\n" + "a.wav\n" * 50, "--root"),
        ("l.csv", "path,file\nin/a.wav,x\n", "both 'path' and 'file'"),
        ("l.csv", "id,path\none,in/b, c.wav\n", "line 2 has 3 cells"),
        ("l.csv", 'path\n"in/a.wav\n', "line 2 has a quote"),
        ("l.csv", "path;offset\nin/a.wav;1,5\n", "line 2 has the offset '1,5'"),
        ("l.jsonl", '{"path": "in/a.wav"}\n{"path": "in/a.wav"', "line 2 must be one whole"),
        *(
            ("l.jsonl", json.dumps({"path": "in/a.wav", "id": name}), "cannot name a file")
            for name in ("../x", "/tmp/x", "a/../../x", "", "a/")
        ),
    ],
)
def test_a_bad_list_gets_one_message(name, text, message, clips):
    Path(name).write_text(text)
    (line,) = run(f"{KALDI} --list {name} -o out", status=1).messages.splitlines()
    assert message in line
    assert not Path("out").exists()


SEGMENTS = {"late": (70.5, None), "early": (0, 1.25), "long": (1, 69), "inside": (2, 2.5)}


def write_segments(segments=SEGMENTS):
    lines = [f"{name} talk {start} {end or -1}\n" for name, (start, end) in segments.items()]
    Path("segments").write_text("".join(lines))


@pytest.mark.parametrize("preset", ["kaldi", "whisper"])
def test_segments_come_from_one_decoding(preset):
    """A pipe can be read only once."""
    content = record("talk.flac", 72 * 8000, 8000).read_bytes()
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[content], daemon=True).start()
    Path("wav.scp").write_text("talk pipe\nunused gone.wav\n")
    write_segments()
    run(f"features --preset {preset} --list wav.scp --segments segments -o out")
    for name, (start, end) in SEGMENTS.items():
        samples, _ = sw.load("talk.flac", 16000, start=start, duration=end and end - start)
        assert_same_bits(np.load(f"out/{name}.npy"), sw.Features(preset)(samples))


def test_segments_resume_and_fail_one_by_one():
    record("talk.wav", 48000)
    words = f"{KALDI} talk.wav --segments segments -o out"
    write_segments({"a": (0, 1), "b": (1, 2)})
    run(words)
    write_segments({"a": (0, 1), "b": (1, 2.5), "c": (2, 3.4), "d": (2, 3.6), "e": (3, 4)})
    messages = run(words, status=1).messages
    assert "2 written" in messages and "1 up to date" in messages
    assert "for d.npy: the segment ends at 3.600 s, but the recording has 3.000 s" in messages
    row = manifest()[1]["b.npy"]
    assert (row["start_ns"], row["end_ns"], row["samples"]) == (10**9, 25 * 10**8, 24000)
    Path("segments").write_text("a other 0 1\n")
    assert "line 1 has the recording 'other'" in run(words, status=1).messages


def test_a_recordings_segments_share_a_shard():
    record("talk.wav", 48000)
    write_segments({f"s{i}": (i / 10, 3) for i in range(20)})
    for i in range(3):
        run(f"{KALDI} talk.wav --segments segments --shard {i}/3 -o out")
    assert sorted(len(manifest(f"out/manifest-{i}-of-3.jsonl")[1]) for i in range(3)) == [0, 0, 20]


@pytest.mark.parametrize("column", ["start", "Begin", "start_sec", "start (ms)"])
def test_a_start_in_no_known_unit(column):
    record("a.wav", 9000)
    Path("l.csv").write_text(f"id,duration,wav,{column},stop_s\na,0.25,a.wav,0.0,4000\n")
    assert "'stop_s' is not read" in run(f"{KALDI} --list l.csv -o out").messages
    with open("l.csv", "a") as rows:
        rows.write("b,0.25,a.wav,4000,8000\n")
    assert "line 3 starts at 4000" in run(f"{KALDI} --list l.csv -o out", status=1).messages


def test_offsets_and_durations():
    x = samples_of(record("a.wav", 19750))
    rows = "rounded,,1.23\ncut,,1\nexact,0,1.234375\npart,0.5,0.25\nrest,1,\n"
    Path("l.csv").write_text("id,offset,duration,path\n" + rows.replace("\n", ",a.wav\n"))
    run(f"{KALDI} --list l.csv -o out")
    parts = {"rounded": x, "cut": x[:16000], "exact": x, "part": x[8000:12000], "rest": x[16000:]}
    for name, part in parts.items():
        assert manifest()[1][f"{name}.npy"]["samples"] == len(part)
        assert_same_bits(np.load(f"out/{name}.npy"), PLAN(part))
    Path("l.csv").write_text("path,offset\na.wav,0\na.wav,0.5\n")
    run(f"{KALDI} --list l.csv -o named")
    assert files_in("named") == ["a.npy", "a_500.npy", "manifest.jsonl"]


@pytest.mark.parametrize("method", ["hq", "torchaudio", "scipy"])
def test_another_resampler(method):
    x = samples_of(record("in/a.wav", 50000, 44100))
    run(f"{KALDI} in -o out")
    assert manifest()[0]["resampler"] == "soxr"
    assert "1 written" in run(f"{KALDI} in -o out --resampler {method}").messages
    assert manifest()[0]["resampler"] == method
    assert_same_bits(np.load("out/a.npy"), PLAN(sw.resample(x, 44100, 16000, method)))


def test_folders_that_link_to_each_other():
    for i in range(6):
        record(f"in/{i}/{i}.wav")
    for i, j in np.ndindex(6, 6):
        Path(f"in/{i}/to{j}").symlink_to(f"../{j}")
    Path("in/again.wav").symlink_to("0/0.wav")
    run(f"{KALDI} in -o out")
    assert outputs() == [f"{i}/{i}.npy" for i in range(6)]


@pytest.mark.parametrize(("preset", "dtype"), [("kaldi", "float32"), ("whisper", "float64")])
def test_kaldiio_reads_an_archive(preset, dtype):
    lengths = {"b": 4000, "a-long": 2**20 + 9, "a": 5000, "sub/c": 6000}
    paths = {key: record(f"in/{key}.wav", n, seed=n) for key, n in lengths.items()}
    Path("in/bad.wav").touch()
    words = f"features --preset {preset} --set dtype={dtype} in -o"
    run(f"{words} ark,scp:f.ark,f.scp", status=1)
    assert sorted(os.listdir()) == ["f.ark", "f.scp", "in"]
    assert run(f"{words} ark:-", status=1).stdout == Path("f.ark").read_bytes()
    by_scp, plan = kaldiio.load_scp("f.scp"), sw.Features(preset, dtype=dtype, time_major=True)
    assert list(by_scp) == sorted(lengths)
    for key, matrix in kaldiio.load_ark("f.ark"):
        assert_same_bits(matrix, plan(samples_of(paths[key])))
        assert_same_bits(by_scp[key], matrix)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_the_old_archive(number):
    record("a.wav")
    run(f"{KALDI} a.wav -o ark,scp:f.ark,f.scp")
    before = Path("f.ark").read_bytes(), Path("f.scp").read_bytes()
    os.mkfifo("b.wav")
    words = [CLI, *KALDI.split(), "-j1", "a.wav", "b.wav", "-o", "ark,scp:f.ark,f.scp"]
    with subprocess.Popen(words) as process, open("b.wav", "wb"):
        process.send_signal(number)
        assert process.wait(30) == -number
    assert (Path("f.ark").read_bytes(), Path("f.scp").read_bytes()) == before


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("a.wav -o f.ark", 2, "-o ark:f.ark"),
        ("a.wav -o ark,t:f.ark", 2, "ark:FILE or ark,scp:FILE,FILE"),
        ("a.wav -o ark,scp:f,f", 2, "not the same"),
        ("a.wav -o ark:a.wav", 2, "overwritten"),
        ("a.wav -o ark:f.ark --set dtype=float16", 1, "holds float32 or float64"),
        (". -o ark:f.ark", 1, "white space"),
        ("a.wav -o x.npy --resampler best", 2, "soxr, hq, torchaudio or scipy"),
        ("a.wav -o out/ --root x", 2, "need --list"),
    ],
)
def test_refusals(words, status, message):
    record("a.wav")
    record("b c.wav")
    assert message in run(f"{KALDI} {words}", status=status).messages
    assert sorted(os.listdir()) == ["a.wav", "b c.wav"]
