"""What every stand-in does: it checks a call's arguments, and keeps its plans."""

import inspect
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeAlias

from transformers import BatchFeature, SequenceFeatureExtractor, logging

from seqwave._features import Features
from seqwave._warnings import SeqwaveWarning
from seqwave.transformers._recipes import make_plan

Call: TypeAlias = SimpleNamespace
"""The arguments of a call under the extractor's own names, with its defaults."""

Result: TypeAlias = dict[str, Any]

# A parameter that is not here comes from another release of transformers.
_KNOWN_PARAMETERS = {
    "audio", "audio_target", "audios", "center", "device", "do_normalize",
    "do_normalize_per_mel_bins", "generator", "kwargs", "max_length", "pad_end", "pad_length",
    "pad_to_multiple_of", "padding", "raw_speech", "return_attention_mask", "return_noise",
    "return_tensors", "return_token_timestamps", "sampling_rate", "self", "truncation",
}  # fmt: skip


class StandIn(SequenceFeatureExtractor):
    """The first base of a stand-in's class. The second is the extractor's own."""

    # `to_dict` saves everything in __dict__, so that holds only the extractor's configuration.
    __slots__ = ("_dtype", "_plans")

    _dtype: str | None
    _plans: dict[tuple[tuple[str, Any], ...], Features]
    _original: type
    _signature: inspect.Signature
    _batch_feature: type[BatchFeature]
    _recipe: Callable[..., dict[str, Any]]
    _arrange: Callable[..., Result]

    def __init__(self, *arguments: Any, **configuration: Any) -> None:
        self._dtype = None
        super().__init__(*arguments, **configuration)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        super().__setattr__("_plans", {})  # they may no longer fit the configuration

    @property
    def plan(self) -> Features:
        """The features of one clip in a call with the default arguments."""
        plan = self._plan()
        pads_samples = "\npad_to=none\n" not in plan.settings
        if pads_samples and (self.padding_side != "right" or self.padding_value != 0):
            raise ValueError(
                f"padding_side is {self.padding_side!r} and padding_value is {self.padding_value}, "
                "but a plan pads only with zeros on the right"
            )
        return plan

    def _plan(self, **arguments: Any) -> Features:
        """The plan for those `arguments` of a call that the recipe depends on."""
        key = tuple(arguments.items())
        if (plan := self._plans.get(key)) is None:
            chosen = {"dtype": self._dtype} if self._dtype else {}
            try:
                # The model was trained this way, empty mel bands included.
                with warnings.catch_warnings(action="ignore", category=SeqwaveWarning):
                    plan = make_plan(**self._recipe(**arguments) | chosen)
            except ValueError as error:
                raise ValueError(f"this {type(self).__name__} cannot be matched: {error}") from None
            self._plans[key] = plan
        return plan

    def __call__(self, *arguments: Any, **keywords: Any) -> BatchFeature:
        bound = self._signature.bind(self, *arguments, **keywords)
        if unknown := bound.arguments.keys() - _KNOWN_PARAMETERS:
            raise TypeError(f"the stand-in for {type(self).__name__} lacks {', '.join(unknown)}")
        bound.apply_defaults()
        given = bound.arguments
        self._check_rate(given.get("sampling_rate", keywords.get("sampling_rate")))
        if str(given.get("device") or "cpu") != "cpu":
            raise ValueError(f"device is {given['device']!r}, but a stand-in computes on the CPU")
        call = Call(**{"return_tensors": None} | given)
        result = self._batch_feature(self._arrange(call))
        return result.convert_to_tensors(call.return_tensors, ["audio_chunk_index"])

    def _check_rate(self, rate: int | None) -> None:
        name = type(self).__name__
        if rate is None and "sampling_rate" in self._signature.parameters:
            logging.get_logger(self._original.__module__).warning_once(
                f"Pass sampling_rate to {name}, so that audio at another rate is noticed."
            )
        elif rate not in (None, self.sampling_rate):
            raise ValueError(
                f"sampling_rate is {rate}, but this {name} takes {self.sampling_rate} Hz"
            )
