"""seqwave.ray without a cluster: one batch against the command, and the folder of parts."""

import io
import json
import os
import platform
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
import soxr
from signals import PRESETS, ROOT, assert_same_bits, data_path, run_python

import seqwave as sw
from seqwave.ray import Batch, Corpus, _format, _inputs, _writing, extract

CLI = Path(os.environ.get("SEQWAVE_CLI", ROOT / "build/release/cli/seqwave")).resolve()
KALDI = sw.Features("kaldi")
COUNTS = ["frames", "samples", "source_rate", "source_channels"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path)


def audio(length=4000, rate=16000, channels=1, format="WAV", **options):
    file = io.BytesIO()
    samples = np.random.default_rng(length).uniform(-0.5, 0.5, (length, channels))
    soundfile.write(file, samples, rate, format=format, **options)
    return file.getvalue()


def put(contents):
    """Files are recognised by content, so all may end in .wav."""
    for name, content in contents.items():
        Path(f"in/{name}.wav").write_bytes(content)
    return pa.table({"path": [f"in/{name}.wav" for name in contents]})


def with_sizes(wav, riff, data):
    at = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", riff) + wav[8:at] + struct.pack("<I", data) + wav[at + 4 :]


def run_the_command(plan, channel=None, folder="in"):
    """The manifest's header, and its rows by input."""
    plan.save("settings")
    picked = [] if channel is None else [f"--channel={channel}"]
    words = [CLI, "features", "--settings=settings", *picked, folder, "-o", "out/"]
    assert subprocess.run(words, capture_output=True).returncode in (0, 1)
    header, *lines = map(json.loads, Path("out/manifest.jsonl").read_text().splitlines())
    return header, {line["input"]: line for line in lines}


def against_the_command(plan, channel=None, folder="in", tolerance=0):
    """Both find the same files, refuse the same ones and agree on the rest. Gives the rows."""
    header, manifest = run_the_command(plan, channel, folder)
    table = extract(pa.table({"path": _inputs.find(folder)}), plan, channel=channel)
    stored = json.loads(table.schema.metadata[b"seqwave"])
    assert (stored["settings"], stored["reading"]) == (header["settings"], header["reading"])
    rows = table.drop_columns("features").to_pylist()
    assert [row["input"] for row in rows] == sorted(manifest)
    for row, clip in zip(rows, sw.Ragged.from_arrow(table["features"]), strict=True):
        line = manifest[row["input"]]
        assert bool(row["warning"]) == ("warning" in line), (row, line)
        assert [row[key] for key in COUNTS] == [line.get(key) for key in COUNTS], (row, line)
        if row["error"]:
            causes = [row["error"].split()[:3]]
            if row["error"].endswith("or is damaged"):  # PyAV cannot tell these two apart
                causes.append(["it", "is", "truncated"])
            assert line["error"].lstrip("-").split()[:3] in causes, (row, line)
            assert len(clip) == 0
            continue
        expected = np.load(f"out/{line['output']}")
        expected = expected if plan.time_major else expected.T
        # Away from x86-64, two builds of libsoxr may fuse different multiplications.
        portable = row["source_rate"] == plan.sample_rate or platform.machine() == "x86_64"
        if portable and not tolerance:
            assert_same_bits(clip, expected)
        else:
            limit = (tolerance or 1e-2) * np.linalg.norm(expected)
            assert np.linalg.norm(clip - expected) <= limit
    return {Path(row["input"]).stem: row for row in rows}


