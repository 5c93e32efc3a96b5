"""The package's way to a GPU and its CUDA graphs, in CuPy or in its stand-in on the emulator."""

import gc

import numpy as np
import pytest

import seqwave as sw
from seqwave._operator import CACHED_PLANS

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif(not sw.info()["cuda"], reason="needs a CUDA build")
OFFSETS = [0, 500, 500, 530, 1200]
SAMPLES = np.random.default_rng(0).uniform(-1, 1, 1200).astype(np.float32)


@pytest.fixture
def stream():
    with cupy.cuda.Stream() as current:
        yield current


def clips(samples=SAMPLES, library=cupy):
    return sw.Ragged(library.asarray(samples), OFFSETS)


def transform(batch):
    return sw.stft(batch, 64, window="hann")


def assert_as_on_the_cpu(result, function):
    np.testing.assert_array_equal(result.values.get(), function(clips(library=np)).values)


def capture(stream, function):
    stream.begin_capture()
    try:
        result = function()
    finally:
        graph = stream.end_capture()
    return graph, result


def reuse_freed_memory():
    return [cupy.asarray(np.zeros(len(OFFSETS), np.int64)) for _ in range(8)]


@pytest.mark.parametrize(
    "function", [transform, sw.Features("nemo", n_mels=8), lambda x: sw.mirror_pad(x, [[3, 4]])]
)
def test_results_have_the_cpus_bits(function, stream):
    assert_as_on_the_cpu(function(clips()), function)


def test_a_reversed_view(stream):
    result = sw.mirror_pad(cupy.asarray(SAMPLES)[::-1], [[2, 0]])
    np.testing.assert_array_equal(result.get(), np.pad(SAMPLES[::-1], (2, 0), "reflect"))


def test_a_graph_has_offsets_of_its_own(stream):
    batch, plan = clips(0 * SAMPLES), sw.Stft(64)
    plan(batch)
    graph, result = capture(stream, lambda: plan(batch))
    with cupy.cuda.Stream():
        plan(batch).values.get()
    _held = reuse_freed_memory()
    batch.values.set(SAMPLES)
    graph.launch()
    assert_as_on_the_cpu(result, plan)


def test_a_batch_that_is_made_in_a_capture_serves_before_any_replay(stream):
    values = cupy.asarray(SAMPLES)
    _graph, batch = capture(stream, lambda: sw.Ragged(values, OFFSETS))
    assert_as_on_the_cpu(transform(batch), transform)


def test_a_graph_outlives_the_cache_of_plans(stream):
    batch = clips()
    transform(batch)
    graph, result = capture(stream, lambda: transform(batch))
    for pad in range(CACHED_PLANS + 1):
        sw.mirror_pad(batch.values, [[pad, 0]]).get()
    graph.launch()
    assert_as_on_the_cpu(result, transform)


def test_a_plan_may_be_collected_during_a_capture(stream):
    batch, plans = clips(), [sw.Stft(32)]
    plans[0](batch)
    transform(batch)

    def drop_and_run():
        plans.clear()
        gc.collect()
        return transform(batch)

    graph, result = capture(stream, drop_and_run)
    graph.launch()
    assert_as_on_the_cpu(result, transform)
