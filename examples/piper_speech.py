"""A Piper voice speaks into a WAV file, and its decoder is a streamed chain.

    python piper_speech.py [--voice VOICE.onnx] [-o speech.wav] [PHONEME_ID...]

ONNX Runtime turns the phoneme ids into frames. The decoder, which is most of the work, then gives
the first sound after a few frames, and the same samples as it would for all frames at once.
This needs onnx, onnxruntime and huggingface_hub.
"""

import argparse
import json
import time
import wave
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

import seqwave.onnx

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# "Hello! This voice starts to speak before its sentence is done.", as eSpeak pronounces it.
PHONEMES = "həlˈoʊ! ðɪs vˈɔɪs stˈɑːɹts tə spˈiːk bᵻfˌoːɹ ɪts sˈɛntəns ɪz dˈʌn."  # noqa: RUF001
FRAMES_PER_PUSH = 16


def download_voice() -> str:
    hf_hub_download("rhasspy/piper-voices", VOICE + ".json")
    return hf_hub_download("rhasspy/piper-voices", VOICE)


def phoneme_ids(config: dict[str, Any], phonemes: str) -> list[int]:
    """Piper marks the start and the end, and puts a pause after each symbol."""
    symbols = "_".join(f"^{phonemes}$")
    return [number for symbol in symbols for number in config["phoneme_id_map"][symbol]]


def split_voice(path: str) -> tuple[onnxruntime.InferenceSession, seqwave.Chain]:
    """The model up to its decoder, and the decoder."""
    model = onnx.load(path)
    decoder = [node for node in model.graph.node if node.name.startswith("/dec/")]
    frames, samples = decoder[0].input[0], decoder[-1].output[0]
    model.graph.value_info.append(
        onnx.helper.make_tensor_value_info(frames, onnx.TensorProto.FLOAT, None)
    )
    inputs = [tensor.name for tensor in model.graph.input]
    encoder = onnx.utils.Extractor(model).extract_model(inputs, [frames])
    session = onnxruntime.InferenceSession(encoder.SerializeToString())
    return session, seqwave.onnx.load(path, frames, samples)


def main() -> None:
    parser = argparse.ArgumentParser(description="Speak with a Piper voice.")
    parser.add_argument("ids", nargs="*", type=int, help="phoneme ids; by default a greeting")
    parser.add_argument("--voice", help="a voice of one speaker, with its .onnx.json beside it")
    parser.add_argument("-o", "--output", default="speech.wav")
    args = parser.parse_args()

    path = args.voice or download_voice()
    config = json.loads(Path(path + ".json").read_text(encoding="utf-8"))
    ids, rate = args.ids or phoneme_ids(config, PHONEMES), config["audio"]["sample_rate"]
    scales = [config["inference"][key] for key in ("noise_scale", "length_scale", "noise_w")]
    encoder, decoder = split_voice(path)
    stream = decoder.stream()

    start = time.perf_counter()
    inputs = {"input": [ids], "input_lengths": [len(ids)], "scales": np.float32(scales)}
    frames = encoder.run(None, inputs)[0][0].T
    encoded = time.perf_counter() - start

    def chunks() -> Any:
        for first in range(0, len(frames), FRAMES_PER_PUSH):
            yield stream.push(frames[first : first + FRAMES_PER_PUSH])
        yield stream.flush()

    with wave.open(args.output, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for samples in chunks():
            if len(samples) and not file.tell():
                first_sound = time.perf_counter() - start
                print(f"The first sound came after {1e3 * first_sound:.0f} ms,", end=" ")
                print(f"of which ONNX Runtime took {1e3 * encoded:.0f} ms.")
            file.writeframes(np.round(32767 * samples).astype("<i2").tobytes())
        seconds = file.tell() / rate
    print(f"{args.output} has {seconds:.1f} s, made in {time.perf_counter() - start:.2f} s.")


if __name__ == "__main__":
    main()
