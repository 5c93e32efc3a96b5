"""A program written for what release 0.2.0 added. It must pass on every later one, unedited."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import seqwave as sw
from seqwave.compat import librosa

ramp = np.arange(1, 4, dtype=np.float32)
rows, weight = ramp[:, None], ramp.reshape(3, 1, 1)

up = sw.sequence_conv_transpose(rows, weight[:2], stride=2, padding_end=1)
assert_array_equal(up[:, 0], [1, 2, 2, 4, 3])
assert_array_equal(sw.SequenceConvTranspose(weight[:2], stride=2, padding_end=1)(rows), up)
assert_allclose(sw.sequence_norm(rows, "instance", epsilon=1 / 3)[:, 0], [-1, 0, 1], atol=1e-6)
assert_array_equal(sw.SequenceNorm(kind="layer")(rows), 0)
assert_array_equal(sw.Activation("relu6", act_param=2.5)(ramp), [1, 2, 2.5])
assert_array_equal(sw.ops.activation(-ramp, act="relu"), 0)
assert_allclose(sw.sequence_pool(rows[None, ::2], "std"), [[1]])
nested = sw.Ragged(rows, [[0, 2], [0, 1, 3]])
assert sw.sequence_pool(nested, "sum").lod == [[0, 2]]

tone = np.sin(np.arange(8000, dtype=np.float32) / 8)
assert_allclose(sw.resample(tone, orig_rate=8000, new_rate=16000)[8000], tone[4000], atol=1e-3)
assert sw.Resample(8000, 4000, method="torchaudio")(tone).shape == (4000,)
assert sw.Features("kaldi_mfcc", deltas=2, stack_frames=2)(tone, sample_rate=8000).shape == (49, 78)
assert librosa.feature.mfcc(y=tone, sr=8000, n_mfcc=5).shape == (5, 16)

conv = sw.Plan("sequence_conv", weight=weight, algorithm="fast", pad_mode="replicate")
assert_allclose(conv(rows)[:, 0], [9, 14, 17], atol=1e-5)
assert_allclose(conv.backward(np.ones_like(rows), rows, wrt="input")[:, 0], [4, 6, 8], atol=1e-5)

residual = pickle.loads(pickle.dumps(sw.Sum(sw.Chain(), conv, scale=0.5)))
with tempfile.TemporaryDirectory() as folder:
    residual.save(Path(folder, "réseau.chain"))
    residual = sw.Chain.load(Path(folder, "réseau.chain"))
assert residual.latency >= 1
pool = residual.streams(2)
pushed = pool.push(sw.Ragged(rows, [0, 0, 3]))
assert_allclose(np.concatenate([pushed[1], pool.flush(1)])[:, 0], [5, 8, 10], atol=1e-5)
pool.reset(1)
print("ok")
