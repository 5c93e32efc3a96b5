"""The command on a corpus: its speed against a script, its growth, and its memory on a long file.

    python bench/corpus.py [--files 10000] [--hours 3] [--rounds 3] [--only speed|memory]

The files are made in $TMPDIR and read from the page cache. $SEQWAVE_CLI names the command.
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

RATE = 16000
WORKERS = 2
PRESETS = ("whisper", "kaldi", "nemo", "librosa", "torchaudio")
CLI = os.environ.get("SEQWAVE_CLI", str(Path(__file__).parents[1] / "build/release/cli/seqwave"))
FEATURES = (CLI, "features", "--quiet")

# A child's peak memory starts from its parent's, so a small process stands between.
PEAK_OF_CHILD = """import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""


def make_corpus(folder: Path, count: int) -> None:
    """16-bit noise of 0.5 to 1.5 s, in four folders of equal size."""
    random = np.random.default_rng(0)
    noise = random.integers(-8000, 8000, 60 * RATE, dtype=np.int16)
    for index in range(count):
        path = folder / str(index % 4) / f"{index}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        start, length = random.integers(58 * RATE), random.integers(RATE // 2, 3 * RATE // 2)
        soundfile.write(path, noise[start : start + length], RATE)


def rival_worker(paths: list[Path], corpus: Path, output: Path) -> None:
    import torch
    import torchaudio

    torch.set_num_threads(1)
    transform = torchaudio.transforms.MelSpectrogram(RATE, hop_length=160, n_mels=80)
    with torch.inference_mode():
        for path in paths:
            samples, _ = soundfile.read(path, dtype="float32")
            target = (output / path.relative_to(corpus)).with_suffix(".npy")
            np.save(target, transform(torch.from_numpy(samples)).numpy())


def run_rival(corpus: Path, output: Path) -> None:
    """Its best case: torch is imported beforehand, and the two processes fork from that."""
    paths = sorted(corpus.rglob("*.wav"))
    for folder in {path.parent for path in paths}:
        (output / folder.relative_to(corpus)).mkdir(parents=True, exist_ok=True)
    shares = [(paths[first::WORKERS], corpus, output) for first in range(WORKERS)]
    with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
        pool.starmap(rival_worker, shares)


def run_command(corpus: Path, output: Path) -> None:
    settings = ["--preset", "torchaudio", "--set", "hop_length=160", "--set", "n_mels=80"]
    subprocess.run([*FEATURES, *settings, f"-j{WORKERS}", corpus, "-o", output], check=True)


def seconds(run: Callable[[Path, Path], None], corpus: Path, output: Path) -> float:
    start = time.perf_counter()
    run(corpus, output)
    return time.perf_counter() - start


def check_agreement(ours: Path, theirs: Path, count: int) -> None:
    names = sorted(path.relative_to(theirs) for path in theirs.rglob("*.npy"))
    if len(names) != count or len(list(ours.rglob("*.npy"))) != count:
        sys.exit("some outputs are missing")
    for name in names[:: max(1, count // 100)]:
        expected = np.load(theirs / name)
        if np.linalg.norm(np.load(ours / name) - expected) > 1e-5 * np.linalg.norm(expected):
            sys.exit(f"{name} differs from torchaudio's result")


def measure_speed(scratch: Path, count: int, rounds: int) -> None:
    start = time.perf_counter()
    import torchaudio

    importing = time.perf_counter() - start
    corpus = scratch / "corpus"
    make_corpus(corpus, count)
    times = []
    for turn in range(rounds):
        results = scratch / str(turn)
        times.append(
            (
                seconds(run_command, corpus, results / "ours"),
                seconds(run_rival, corpus, results / "theirs"),
                seconds(run_command, corpus / "0", results / "quarter"),
                seconds(run_command, corpus, results / "ours"),
            )
        )
        check_agreement(results / "ours", results / "theirs", count)
        shutil.rmtree(results)
    ours, theirs, quarter, rerun = map(statistics.median, zip(*times, strict=True))
    print(f"{count} files of about 1 s, 80 mels, {WORKERS} threads or processes")
    print(f"  seqwave            {ours:6.2f} s, {1e6 * ours / count:.0f} us a file")
    print(f"  on a quarter       {quarter:6.2f} s, {4e6 * quarter / count:.0f} us a file")
    print(f"  a rerun            {rerun:6.2f} s")
    print(f"  the script         {theirs:6.2f} s, with torchaudio {torchaudio.__version__}")
    print(f"  ratio              {theirs / ours:6.2f}")
    print(f"  with its import    {(theirs + importing) / ours:6.2f}", flush=True)


def measure_memory(scratch: Path, hours: float) -> None:
    path, output = scratch / "long.wav", scratch / "long.npy"
    minute = np.random.default_rng(0).integers(-8000, 8000, 60 * RATE, dtype=np.int16)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(round(60 * hours)):
            file.write(minute)
    print(f"peak resident MB on {hours:g} hours: [bands, frames], [frames, bands]")
    for preset in PRESETS:
        peaks = []
        for layout in ("time_major=false", "time_major=true"):
            words = [*FEATURES, "--preset", preset, "--set", layout, str(path), "-o", str(output)]
            kibibytes = subprocess.check_output([sys.executable, "-S", "-c", PEAK_OF_CHILD, *words])
            peaks.append(int(kibibytes) * 1024 / 1e6)
            output.unlink()
        print(f"  {preset:<12}{peaks[0]:6.1f}{peaks[1]:6.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=10000)
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["speed", "memory"])
    options = parser.parse_args()
    subprocess.run([CLI, "info"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "memory":
            measure_speed(Path(scratch), options.files, options.rounds)
        if options.only != "speed":
            measure_memory(Path(scratch), options.hours)


if __name__ == "__main__":
    main()
