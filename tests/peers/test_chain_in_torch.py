import pytest
import torch
from torch import nn

import seqwave as sw


@pytest.fixture
def twins():
    """A residual block of torch, on [B, T, K], and the same as a chain."""
    first, second = nn.Conv1d(4, 6, 3, padding=1).double(), nn.Conv1d(6, 4, 5, padding=2).double()
    plans = (
        sw.SequenceConv.from_conv1d(first),
        sw.Activation("tanh"),
        sw.SequenceConv.from_conv1d(second),
    )
    return lambda x: (x + second(first(x.mT).tanh()).mT) / 2, sw.Sum(
        sw.Chain(), sw.Chain(*plans), scale=0.5
    )


@pytest.mark.parametrize("compiled", [False, True])
def test_a_chain_is_differentiable_in_its_input(twins, compiled):
    theirs, chain = twins

    def ours(x):
        return chain(x * 1).square().sum()

    x = torch.randn(2, 9, 4, dtype=torch.float64, requires_grad=True)
    loss = torch.compile(ours, backend="aot_eager")(x) if compiled else ours(x)
    expected = theirs(x).square().sum()
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(torch.autograd.grad(loss, x), torch.autograd.grad(expected, x))


def test_on_a_ragged_batch_and_under_autocast(twins):
    theirs, chain = twins
    x = torch.randn(9, 4, dtype=torch.float64, requires_grad=True)
    with torch.autocast("cpu"):
        ours = chain(sw.Ragged(x, [0, 3, 9])).values
    expected = torch.cat([theirs(x[:3]), theirs(x[3:])])
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), x) for y in (ours, expected))
    )


def test_a_chain_is_not_traced_silently(twins):
    with pytest.raises(NotImplementedError, match="call its steps one by one"):
        torch.vmap(twins[1])(torch.zeros(2, 9, 4, dtype=torch.float64))
