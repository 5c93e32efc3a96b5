"""torch tensors on the CPU go in and come out without copies or surprises."""

import pickle
import weakref

import numpy as np
import pytest
import torch
from signals import FORK_AFTER_THREADS, assert_same_bits, run_python

import seqwave as sw


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_tensors_give_tensors_with_numpys_bits():
    x, rows, weight = torch.randn(2, 2000)[:, 3::2], torch.randn(4, 9).T, torch.randn(3, 4, 2)
    for call, given in [
        (lambda x: sw.mirror_pad(x, torch.tensor([[0, 1], [2, 3]])), x),
        (lambda x: sw.istft(sw.stft(x, 16), 16, length=torch.tensor(50)), x),
        (sw.Features("whisper"), x),
        (lambda x: sw.sequence_conv(x, weight), rows),
        (lambda x: sw.sequence_pool(sw.Ragged(x, torch.tensor([0, 2, 9])), "max"), rows),
        (lambda x: sw.SequenceConv(weight).stream().push(x), rows),
        (lambda x: sw.compat.sequence_conv(sw.Ragged(x, [0, 9]), 2, param_attr="t").values, rows),
    ]:
        result, expected = call(given), call(given.numpy())
        assert type(result) is torch.Tensor and type(expected) is np.ndarray
        assert_same_bits(result, expected)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint16, torch.half, torch.bfloat16])
def test_element_types(dtype):
    padded = sw.mirror_pad(torch.tensor([0, 1, 2]).to(dtype), [[2, 0]])
    assert torch.equal(padded, torch.tensor([2, 1, 0, 1, 2]).to(dtype))


def test_lazy_conjugates_and_negations():
    z = torch.tensor([1 + 2j, 3 + 4j])
    assert z.conj().is_conj() and z.conj().imag.is_neg()
    assert sw.mirror_pad(z.conj(), [[1, 0]]).tolist() == [3 - 4j, 1 - 2j, 3 - 4j]
    assert sw.mirror_pad(z.conj().imag, [[1, 0]]).tolist() == [-4, -2, -4]
    out = torch.zeros(3, dtype=z.dtype).conj()
    assert sw.mirror_pad(z, [[1, 0]], out=out) is out
    assert out.tolist() == [3 + 4j, 1 + 2j, 3 + 4j]


def test_bfloat16_features_are_float32_rounded_once():
    x = torch.rand(4000) - 0.5
    result = sw.Features("kaldi", dtype=torch.bfloat16)(x)
    assert result.dtype == torch.bfloat16
    assert torch.equal(result, sw.Features("kaldi")(x).bfloat16())


def test_ragged_conversions_keep_tensors():
    batch = sw.Ragged.from_list([torch.ones(2, 1), torch.zeros(0, 1), torch.full((1, 1), 2.0)])
    padded = batch.to_padded(-1)
    assert padded[..., 0].tolist() == [[1, 1], [-1, -1], [2, -1]]
    for twin in (
        sw.Ragged.from_padded(padded, torch.tensor([2, 0, 1])),
        pickle.loads(pickle.dumps(batch)),
    ):
        assert type(twin.values) is torch.Tensor
        assert_same_bits(twin, batch)
    assert batch.to_arrow().to_pylist() == [[[1], [1]], [], [[2]]]


def test_writing_to_out_is_seen_by_autograd():
    weight, out = torch.ones(4, requires_grad=True), torch.zeros(4)
    loss = (weight * out).sum()
    sw.mirror_pad(torch.ones(2), [[1, 1]], out=out)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_nothing_is_detached_silently():
    tracked = torch.ones(4, requires_grad=True)
    for call in (
        lambda: sw.Stft(4, window=tracked),
        lambda: sw.istft(torch.zeros(3, 5, dtype=torch.complex64), 4, window=tracked),
        lambda: sw.SequenceConv(tracked.view(1, 2, 2)),
        lambda: sw.Stft(4).stream().push(tracked),
        lambda: sw.Ragged(tracked, [0, 4]).to_arrow(),
    ):
        with pytest.raises(ValueError, match="requires a gradient"):
            call()
        with torch.no_grad():
            call()


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: torch.ones(4).to_sparse(), TypeError, "sparse"),
        (
            lambda: torch.nested.nested_tensor([torch.ones(4)], layout=torch.jagged),
            TypeError,
            "nested",
        ),
        (lambda: torch.ones(4).to(torch.float8_e5m2), TypeError, "float8"),
        (lambda: torch.ones(1).expand(2**50), MemoryError, "allocate"),
    ],
)
def test_tensors_that_cannot_be_served(make, error, message):
    with pytest.raises(error, match=message):
        sw.mirror_pad(make(), [[1, 1]])


@pytest.mark.parametrize("start", [0, 3])
def test_tensors_without_memory(start):
    zeros = torch._efficientzerotensor(start + 2)[start:]
    assert sw.mirror_pad(zeros, [[1, 0]]).tolist() == [0, 0, 0]
    freed = torch.ones(8)[start:]
    freed.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match=r"freed|NULL"):
        sw.mirror_pad(freed, [[1, 0]])


def test_dlpack_capsules_let_go_of_their_memory():
    memory = np.zeros(8, np.float32)
    alive = weakref.ref(memory)
    sw.stft(torch.from_numpy(memory), 4)
    del memory
    assert alive() is None


@pytest.mark.parametrize("imports", ["torch, seqwave as sw", "seqwave as sw, torch"])
def test_fork_with_torch_loaded(imports):
    source = f"import {imports}\ntorch.set_num_threads(2)\ntorch.ones(10**6).exp()\n"
    assert run_python(source + FORK_AFTER_THREADS).splitlines() == ["0 True"] * 2


@pytest.mark.parametrize("imports", ["seqwave as sw", "seqwave as sw, seqwave.torch"])
def test_a_forked_child_may_be_the_first_to_import_seqwave(imports):
    source = f"""import os, signal, torch
torch.set_num_threads(2)
torch.ones(10**6).exp()
if os.fork():
    raise SystemExit(os.wait()[1] != 0)
signal.alarm(120)
import {imports}
"""
    assert run_python(source + FORK_AFTER_THREADS).splitlines() == ["0 True"] * 2


def test_a_tensor_that_starts_at_an_odd_byte():
    """As one that is mapped from a safetensors file may."""
    weight = torch.randn(3, 4, 5)
    mapped = torch.frombuffer(
        bytearray(b"\0" + weight.numpy().tobytes()), dtype=torch.float32, offset=1
    )
    x = torch.randn(9, 4)
    assert torch.equal(sw.sequence_conv(x, mapped.view(3, 4, 5)), sw.sequence_conv(x, weight))
