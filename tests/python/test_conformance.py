"""What the real Paddle and MindSpore computed; tests/conformance says how it was recorded."""

import builtins
import json

import numpy as np
import pytest
from signals import ROOT, assert_same_bits

import seqwave as sw
from seqwave import _passes, compat
from seqwave._operator import Operator


def recorded(framework, keep):
    with np.load(ROOT / "tests" / "conformance" / f"{framework}.npz") as file:
        cases = {case["name"]: case for case in json.loads(file["cases"].item()) if keep(case)}
        for key in file:
            name, _, role = key.partition("/")
            if name in cases:
                cases[name][role] = file[key]
    assert cases
    return pytest.mark.parametrize("case", cases.values(), ids=cases)


def mirror_pad(case):
    x, paddings = case["x"], np.array(case["paddings"])
    return compat.MirrorPad(case["mode"])(
        x.tolist() if case["not_array"] == "input_x" else x,
        paddings.tolist() if case["not_array"] == "paddings" else paddings,
    )


@recorded("mindspore", lambda case: not case["error"])
def test_mirror_pad(case):
    assert_same_bits(mirror_pad(case), case["y"])


@recorded("mindspore", lambda case: case["error"])
def test_mirror_pad_errors(case):
    with pytest.raises(getattr(builtins, case["error"])):
        mirror_pad(case)


def assert_matches(actual, case, role):
    # Without an activation, every sum in the recorded convolutions is exact.
    tolerance = 1e-5 if case.get("act") else 1e-6 if "pool_type" in case else 0
    np.testing.assert_allclose(actual, case[role], rtol=tolerance, atol=tolerance, err_msg=role)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@recorded("paddle", lambda case: case["op"] == "sequence_conv")
def test_sequence_conv_and_its_gradients(case, dtype):
    x = sw.Ragged(case["x"].astype(dtype), case["offsets"])
    arrays = {r: case[r].astype(dtype) for r in ("weight", "bias", "padding_data") if r in case}
    start, act = case["padding_start"], case["act"]
    assert_matches(sw.sequence_conv(x, **arrays, padding_start=start, act=act).values, case, "y")

    options = {"channels": x.values.shape[1], "padding_start": start, "act": act}
    operator = Operator("sequence_conv", options)
    grad_y = x.with_values(case["grad_y"].astype(dtype))
    gradients = _passes.backward(operator, x, arrays, grad_y, ["input", *arrays])
    assert_matches(gradients["input"], case, "grad_x")
    for role in arrays:
        if f"grad_{role}" in case:
            assert_matches(gradients[role], case, f"grad_{role}")


@recorded("paddle", lambda case: case["op"] == "sequence_conv" and "padding_" not in case["name"])
def test_sequence_conv_by_paddles_signature(case):
    y = compat.sequence_conv(
        sw.Ragged(case["x"], [case["offsets"]]),
        case["weight"].shape[1],
        case["filter_size"],
        padding_start=case["padding_start"],
        param_attr=compat.ParamAttr(initializer=case["weight"]),
        bias_attr="bias" in case and compat.ParamAttr(initializer=case["bias"]),
        act=case["act"],
    )
    assert y.offsets.tolist() == case["offsets"]
    assert_matches(y.values, case, "y")


@recorded("paddle", lambda case: case["op"] == "sequence_pool")
def test_sequence_pool_and_its_gradient(case):
    x = sw.Ragged(case["x"], case["offsets"])
    options = {"pool_type": case["pool_type"], "pad_value": case["pad_value"]}
    assert_matches(sw.sequence_pool(x, **options), case, "y")
    gradients = _passes.backward(Operator("sequence_pool", options), x, {}, case["grad_y"])
    assert_matches(gradients["input"], case, "grad_x")
