"""Files as ffmpeg and SoX write them. The command and seqwave.load give what ffmpeg decodes."""

import os
import re
import shutil
import socket
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import CLI, assert_same_bits, files_in, manifest, record, refusal, run

import seqwave as sw

pytestmark = pytest.mark.skipif(
    not shutil.which("ffmpeg") or not shutil.which("sox"), reason="needs ffmpeg and sox"
)

# A row is a file's name, which is $o, and the commands that make it. `ff` is ffmpeg, and `en` is
# ffmpeg with j.wav for its input. The folder above has j.wav, which is 3 s at 16 kHz, s.wav, which
# is stereo of 24 bits at 44.1 kHz, and a picture.
PRELUDE = 'ff() { ffmpeg -v error -nostdin "$@"; }; en() { ff -i ../j.wav "$@"; }; o=$0; '
CUT = "it declares|its end cannot be decoded|truncated"
VIDEO = "ff -f lavfi -i color=s=32x32:d=3 -i ../j.wav"


def encodings(rows):
    for row in rows.split(";"):
        codec, *extensions = row.split()
        codec, _, rate = codec.partition("@")
        options = f"-c:a {codec} -strict -2" + (f" -ar {rate}" if rate else "")
        for extension in extensions:
            yield f"{codec}.{extension}", f"en {options} $o"


LOSSLESS = dict(
    encodings("""pcm_u8 wav w64 voc avi; pcm_s16le wav w64 caf mka mov avi nut voc ircam;
    pcm_s24le wav w64 caf mka; pcm_s32le wav w64 sox; pcm_f32le wav w64 caf mka; pcm_f64le wav w64;
    pcm_s16be aiff au caf mov; pcm_s24be aiff au; pcm_f32be aifc au; pcm_s8 aiff au;
    pcm_mulaw wav au caf; pcm_alaw wav au aifc; flac flac oga mka mp4; alac m4a caf mka;
    wavpack wv mka; tta tta mka; adpcm_ms wav; adpcm_ima_qt aifc caf;
    libgsm_ms@8000 wav; g722 wav; g726@8000 wav; adpcm_yamaha wav""")
) | {
    **{f"stereo.{e}": "ff -i ../s.wav $o" for e in ("flac", "wv", "tta", "aiff", "w64")},
    "stereo-alac.m4a": "ff -i ../s.wav -c:a alac $o",
    "six.flac": "ff -i ../s.wav -ac 6 $o",
    "six.wav": "ff -i ../s.wav -ac 6 $o",
    "rf64.wav": "en -rf64 always $o",
    "bext.wav": "en -write_bext 1 -metadata title=talk $o",
    "tags.aiff": "en -write_id3v2 1 -metadata title=talk $o",
    "cover.flac": "en -i ../p.png -map 0 -map 1 -c:v copy -disposition:v attached_pic $o",
    **{f"piped.{e}": f"en -f {e} - > $o" for e in ("wav", "flac", "au", "caf", "wv")},
    "piped.mka": "en -c:a flac -f matroska - > $o",
    **{f"sox.{e}": "sox ../j.wav $o" for e in ("wav", "flac", "aiff", "au", "sph", "w64", "caf")},
    **{f"sox.{e}": "sox ../j.wav $o" for e in ("avr", "sf", "wv", "sox", "aifc")},
    "sox-float.wav": "sox ../s.wav -e float -b 32 $o",
    "sox-ulaw.sph": "sox ../j.wav -e u-law $o",
    **{
        f"sox-piped.{e}": f"sox ../j.wav -t raw - | sox -t s16 -r 16k - -t {e} - | cat > $o"
        for e in ("wav", "flac", "aiff", "au")
    },
    "video.mkv": f"{VIDEO} -c:a flac $o",
    "cut.flac": "en a.flac; ff -i a.flac -t 1.5 -c copy $o",
    "late.flac": "en a.flac; ff -ss 1 -i a.flac -c copy $o",
    "two.flac": "en a.flac; printf 'file a.flac\\n%.0s' 1 2 > l; ff -f concat -i l -c copy $o",
    "segment1.flac": "en -f segment -segment_time 1 segment%d.flac",
}
LOSSY = dict(
    encodings("""libmp3lame mp3 wav mka mp4 avi; libshine@32000 mp3; mp2 mp2 mpg mka;
    aac m4a aac mp4 mka mov 3gp flv ts; libopus opus webm mka mp4; libvorbis ogg webm mka;
    wmav1 wma; wmav2 wma; ac3@48000 ac3 mp4 mka; eac3@48000 eac3; libspeex spx; nellymoser flv;
    adpcm_ima_wav wav w64""")
) | {
    **{f"stereo.{e}": "ff -i ../s.wav $o" for e in ("mp3", "m4a", "ogg", "opus", "webm", "wma")},
    "variable.mp3": "en -q:a 4 $o",
    "uncounted.mp3": "en -q:a 4 -write_xing 0 $o",
    "tags.mp3": "en -write_id3v1 1 -metadata title=talk $o",
    "mp3-in.wav": "ff -ss 0.4 -i ../j.wav -c:a libmp3lame -q:a 4 $o",
    "piped-cover.mp3": "en -i ../p.png -map 0 -map 1 -c:v copy -f mp3 - > $o",
    **{f"piped.{e}": f"en -f {e} - > $o" for e in ("mp3", "ogg", "opus", "webm", "adts")},
    "fragments.m4a": "en -movflags empty_moov -frag_duration 500000 -f mp4 - > $o",
    "faststart.m4a": "en -movflags faststart $o",
    **{f"video.{e}": f"{VIDEO} $o" for e in ("mp4", "webm", "mov", "avi", "ts")},
    "copied.opus": "en a.webm; ff -i a.webm -c copy $o",
    "copied.m4a": "en a.aac; ff -i a.aac -c copy $o",
    **{f"cut.{e}": f"en a.{e}; ff -ss 1 -i a.{e} -t 1 -c copy $o" for e in ("mp3", "m4a", "ogg")},
    **{
        f"segment1.{e}": f"en -f segment -segment_time 1 segment%d.{e}"
        for e in ("ogg", "opus", "mp3", "m4a")
    },
    **{f"chained.{e}": f"en a.{e}; en -t 1 b.{e}; cat a.{e} b.{e} > $o" for e in ("ogg", "opus")},
    "joined.mp3": "en a.mp3; cat a.mp3 a.mp3 > $o",
    "joined.aac": "en a.aac; cat a.aac a.aac > $o",
    "rates.mp3": "for r in 16k 24k; do en -ar $r -id3v2_version 0 $r.mp3; done; cat *k.mp3 > $o",
    "no-start.mp3": "en a.mp3; tail -c +1001 a.mp3 > $o",
    "no-end.mp3": "en a.mp3; head -c -1001 a.mp3 > $o",
    "sox.ogg": "sox ../j.wav $o",
    "sox.amr-nb": "sox ../j.wav -r 8k $o",
}


