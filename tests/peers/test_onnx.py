"""Chains that are loaded from ONNX models, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from signals import assert_same_bits, noise, relative_error, streamed
from torch import nn

import seqwave.onnx

ARRAYS = {
    "w": (4, 4, 3),
    "even": (4, 4, 4),
    "grouped": (6, 2, 5),
    "b": (4,),
    "g": (4,),
    "column": (4, 1),
    "image": (4, 4, 3, 3),
}


@pytest.fixture
def model(tmp_path, rng):
    """Saves nodes in ONNX's text form, which go from x to y and may read ARRAYS."""

    def save(nodes, opset=20, x="float[B, 4, T] x"):
        text = f'<ir_version: 9, opset_import: ["" : {opset}]> m ({x}) => (float y) {{ {nodes} }}'
        made = onnx.parser.parse_model(text)
        made.graph.output[0].type.tensor_type.ClearField("shape")
        for name, shape in ARRAYS.items():
            made.graph.initializer.append(onnx.numpy_helper.from_array(noise(rng, shape), name))
        onnx.save(made, tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return save


def check(path, rng, turn_input=True):
    x = noise(rng, (2, 37, 4))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    (expected,) = session.run(None, {"x": x.swapaxes(1, 2) if turn_input else x})
    chain = seqwave.onnx.load(path)
    assert relative_error(chain(x), expected.swapaxes(1, 2)) < 2e-6
    return chain


def ints(name, *values):
    return f"{name} = Constant <value_ints = {list(values)}> ()"


def real(name, value):
    return f"{name} = Constant <value_float = {value}> ()"


SAME = "Conv <pads = [1, 1]>"
ACTIVATIONS = """Celu Elu Exp Gelu HardSigmoid HardSwish LeakyRelu Mish Relu Selu Sigmoid Softplus
Softsign Tanh ThresholdedRelu Identity Celu<alpha=0.5> Elu<alpha=0.5> HardSigmoid<alpha=0.4>
LeakyRelu<alpha=0.3> ThresholdedRelu<alpha=0.2> Softmax<axis=1> LogSoftmax<axis=-2>"""
GATE = f"{real('r', 2**0.5)} {real('one', 1.0)} {real('half', 0.5)} d = Div(x, r) e = Erf(d)"


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Conv(x, w)",
        "y = Conv <pads = [4, 1], strides = [2], dilations = [3]> (x, w, b)",
        "y = Conv <group = 2> (x, grouped)",
        'y = Conv <auto_pad = "SAME_UPPER"> (x, even)',
        'y = Conv <auto_pad = "SAME_LOWER"> (x, even)',
        "y = ConvTranspose <strides = [2], pads = [1, 1]> (x, even, b)",
        "y = ConvTranspose <strides = [3], pads = [0, 2], output_padding = [1], group = 2> (x, w)",
        *(f"c = Conv(x, w) y = {act}(c)" for act in ACTIVATIONS.split()),
        f"{real('lo', 0.0)} {real('hi', 0.5)} y = Clip(x, lo, hi)",
        "s = Sigmoid(x) y = Mul(x, s)",
        "s = Softplus(x) t = Tanh(s) y = Mul(t, x)",
        GATE + " a = Add(e, one) m = Mul(x, a) y = Mul(m, half)",
        GATE + " a = Add(e, one) h = Mul(half, a) y = Mul(x, h)",
        f"{real('k', 3.0)} a = Div(x, k) c = Sub(a, k) d = Mul(column, c) y = Add(d, column)",
        "y = InstanceNormalization <epsilon = 0.1> (x, g, b)",
        "t = Transpose <perm = [0, 2, 1]> (x) n = LayerNormalization(t, g, b)"
        " y = Transpose <perm = [0, 2, 1]> (n)",
        "y = Add(x, x)",
        f"r = Relu(x) a = {SAME}(r, w) c = {SAME}(r, w, b) p = Add(a, x) q = Add(x, c)"
        f" s = Add(p, q) t = Add(s, r) {real('k', 3.0)} y = Div(t, k)",
        "half = Tanh(w) y = Conv(x, half)",
    ],
)
def test_nodes(nodes, model, rng):
    check(model(nodes), rng)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
@pytest.mark.parametrize("then", ["Conv(p, w)", f"{SAME}(p, w)", "Relu(p)"])
def test_pad(mode, then, model, rng):
    nodes = f'{ints("n", 0, 0, 3, 0, 0, 2)} p = Pad <mode = "{mode}"> (x, n) y = {then}'
    chain, x = check(model(nodes), rng), noise(rng, (50, 4))
    assert_same_bits(streamed(chain, x, rng), chain(x))


