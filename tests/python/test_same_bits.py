"""A clip has the same bits alone, in any batch, on any threads and tier, and streamed."""

import numpy as np
import pytest
from signals import (
    PRESETS,
    STREAMABLE,
    alone,
    assert_same_bits,
    data_path,
    read_pcm,
    streamed,
    voice,
)

import seqwave as sw


@pytest.fixture(scope="module", params=["synthetic", "fsdd"])
def clips(request):
    if request.param == "fsdd":
        recordings = [read_pcm(path) for path in sorted(data_path("fsdd").glob("*.wav"))]
        assert recordings
        return recordings
    rng = np.random.default_rng(0)
    return [voice(rng, n) for n in (0, 1, 159, 400, 0, *rng.integers(500, 18000, 20))]


def make_plan(name, **overrides):
    if name == "stft":
        return sw.Stft(256, 80, 200, "hamming")
    return sw.Features(name, sample_rate=8000, **overrides)


@pytest.mark.parametrize("name", ["stft", *PRESETS])
class TestSameBits:
    def test_in_any_batch_on_any_threads(self, name, clips, rng):
        plan = make_plan(name)
        expected = [alone(plan, clip) for clip in clips]
        for threads in (1, 2):
            sw.set_num_threads(threads)
            for order in (range(len(clips)), rng.permutation(len(clips))):
                results = plan(sw.Ragged.from_list(clips[i] for i in order))
                assert_same_bits(results, sw.Ragged.from_list(expected[i] for i in order))

    def test_in_the_dense_layout(self, name, clips):
        plan = make_plan(name)
        for clip in filter(len, clips):
            dense = plan(clip)
            assert_same_bits(dense if name == "kaldi" else dense.T, alone(plan, clip))

    def test_streamed(self, name, clips, rng):
        plan = make_plan(name, **STREAMABLE)
        for clip, expected in zip(clips, plan(sw.Ragged.from_list(clips)), strict=True):
            assert_same_bits(streamed(plan, clip, rng), expected)

    def test_on_every_vector_tier(self, name, clips):
        results = []
        for tier in ("avx2", "avx512", "neon"):
            try:
                sw._core.set_isa(tier)
            except (ValueError, NotImplementedError):
                continue
            results.append(make_plan(name)(sw.Ragged.from_list(clips)))
        if len(results) < 2:
            pytest.skip("this CPU has fewer than two vector tiers")
        for result in results[1:]:
            assert_same_bits(result, results[0])