def speech(length, rate, seed=0):
    """A gliding buzz in syllables, so that a shift in time shows."""
    t = np.arange(length) / rate
    buzz = sum(
        np.sin(2 * np.pi * k * (120 * t + 5 * np.sin(5 * t + seed))) / k for k in range(1, 20)
    )
    return 0.2 * buzz * np.sin(9 * t) ** 2 + np.random.default_rng(seed).normal(0, 2e-3, length)


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    top = tmp_path_factory.mktemp("formats")
    soundfile.write(top / "j.wav", speech(48000, 16000), 16000)
    stereo = np.stack([speech(66150, 44100, seed) for seed in (0, 1)], axis=1)
    soundfile.write(top / "s.wav", stereo, 44100, "PCM_24")
    picture = ["-f", "lavfi", "-i", "color=s=64x64", "-frames:v", "1", top / "p.png"]
    subprocess.run(["ffmpeg", "-v", "error", *picture], check=True)

    def made(name, commands=None):
        folder = top / str(len(os.listdir(top)))
        folder.mkdir()
        script = PRELUDE + (commands or (LOSSLESS | LOSSY)[name])
        subprocess.run(["sh", "-ec", script, name], cwd=folder, check=True)
        return folder / name

    return made


def by_ffmpeg(path):
    """The first channel, and its rate."""
    words = ["ffmpeg", "-v", "quiet", "-i", path, "-vn", "-c:a", "pcm_f32le", "reference.wav"]
    subprocess.run(words, check=True, stdin=subprocess.DEVNULL)
    frames, rate = soundfile.read("reference.wav", dtype="float32", always_2d=True)
    return frames[:, 0], rate


def by_the_command(path):
    """The first channel, and any warning. A chain without steps copies."""
    done = run("stft --n-fft 1 --channel 0 -o samples.npy", path)
    return np.load("samples.npy")[0].real, done.messages.partition("warning: ")[2].strip()