def test_channels_may_come_last(model, rng):
    nodes = "t = Transpose <perm = [0, 2, 1]> (x) m = Add(t, column) y = Conv(m, w)"
    check(model(nodes, x="float[B, T, 4] x"), rng, turn_input=False)


@pytest.mark.filterwarnings("ignore")  # the exporters' own
@pytest.mark.parametrize("dynamo", [False, True])
def test_a_model_that_torch_exported(dynamo, tmp_path, rng):
    layers = nn.Sequential(
        nn.utils.parametrizations.weight_norm(
            nn.Conv1d(4, 8, 5, padding=2, padding_mode="reflect")
        ),
        nn.GELU(),
        nn.ConstantPad1d((2, 0), 0),
        nn.Conv1d(8, 8, 3, stride=2),
        nn.SiLU(),
        nn.InstanceNorm1d(8, affine=True),
        nn.ConvTranspose1d(8, 2, 4, 2, 1),
        nn.Mish(),
    )
    path, x = tmp_path / "model.onnx", torch.zeros(2, 4, 37)
    torch.onnx.export(layers.eval(), (x,), path, input_names=["x"], dynamo=dynamo)
    check(path, rng)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("c = Conv(x, w) [odd] y = Sin(c)", r"node 1 \(Sin 'odd'\): a chain has no such step"),
        ("y = Conv(x, image)", r"node 0 \(Conv ''\): it is 2-D"),
        ("y = Conv(x, x)", "input 1 is not a constant"),
        ('y = Conv <auto_pad = "SAME_UPPER", strides = [2]> (x, w)', "auto_pad"),
        ("y = ConvTranspose <output_shape = [9]> (x, w)", "output_shape"),
        ('y = Gelu <approximate = "tanh"> (x)', "approximate is 'tanh'"),
        ("y = HardSigmoid <beta = 0.1> (x)", "beta"),
        ("y = Erf(x)", r"node 0 \(Erf"),
        ("t = Tanh(x) y = Mul(x, t)", "multiplies two tensors"),
        ("y = Mul(x, w)", "not one for each channel"),
        ("c = Conv(x, w) y = Softmax(c)", r"node 1 .*axis 2 for the channels"),
        ("c = Conv(x, w) y = Add(c, b)", "axis 2 for the channels"),
        (f"c = Conv(x, w) {ints('n', 0, 1, 0, 0, 0, 0)} y = Pad(c, n)", "for the channels"),
        (f"{ints('n', 0, 0, 1, 0, 0, 0)} {real('v', 1.0)} y = Pad(x, n, v)", "other than 0"),
        ("r = RandomNormal <shape = [4, 1]> () y = Add(x, r)", r"node 0 \(RandomNormal"),
        ("c = Odd(w) y = Conv(x, c)", r"node 0 \(Odd"),
        ("c = Conv <group = 2> (x, grouped) y = Mul(c, column)", "node 1 .*takes 4 channels"),
        ("y = Relu(w)", "does not depend on 'x'"),
    ],
)
def test_refusals(nodes, message, model):
    with pytest.raises(ValueError, match=message):
        seqwave.onnx.load(model(nodes))


def test_a_graph_that_would_explode_is_refused(model):
    nodes = "a0 = Relu(x) b0 = Tanh(x)"
    for i in range(40):
        nodes += f" s{i} = Add(a{i}, b{i}) a{i + 1} = Relu(s{i}) b{i + 1} = Add(b{i}, s{i})"
    with pytest.raises(ValueError, match="over 4096 steps"):
        seqwave.onnx.load(model(nodes + " y = Add(a40, b40)"))


def test_names_choose_a_part(model, rng):
    path = model("s = Sin(x) r = Relu(s) y = Add(r, z)", x="float[B, 4, T] x, float[B, 4, T] z")
    x = noise(rng, (9, 4))
    assert_same_bits(seqwave.onnx.load(path, "s", "r")(x), np.maximum(x, 0))
    for names, message in [
        ((), "name one tensor as input="),
        (("s",), "depends on 'z' as well"),
        (("s", "q"), "no such tensor"),
    ]:
        with pytest.raises(ValueError, match=message):
            seqwave.onnx.load(path, *names)


def test_a_damaged_file(model):
    path = model("y = Conv(x, w)")
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(ValueError, match="is not an ONNX model"):
        seqwave.onnx.load(path)