@pytest.mark.parametrize("channel", [None, 1])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_command_the_package_and_the_pipeline_give_the_same_bits(preset, channel):
    rates = [8000, 11025, 16000, 22050, 44100, 48000, 96000]
    paths = put({f"{r}-{c}": audio(r // 4 + c, r, c) for r in rates for c in (2, 9)})
    plan = sw.Features(preset)
    assert not any(row["error"] for row in against_the_command(plan, channel).values())
    clips = Batch.from_arrow(extract(paths, plan, channel=channel)).features
    for path, clip in zip(paths["path"].to_pylist(), clips, strict=True):
        frames, rate = soundfile.read(path, dtype="float32")
        mono = frames.mean(axis=1, dtype=np.float32) if channel is None else frames[:, channel]
        if rate != plan.sample_rate:
            mono = soxr.resample(mono, rate, plan.sample_rate, "HQ")
        assert_same_bits(clip, plan(mono) if plan.time_major else plan(mono).T)


def test_a_file_that_the_command_streams():
    put({"long": audio(3_000_000, 44100, 2)})
    assert against_the_command(sw.Features("whisper"))["long"]["samples"] > 2**20


@pytest.mark.parametrize("preset", PRESETS)
def test_a_clip_that_is_too_short_harms_no_other(preset):
    put({str(length): audio(length) for length in (0, 1, 150, 399, 4000)})
    assert against_the_command(sw.Features(preset))["4000"]["frames"] > 0


def test_whole_files_in_every_form():
    wav, id3 = audio(4001, subtype="PCM_24"), b"ID3\3\0\0\0\0\1\0" + bytes(178)
    formats = "WAVEX RF64 W64 AIFF AU CAF NIST FLAC VOC SVX PAF IRCAM AVR SDS"
    put({name: audio(format=name) for name in formats.split()})
    subtypes = ("PCM_U8", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW", "IMA_ADPCM", "GSM610")
    put({name: audio(subtype=name) for name in subtypes})
    put({f"piped-{size}": with_sizes(wav, size, size) for size in (0, 0x7FFFF000, 2**32 - 1)})
    put({"big": audio(endian="BIG"), "big-piped": with_sizes(audio(endian="BIG"), 0, 0)})
    put({"zeros": wav + bytes(5000), "chunk": wav + b"id3 \0\x10\0\0" + b"x" * 4096})
    put({"piped-tags": with_sizes(wav, 0, 0) + b"LIST\4\0\0\0INFO"})
    put({"junk": audio(format="W64") + b"junk" + bytes(12) + struct.pack("<Q", 32) + b"x" * 8})
    put({"tagged": id3 + audio(format="FLAC") + b"TAG" + b" " * 125})
    with soundfile.SoundFile("in/title.wav", "w", 16000, 1, format="CAF") as file:
        file.title = "a short read, truncated (should be louder)"
        file.write(np.zeros(4000))
    assert all(row["frames"] for row in against_the_command(KALDI).values())


def test_lossy_files_agree_with_another_build_of_their_decoder():
    mp3 = audio(48000, format="MP3", bitrate_mode="VARIABLE")
    put({name: audio(40000, 16000, 2, "OGG", subtype=name) for name in ("VORBIS", "OPUS")})
    put({"mp3": mp3, "uncounted": mp3[mp3.index(mp3[:2], 100) :]})
    rows = against_the_command(KALDI, tolerance=1e-3)
    assert all(row["samples"] >= 40000 for row in rows.values())


def test_damaged_files_are_rows_with_the_commands_cause():
    formats = "WAV WAVEX RF64 W64 AIFF AU NIST FLAC OGG VOC SVX"
    whole = {name: audio(96000, format=name) for name in formats.split()}
    put({f"cut-{name}": content[:-200] for name, content in whole.items() if name != "OGG"})
    put({f"head-{name}": whole[name][:30] for name in ("WAV", "W64", "AU", "FLAC", "OGG")})
    joined = "WAV W64 AIFF AU CAF"
    put({f"twice-{name}": audio(96000, format=name) * 2 for name in joined.split()})
    put({"array": b"\x93NUMPY" + bytes(200)})
    put({f"hole-{n}": whole[n][:9000] + bytes(900) + whole[n][9900:] for n in ("FLAC", "OGG")})
    put({"piped": with_sizes(audio(channels=2), 0, 0)[:-2], "slow": audio(9, 62)})
    put({"fast": audio(rate=256 * 16000 + 1)})
    put({"empty": b"", "text": b"some words, and no audio at all", "tag": b"ID3"})
    Path("in/dangling.wav").symlink_to("gone")
    assert all(row["error"] for row in against_the_command(KALDI).values())


def test_a_warning_is_a_column_unless_the_name_is_taken():
    paths = put({"cut": audio(96000, format="MP3")[:9000], "whole": audio()})
    rows = against_the_command(KALDI, tolerance=1e-3)
    assert "it declares" in rows["cut"]["warning"] and rows["whole"]["warning"] is None
    with pytest.warns(sw.SeqwaveWarning, match="cut.wav: .*it declares"):
        table = extract(paths.append_column("warning", [[1, 2]]), KALDI)
    assert table["warning"].to_pylist() == [1, 2]


def test_real_files_in_every_form_of_wav():
    rows = against_the_command(KALDI, folder=data_path("wav-formats"))
    assert not any(row["error"] for row in rows.values())


def test_folders_are_searched_as_the_command_does():
    for name in ("a/B.WAV", "a/b/é c.Flac", ".hidden/d.wav", ".e.wav", "f.txt", "../far/g.wav"):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(audio())
    Path("in/a/up").symlink_to("..")
    Path("in/link").symlink_to("../far")
    Path("in/a/again").symlink_to("../../far")
    Path("in/again.wav").symlink_to("a/B.WAV")
    assert sorted(against_the_command(KALDI)) == ["B", "g", "é c"]
    named = _inputs.find(["in/f.txt", Path("in/./f.txt"), "in/link/../in/f.txt"])
    assert named == [os.path.abspath("in/f.txt")]


@pytest.mark.parametrize(
    ("inputs", "words"), [("in", "no audio"), ([], "no audio"), ("", "''"), ("x://y", "a URL")]
)
def test_inputs_that_name_no_file(inputs, words):
    with pytest.raises(ValueError, match=words):
        _inputs.find(inputs)


def test_odd_paths_are_rows_and_other_columns_stay():
    Path(os.fsdecode(b"caf\xe9.wav")).write_bytes(audio(channels=2))
    Path("mono.wav").write_bytes(audio())
    os.mkfifo("pipe")
    paths = [None, b"in", b"pipe", b"caf\xe9.wav", b"a\0b", b"mono.wav"]
    batch = pa.table({"text": list("abcdef"), "file": paths})
    table = extract(batch, KALDI, channel=1, path_column="file")
    assert table["error"].to_pylist() == [
        "its path is null",
        "it is not a regular file",
        "it is not a regular file",
        None,
        "its path has a character that no file's name can have",
        "channel is 1, but its channels are 0 to 0",
    ]
    rows, clips = Batch.from_arrow(table)
    assert rows.select(["input", "text"]).to_pylist() == [{"input": r"caf\xe9.wav", "text": "d"}]
    assert clips.lengths.tolist() == [23]


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"file": ["a"]}, {}, r"path_column is 'path', but the columns are \['file'\]"),
        ({"path": [3]}, {}, "holds int64, but must hold paths"),
        ({"path": ["a"], "bytes": [3]}, {}, "'bytes' holds int64"),
        ({"path": ["a"], "frames": [3]}, {}, r"\['frames'\] have names"),
        ({"path": ["a"]}, {"channel": -1}, "channel is -1"),
        ({"path": ["a"]}, {"plan": "whisper"}, "must be a Features"),
        ({"path": ["a"]}, {"plan": sw.Features("kaldi", dtype="bfloat16")}, "Arrow lacks"),
    ],
)
def test_a_mistake_in_the_call_is_raised(columns, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        extract(pa.table(columns), **{"plan": KALDI} | options)


def test_features_are_never_copied(monkeypatch):
    results, call = [], sw.Features.__call__
    monkeypatch.setattr(sw.Features, "__call__", lambda *a: results.append(call(*a)) or results[-1])
    table = extract(put({"a": audio(), "bad": b"", "c": audio(800)}), KALDI)
    (computed,) = results
    assert np.shares_memory(Batch.from_arrow(table).features.values, computed.values)


def stored(plan, *parts, channel=None):
    header = _format.header(plan, channel)
    with _writing.claim("corpus") as folder:
        written = [_writing.write_part(folder, i, header, tables) for i, tables in enumerate(parts)]
        _writing.finish(folder, header, written)
    return Corpus(folder)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_corpus_reads_back_what_was_written(dtype):
    plan = sw.Features("kaldi", dtype=dtype, n_mels=30)
    paths = put({"bad": b"", "a": audio(), "short": audio(9), "worse": b"", "b": audio(900)})
    first, rest, none = (extract(rows, plan) for rows in (paths[:1], paths[1:], paths[:0]))
    corpus = stored(plan, [first], [], [none, rest[:1], rest[1:]], channel=0)
    assert (corpus.files, corpus.failed, corpus.channel) == (5, 2, 0)
    assert corpus.plan.settings == plan.settings
    assert corpus.errors() == {"in/bad.wav": "it is empty", "in/worse.wav": "it is empty"}
    expected = Batch.from_arrow(rest)
    assert expected.features.lengths.tolist() == [23, 0, 4]
    assert corpus.read().rows.equals(expected.rows)
    assert_same_bits(corpus.read().features, expected.features)
    clips = [clip for batch in corpus.batches(2) for clip in batch.features]
    assert_same_bits(sw.Ragged.from_list(clips), expected.features)
    header = json.loads(pq.read_table("corpus").schema.metadata[b"seqwave"])
    assert (header["format"], header["version"]) == ("seqwave-parquet", 1)


@pytest.mark.parametrize("blocks_per_part", [1, 2, 5])
def test_other_columns_may_have_no_type_in_some_blocks(blocks_per_part):
    (path,) = put({"a": audio()})["path"].to_pylist()
    rows = [
        {"text": None, "score": 1, "words": []},
        {"text": "b", "score": None, "words": []},
        {"text": None, "score": 0.5, "words": None},
        {"words": ["d"], "score": 2, "text": "d"},
        {"late": True},
    ]
    blocks = [extract(pa.Table.from_pylist([row | {"path": path}]), KALDI) for row in rows]
    starts = range(0, len(blocks), blocks_per_part)
    found, clips = stored(KALDI, *(blocks[at : at + blocks_per_part] for at in starts)).read()
    nulls = dict.fromkeys(["text", "score", "words", "late"])
    assert found.select(list(nulls)).to_pylist() == [nulls | row for row in rows]
    assert_same_bits(clips, Batch.from_arrow(extract(pa.table({"path": [path] * 5}), KALDI))[1])
    assert len(os.listdir("corpus")) == len(starts) + 1


def test_a_column_of_two_kinds_is_named():
    paths = put({"a": audio()})
    blocks = [extract(paths.append_column("label", [[value]]), KALDI) for value in (1, "one")]
    with pytest.raises(TypeError, match=r"do not go together.* label"):
        stored(KALDI, blocks)
    assert os.listdir("corpus") == []


def test_a_corpus_of_the_first_release_keeps_loading():
    corpus = Corpus(ROOT / "tests/peers/stored/corpus-v1")
    assert (corpus.files, corpus.failed, corpus.channel, corpus.plan.bands) == (2, 1, 0, 4)
    assert corpus.errors() == {"in/bad.wav": "it is empty"}
    index = (ROOT / "tests/peers/stored/corpus-v1/_seqwave.json").read_text(encoding="utf-8")
    assert corpus.plan.settings == json.loads(index)["settings"]
    rows, clips = corpus.read()
    expected = Batch.from_arrow(extract(put({"a": audio(800)}), corpus.plan))
    assert rows.to_pylist() == expected.rows.drop_columns("warning").to_pylist()
    np.testing.assert_allclose(clips[0], expected.features[0], atol=1e-4)


def test_a_corpus_of_nothing():
    assert stored(KALDI).read().features.values.shape == (0, KALDI.bands)


def test_a_task_that_fails_leaves_nothing_and_one_that_runs_twice_leaves_one_part():
    table = extract(put({"a": audio()}), KALDI)

    def failing():
        yield table
        raise OSError("no space left")

    with pytest.raises(OSError, match="no space left"):
        stored(KALDI, failing())
    assert os.listdir("corpus") == []
    for _ in range(2):
        _writing.write_part(Path("corpus"), 0, {}, [table])
    assert len(pq.read_table("corpus")) == 1
    with pytest.raises(FileNotFoundError, match="did not finish"):
        Corpus("corpus")
    with pytest.raises(FileExistsError, match="must be new or empty"):
        stored(KALDI)


def test_a_corpus_that_changed_is_refused():
    table = extract(put({"a": audio(), "b": audio()}), KALDI)
    corpus = stored(KALDI, [table])
    part, index = Path("corpus/part-000000.parquet"), Path("corpus/_seqwave.json")
    pq.write_table(table[:1], part)
    with pytest.raises(ValueError, match="has 1 rows, but 2 were written"):
        corpus.read()
    os.truncate(part, 100)
    with pytest.raises(ValueError, match="parquet is damaged"):
        corpus.read()
    part.unlink()
    with pytest.raises(FileNotFoundError, match="lacks 1 of its parts"):
        Corpus("corpus")
    index.write_text(index.read_text().replace('"files": 2', '"files": null'))
    with pytest.raises(ValueError, match="files is None, but must be of type int"):
        Corpus("corpus")
    index.write_text(index.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(ValueError, match="version 2, and this release reads 1"):
        Corpus("corpus")


def test_no_example_that_runs_by_itself_can_start_ray():
    """One that needs Ray is fenced as `py`, and runs on the cluster of test_ray_cluster.py."""
    fenced = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    examples = [code for page in pages for code in fenced.findall(page.read_text())]
    examples += [script.read_text() for script in ROOT.glob("examples/*.py")]
    suspects = [code for code in examples if re.search(r"\bray\b", code)]
    assert suspects
    Path("examples").symlink_to(ROOT / "examples")
    for code in suspects:
        run_python(f"import sys; sys.modules['ray'] = None\n{code}")


def test_two_jobs_cannot_share_a_folder(tmp_path):
    folder = tmp_path / "shared"
    with _writing.claim(folder), pytest.raises(FileExistsError), _writing.claim(folder):
        pass
    assert os.listdir(folder) == []
