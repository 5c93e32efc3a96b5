"""seqwave features on many recordings."""

import contextlib
import os
import pty
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import CLI, assert_same_bits, features_of, files_in, manifest, record, run

import seqwave as sw

KALDI = "features --preset kaldi -o out"


def make_corpus(count=6):
    return [record(f"in/{i % 2}/{i}.wav", 1000 + 160 * i, seed=i) for i in range(count)]


def rewritten_by(words, **options):
    def state():
        return {name: Path("out", name).stat().st_mtime_ns for name in files_in()}

    before = state()
    time.sleep(0.02)  # past a tick of the file system's clock
    run(words, **options)
    return [
        name for name, now in state().items() if before.get(name) != now and name.endswith(".npy")
    ]


@contextlib.contextmanager
def stalled_run():
    """A run that has finished a.wav, and waits on b.wav, a pipe."""
    record("a.wav")
    record("c.wav")
    os.mkfifo("b.wav")
    words = [CLI, *KALDI.split(), "-j", "1", "a.wav", "b.wav", "c.wav"]

    def hear_ctrl_c():  # a shell's background job inherits it ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(words, preexec_fn=hear_ctrl_c) as process, open("b.wav", "wb"):
        yield process
        process.kill()
    os.remove("b.wav")
    record("b.wav")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_folder_is_mirrored_with_a_manifest(threads):
    sources = {
        "a.npy": record("in/a.wav"),
        "deep/er/LOUD.npy": record("in/deep/er/LOUD.WAV", 5000, seed=1),
        'café "1".v2.npy': record('in/café "1".v2.Flac', 6000, seed=2),
        os.fsdecode(b"latin\xe9\n.npy"): record(os.fsdecode(b"in/latin\xe9\n.wav"), seed=3),
        "short.npy": record("in/short.wav", 10),
    }
    Path("in/notes.txt").touch()
    Path("in/._a.wav").write_text("a resource fork")
    Path("in/deep/loop").symlink_to("..")
    assert "passed over: 1" in run(f"{KALDI} in --threads {threads}").messages

    header, rows = manifest()
    assert (header["format"], header["version"]) == ("seqwave-manifest", 1)
    assert header["settings"] == sw.Features("kaldi").settings
    assert files_in() == sorted([*sources, "manifest.jsonl"])
    assert list(rows) == sorted(sources)
    for name, path in sources.items():
        expected = features_of(path)
        assert_same_bits(np.load(f"out/{name}"), expected)
        assert (rows[name]["input"], rows[name]["frames"]) == (str(path.absolute()), len(expected))
    assert rewritten_by(f"{KALDI} in") == []


def test_two_inputs_never_share_an_output():
    names = ["x/a.wav", "x/a.flac", "x/a.wav.flac", "x/b.wav", "y/b.wav"]
    paths = [record(name, seed=seed) for seed, name in enumerate(names)]
    run(f"{KALDI} x y/b.wav ./x//b.wav y/../x/b.wav")
    outputs = ["x/a.wav.npy", "x/a.flac.npy", "x/a.wav.flac.npy", "x/b.npy", "y/b.npy"]
    assert files_in() == sorted([*outputs, "manifest.jsonl"])
    for output, path in zip(outputs, paths, strict=True):
        assert_same_bits(np.load(f"out/{output}"), features_of(path))


def test_a_later_run_does_not_replace_another_inputs_output():
    first, second = record("x/a.wav"), record("y/a.wav", seed=1)
    run(f"{KALDI} x")
    for _ in range(2):
        assert "holds the features of" in run(f"{KALDI} y", status=1).messages
        assert_same_bits(np.load("out/a.npy"), features_of(first))
    assert "holds the features of" in run(f"{KALDI} y --set n_mels=40", status=1).messages
    run(f"{KALDI} y --force")
    assert_same_bits(np.load("out/a.npy"), features_of(second))


def test_one_file_goes_into_a_folder_that_is_named_as_one():
    record("x/a.wav")
    run("features --preset kaldi x/a.wav -o out/")
    assert files_in() == ["a.npy", "manifest.jsonl"]