def by_load(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        samples, rate = sw.load(path, **options)
    return samples, rate, "".join(str(each.message) for each in caught)


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def test_the_sweep_is_wide():
    assert len(LOSSLESS | LOSSY) == len(LOSSLESS) + len(LOSSY) >= 150


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless(name, make):
    path = make(name)
    expected, rate = by_ffmpeg(path)
    samples, warning = by_the_command(path)
    assert_same_bits(samples, expected)
    loaded, loaded_rate, loaded_warning = by_load(path, channel=0)
    assert_same_bits(loaded, expected)
    declares_another_length = name.startswith(("cut", "late", "two"))
    assert (loaded_rate, bool(warning), bool(loaded_warning)) == (
        rate,
        *[declares_another_length] * 2,
    )


@pytest.mark.parametrize("name", LOSSY)
def test_lossy(name, make):
    path = make(name)
    expected, rate = by_ffmpeg(path)
    samples, warning = by_the_command(path)
    assert len(samples) == len(expected)
    limit = 0.06 if name.startswith("adpcm") else 0.003  # One sample's delay gives 0.2.
    assert error(samples, expected) < limit
    loaded, loaded_rate, loaded_warning = by_load(path, channel=0)
    assert (loaded_rate, len(loaded)) == (rate, len(expected))
    assert error(loaded, expected) < limit
    if not name.startswith(("cut", "segment", "chained", "joined", "rates", "no-")):
        assert not warning and not loaded_warning


@pytest.mark.parametrize(
    ("name", "commands"),
    [("a.voc", "sox ../j.wav $o"), *((f"a.{e}", f"en -f {e} - > $o") for e in ("aiff", "w64"))],
)
def test_files_that_ffmpeg_does_not_read_whole(name, commands, make):
    path = make(name, commands)
    expected = sw.load(path.parent.parent / "j.wav")[0]
    assert_same_bits(by_the_command(path)[0], expected)
    assert_same_bits(sw.load(path)[0], expected)


def assert_both_refuse(path, words):
    assert words in refusal("features --preset kaldi", path)
    with pytest.raises(ValueError, match=words):
        sw.load(path)


@pytest.mark.parametrize("extension", ["flac", "mp3", "ogg", "opus", "m4a", "webm", "wv", "aac"])
def test_damage_in_the_middle_is_an_error(extension, make):
    path = make(f"a.{extension}", "ff -stream_loop 5 -i ../j.wav $o")
    content = np.fromfile(path, np.uint8)
    content[len(content) // 2 :][:900] ^= 0xA5
    content.tofile(path)
    assert_both_refuse(path, "damaged")


@pytest.mark.parametrize("extension", ["flac", "mp3", "ogg", "opus", "m4a", "webm", "wv", "wma"])
def test_a_file_that_is_cut_short_is_never_read_in_silence(extension, make):
    path = make(f"a.{extension}", "en -movflags faststart $o")
    os.truncate(path, path.stat().st_size * 4 // 5)
    messages = run("features --preset kaldi -o x.npy", path, status=None).messages
    assert re.search(CUT, messages)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises((ValueError, sw.SeqwaveWarning), match=CUT),
    ):
        sw.load(path)


def test_the_manifest_keeps_a_warning(make):
    shutil.copy(make("cut.flac"), "cut.flac")
    assert (
        "cut.flac: warning: it declares 3.000 s"
        in run("features --preset kaldi cut.flac -o out/").messages
    )
    run("features --preset kaldi cut.flac -o out/")
    assert "but holds 1.5" in manifest()[1]["cut.npy"]["warning"]


def test_a_folder_of_phone_recordings(make):
    record("in/a.wav")
    run("features --preset kaldi in -o out")
    for name in ("aac.m4a", "libopus.webm", "video.mp4", "wmav2.wma", "wavpack.wv"):
        shutil.copy(make(name), "in")
    shutil.copy(make("video.mp4"), "in/a.mp4")
    assert "6 written" in run("features --preset kaldi in -o out").messages
    expected = ["a.mp4", "a", "aac", "libopus", "video", "wavpack", "wmav2"]
    assert files_in() == sorted([*(f"{name}.npy" for name in expected), "manifest.jsonl"])


def test_streams_are_chosen_and_counted(make):
    assert_both_refuse(make("mute.mp4", "ff -f lavfi -i color=s=32x32:d=1 $o"), "no audio stream")
    path = make("both.mka", "en -i ../s.wav -map 0 -map 1 -c:a flac $o")
    assert "2 audio streams" in by_the_command(path)[1]
    assert "2 audio streams" in by_load(path)[2]


def test_channels_that_cancel_get_a_warning():
    x = speech(8000, 16000)
    soundfile.write("a.wav", np.stack([x, -x], axis=1), 16000)
    assert "cancel" in run("features --preset kaldi a.wav -o x.npy").messages
    assert "cancel" in by_load("a.wav")[2]
    assert not by_the_command("a.wav")[1] and not by_load("a.wav", channel=1)[2]


def test_a_playlist_opens_nothing(make):
    shutil.copy(make("aac.ts"), "part.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n"
        for name, text in {
            "a.m3u8": hls.format(Path("part.ts").absolute()),
            "b.m3u8": hls.format(f"http://127.0.0.1:{server.getsockname()[1]}/part.ts"),
            "c.m4a": "ffconcat version 1.0\nfile part.ts\n",
        }.items():
            Path(name).write_text(text)
            assert_both_refuse(name, "no audio format")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_without_ffmpeg_the_command_says_what_is_missing(make):
    """Empty files take the place of the libraries that it would load."""
    for major in range(58, 70):
        Path(f"libavformat.so.{major}").touch()
    options = {"env": os.environ | {"LD_LIBRARY_PATH": os.getcwd()}}
    assert "ffmpeg: none" in subprocess.check_output([CLI, "info"], text=True, **options)
    for name in ("flac.flac", "libvorbis.ogg", "libmp3lame.mp3"):
        run("features --preset kaldi -o x.npy", make(name), **options)
        assert len(np.load("x.npy")) == 298
    for name in ("aac.m4a", "mp3-in.wav", "pcm_f32le.w64", "two.flac", "joined.mp3", "chained.ogg"):
        assert "FFmpeg's libraries" in refusal("features --preset kaldi", make(name), **options)
