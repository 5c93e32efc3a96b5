"""seqwave.compat's stand-ins for torchaudio and librosa, against the originals."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import librosa
import torch
import torchaudio

import seqwave.compat.librosa
import seqwave.compat.torchaudio
from bench.contest import Contest, Entry
from bench.data import SAMPLE_RATE, noise
from bench.results import Row

Job = Callable[[Any], Callable[[], Any]]  # from a package to the call that is timed


def _module(name: str, x: Any, *arguments: Any) -> Job:
    return lambda package: partial(getattr(package.transforms, name)(*arguments), x)


def _function(name: str, *arguments: Any, **options: Any) -> Job:
    return lambda package: partial(attrgetter(name)(package), *arguments, **options)


def _torchaudio_jobs(x: Any) -> dict[str, Job]:
    spectrum = torchaudio.transforms.Spectrogram(power=None)(x)
    return {
        "Spectrogram": _module("Spectrogram", x),
        "InverseSpectrogram": _module("InverseSpectrogram", spectrum),
        "MelSpectrogram": _module("MelSpectrogram", x),
        "AmplitudeToDB": _module("AmplitudeToDB", torchaudio.transforms.MelSpectrogram()(x)),
        "MFCC": _module("MFCC", x),
        "Resample": _module("Resample", x, 44100, 16000),
        "kaldi.fbank": _function("compliance.kaldi.fbank", x),
        "kaldi.mfcc": _function("compliance.kaldi.mfcc", x),
    }


def _librosa_jobs(y: Any) -> dict[str, Job]:
    return {
        "stft": _function("stft", y),
        "istft": _function("istft", librosa.stft(y)),
        "melspectrogram": _function("feature.melspectrogram", y=y),
        "mfcc": _function("feature.mfcc", y=y),
    }


def run(contest: Contest) -> Iterator[Row]:
    clip = noise(10 * SAMPLE_RATE)
    for original, stand_in, jobs in (
        (torchaudio, seqwave.compat.torchaudio, _torchaudio_jobs(torch.from_numpy(clip)[None])),
        (librosa, seqwave.compat.librosa, _librosa_jobs(clip)),
    ):
        for name, job in jobs.items():
            ours, rival = Entry(name, job(stand_in)), Entry(original.__name__, job(original))
            yield from contest.compare([ours], [rival], seconds=0.5, tolerance=1e-4)
