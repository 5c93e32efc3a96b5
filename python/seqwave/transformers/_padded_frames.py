"""The calls of the extractors that compute on each clip alone, and then pad its frames."""

import sys

import numpy as np
from transformers.audio_utils import make_list_of_audio

from seqwave._features import Features
from seqwave.transformers._clips import Array, lengths, mono, result_shape, split, variant, write
from seqwave.transformers._padding import Padding, listed, wants_mask
from seqwave.transformers._stand_in import Call, Result, StandIn


def _frames(plan: Features, clips: list[Array]) -> list[int]:
    return [result_shape(plan, len(clip))[0] for clip in clips]


def _features(plan: Features, clips: list[Array], padding: Padding) -> Array:
    batch, places = padding.blank(*result_shape(plan, 1)[1:])
    for clip, place in zip(clips, places, strict=True):
        write(plan, clip, place)
    return batch


def _refuse_left(e: StandIn, padding: Padding) -> None:
    if padding.left and padding.kept != padding.padded:
        raise ValueError(
            f"padding_side is 'left', but {type(e).__name__} then takes the padding for the clip; "
            "use 'right'"
        )


def ast(e: StandIn, call: Call) -> Result:
    clips = mono(call.raw_speech)
    batch = np.empty((len(clips), *result_shape(e._plan(), 1)), np.float32)
    read = (e.max_length - 1) * e._plan().hop_length + e._plan().n_fft
    for clip, out in zip(clips, batch, strict=True):
        write(e._plan(), clip[:read], out)
    return {"input_values": listed(batch, call)}


def seamless_m4t(e: StandIn, call: Call) -> Result:
    speech = call.raw_speech
    if getattr(speech, "ndim", 0) == 2 and not isinstance(speech, np.ndarray):
        speech = [speech]  # To this extractor, a tensor of two axes is one clip with channels.
    clips = mono([clip[0] if clip.ndim == 2 else clip for clip in split(speech)])
    # A pair may hold a frame of padding, so the frames are stacked last.
    plan = e._plan(stacked=False, normalised=bool(call.do_normalize_per_mel_bins))
    padding = Padding.of(e, call, _frames(plan, clips))
    rows = padding.common_length() // e.stride
    frames = _features(plan, clips, padding)[:, : rows * e.stride]
    result = {"input_features": frames.reshape(len(clips), rows, e.stride * frames.shape[2])}
    if wants_mask(e, call.return_attention_mask):
        # A row has the mask of its second frame, and without one it has none.
        result["attention_mask"] = padding.mask(1, e.stride)[:, : rows if e.stride > 1 else 0]
    return result


def _new_seed() -> int:
    """From the generator that the extractor's dither follows."""
    torch = sys.modules.get("torch")
    return int(torch.randint(2**31, ()) if torch else np.random.randint(2**31 - 1))


def speech2text(e: StandIn, call: Call) -> Result:
    clips, plan = mono(call.raw_speech), e._plan()
    frames = _frames(plan, clips)
    padding = Padding.of(e, call, frames)
    if e.do_ceptral_normalize:
        _refuse_left(e, padding)
    # Only the frames that are kept count towards the mean and the deviation.
    clips = [
        clip[: len(clip) - (count - kept) * plan.hop_length]
        for clip, count, kept in zip(clips, frames, padding.kept, strict=True)
    ]
    features, places = padding.blank(plan.bands)
    for clip, place in zip(clips, places, strict=True):
        if e.dither:
            plan = Features.from_settings(e._plan().settings, seed=_new_seed())
        write(plan, clip, place)
    result = {"input_features": listed(features, call) if e.do_ceptral_normalize else features}
    if wants_mask(e, call.return_attention_mask):
        result["attention_mask"] = listed(padding.mask(), call)
    return result


