"""The operators on .npy files, and the reading of those."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from command import assert_same_bits, noise, refusal, result

import seqwave as sw

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


def column(*values):
    return np.array(values, np.float32)[:, None]


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode() + data


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("code", TYPES)
def test_any_file_that_numpy_writes_is_read(code):
    values = np.arange(24).reshape(2, 3, 4) * (1 + 2j if code[0] == "c" else 5)
    values = values % 2 if code == "?" else values
    expected = np.pad(values.astype(code), [(1, 0), (0, 2), (3, 1)], "reflect")
    for byte_order, order, version in [("<", "C", 1), (">", "F", 2), (">", "C", 3), ("<", "F", 1)]:
        with open("a.npy", "wb") as file:
            stored = values.astype(byte_order + code, order=order)
            np.lib.format.write_array(file, stored, (version, 0))
        assert_same_bits(result("pad a.npy --paddings 1,0,0,2,3,1"), expected)


def test_resample_takes_the_options_of_its_table():
    np.save("a.npy", x := noise(2, 999))
    rates = "resample a.npy --orig-rate 44100 --new-rate 16000"
    assert_same_bits(result(rates), sw.resample(x, 44100, 16000))
    expected = sw.resample(x, 44100, 16000, "torchaudio", rolloff=0.9)
    assert_same_bits(result(f"{rates} --method torchaudio --rolloff 0.9"), expected)
    assert "orig_rate is 0" in refusal("resample a.npy --orig-rate 0 --new-rate 8 -o b", status=2)


def test_the_layers_take_the_options_of_their_tables():
    np.save("a.npy", x := noise(9, 3))
    np.save("w.npy", weight := noise(4, 3, 3))
    np.save("b.npy", bias := noise(3))
    expected = sw.sequence_conv_transpose(x, weight, bias, stride=2, padding=1)
    options = "--weight w.npy --bias b.npy --stride 2 --padding 1"
    assert_same_bits(result(f"conv-transpose a.npy {options}"), expected)
    assert_same_bits(
        result("activation a.npy --act celu --act-param 2"), sw.Activation("celu", 2)(x)
    )
    expected = sw.sequence_norm(sw.Ragged(x, [0, 4, 9]), "instance", bias).values
    assert_same_bits(result("norm a.npy --offsets 0,4,9 --kind instance --weight b.npy"), expected)


def test_other_writers_headers_are_read():
    header = '{"shape":(3L,),"fortran_order":False,"descr":"<f8"}\n'  # and the data is not aligned
    content = with_header(header, np.arange(3.0).tobytes())
    assert result("pad - --paddings 1,1", input=content).tolist() == [1, 0, 1, 2, 1]


@pytest.mark.parametrize("shape", [(0,), (3, 0), (1,) * 8])
def test_the_result_is_the_file_that_numpy_would_write(shape):
    content = saved(np.ones(shape, np.float32))
    result("pad - --paddings", ",".join("00" * len(shape)), input=content)
    assert Path("result.npy").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a .npy file"),
        (b"PK\3\4" + bytes(50), ".npz"),
        (saved(noise(10))[:-1], "needs 40 bytes, and 39 follow"),
        (saved(noise(10))[:50], "ends inside its header"),
        (saved(np.array(["text"])), "its type is '<U4'"),
        (saved(np.array([None])), "its type is '|O'"),
        (saved(np.zeros(2, "f4,i4")), "records"),
        (saved(np.zeros((1,) * 9)), "more than 8 axes"),
        (saved(np.float32(1)), "rank"),
        (b"\x93NUMPY\4\0" + bytes(50), "version is 4.0"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff" + bytes(50), "the limit is 65536"),
        (with_header("{'descr': '<f4', 'shape': (1,)}"), "malformed"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}"), "malformed"),
        (
            with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**40},)}}"),
            "truncated",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(content, message):
    Path("bad.npy").write_bytes(content)
    messages = refusal("pad bad.npy --paddings 0,0")
    assert "bad.npy: " in messages
    assert message in messages


def test_pad():
    np.save("a.npy", np.array([1, 2, 3], np.float32))
    assert result("pad a.npy --paddings [[3,0]] --mode SYMMETRIC").tolist() == [3, 2, 1, 1, 2, 3]
    assert result("pad a.npy --paddings 3,0 --repeat").tolist() == [2, 3, 2, 1, 2, 3]
    assert "axis 0" in refusal("pad a.npy --paddings 3,0")
    assert "4 values" in refusal("pad a.npy --paddings 1,1,1,1", status=2)
    assert "neither a list" in refusal("pad a.npy --paddings 1.5,1", status=2)


def test_ragged_pad_gives_its_offsets():
    np.save("a.npy", np.arange(5))
    np.save("offsets.npy", np.array([0, 2, 2, 5], ">i4"))
    words = "pad a.npy --paddings 1,0 --offsets offsets.npy --output-offsets new.npy"
    assert result(words).tolist() == [1, 0, 1, 3, 2, 3, 4]
    assert np.load("new.npy").tolist() == [0, 3, 3, 7]
    assert "offsets" in refusal("pad a.npy --paddings 1,0 --offsets 0,3,2,5")


@pytest.mark.parametrize(
    ("weight", "words", "expected"),
    [
        (column(1, 10, 100), "", [210, 321, 32, 40]),
        (column(1, 10, 100), "--padding-start -2", [100, 210, 321, 400]),
        (column(1, 10, 100, 1000), "", [2100, 3210, 321, 400]),
    ],
)
def test_conv_does_not_read_a_neighbour(weight, words, expected):
    np.save("a.npy", column(1, 2, 3, 4))
    np.save("w.npy", weight)
    assert result(f"conv a.npy --offsets 0,3,4 --weight w.npy {words}")[:, 0].tolist() == expected


def test_conv_has_the_librarys_options():
    rows, weight, bias, edges = noise(2, 20, 4), noise(3, 2, 6), noise(6), noise(3, 4)
    for name, value in {"a": rows, "w": weight.T, "b": bias, "p": edges}.items():
        np.save(name, value)
    options = {"stride": 2, "dilation": 2, "groups": 2, "padding_start": -1, "padding_end": 2}
    options |= {"act": "leaky_relu", "act_param": 0.25}
    words = " ".join(f"--{name} {value}" for name, value in options.items())
    actual = result(f"conv a.npy --weight w.npy --conv1d --bias b.npy --padding-data p.npy {words}")
    assert_same_bits(actual, sw.sequence_conv(rows, weight, bias, padding_data=edges, **options))


def test_conv_with_an_algorithm_and_a_pad_mode():
    rows, weight = noise(50, 64), noise(3, 64, 64)
    np.save("a.npy", rows)
    np.save("w.npy", weight)
    words = "conv a.npy --weight w.npy --pad-mode reflect --algorithm"
    fast, direct = result(f"{words} fast"), result(f"{words} direct")
    assert_same_bits(fast, sw.sequence_conv(rows, weight, algorithm="fast", pad_mode="reflect"))
    padded = np.pad(rows, [(1, 1), (0, 0)], "reflect")
    assert_same_bits(direct, sw.sequence_conv(padded, weight, padding_start=0, padding_end=0))
    assert not np.array_equal(fast, direct)
    assert "direct, fast" in refusal(f"{words} quick", status=2)


def test_pool():
    np.save("a.npy", column(1, 2, 3, 4))
    words = "pool a.npy --offsets 0,3,3,4 --pool-type average --pad-value -7"
    assert result(words).tolist() == [[2], [-7], [4]]
    assert result("pool a.npy --pool-type max").tolist() == [4]
    assert "median" in refusal("pool a.npy --pool-type median", status=2)


def test_stft_of_arrays():
    np.save("a.npy", np.arange(1, 7, dtype=np.float32))
    words = "stft a.npy --n-fft 4 --hop 2 --win-length 2 --no-center --time-major"
    assert result(words).tolist() == [[5, -3 - 2j, 1], [9, -5 - 4j, 1]]
    assert result(f"{words} --window-align left").tolist() == [[3, 1 - 2j, -1], [7, 3 - 4j, -1]]

    samples, window = noise(2, 100).astype(np.float64), np.hamming(10)
    np.save("a.npy", samples)
    np.save("w.npy", window)
    actual = result("stft a.npy --n-fft 16 --window w.npy --pad-mode constant")
    assert_same_bits(actual, sw.stft(samples, 16, window=window, pad_mode="constant"))


@pytest.mark.parametrize("layout", ["", "--time-major --normalized"])
def test_istft_gives_all_samples_back_with_a_length(layout):
    np.save("a.npy", noise(5119))
    frames = f"--n-fft 4096 --hop 1024 --window hann {layout}"
    np.save("spectrum.npy", result(f"stft a.npy {frames}"))
    assert result(f"istft spectrum.npy {frames}").shape == (4096,)
    restored = result(f"istft spectrum.npy {frames} --length 5119")
    np.testing.assert_allclose(restored, noise(5119), atol=1e-5)
    assert "-1" in refusal(f"istft spectrum.npy {frames} --length -1")


def test_a_ragged_round_trip():
    np.save("a.npy", noise(150))
    frames = "--n-fft 16 --window hann"
    np.save("s.npy", result(f"stft a.npy {frames} --offsets 0,101,150 --output-offsets rows.npy"))
    words = f"istft s.npy {frames} --offsets rows.npy"
    np.testing.assert_allclose(result(f"{words} --length 101,49"), noise(150), atol=1e-6)
    assert result(f"{words} --length 30").shape == (60,)
    assert "3 values for 2 clips" in refusal(f"{words} --length 1,2,3")


def test_an_act_param_of_nan_is_refused():
    np.save("x.npy", noise(4, 2))
    np.save("w.npy", noise(3, 2, 2))
    words = "conv x.npy --weight w.npy --act leaky_relu --act-param nan"
    assert "act_param is nan" in refusal(words, status=2)


def test_stft_knows_an_array_on_standard_input():
    np.save("s.npy", noise(2, 100))
    expected = result("stft s.npy --n-fft 16")
    content = Path("s.npy").read_bytes()
    assert_same_bits(result("stft - --n-fft 16", input=content), expected)
    with open("s.npy", "rb") as file:
        assert_same_bits(result("stft - --n-fft 16", stdin=file), expected)
    assert "it is a NumPy array" in refusal("features --preset kaldi -", input=content)
