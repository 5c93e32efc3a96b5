"""seqwave.ops and Plan, which know an operator only by its table."""

import inspect
import pickle

import numpy as np
import pytest
from signals import assert_same_bits, noise

import seqwave as sw
from seqwave._tables import TABLES

WINDOW = np.linspace(0.5, 1, 12)
WEIGHT = np.arange(24, dtype=np.float32).reshape(3, 2, 4) / 16
# An operator's options, the same call by its own function, and the shape and type of a sequence.
CALLS = {
    "mirror_pad": ({"paddings": [[2, 1]]}, lambda x: sw.mirror_pad(x, [[2, 1]]), 9, "float32"),
    "stft": (
        {"n_fft": 16, "window_values": WINDOW},
        lambda x: sw.stft(x, 16, window=WINDOW),
        99,
        "float64",
    ),
    "istft": (
        {"n_fft": 16, "window_values": WINDOW, "length": 30},
        lambda x: sw.istft(x, 16, window=WINDOW, length=30),
        (9, 9),
        "complex64",
    ),
    "resample": ({"orig_rate": 5, "new_rate": 2}, lambda x: sw.resample(x, 5, 2), 99, "float32"),
    "activation": ({"act": "mish"}, sw.Activation("mish"), (9, 4), "float32"),
    "features": ({"preset": "kaldi"}, lambda x: sw.Features("kaldi")(x), 999, "float32"),
    "sequence_conv": (
        {"weight": WEIGHT, "act": "elu"},
        lambda x: sw.sequence_conv(x, WEIGHT, act="elu"),
        (9, 2),
        "float32",
    ),
    "sequence_conv_transpose": (
        {"weight": WEIGHT, "stride": 2},
        lambda x: sw.sequence_conv_transpose(x, WEIGHT, stride=2),
        (9, 2),
        "float32",
    ),
    "sequence_norm": ({"kind": "layer"}, lambda x: sw.sequence_norm(x, "layer"), (9, 3), "float64"),
    "sequence_pool": (
        {"pool_type": "max"},
        lambda x: sw.sequence_pool(x, "max"),
        (9, 2),
        "float32",
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_function_plan_and_pickle_match_the_operators_own_function(name, rng):
    options, own, shape, dtype = CALLS[name]
    x = sw.Ragged.from_list([noise(rng, shape, dtype), noise(rng, shape, dtype)])
    plan = sw.Plan(name, **options)
    assert_same_bits(getattr(sw.ops, name)(x, **options), own(x))
    assert_same_bits(plan(x), own(x))
    assert_same_bits(pickle.loads(pickle.dumps(plan))(x), own(x))


def test_a_plan_by_name_streams(rng):
    plan, x = sw.Plan("stft", n_fft=16, time_major=True), noise(rng, 99)
    stream = plan.stream()
    assert_same_bits(np.concatenate([stream.push(x), stream.flush()]), plan(x))


@pytest.mark.parametrize("name", [name for name in TABLES if hasattr(sw, name)])
def test_an_own_function_has_the_defaults_of_the_table(name):
    parameters = inspect.signature(getattr(sw, name)).parameters
    derived = {"window_values", "channels"}
    for key, option in TABLES[name].options.items():
        if key not in derived and not option.required:
            assert parameters[key].default == option.default, key


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "hop_length", lambda: sw.ops.stft(WINDOW, n_fft=8, hop_lenght=2)),
        (TypeError, "needs the option n_fft", lambda: sw.ops.stft(WINDOW)),
        (TypeError, "from its input", lambda: sw.ops.stft(WINDOW, n_fft=8, dtype="float32")),
        (TypeError, "length", lambda: sw.ops.stft(WINDOW, n_fft=8, length=3)),
        (TypeError, "n_fft is 8.0, but must be an integer", lambda: sw.Plan("stft", n_fft=8.0)),
        (ValueError, "istft", lambda: sw.Plan("fft")),
        (AttributeError, "istft", lambda: sw.ops.fft),
    ],
)
def test_mistake(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_help_lists_the_options_with_their_defaults():
    assert "pad_mode='reflect': " in sw.ops.stft.__doc__


def test_the_cache_of_plans_tells_the_two_zeros_apart():
    empty = sw.Ragged(np.ones((0, 1)), [0, 0])
    signs = [np.signbit(sw.sequence_pool(empty, "sum", zero)).item() for zero in (0.0, -0.0)]
    assert signs == [False, True]


def test_a_pickle_that_lacks_an_option_gets_its_default(rng):
    state = sw.Stft(16).__getstate__()
    del state["options"]["pad_mode"]
    plan, x = sw.Stft.__new__(sw.Stft), noise(rng, 99)
    plan.__setstate__(state)
    assert_same_bits(plan(x), sw.stft(x, 16))


def test_a_plan_prints_its_resolved_options_and_where_it_runs():
    plan = sw.Plan("stft", n_fft=400)
    assert repr(plan) == "Plan('stft', n_fft=400)"
    assert "hop_length=100" in str(plan) and "cpu" in str(plan).lower()


def test_a_plan_that_only_a_gpu_can_make_prints_its_options():
    assert "float16 [3, 2, 4]" in str(sw.SequenceConv(WEIGHT.astype(np.float16)))