def test_bad_files_are_named_and_the_rest_go_on():
    paths = make_corpus()
    whole = paths[2].read_bytes()
    paths[2].write_bytes(whole[:-100])
    Path("in/dangling.wav").symlink_to("nowhere")
    messages = run(f"{KALDI} in", status=1).messages
    assert "in/0/2.wav: it is truncated" in messages
    assert "in/dangling.wav: cannot open it" in messages
    assert "5 written" in messages
    assert "2 failed" in messages
    assert "truncated" in manifest()[1]["0/2.npy"]["error"]
    assert len(files_in()) == 6

    paths[2].write_bytes(whole)
    os.remove("in/dangling.wav")
    assert rewritten_by(f"{KALDI} in") == ["0/2.npy"]
    assert all("error" not in row for row in manifest()[1].values())


def test_a_rerun_does_only_what_changed():
    paths = make_corpus()
    run(f"{KALDI} in")
    first_manifest = Path("out/manifest.jsonl").read_bytes()
    assert rewritten_by(f"{KALDI} in --set n_mels=23") == []
    assert Path("out/manifest.jsonl").read_bytes() == first_manifest

    record(paths[0], 1000, seed=99)  # of the same size
    record("in/new.wav")
    os.remove("out/1/1.npy")
    os.truncate("out/0/2.npy", 200)
    assert rewritten_by(f"{KALDI} in") == ["0/0.npy", "0/2.npy", "1/1.npy", "new.npy"]
    assert_same_bits(np.load("out/0/0.npy"), features_of(paths[0]))
    for change in ["--set n_mels=40", "", "--channel 0", "--channel 0 --force"]:
        assert len(rewritten_by(f"{KALDI} in {change}")) == 7


def test_pictures_are_made_for_finished_files_too():
    record("in/x/a.wav")
    run(f"{KALDI} in")
    run(f"{KALDI} in --png pictures")
    assert files_in("pictures") == ["x/a.png"]
    assert rewritten_by(f"{KALDI} in --png pictures") == []


def test_a_conversion_is_announced_once_for_each_kind_of_file():
    for i in range(4):
        record(f"in/{i}.wav", rate=[8000, 44100][i % 2])
    assert run(f"{KALDI} in").messages.count("resampled from") == 2
    row = manifest()[1]["0.npy"]
    assert (row["source_rate"], row["source_channels"], row["samples"]) == (8000, 1, 8000)


def test_shards_divide_the_corpus_and_stay_fixed_as_it_grows():
    def shares():
        for i in range(3):
            run(f"{KALDI} in --shard {i}/3")
        return [set(manifest(f"out/manifest-{i}-of-3.jsonl")[1]) for i in range(3)]

    make_corpus(30)
    before = shares()
    assert sum(map(len, before)) == len(set.union(*before)) == 30
    assert min(map(len, before)) >= 5
    record("in/0/00.wav")
    shutil.rmtree("out")
    assert [share - {"0/00.npy"} for share in shares()] == before


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_a_list_of_paths(encoding, newline):
    for name in ["in/a.wav", "in/my café 🎤.wav", "in/sub/b c.wav"]:
        record(name)
    lines = f'in/a.wav  \n\n# a note\n  in/my café 🎤.wav\n"{os.getcwd()}/in/sub/b c.wav"'
    Path("list").write_text(lines, encoding=encoding, newline=newline)
    run(f"{KALDI} --list list")
    assert files_in() == ["a.npy", "manifest.jsonl", "my café 🎤.npy", "sub/b c.npy"]


def test_a_missing_path_is_not_read_as_an_id_and_a_path():
    record("a.wav")
    record("talk.wav")
    messages = run(f"{KALDI} --list -", input=b"a.wav\nmy talk.wav\n", status=1).messages
    assert "my talk.wav: cannot open" in messages
    assert files_in() == ["a.npy", "manifest.jsonl"]


