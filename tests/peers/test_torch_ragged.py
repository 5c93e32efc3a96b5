"""A Ragged of tensors: its views, its padded form and their gradients."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

import seqwave as sw
import seqwave.torch as swt

LENGTHS = [700, 0, 1, 650, *[9] * 20]
OFFSETS = np.cumsum([0, *LENGTHS])
WAYS = {"iterate": list, "index": lambda batch: [batch[i] for i in range(len(batch))]}


def leaf(*shape):
    generator = torch.Generator().manual_seed(0)
    return torch.randn(shape, generator=generator, requires_grad=True)


def slices(x):
    return [x[a:b] for a, b in itertools.pairwise(OFFSETS)]


def gradient(sequences, x):
    loss = sum((i + 1) * sequence.square().sum() for i, sequence in enumerate(sequences))
    return torch.autograd.grad(loss, x)[0]


def edges_into(x, results):
    """How many gradients as large as the leaf `x` the backward pass would make."""
    seen, nodes, edges = set(), [y.grad_fn for y in results], 0
    while nodes:
        if (node := nodes.pop()) and node not in seen:
            seen.add(node)
            nodes += (following := [edge[0] for edge in node.next_functions])
            edges += sum(getattr(other, "variable", None) is x for other in following)
    return edges


@pytest.mark.parametrize("way", [*WAYS.values(), lambda batch: list(batch[::-1])[::-1]])
def test_all_sequences_share_one_gradient(way):
    x = leaf(OFFSETS[-1], 64)
    sequences = way(sw.Ragged(x, OFFSETS))
    assert edges_into(x, sequences) == 1
    assert torch.equal(gradient(sequences, x), gradient(slices(x), x))


@pytest.mark.parametrize("way", WAYS.values())
def test_sequences_may_be_changed_in_place(way):
    def run(take):
        x = leaf(OFFSETS[-1], 64)
        values = x * 2
        for sequence in (sequences := take(values))[::3]:
            sequence.mul_(3)
        return gradient([values, *sequences], x)

    torch.testing.assert_close(run(lambda values: way(sw.Ragged(values, OFFSETS))), run(slices))


@pytest.mark.parametrize("width", [1, 64])
def test_indexing_follows_the_values(width):
    x = leaf(OFFSETS[-1], width)
    batch = sw.Ragged(x, OFFSETS)
    for change in (x.detach().neg_, lambda: setattr(x, "data", x.data + 1), lambda: None):
        change()
        for _ in range(4):
            assert torch.equal(gradient(WAYS["index"](batch), x), gradient(slices(x), x))
        with torch.no_grad():
            assert not (batch[0] + 1).requires_grad
    assert batch[0] is not batch[0]


@pytest.mark.parametrize("lengths", [[3, 0, 5], LENGTHS])
def test_padded_tensors_and_their_gradients(lengths):
    x = leaf(sum(lengths), 2)
    padded = sw.Ragged(x, np.cumsum([0, *lengths])).to_padded(-1)
    expected = pad_sequence(x.split(lengths), batch_first=True, padding_value=-1)
    assert torch.equal(padded, expected) and edges_into(x, [padded]) == 1
    assert torch.equal(gradient(padded, x), gradient(expected, x))

    padded = padded.detach().requires_grad_()
    rows = sw.Ragged.from_padded(padded, lengths).values
    assert torch.equal(rows, x) and edges_into(padded, [rows]) == 1
    assert torch.equal(gradient([rows], padded), torch.where(padded == -1, 0, 2 * padded))


@pytest.mark.parametrize(
    "call",
    [
        lambda batch: batch - batch.values.mean(0),
        lambda batch: batch.values[0] + batch,
        lambda batch: torch.cat([batch, batch]),
        lambda batch: F.layer_norm(batch, [2]),
        torch.nn.Linear(2, 2),
        torch.nn.ReLU(),
        torch.exp,
    ],
)
def test_torch_does_not_take_a_batch_for_a_tensor(call):
    with pytest.raises(TypeError, match="with_values"):
        call(sw.Ragged(torch.ones(3, 2), [0, 3]))


def test_a_batch_is_still_a_sequence_of_tensors():
    batch = sw.Ragged(torch.arange(3.0), [0, 1, 3])
    assert torch.equal(pad_sequence(batch, batch_first=True), batch.to_padded())


def test_collate_names_the_channel_axis():
    with pytest.raises(ValueError, match="squeeze the channel axis"):
        swt.collate([(torch.zeros(1, 900), 0), (torch.zeros(1, 700), 1)])
    with pytest.warns(sw.SeqwaveWarning, match="squeeze the channel axis"):
        swt.collate([torch.zeros(1, 16000)] * 2)
