"""The stand-ins for Hugging Face's feature extractors, against the extractors."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.contest import Contest, Entry
from bench.data import noise
from bench.results import Row, geometric_mean

SECONDS = {"one clip": [10], "a batch": [10, 3, 9, 4, 8, 5, 7, 6]}
PADS_IF_ASKED = ("Speech2Text", "SpeechT5")


def _call(extractor: Any, name: str, clips: list[Any]) -> partial[Any]:
    if name == "GraniteSpeech":  # which takes no options
        return partial(extractor, clips)
    options = {"sampling_rate": extractor.sampling_rate, "return_tensors": "pt"}
    options |= {"padding": True} if name in PADS_IF_ASKED else {}
    if name == "SpeechT5":
        return partial(extractor, audio_target=clips, **options)
    return partial(extractor, clips, **options)


def _features(result: Any) -> Any:
    return np.asarray(next(iter(result.values())))


def run(contest: Contest) -> Iterator[Row]:
    import transformers

    from seqwave.transformers._accelerate import EXTRACTORS, accelerate

    for workload, seconds in SECONDS.items():
        rows = []
        for kind in EXTRACTORS:
            name, extractor = kind.removesuffix("FeatureExtractor"), getattr(transformers, kind)()
            clips = [noise(length * extractor.sampling_rate) for length in seconds]
            ours = Entry(
                f"{name}, {workload}", _call(accelerate(extractor), name, clips), _features
            )
            rival = Entry("transformers", _call(extractor, name, clips), _features)
            rows += contest.compare([ours], [rival], seconds=0.5, min_rounds=3, tolerance=1e-4)
        yield from rows
        if len(rows) == len(EXTRACTORS):
            yield geometric_mean(f"Mean, {workload}", rows)
