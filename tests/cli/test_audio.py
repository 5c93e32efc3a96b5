"""From a file's bytes to samples."""

import io
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import (
    DATA,
    assert_same_after_resampling,
    assert_same_bits,
    features_of,
    needs_data,
    noise,
    record,
    refusal,
    result,
    run,
    samples_of,
)

import seqwave as sw

KALDI = "features --preset kaldi"


def decoded(words, **options):
    """A transform of one point is the identity."""
    return result(f"stft --n-fft 1 {words}", **options)[0].real


def with_sizes(wav, riff, data):
    at = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", riff) + wav[8:at] + struct.pack("<I", data) + wav[at + 4 :]


@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [("WAV", subtype, "FILE") for subtype in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    + [("WAV", subtype, "FILE") for subtype in ("ULAW", "ALAW", "IMA_ADPCM")]
    + [("WAV", "PCM_16", "BIG"), ("AU", "PCM_16", "LITTLE"), ("FLAC", "PCM_24", "FILE")]
    + [(name, "PCM_16", "FILE") for name in ("WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST")]
    + [(name, "PCM_16", "FILE") for name in ("VOC", "SVX", "PAF", "IRCAM", "MAT5", "AVR", "SDS")],
)
def test_lossless_formats_give_soundfiles_samples(container, subtype, endian):
    path = record("clip", 1601, format=container, subtype=subtype, endian=endian)
    assert_same_bits(decoded("clip"), samples_of(path))
    assert_same_bits(decoded("-", input=path.read_bytes()), samples_of(path))


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("a.ogg", "VORBIS"), ("a.ogg", "OPUS"), ("a.mp3", None), ("a.wav", "MS_ADPCM")],
)
def test_lossy_formats_agree_with_libsndfiles_decoders(name, subtype):
    path = record(name, 40000, 48000, channels=2, subtype=subtype)
    limit = 0.03 if subtype == "MS_ADPCM" else 1e-3  # whose two decoders round the predictor apart
    np.testing.assert_allclose(decoded(name), samples_of(path), atol=limit)


def test_stereo_at_44100_is_mixed_and_resampled_and_the_user_is_told():
    path = record("cd.wav", 44100, 44100, 2)
    messages = run("features --preset whisper cd.wav -o out.npy").messages
    assert "2 channels mixed down to mono" in messages
    assert "resampled from 44100 Hz to 16000 Hz" in messages
    assert np.load("out.npy").shape == (80, 100)
    assert_same_after_resampling(np.load("out.npy"), features_of(path, "whisper"))
    assert run("features --preset whisper cd.wav -o out.npy --quiet").messages == ""


@pytest.mark.parametrize("rate", [8000, 11025, 16001, 22050, 48000, 96000])
@pytest.mark.parametrize("length", [7, 70001])
def test_resampling_in_pieces_equals_soxr_in_one_call(rate, length):
    path = record("a.wav", length, rate)
    assert_same_after_resampling(decoded("a.wav --sample-rate 16000"), samples_of(path, 16000))


@pytest.mark.parametrize("channels", [2, 3, 7, 8, 19, 300])
def test_the_mix_is_numpys_mean(channels):
    path = record("a.wav", 500, channels=channels, subtype="FLOAT")
    assert_same_bits(decoded("a.wav"), samples_of(path))


def test_one_channel_can_be_picked():
    record("a.wav", 500, channels=3, subtype="FLOAT")
    assert_same_bits(decoded("a.wav --channel 2"), noise(500, 3)[:, 2])
    assert "its channels are 0 to 2" in refusal(f"{KALDI} a.wav --channel 3")


@pytest.mark.parametrize(
    ("encoding", "dtype", "scale"),
    [
        ("s16le", "<i2", 2**15),
        ("S16BE", ">i2", 2**15),
        ("s32le", "<i4", 2**31),
        ("f32le", "<f4", 1),
    ],
)
def test_raw_samples_on_standard_input(encoding, dtype, scale):
    values = (noise(4000) * scale).astype(dtype)
    expected = sw.Features("kaldi")(values.astype(np.float32) / scale)
    assert_same_bits(result(f"{KALDI} - --raw {encoding}", input=values.tobytes()), expected)


