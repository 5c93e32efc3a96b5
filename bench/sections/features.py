"""Log-mel features and cepstra, on eight clips of 30 s."""

import warnings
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


def _kaldi_native_fbank(x: Array, cepstra: bool = False) -> list[Entry]:
    import kaldi_native_fbank as knf

    options = knf.MfccOptions() if cepstra else knf.FbankOptions()
    extractor = knf.OnlineMfcc if cepstra else knf.OnlineFbank
    options.frame_opts.dither = 0

    def compute(clips: Any) -> list[Any]:
        banks = [extractor(options) for _ in clips]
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


def _torchaudio_kaldi_mfcc(x: Array) -> list[Entry]:
    from torchaudio.compliance.kaldi import mfcc

    clips = torch.from_numpy(x * KALDI_SCALE).split(1)
    return [Entry("torchaudio", lambda: [mfcc(clip, use_energy=True) for clip in clips], np.stack)]


def _torchaudio_mfcc(x: Array) -> list[Entry]:
    from torchaudio.transforms import MFCC

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the empty filters that its defaults have
        transform = MFCC()
    # With an axis of channels, it limits each clip's range by that clip's own peak.
    return whole_or_by_clip(
        "torchaudio", lambda x: transform(x.unsqueeze(-2)).squeeze(-3), torch.from_numpy(x)
    )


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

    mfcc = sw.Features("kaldi_mfcc")
    ours = Entry("Kaldi MFCC", partial(mfcc, x))
    if contest.wants(ours.name):
        rivals = [
            *contest.optional("kaldi-native-fbank", partial(_kaldi_native_fbank, cepstra=True), x),
            *contest.optional("torchaudio", _torchaudio_kaldi_mfcc, x),
            copy_floor(x, mfcc(x)),
        ]
        yield from contest.compare([ours], rivals)

    mfcc = sw.Features("torchaudio_mfcc")
    ours = Entry("torchaudio MFCC", partial(mfcc, x))
    if contest.wants(ours.name):
        rivals = [*contest.optional("torchaudio", _torchaudio_mfcc, x), copy_floor(x, mfcc(x))]
        yield from contest.compare([ours], rivals)