def test_a_kaldi_list_names_outputs_by_id():
    first, second = record("x/a b.wav"), record("y/a.wav", seed=1)
    lines = b"lost x/gone.wav\nutt.1 x/a b.wav\nspeaker/2\t y/a.wav\nagain y/a.wav\n"
    assert "x/gone.wav: cannot open" in run(f"{KALDI} --list -", input=lines, status=1).messages
    assert list(manifest()[1]) == ["again.npy", "lost.npy", "speaker/2.npy", "utt.1.npy"]
    assert_same_bits(np.load("out/utt.1.npy"), features_of(first))

    assert rewritten_by(f"{KALDI} --list -", input=b"utt.1 y/a.wav") == ["utt.1.npy"]
    assert_same_bits(np.load("out/utt.1.npy"), features_of(second))
    assert list(manifest()[1]) == ["again.npy", "speaker/2.npy", "utt.1.npy"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (b"one a.wav\none b.wav\n", "would both be written to one.npy"),
        (b"one a.wav\n../up b.wav\n", "line 2 has the id '../up'"),
        (b"\none sox a.wav -t wav - |\n", "line 2 is a command"),
        (b"one a.wav\nb.wav\ntwo b.wav\n", "line 2 is a path alone"),
        (b"x" * 9000, "the limit is 8192"),
        (b"a.wav\0b.wav", "NUL"),
        (b"\n\n", "found no audio files"),
    ],
)
def test_a_bad_list_stops_before_any_work(lines, message):
    record("a.wav")
    record("b.wav")
    assert message in run(f"{KALDI} --list -", input=lines, status=1).messages
    assert not Path("out").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_resumes(number):
    with stalled_run() as process:
        time.sleep(0.1)
        process.send_signal(number)
        assert process.wait(30) == -number
    record_name = ".manifest.jsonl.journal" if number == signal.SIGKILL else "manifest.jsonl"
    assert files_in() == sorted(["a.npy", record_name])
    if number == signal.SIGKILL:
        with open(f"out/{record_name}", "a") as journal:
            journal.write('{"output": "c.npy", "inp')
    assert rewritten_by(f"{KALDI} a.wav b.wav c.wav") == ["b.npy", "c.npy"]
    assert files_in() == ["a.npy", "b.npy", "c.npy", "manifest.jsonl"]


def test_stopping_in_the_middle_of_a_file_leaves_nothing():
    with open("long.raw", "wb") as file:
        file.truncate(1 << 34)
    Path("out").mkdir()
    words = ["features", "--preset", "nemo", "--raw", "s16le", "long.raw", "-o", "out/long.npy"]
    with subprocess.Popen([CLI, *words]) as process:
        while not files_in() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert files_in() == []


def test_two_runs_do_not_share_a_manifest():
    with stalled_run():
        assert "another run is writing" in run(f"{KALDI} a.wav c.wav", status=1).messages


def test_a_write_that_fails_leaves_no_partial_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    record("in/large.wav", 80000)
    record("in/small.wav")
    messages = run(f"{KALDI} in", status=1, preexec_fn=limit_file_size).messages
    assert "cannot write out/large.npy" in messages
    assert files_in() == ["manifest.jsonl", "small.npy"]
    assert rewritten_by(f"{KALDI} in") == ["large.npy"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_stops_the_run():
    make_corpus()
    Path("out/0").mkdir(parents=True)
    Path("out/0/2.npy").symlink_to("/dev/full")
    messages = run(f"{KALDI} in -j1", status=1).messages
    assert "No space left on device" in messages
    assert "4 of 6 files left" in messages


def test_the_stored_manifest_of_version_1_still_loads():
    stored = Path(__file__).with_name("manifest-version-1.jsonl").read_text(encoding="utf-8")
    Path("out").mkdir()
    Path("out/manifest.jsonl").write_text(stored.replace("/corpus", f"{os.getcwd()}/in"), "utf-8")
    for name, row in manifest()[1].items():
        if "error" in row:
            record(row["input"])
            continue
        for path, side in [(Path(row["input"]), "input"), (Path("out", name), "output")]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(bytes(row[f"{side}_bytes"]))
            os.utime(path, ns=(0, row[f"{side}_mtime_ns"]))
    assert rewritten_by(f"{KALDI} in") == ["broken.npy"]
    assert [row["frames"] for row in manifest()[1].values()] == [23, 23, 48]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "seqwave-manifest", "version": 2}\n', "format version is '2'"),
        ('{"audio_filepath": "a.wav", "duration": 1.5}\n', "seqwave did not write it"),
    ],
)
def test_a_foreign_manifest_is_left_alone(content, message):
    record("out/a.wav")
    Path("out/manifest.jsonl").write_text(content)
    assert message in run(f"{KALDI} out", status=1).messages
    assert Path("out/manifest.jsonl").read_text() == content
    assert files_in() == ["a.wav", "manifest.jsonl"]


def test_the_progress_bar_is_only_for_a_terminal():
    make_corpus()
    assert "\r" not in run(f"{KALDI} in").messages
    screen, terminal = pty.openpty()
    subprocess.run([CLI, *KALDI.split(), "in"], stderr=terminal, check=True)
    assert b"1 of 6 files" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
