"""The calls of the extractors that pad a clip's samples, and then compute on the padding too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwave._features import Features
from seqwave.transformers._clips import Array, lengths, mono, result_shape, split, variant, write
from seqwave.transformers._padding import Padding, allocate, listed, wants_mask
from seqwave.transformers._stand_in import Call, Result, StandIn

# `pad_to` skips the frames that hold only zeros, but needs a plan for each length. Making one
# takes about as long as computing on this many samples.
_ZEROS_WORTH_A_PLAN = 1 << 16


def _features(plan: Features, clips: Sequence[Array] | Array, padding: Padding | None) -> Array:
    """The features of the clips, once they are padded. `plan` adds no noise, and its own
    `pad_to` does not count."""
    pad_to = None
    if padding:
        clips = [clip[:length] for clip, length in zip(clips, padding.kept, strict=True)]
        added = sum(padding.padded) - sum(padding.kept)
        zeros_to_one_length = not (padding.value or padding.left) and len(set(padding.padded)) == 1
        if zeros_to_one_length and added >= _ZEROS_WORTH_A_PLAN:
            pad_to = padding.padded[0]
        elif added:
            clips = padding.fill(clips)
    plan = variant(plan, pad_to=pad_to, truncate=False, dither=0)
    batch = allocate([result_shape(plan, len(clip)) for clip in clips])
    for clip, out in zip(clips, batch, strict=True):
        write(plan, clip, out)
    return batch


def whisper(e: StandIn, call: Call) -> Result:
    clips = mono(call.raw_speech)
    call.max_length = call.max_length or e.n_samples
    padding = Padding.of(e, call, lengths(clips))
    length = padding.common_length()
    if call.do_normalize or e.dither:
        batch = padding.fill(clips)
        if call.do_normalize:
            batch = np.stack(e.zero_mean_unit_var_norm(batch, padding.mask(), e.padding_value))
        if e.dither:
            import torch

            batch += e.dither * torch.randn(batch.shape, dtype=torch.float32).numpy()
        result = {"input_features": _features(e._plan(), batch, None)}
    else:
        result = {"input_features": _features(e._plan(), clips, padding)}
    if call.return_attention_mask:
        result["attention_mask"] = padding.mask(step=e.hop_length)[:, : length // e.hop_length]
    elif wants_mask(e, call.do_normalize):  # then the extractor leaves the mask in samples
        result["attention_mask"] = padding.mask()
    return result


def _in_torch_with_mask(e: StandIn, call: Call, plan: Features) -> Result:
    import torch

    clips = mono(call.raw_speech, mix=True)
    padding = Padding.of(e, call, lengths(clips))
    padding.common_length()
    result = {"input_features": _features(plan, clips, padding)}
    if call.return_attention_mask:
        result["attention_mask"] = padding.mask(e.win_length - 1, e.hop_length, bool)
    return {key: torch.from_numpy(array) for key, array in result.items()}


def lasr(e: StandIn, call: Call) -> Result:
    return _in_torch_with_mask(e, call, e._plan())


def voxtral_realtime(e: StandIn, call: Call) -> Result:
    result = _in_torch_with_mask(e, call, variant(e._plan(), center=bool(call.center)))
    features = result["input_features"]
    if e.global_log_mel_max is None and len(features) > 1:
        features.clamp_(min=features.max() - 2)  # 80 dB below the peak of the whole batch
    return result


def phi4_multimodal(e: StandIn, call: Call) -> Result:
    import torch

    clips = mono(call.raw_speech, mix=True)
    samples = np.array(lengths(clips))  # the extractor counts them before truncation
    padding = Padding.of(e, call, samples.tolist())
    padding.common_length()
    features = _features(e._plan(), clips, padding)
    frames = (samples - e.win_length) // e.hop_length + 1
    # It silences a shorter clip's next frames, which makes them ln 1.
    for index in np.flatnonzero(samples < samples.max()):
        features[index, max(frames[index], 0) : max(samples[index] // e.hop_length - 1, 0)] = 0
    frames *= e.audio_feat_stride
    result = {
        "audio_input_features": features,
        "audio_embed_sizes": -(-frames // (e.audio_compression_rate * e.audio_downsample_rate)),
    }
    if call.return_attention_mask and len(clips) > 1:
        result["audio_attention_mask"] = np.arange(frames.max()) < frames[:, None]
    return {key: torch.from_numpy(array) for key, array in result.items()}


def gemma3n(e: StandIn, call: Call) -> Result:
    clips = mono(call.raw_speech)
    padding = Padding.of(e, call, lengths(clips))
    if e.dither > 0:
        noisy = [
            clip + e.dither * np.random.randn(len(clip)).astype(np.float32)
            for clip in padding.fill(clips)
        ]
        features = _features(e._plan(), noisy, None)
    else:
        features = _features(e._plan(), clips, padding)
    masks = padding.mask(step=e.hop_length, dtype=bool)
    return {
        "input_features": listed(features, call),
        "input_features_mask": [m[: len(rows)] for m, rows in zip(masks, features, strict=True)],
    }


def granite_speech(e: StandIn, call: Call) -> Result:
    import torch

    first = call.audios[0] if isinstance(call.audios, list | tuple) else call.audios
    if "int" in str(getattr(first, "dtype", "")):
        raise ValueError("audios holds integers, but must hold floats")
    clips = mono([clip[0] if clip.shape[:-1] == (1,) else clip for clip in split(call.audios)])
    samples = lengths(clips)
    features = _features(e._plan(), clips, Padding(samples, [max(samples)] * len(clips)))
    block = e.projector_window_size
    rows = [(length // e._plan().hop_length + 1) // 2 for length in samples]
    blocks = [-(-count // block) for count in rows]
    sizes = [count * (block // e.projector_downsample_rate) for count in blocks]
    return {
        "input_features": torch.from_numpy(features),
        "audio_embed_sizes": sizes,
        "input_features_mask": torch.from_numpy(np.arange(max(sizes)) < np.array(sizes)[:, None]),
    }


def univnet(e: StandIn, call: Call) -> Result:
    clips = mono(call.raw_speech)
    if call.pad_end:
        added = e.hop_length * (e.pad_end_length if call.pad_length is None else call.pad_length)
        clips = [np.pad(clip, (0, added), constant_values=e.padding_value) for clip in clips]
    if call.max_length is None:
        call.max_length = e.num_max_samples
    padding = Padding.of(e, call, lengths(clips))
    features = _features(e._plan(do_normalize=call.do_normalize), clips, padding)
    result = {"input_features": listed(features, call)}
    if wants_mask(e, call.return_attention_mask):
        result["padding_mask"] = listed(padding.mask(), call)
    if call.return_noise:
        result["noise_sequence"] = [e.generate_noise(len(x), call.generator) for x in features]
    return result


def clvp(e: StandIn, call: Call) -> Result:
    clips = mono(call.raw_speech)
    if call.max_length is None:
        call.max_length = e.default_audio_length * e.sampling_rate
    padding = Padding.of(e, call, lengths(clips))
    padding.common_length()
    result = {"input_features": listed(_features(e._plan(), clips, padding), call)}
    if wants_mask(e, call.return_attention_mask):
        result["attention_mask"] = padding.mask()
    return result


def _fitted(clip: Array, length: int, padding: Any, truncation: Any) -> Array:
    """Clap repeats a short clip, and may cut a long one at random."""
    if len(clip) <= length:
        if padding == "repeat":
            return np.resize(clip, length)
        return np.tile(clip, length // len(clip)) if padding == "repeatpad" else clip
    if truncation == "rand_trunc":
        return clip[np.random.randint(0, len(clip) - length + 1) :][:length]
    if truncation != "fusion":
        raise ValueError(f"truncation is {truncation!r}, but must be 'fusion' or 'rand_trunc'")
    return clip


def clap(e: StandIn, call: Call) -> Result:
    truncation = e.truncation if call.truncation is None else call.truncation
    padding = e.padding if call.padding is None or call.padding is True else call.padding
    clips, length = mono(call.raw_speech), call.max_length or e.nb_max_samples
    if padding in ("repeat", "repeatpad") and 0 in lengths(clips):
        raise ValueError(f"clip {lengths(clips).index(0)} is empty, so it cannot be repeated")
    plan, fuses = e._plan(truncation=truncation), truncation == "fusion"
    frames = length // e.hop_length + 1
    features, is_longer = [], []
    for clip in clips:
        fitted = _fitted(clip, length, padding, truncation)
        (mels,) = _features(plan, [fitted], Padding([len(fitted)], [max(len(fitted), length)]))
        is_longer.append(len(clip) > length and not (fuses and len(mels) == frames))
        if fuses and is_longer[-1]:
            features.append(e._random_mel_fusion(mels, len(mels), frames))
        else:
            features.append(np.repeat(mels[None], 4, 0) if fuses else mels[None])
    if fuses and not any(is_longer):  # the model's fusion must have a clip to work on
        is_longer[np.random.randint(0, len(clips))] = True
    return {"input_features": features, "is_longer": [[longer] for longer in is_longer]}