def test_raw_samples_with_their_own_rate_and_channels():
    path = record("a.wav", 4000, 8000, 2)
    raw = soundfile.read(path, dtype="int16")[0].tobytes()
    words = f"{KALDI} - --raw s16le --raw-rate 8000 --raw-channels 2"
    assert_same_after_resampling(result(words, input=raw), features_of(path))
    assert "not whole frames of 4" in refusal(words, input=raw[:-2])
    assert "--raw" in refusal(f"{KALDI} -", input=raw)


@pytest.mark.parametrize(
    ("riff", "data"),
    [(0x7FFFF024, 0x7FFFF000), (0xFFFFFFFF, 0xFFFFFFFF), (0x80000024, 0x80000000), (36, 0), (0, 0)],
)
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_piped_wavs_placeholder_size_is_not_believed(riff, data, subtype):
    path = record("a.wav", 4001, subtype=subtype)
    piped = with_sizes(path.read_bytes(), riff, data)
    Path("saved.wav").write_bytes(piped)
    assert_same_bits(decoded("-", input=piped), samples_of(path))
    assert_same_bits(decoded("saved.wav"), samples_of(path))


def test_a_wav_longer_than_its_placeholder_is_read_to_its_end():
    header = with_sizes(
        record("a.wav", 0, channels=1024, subtype="DOUBLE").read_bytes(), 0, 0x7FFFF000
    )
    frames = 2**31 // 8192 + 100
    with open("a.wav", "wb") as file:
        file.write(header)
        file.seek(len(header) + (frames - 1) * 8192)  # sparse
        file.write(np.full(1024, 0.25).tobytes())
    samples = decoded("a.wav --channel 0 --time-major=false")
    assert (len(samples), samples[-1]) == (frames, 0.25)


def test_chunks_after_the_samples_are_not_samples():
    for length in (0, 1000):
        wav = record("a.wav", length).read_bytes() + b"LIST\x04\0\0\0INFO"
        Path("a.wav").write_bytes(with_sizes(wav, len(wav) - 8, 2 * length))
        assert len(result("features --preset kaldi --set hop_length=1 a.wav")) == max(
            0, length - 399
        )


