"""Trains a small spoken-digit classifier on clips of different lengths, without any padding.

The folder holds mono 16-bit WAV files named DIGIT_SPEAKER_TAKE.wav, as the Free Spoken Digit
Dataset does. Without a folder, ten kinds of synthetic whistle stand in for the digits.
Needs torch, tqdm and matplotlib.
"""

import argparse
import re
import wave
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch.utils.data import DataLoader
from tqdm import tqdm

import seqwave as sw
import seqwave.torch as swt

DIGITS, MELS, WIDTH, TAPS = 10, 40, 64, 5
BATCH, LEARNING_RATE = 10, 2e-3
SYNTHETIC_RATE = 8000

Example = tuple[torch.Tensor, int]


def read_takes(folder: Path, *groups: list[int]) -> tuple[int, list[list[Example]]]:
    """The sample rate, and the examples of each group of takes."""
    rates: set[int] = set()
    examples: list[list[Example]] = [[] for _ in groups]
    for path in sorted(folder.glob("*.wav")):
        name = re.fullmatch(r"(\d)_.+_(\d+)", path.stem)
        for takes, chosen in zip(groups, examples, strict=True):
            if name and int(name[2]) in takes:
                rate, samples = read_wav(path)
                rates.add(rate)
                chosen.append((samples, int(name[1])))
    for takes, chosen in zip(groups, examples, strict=True):
        if not chosen:
            raise SystemExit(f"{folder} has no DIGIT_SPEAKER_TAKE.wav with a take among {takes}")
    if len(rates) > 1:
        raise SystemExit(f"{folder} mixes the sample rates {sorted(rates)}, but must have one")
    return rates.pop(), examples


def read_wav(path: Path) -> tuple[int, torch.Tensor]:
    try:
        with wave.open(str(path)) as file:
            if (file.getnchannels(), file.getsampwidth()) != (1, 2):
                raise wave.Error("it is not mono with 16 bits")
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
            return file.getframerate(), torch.tensor(samples)
    except (wave.Error, EOFError, OSError, ValueError) as error:
        raise SystemExit(f"cannot read {path}: {error}") from None


def whistles(count: int, rng: np.random.Generator) -> list[Example]:
    """Glides in noise, 0.2 to 0.6 seconds long. The digit chooses the pitch and the direction."""
    examples = []
    for digit in np.arange(count) % DIGITS:
        glide = np.linspace(-150, 150, int(rng.uniform(0.2, 0.6) * SYNTHETIC_RATE))
        hertz = 400 + 600 * (digit // 2) + (glide if digit % 2 else -glide)
        tone = np.sin(2 * np.pi * np.cumsum(hertz) / SYNTHETIC_RATE) * np.hanning(len(glide))
        clip = 0.5 * tone + rng.normal(0, 0.01, len(tone))
        examples.append((torch.tensor(clip, dtype=torch.float32), int(digit)))
    return examples


def make_model(sample_rate: int) -> torch.nn.Sequential:
    """From a ragged batch of samples to a row of scores for each clip."""
    frames = {"n_fft": sample_rate * 32 // 1000, "hop_length": sample_rate // 100}
    return torch.nn.Sequential(
        swt.Features(
            "torchaudio", sample_rate=sample_rate, n_mels=MELS, **frames,
            log="ln", log_floor=1e-6, clip_norm="per_bin",
        ),
        swt.SequenceConv(MELS, WIDTH, TAPS, act="relu"),
        swt.SequenceConv(WIDTH, WIDTH, TAPS, stride=2, act="relu"),
        swt.SequencePool("max"),
        torch.nn.Linear(WIDTH, DIGITS),
    )  # fmt: skip


def train(
    model: torch.nn.Module, batches: Iterable[tuple[sw.Ragged, torch.Tensor]], epochs: int
) -> Iterator[float]:
    """Yields the loss of each step."""
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    for _ in range(epochs):
        for clips, digits in batches:
            loss = torch.nn.functional.cross_entropy(model(clips), digits)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()


@torch.no_grad()
def count_right(model: torch.nn.Module, examples: list[Example]) -> int:
    batches = DataLoader(examples, 256, collate_fn=swt.collate)
    return sum(int((model(clips).argmax(1) == digits).sum()) for clips, digits in batches)


def plot(losses: list[float], epochs: int, title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.linspace(0, epochs, len(losses)), losses, color="0.75", label="each batch")
    axes.plot(np.arange(epochs) + 0.5, np.reshape(losses, (epochs, -1)).mean(1), label="epoch mean")
    axes.set(title=title, xlabel="epoch", ylabel="training loss (cross-entropy)", yscale="log")
    axes.legend()
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--train-takes", type=int, nargs="+", default=list(range(5, 50)))
    parser.add_argument("--test-takes", type=int, nargs="+", default=list(range(5)))
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default=Path("loss.png"))
    arguments = parser.parse_args()
    if shared := set(arguments.train_takes) & set(arguments.test_takes):
        parser.error(f"the takes {sorted(shared)} are for both training and testing")
    if arguments.epochs < 1:
        parser.error(f"--epochs is {arguments.epochs}, but must be at least 1")
    if not arguments.plot.parent.is_dir():
        parser.error(f"--plot is in {arguments.plot.parent}, which is no folder")

    if arguments.folder:
        takes = arguments.train_takes, arguments.test_takes
        rate, (training, testing) = read_takes(arguments.folder, *takes)
    else:
        print("No folder is given, so the clips are synthetic whistles.")
        rng = np.random.default_rng(arguments.seed)
        rate, training, testing = SYNTHETIC_RATE, whistles(40, rng), whistles(40, rng)

    torch.manual_seed(arguments.seed)
    model = make_model(rate)
    batches = DataLoader(training, BATCH, shuffle=True, collate_fn=swt.collate)
    steps = train(model, batches, arguments.epochs)
    losses = []
    for loss in (progress := tqdm(steps, total=arguments.epochs * len(batches), unit="batch")):
        losses.append(loss)
        progress.set_postfix(loss=f"{loss:.4f}", refresh=False)

    right = count_right(model, testing)
    result = f"{right} of {len(testing)} test clips right ({right / len(testing):.0%})"
    print(f"Trained on {len(training)} clips: {result}.")
    plot(losses, arguments.epochs, result, arguments.plot)
    print(f"The loss is plotted in {arguments.plot}.")


if __name__ == "__main__":
    main()
