"""Trains a text classifier in Paddle on sentences of unequal length, which it makes up.

The class of a sentence is the order in which two marker words stand in it, so only a layer that
sees neighbours can tell. A twin made of Paddle's dense layers trains on the same sentences, padded
and masked, and the two losses are printed side by side.
"""

import numpy as np
import paddle
from numpy.typing import NDArray

import seqwave as sw
import seqwave.paddle as swp

WORDS, WIDTH, FILTERS, STEPS = 50, 16, 24, 150
Sentences = list[NDArray[np.int64]]


def make_batch(rng: np.random.Generator, size: int) -> tuple[Sentences, paddle.Tensor]:
    labels = rng.integers(0, 2, size)
    sentences = [rng.integers(2, WORDS, rng.integers(2, 30)) for _ in labels]
    for sentence, label in zip(sentences, labels, strict=True):
        start = rng.integers(len(sentence) - 1)
        sentence[start : start + 2] = label, 1 - label
    return sentences, paddle.to_tensor(labels)


class Classifier(paddle.nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = paddle.nn.Embedding(WORDS, WIDTH)
        self.conv = swp.SequenceConv(WIDTH, FILTERS, filter_size=3, act="tanh")
        self.linear = paddle.nn.Linear(FILTERS, 2)

    def forward(self, sentences: Sentences) -> paddle.Tensor:
        words = sw.Ragged.from_list(sentences)
        rows = words.with_values(self.embedding(paddle.to_tensor(words.values)))
        return self.linear(swp.sequence_pool(self.conv(rows), "max"))


class DenseTwin(paddle.nn.Layer):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.embedding = paddle.nn.Embedding(WORDS, WIDTH)
        self.conv = paddle.nn.Conv1D(WIDTH, FILTERS, 3, padding=1, data_format="NLC")
        self.linear = paddle.nn.Linear(FILTERS, 2)
        state = dict(model.state_dict())
        state["conv.weight"] = model.conv.weight.reshape([3, WIDTH, FILTERS]).transpose([2, 1, 0])
        self.set_state_dict({name: value.numpy() for name, value in state.items()})

    def forward(self, sentences: Sentences) -> paddle.Tensor:
        words = paddle.to_tensor(sw.Ragged.from_list(sentences).to_padded(-1))
        mask = (words >= 0).astype("float32").unsqueeze(-1)
        rows = paddle.tanh(self.conv(self.embedding(words.clip(0)) * mask))
        return self.linear((rows + 2 * (mask - 1)).max(1))


def main() -> None:
    paddle.seed(0)
    rng = np.random.default_rng(0)
    model = Classifier()
    models = model, DenseTwin(model)
    optimizers = [paddle.optimizer.Momentum(0.1, parameters=each.parameters()) for each in models]
    for step in range(STEPS + 1):
        sentences, labels = make_batch(rng, 32)
        losses = [paddle.nn.functional.cross_entropy(each(sentences), labels) for each in models]
        for loss, optimizer in zip(losses, optimizers, strict=True):
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        ours, twins = map(float, losses)
        if step % 25 == 0:
            print(f"step {step:3}: loss {ours:.5f}, and {twins:.5f} for the dense twin")
        if abs(ours - twins) > 1e-3:
            raise SystemExit(f"at step {step} the losses part: {ours} and {twins}")

    sentences, labels = make_batch(rng, 500)
    accuracy = float((model(sentences).argmax(1) == labels).astype("float32").mean())
    print(f"{accuracy:.0%} of 500 new sentences are classified rightly")
    if accuracy < 0.95:
        raise SystemExit("the model has not learnt the task")


if __name__ == "__main__":
    main()
