"""A program written for release 0.1.0. It must pass on every later one, so it is never edited."""

import pickle

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_raises

import seqwave as sw
from seqwave import compat

ramp = np.arange(1, 6, dtype=np.float32)
batch = sw.Ragged(ramp[:, None], [0, 3, 3, 5])
assert len(batch) == 3
assert_array_equal(batch.lengths, [3, 0, 2])
assert_array_equal(sw.Ragged.from_list(list(batch)).offsets, batch.offsets)
padded = batch.to_padded(fill=9, length=None)
assert_array_equal(padded[..., 0], [[1, 2, 3], [9, 9, 9], [4, 5, 9]])
assert_array_equal(sw.Ragged.from_padded(padded, [3, 0, 2])[2], [[4], [5]])

assert_array_equal(sw.mirror_pad(ramp[:3], [[2, 1]]), [3, 2, 1, 2, 3, 2])
folded = sw.mirror_pad(ramp[:2], paddings=[[3, 0]], mode="symmetric", repeat=True, out=None)
assert_array_equal(folded, [2, 2, 1, 1, 2])
assert_array_equal(compat.MirrorPad(mode="SYMMETRIC")(ramp[:2], np.array([[1, 1]])), [1, 1, 2, 2])
assert_raises(ValueError, sw.mirror_pad, ramp, [[5, 0]])
assert_raises(TypeError, sw.stft, ramp.astype(bool), 4)

spectrum = sw.stft(ramp[:4], n_fft=4, hop_length=4, center=False)
assert spectrum.dtype == np.complex64
assert_allclose(spectrum, [[10], [-2 + 2j], [-2]], atol=1e-6)
assert_allclose(sw.istft(spectrum, n_fft=4, hop_length=4, center=False), ramp[:4], atol=1e-6)
spectrum = sw.Stft(4, hop_length=1, window="hann", time_major=True)(ramp)
assert spectrum.shape == (6, 3)
assert_allclose(sw.Istft(4, 1, window="hann", time_major=True)(spectrum), ramp, atol=1e-5)

weight = ramp[:3].reshape(3, 1, 1)
convolved = sw.sequence_conv(batch, weight, bias=np.float32([-10]), act="relu")
assert_array_equal(convolved.values[:, 0], [0, 4, 0, 13, 4])
assert_array_equal(sw.sequence_pool(batch, "average", pad_value=-1), [[2], [-1], [4.5]])
assert compat.sequence_conv(batch, num_filters=2, filter_size=3).values.shape == (5, 2)

stream = sw.SequenceConv(weight).stream()
assert_array_equal(stream.push(batch[0]), [[8], [14]])
assert_array_equal(stream.flush(), [[8]])
stream.reset()

features = pickle.loads(pickle.dumps(sw.Features("whisper", n_mels=128)))
assert_allclose(features(np.zeros(480, np.int16)), np.full((128, 3), -1.5), atol=1e-6)

loaded = sw.Features.from_settings(features.settings, n_mels=64)
assert (loaded.sample_rate, loaded.n_fft, loaded.hop_length, loaded.bands) == (16000, 400, 160, 64)
assert (loaded.time_major, loaded.dtype, loaded.filterbank().shape) == (False, "float32", (64, 201))

assert {"version", "isa", "threads", "cuda"} <= set(sw.info())
sw.set_num_threads(1)
assert sw.get_num_threads() == 1
print("ok")