@pytest.mark.parametrize(
    "container",
    ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "NIST", "FLAC", "VOC", "SVX"],
)
def test_a_truncated_file_is_named(container):
    whole = record("cut", 48000, format=container).read_bytes()
    for kept in (len(whole) * 2 // 3, len(whole) - 200):
        Path("cut").write_bytes(whole[:kept])
        assert "cut: it is truncated" in refusal(f"{KALDI} cut")
    assert "standard input: it is truncated" in refusal(f"{KALDI} -", input=whole[:-200])


def test_a_wav_with_more_audio_than_it_declares_is_named():
    wav = record("a.wav", 8000).read_bytes()
    for content in (with_sizes(wav, 2036, 2000), with_sizes(wav, len(wav) - 8, 2000), wav * 2):
        assert "bytes follow the audio" in refusal(f"{KALDI} -", input=content)
    for ending in (bytes(5000), b"stray", b"id3 \0\x10\0\0" + b"x" * 4096, b"ID3" + b"x" * 900):
        assert_same_bits(decoded("-", input=wav + ending), samples_of("a.wav"))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("tags", [b"LIST\4\0\0\0INFO", b"id3 \3\0\0\0abc\0LIST\4\0\0\0INFO"])
def test_tags_after_a_piped_wav_are_not_samples(subtype, tags):
    path = record("a.wav", 1001, subtype=subtype)
    piped = with_sizes(path.read_bytes(), 2**32 - 1, 2**32 - 1)
    assert_same_bits(decoded("-", input=piped + tags), samples_of(path))


def test_samples_that_spell_a_chunks_name_are_samples():
    wav = record("a.wav", 1000).read_bytes() + b"LIST\4\0\0\0INFO" + bytes(8)
    assert len(decoded("-", input=with_sizes(wav, 0, 0))) == 1010


@pytest.mark.parametrize("length", [1000, 1001])
def test_a_chunk_after_a_wave64s_samples_is_not_samples(length):
    path = record("a.w64", length)
    content = path.read_bytes()
    content += bytes(-len(content) % 8) + b"junk" + bytes(12) + struct.pack("<Q", 824) + b"x" * 800
    content = content[:16] + struct.pack("<Q", len(content)) + content[24:]
    assert_same_bits(decoded("-", input=content), samples_of(path))


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_a_lost_or_repeated_ogg_page_is_noticed(subtype):
    whole = record("a.ogg", 160000, subtype=subtype).read_bytes()
    pages = [b"OggS" + rest for rest in whole.split(b"OggS")[1:]]
    for changed, message in [
        (pages[:2] + pages[3:], "into its stream"),
        (pages[:4] + pages[5:], "it declares"),
        (pages[:4] + pages[3:], "it declares"),
        ([*pages[:-2], pages[-2][:-20]], "its end cannot be decoded"),
    ]:
        assert message in run(f"{KALDI} - -o x.npy", input=b"".join(changed)).messages


def test_a_cut_caf_is_named():
    with soundfile.SoundFile("a.caf", "w", 16000, 1) as file:
        file.title = "a short read, truncated (should be louder)"
        file.write(noise(4000))
    assert_same_bits(decoded("a.caf"), samples_of("a.caf"))
    assert "truncated" in refusal(f"{KALDI} -", input=Path("a.caf").read_bytes()[:-200])


@pytest.mark.parametrize(
    ("name", "width"), [("a.flac", 1), ("a.ogg", 1), ("a.ogg", 9000), ("a.mp3", 900)]
)
def test_a_damaged_file_is_named(name, width):
    content = np.fromfile(record(name, 160000), np.uint8)
    content[len(content) // 2 :][:width] ^= 0xFF
    content.tofile(name)
    assert "damaged" in refusal(f"{KALDI} {name}")


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3", "a.flac"])
def test_joined_compressed_files_are_read_whole(name):
    Path(name).write_bytes(record(name, 48000).read_bytes() * 2)
    assert 96000 <= len(decoded(name)) < 99000


@pytest.mark.parametrize("name", ["a.au", "a.caf", "a.aiff", "a.w64"])
def test_joined_files_are_not_cut_to_the_first(name):
    Path(name).write_bytes(record(name, 48000).read_bytes() * 2)
    assert "several" in refusal(f"{KALDI} {name}")


def test_an_mp3_with_no_frame_count_is_read_to_its_end():
    loud_then_silent = np.concatenate([noise(8000), np.zeros(40000, np.float32)])
    file = io.BytesIO()
    soundfile.write(file, loud_then_silent, 16000, format="MP3", bitrate_mode="VARIABLE")
    whole = file.getvalue()
    Path("a.mp3").write_bytes(whole[whole.index(whole[:2], 100) :])  # without the first frame
    assert 48000 <= len(decoded("a.mp3")) <= 48000 + 4 * 576


@pytest.mark.parametrize("name", ["a.mp3", "a.flac"])
def test_tags_around_the_audio_change_nothing(name):
    path = record(name, 20000)
    expected = decoded(name)
    id3 = b"ID3\3\0\0\0\0\1\0" + bytes(128 + 50)  # padded past its own size
    path.write_bytes(id3 + path.read_bytes() + b"TAG" + b" " * 125)
    assert_same_bits(decoded(name), expected)


def test_what_is_no_recording_is_named_with_its_cause():
    Path("empty.wav").touch()
    Path("text.wav").write_text("not audio at all, only some words")
    record("slow.wav", rate=10)
    assert "empty.wav: it is empty" in refusal(f"{KALDI} empty.wav")
    assert "text.wav: it is in no audio format" in refusal(f"{KALDI} text.wav")
    assert "gone.wav: cannot open it: No such file" in refusal(f"{KALDI} gone.wav")
    assert "10 Hz is not within a factor of 256" in refusal(f"{KALDI} slow.wav")


def test_a_pipe_needs_a_temporary_folder():
    wav = record("a.wav").read_bytes()
    assert "set TMPDIR" in refusal(f"{KALDI} -", input=wav, env={**os.environ, "TMPDIR": "gone"})


@needs_data
def test_every_form_of_wav_gives_the_features_of_its_samples():
    paths = sorted((DATA / "wav-formats").glob("*.wav"))
    assert paths
    for path in [*paths, DATA / "whisper/jfk.flac"]:
        assert_same_bits(result("stft --n-fft 1", path)[0].real, samples_of(path))
        actual = result("features --preset torchaudio", path)
        assert_same_after_resampling(actual, features_of(path, "torchaudio"))
