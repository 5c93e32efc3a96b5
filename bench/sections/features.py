"""Whisper's and Kaldi's log-mel features, on eight clips of 30 s."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

import seqwave as sw
from bench.contest import Contest, Entry
from bench.data import CLIP_SAMPLES, CLIPS, SAMPLE_RATE, Array, copy_floor, noise
from bench.results import Row
from bench.torch_rivals import hann_stft, power_by_abs, power_by_parts, whole_or_by_clip

KALDI_SCALE = 32768


def _whisper_recipe(filters: Array, power: Callable[[Any], Any]) -> Callable[[Any], Any]:
    stft, bank = hann_stft(400, 160, 400), torch.from_numpy(filters)

    def log_mel(audio: Any) -> Any:
        logs = (bank @ power(stft(audio)[..., :-1])).clamp(min=1e-10).log10()
        return (torch.maximum(logs, logs.amax((-2, -1), keepdim=True) - 8) + 4) / 4

    return log_mel


def _kaldi_native_fbank(x: Array) -> list[Entry]:
    import kaldi_native_fbank as knf

    options = knf.FbankOptions()
    options.frame_opts.dither = 0

    def compute(clips: Any) -> list[Any]:
        banks = [knf.OnlineFbank(options) for _ in clips]
        for bank, clip in zip(banks, clips, strict=True):
            bank.accept_waveform(SAMPLE_RATE, clip)
            bank.input_finished()
        return banks

    def read(banks: list[Any]) -> Array:  # untimed: it is a Python call per frame
        return np.array([[b.get_frame(i) for i in range(b.num_frames_ready)] for b in banks])

    scaled = x * KALDI_SCALE
    forms = (scaled, scaled.tolist())
    return [Entry("kaldi-native-fbank", partial(compute, clips), read) for clips in forms]


def _torchaudio_kaldi(x: Array) -> list[Entry]:
    from torchaudio.compliance.kaldi import fbank

    clips = torch.from_numpy(x * KALDI_SCALE).split(1)
    return [Entry("torchaudio", lambda: [fbank(clip) for clip in clips], np.stack)]


def run(contest: Contest) -> Iterator[Row]:
    x = noise(CLIPS, CLIP_SAMPLES)

    whisper, rivals = sw.Features("whisper"), []
    for name, power in (("torch", power_by_abs), ("torch with re² + im²", power_by_parts)):
        recipe = _whisper_recipe(whisper.filterbank(), power)
        rivals += whole_or_by_clip(name, recipe, torch.from_numpy(x))
    rivals.append(copy_floor(x, whisper(x)))
    ours = Entry("Whisper log-mel", partial(whisper, x))
    yield from contest.compare([ours], rivals, seconds=2)

    kaldi = sw.Features("kaldi")
    ours = Entry("Kaldi filter bank", partial(kaldi, x))
    if contest.wants(ours.name):
        rivals = [
            *contest.optional("kaldi-native-fbank", _kaldi_native_fbank, x),
            *contest.optional("torchaudio", _torchaudio_kaldi, x),
            copy_floor(x, kaldi(x)),
        ]
        yield from contest.compare([ours], rivals)