def fun_asr_nano(e: StandIn, call: Call) -> Result:
    clips = mono(make_list_of_audio(call.raw_speech))
    padding = Padding.of(e, call, _frames(e._plan(), clips))
    call.return_tensors = call.return_tensors or "pt"
    result = {"input_features": _features(e._plan(), clips, padding)}
    if wants_mask(e, call.return_attention_mask):
        result["input_features_mask"] = padding.mask()
    return result


def speecht5(e: StandIn, call: Call) -> Result:
    result, keys = {}, ("input_values", "attention_mask")
    if call.audio is not None or call.audio_target is None:  # samples, with nothing to compute
        arguments = {k: v for k, v in vars(call).items() if k not in ("audio_target", "kwargs")}
        result = dict(e._original.__call__(**arguments))
        keys = ("labels", "decoder_attention_mask")
    if call.audio_target is not None:
        clips = mono(call.audio_target)
        padding = Padding.of(e, call, _frames(e._plan(), clips))
        result[keys[0]] = _features(e._plan(), clips, padding)
        if wants_mask(e, call.return_attention_mask):
            result[keys[1]] = listed(padding.mask(), call)
    return result


def _nemo(e: StandIn, call: Call, clips: list[Array], dither: float) -> Result:
    import torch

    samples = Padding.of(e, call, lengths(clips))
    _refuse_left(e, samples)
    if samples.value and e.preemphasis is None and samples.kept != samples.padded:
        raise ValueError(f"padding_value is {samples.value}, but without preemphasis must be 0")
    plan = variant(e._plan(), dither=0)
    whole = variant(plan, drop_last_frame=False, clip_norm=None)
    room = result_shape(whole, samples.common_length())[0]
    counts = _frames(plan, clips)  # the extractor counts them before truncation
    padding = Padding([min(count, room) for count in counts], [room] * len(clips))
    features, places = padding.blank(plan.bands)
    for clip, kept, count, place in zip(clips, samples.kept, counts, places, strict=True):
        is_cut, clip = kept < len(clip), clip[:kept]
        if dither > 0:
            generator = torch.Generator().manual_seed(kept)
            noise = torch.randn(kept, dtype=torch.float32, generator=generator).numpy()
            noise *= dither
            clip = np.add(clip, noise, out=noise)
        write(whole if is_cut else plan, clip, place)
        if is_cut:  # no plan divides the sums of some frames by the count of others
            place -= place.sum(0, np.float64) / count
            place /= np.sqrt(np.square(place).sum(0, np.float64) / (count - 1)) + 1e-5
    mask = padding.mask(dtype=bool)
    return {"input_features": torch.from_numpy(features), "attention_mask": torch.from_numpy(mask)}


def parakeet(e: StandIn, call: Call) -> Result:
    return _nemo(e, call, mono(call.raw_speech, mix=True), 0)


def _cut_at_pauses(e: StandIn, clip: Array) -> list[Array]:
    """Each piece ends at the quietest of the windows that lie just before its longest end."""
    longest = max(round(e.max_audio_clip_s * e.sampling_rate), 1)
    searched = min(max(round(e.overlap_chunk_second * e.sampling_rate), 1), longest)
    window, pieces = e.min_energy_window_samples, []
    while len(clip) > longest:
        start = longest - searched
        if count := (searched - 1) // window:
            windows = clip[start : start + count * window].reshape(count, window)
            end = start + window * int(np.square(windows).sum(1).argmin())
        else:
            end = start + searched // 2
        piece, clip = np.split(clip, [max(end, 1)])
        pieces.append(piece)
    return [*pieces, clip]


def cohere_asr(e: StandIn, call: Call) -> Result:
    pieces: list[Array] = []
    origins = []
    for index, clip in enumerate(mono(call.raw_speech, mix=True)):
        is_long = len(clip) / e.sampling_rate > e.max_audio_clip_s - e.overlap_chunk_second
        cut = _cut_at_pauses(e, clip) if is_long else [clip]
        pieces += cut
        origins += [(index, number if is_long else None) for number in range(len(cut))]
    return _nemo(e, call, pieces, e.dither) | {"audio_chunk_index": origins}
