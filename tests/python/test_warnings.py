"""A likely mistake warns once, at the user's line. A correct call does not warn."""

import pickle
import warnings

import numpy as np
import pytest
from signals import PRESETS, noise

import seqwave as sw

STEREO = np.zeros((16000, 2), np.float32)

pytestmark = pytest.mark.filterwarnings("error")


def test_options_warn_where_the_plan_is_made_and_not_where_it_is_used(rng):
    for _ in range(2):
        with pytest.warns(sw.SeqwaveWarning, match="20") as seen:
            plan = sw.Features("librosa", n_fft=256)
        assert [warning.filename for warning in seen] == [__file__]
    plan(noise(rng, 999))
    pickle.loads(pickle.dumps(plan))(noise(rng, 999))


def test_a_function_warns_of_its_options_once(rng):
    with pytest.warns(sw.SeqwaveWarning) as seen:
        for _ in range(3):
            sw.ops.features(noise(rng, 999), preset="librosa", overrides="n_fft=200")
            sw._operator._cached_plan.cache_clear()
    assert [warning.filename for warning in seen] == [__file__]


def test_an_input_warns_once_for_a_plan():
    plan = sw.Features("whisper")
    with pytest.warns(sw.SeqwaveWarning, match="last axis") as seen:
        plan(STEREO)
        plan(STEREO[:9000])
    assert [warning.filename for warning in seen] == [__file__]


def test_an_input_warns_before_its_result_is_allocated():
    plan, endless = sw.Features("librosa"), np.broadcast_to(STEREO[0], (2**40, 2))
    for _ in range(2):
        with pytest.raises(sw.SeqwaveWarning):
            plan(endless)
    with warnings.catch_warnings(action="ignore"), pytest.raises(MemoryError):
        plan(endless)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_correct_call_is_silent(preset):
    assert len(sw.Features(preset)(STEREO.T)) == 2


@pytest.mark.parametrize(("preset", "window"), [("kaldi", "hamming"), ("nemo", "hann")])
def test_a_window_that_the_toolkit_would_make_symmetric(preset, window, rng):
    with pytest.warns(sw.SeqwaveWarning, match=f"{window}_symmetric.*{window}_periodic"):
        plan = sw.Features(preset, window=window)
    x = noise(rng, 999)
    assert np.array_equal(plan(x), sw.Features(preset, window=f"{window}_periodic")(x))


@pytest.mark.parametrize(
    ("key", "meant"), [("n_mel", "n_mels"), ("fmax", "f_max"), ("sr", "sample_rate")]
)
def test_an_unknown_option_suggests_the_nearest(key, meant):
    with pytest.raises(ValueError, match=meant) as refusal:
        sw.Features("whisper", **{key: 80})
    assert "hop_length" not in str(refusal.value)


@pytest.mark.parametrize(
    ("doubtful", "meant", "words"),
    [({"n_mfcc": 20}, {"log": None}, "_mfcc"), ({"log": "amplitude_db"}, {"power": 2}, "power=1")],
)
def test_a_step_on_the_wrong_scale(doubtful, meant, words):
    with pytest.warns(sw.SeqwaveWarning, match=words):
        sw.Features("librosa", **doubtful)
    with warnings.catch_warnings(action="error"):
        sw.Features("librosa", **doubtful, **meant)
