"""The extractors that are known, and the making of their stand-ins."""

import copy
import functools
import inspect
import sys
from typing import Any

from seqwave.transformers import _padded_frames as frames
from seqwave.transformers import _padded_samples as samples
from seqwave.transformers import _recipes as recipes
from seqwave.transformers._stand_in import StandIn

# For each class, the settings of one clip's features, and what its call does around them.
EXTRACTORS = {
    "ASTFeatureExtractor": (recipes.ast, frames.ast),
    "ClapFeatureExtractor": (recipes.clap, samples.clap),
    "ClvpFeatureExtractor": (recipes.clvp, samples.clvp),
    "CohereAsrFeatureExtractor": (recipes.cohere_asr, frames.cohere_asr),
    "FunAsrNanoFeatureExtractor": (recipes.fun_asr_nano, frames.fun_asr_nano),
    "Gemma3nAudioFeatureExtractor": (recipes.gemma3n, samples.gemma3n),
    "GraniteSpeechFeatureExtractor": (recipes.granite_speech, samples.granite_speech),
    "LasrFeatureExtractor": (recipes.lasr, samples.lasr),
    "ParakeetFeatureExtractor": (recipes.parakeet, frames.parakeet),
    "Phi4MultimodalFeatureExtractor": (recipes.phi4_multimodal, samples.phi4_multimodal),
    "SeamlessM4TFeatureExtractor": (recipes.seamless_m4t, frames.seamless_m4t),
    "Speech2TextFeatureExtractor": (recipes.speech2text, frames.speech2text),
    "SpeechT5FeatureExtractor": (recipes.speecht5, frames.speecht5),
    "UnivNetFeatureExtractor": (recipes.univnet, samples.univnet),
    "VoxtralRealtimeFeatureExtractor": (recipes.voxtral_realtime, samples.voxtral_realtime),
    "WhisperFeatureExtractor": (recipes.whisper, samples.whisper),
}


def accelerate(extractor: Any, dtype: str | None = None) -> Any:
    """A copy of `extractor` that has the same call and result, but computes with seqwave.

    It is an instance of the extractor's class, so a processor or a pipeline accepts it, and
    `save_pretrained` writes the extractor's own file. Its `plan` is the `Features` of one clip.
    `dtype` is the type to compute in, "float32" or "float64"; the result is float32 either way.
    By default it is float32, except for Clap.
    """
    if dtype not in (None, "float32", "float64"):
        raise ValueError(f"dtype is {dtype!r}, but must be 'float32' or 'float64'")
    original = extractor._original if isinstance(extractor, StandIn) else type(extractor)
    _class_for(original)  # which refuses what could not be copied
    stand_in = _restore(original, copy.deepcopy(getattr(extractor, "__dict__", {})), dtype)
    stand_in._plan()  # so that a configuration is refused here, and not on the first call
    return stand_in


def _restore(original: type, configuration: dict[str, Any], dtype: str | None) -> StandIn:
    """Pickles name this function, so it keeps its place and its arguments."""
    stand_in: StandIn = object.__new__(_class_for(original))
    stand_in.__dict__.update(configuration)
    stand_in._dtype = dtype
    return stand_in


@functools.cache
def _class_for(original: type) -> type[StandIn]:
    name, module = original.__name__, original.__module__
    # A subclass, or a namesake from a model's own code, may compute anything.
    if name not in EXTRACTORS or not module.startswith("transformers.models."):
        raise TypeError(
            f"extractor is a {module}.{name}, but must be exactly one of these classes of "
            f"transformers: {', '.join(EXTRACTORS)}"
        )
    recipe, arrange = EXTRACTORS[name]
    members = {
        "__doc__": original.__doc__,
        "__module__": __package__,
        "__reduce__": lambda self: (_restore, (original, vars(self), self._dtype)),
        "_original": original,
        "_signature": inspect.signature(original.__call__),
        "_batch_feature": sys.modules[module].BatchFeature,  # Phi-4 returns a subclass
        "_recipe": recipe,
        "_arrange": arrange,
    }
    # It keeps the name, because `save_pretrained` records that.
    return type(name, (StandIn, original), members)
