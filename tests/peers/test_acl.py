"""A C program written for aclStft gives torch.stft's numbers."""

import os
import random
import subprocess
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[2]
ACL_TYPES = {torch.float32: 0, torch.float64: 11, torch.complex64: 16, torch.complex128: 17}

pytestmark = pytest.mark.filterwarnings("ignore:A window was not provided")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    build = Path(os.environ.get("SEQWAVE_BUILD", ROOT / "build/release")).resolve()
    path = tmp_path_factory.mktemp("acl") / "acl_stft"
    source = Path(__file__).with_name("acl_stft.c")
    library = [f"-L{build}/acl", f"-Wl,-rpath,{build}/acl", "-lseqwave_acl"]
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, f"-I{ROOT}/acl/include", source, *library, "-o", path], check=True)
    return path


def acl_stft(program, x, window, like, options):
    inputs = [x] if window is None else [x, window]
    numbers = list(options)
    for tensor in (x, like, *inputs[1:]):
        numbers += [ACL_TYPES[tensor.dtype], tensor.nbytes, tensor.ndim, *tensor.shape]
    result = subprocess.run(
        [program, *(str(int(number)) for number in numbers)],
        input=b"".join(tensor.numpy().tobytes() for tensor in inputs),
        stdout=subprocess.PIPE,
        check=True,
    )
    return torch.frombuffer(bytearray(result.stdout), dtype=like.dtype).reshape(like.shape)


def assert_close(ours, theirs):
    tolerance = 1e-6 if theirs.dtype.to_real() == torch.float32 else 1e-14
    assert torch.linalg.norm(ours - theirs) <= tolerance * torch.linalg.norm(theirs)


@pytest.mark.parametrize("dtype", ACL_TYPES, ids=str)
@pytest.mark.parametrize("n_fft", [4, 15, 97, 400, 512])
def test_random_options(program, dtype, n_fft):
    draw = random.Random(n_fft + ACL_TYPES[dtype])
    torch.manual_seed(n_fft)
    for _ in range(5):
        hop, win_length = (draw.choice([0, draw.randint(1, n_fft)]) for _ in range(2))
        normalized, return_complex = draw.random() < 0.5, draw.random() < 0.5
        onesided = not dtype.is_complex and draw.random() < 0.5
        x = torch.randn(*draw.choice([(), (3,)]), n_fft + draw.randint(0, 500), dtype=dtype)
        window = draw.choice([None, torch.rand(win_length or n_fft, dtype=dtype.to_real())])

        expected = torch.stft(
            x,
            n_fft,
            hop or None,
            win_length or None,
            window,
            center=False,
            normalized=normalized,
            onesided=onesided,
            return_complex=True,
        )
        if not return_complex:
            expected = torch.view_as_real(expected)
        options = n_fft, hop, win_length, normalized, onesided, return_complex
        assert_close(acl_stft(program, x, window, expected, options), expected)


def test_padding_by_the_caller_gives_centred_frames(program):
    torch.manual_seed(0)
    x, window = torch.randn(2, 16000), torch.hamming_window(400)
    expected = torch.stft(x, 512, 160, 400, window, center=True, return_complex=True)
    assert expected.shape[-1] == 16000 // 160 + 1
    padded = torch.nn.functional.pad(x, (256, 256), mode="reflect")
    options = 512, 160, 400, False, True, True
    assert_close(acl_stft(program, padded, window, expected, options), expected)
