"""Plans and torch models as ONNX models, which ONNX Runtime runs."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from signals import data_path, noise, read_float, relative_error, voice

import seqwave as sw
import seqwave.onnx
import seqwave.torch as swt
from seqwave.compat import torchaudio

RNG = np.random.default_rng(0)


def session_of(path):
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    return lambda x: session.run(None, {session.get_inputs()[0].name: as_real(x)})[0]


def as_real(x):
    return np.stack([x.real, x.imag], -1) if x.dtype.kind == "c" else x


@pytest.fixture
def exported(tmp_path):
    def export(plan):
        seqwave.onnx.export(plan, tmp_path / "model.onnx")
        return session_of(tmp_path / "model.onnx")

    return export


def conv(channels, filters, taps=3, **options):
    weight = noise(RNG, (taps, channels // options.get("groups", 1), filters)) / channels**0.5
    return sw.SequenceConv(weight, noise(RNG, filters), **options)


def stem(preset, bands):
    residual = sw.Sum(
        sw.Chain(), sw.Chain(sw.Activation("relu"), conv(16, 16, dilation=2)), scale=0.5
    )
    return sw.Chain(sw.Features(preset), conv(bands, 16, act="gelu", stride=2), residual)


@pytest.mark.parametrize(
    "make",
    [lambda: sw.Features("whisper"), lambda: sw.Features("kaldi"), lambda: stem("whisper", 80)],
)
def test_a_recording(make, exported):
    plan, clip = make(), read_float(data_path("whisper/jfk.wav"))
    model = exported(plan)
    for x in (clip[None], clip[:100_002].reshape(2, -1)):
        np.testing.assert_allclose(model(x), plan(x), rtol=0, atol=2e-3)


FEATURES = [
    *(
        (name, {})
        for name in [
            "whisper",
            "kaldi",
            "nemo",
            "librosa",
            "torchaudio",
            "hifigan",
            "vits",
            "lhotse",
        ]
    ),
    *((name, {}) for name in ("kaldi_mfcc", "librosa_mfcc", "torchaudio_mfcc")),
    ("whisper", {"pad_to": 9000}),
    ("whisper", {"pad_to": 5000, "truncate": True, "stack_frames": 2, "time_major": True}),
    ("whisper", {"n_fft": 1024, "win_length": 600, "window_align": "left", "log_ref": "max"}),
    ("whisper", {"n_fft": 301, "hop_length": 77, "n_mels": 0, "pad_mode": "replicate"}),
    ("kaldi", {"use_energy": True, "htk_compat": True, "raw_energy": False, "energy_floor": 1}),
    ("kaldi", {"pad_before": -7, "pad_after": 300, "window": np.hanning(400), "power": 1.5}),
    ("kaldi", {"clip_norm": "per_bin", "clip_norm_ddof": 0, "clip_norm_epsilon_mode": "variance"}),
    ("kaldi", {"clip_norm": "mean", "deltas": 2, "delta_rule": "kaldi", "std": np.arange(1.0, 70)}),
    ("kaldi", {"stack_frames": 7, "stack_step": 6, "stack_left": 3, "stack_edges": "replicate"}),
    ("kaldi", {"pad_frames_to": 30, "pad_frames_value": -1, "truncate": True, "mean": 3}),
    ("kaldi_mfcc", {"use_energy": False, "htk_compat": True, "deltas": 2, "mean": np.arange(13.0)}),
    ("librosa_mfcc", {"dct_type": 1, "lifter": 7, "clip_norm": "deviation"}),
    ("librosa_mfcc", {"dct_type": 3, "dct_norm": None, "log": "amplitude_db", "power": 1}),
    ("torchaudio", {"filterbank": RNG.uniform(0, 1, (5, 201)), "log": "ln", "dynamic_range": 20}),
]


@pytest.mark.parametrize(("preset", "options"), FEATURES)
def test_features(preset, options, exported, rng):
    plan = sw.Features(preset, **options)
    model = exported(plan)
    for clips, length in ((1, 8000), (3, 4479), (2, 4480)):
        x = np.stack([voice(rng, length) for _ in range(clips)])
        assert relative_error(model(x), plan(x)) < 1e-4


ACTIVATIONS = """relu relu6 leaky_relu elu sigmoid hard_sigmoid tanh stanh gelu silu swish
hard_swish softplus softsign exp tanh_shrink hard_shrink softshrink thresholded_relu softmax mish
selu celu logsigmoid db log_softmax"""
SAMPLES, ROWS = (2, 3001), (2, 37, 4)
PLANS = [
    *((sw.Activation(act), ROWS) for act in ACTIVATIONS.split()),
    *((sw.Activation(act, 0.3), ROWS) for act in ("relu6", "elu", "softplus", "hard_sigmoid")),
    *((conv(4, 6, 9, pad_mode=mode), (2, 3, 4)) for mode in ("reflect", "symmetric", "replicate")),
    (conv(4, 6, 4, stride=3, dilation=2, groups=2, act="leaky_relu"), ROWS),
    (conv(4, 6, padding_start=2, padding_end=-1), ROWS),
    (conv(4, 6, padding_start=-2, padding_end=1, padding_data=noise(RNG, (3, 4))), ROWS),
    (
        sw.SequenceConvTranspose(
            noise(RNG, (5, 2, 6)), stride=3, groups=2, padding=1, padding_end=2, output_padding=1
        ),
        ROWS,
    ),
    (sw.SequenceNorm("layer", noise(RNG, 4), noise(RNG, 4)), ROWS),
    (sw.SequenceNorm("instance", epsilon=0.1), ROWS),
    *(
        (sw.Plan("sequence_pool", pool_type=kind), ROWS)
        for kind in ["sum", "average", "sqrt", "max", "first", "last", "std"]
    ),
    (sw.Plan("mirror_pad", paddings=[[0, 1], [2, 2], [9, 0]], mode="symmetric", repeat=True), ROWS),
    (sw.Stft(400, 160, window="hann"), SAMPLES),
    (sw.Stft(1024, win_length=500, window="hamming", normalized=True, time_major=True), SAMPLES),
    (sw.Stft(15, onesided=False, pad_mode="circular", return_complex=False), SAMPLES),
    (sw.Stft(16, 5, window=noise(RNG, 12), center=False), SAMPLES),
    (sw.Istft(16, 4, window="hann", normalized=True), (2, 9, 30, 2)),
    (sw.Istft(15, 4, window="hamming", center=False, length=140, time_major=True), (2, 30, 8, 2)),
    *((sw.Resample(*rates), SAMPLES) for rates in ((48000, 16000), (8000, 22050), (7, 7))),
    *((sw.Resample(44100, 16000, method), SAMPLES) for method in ("hq", "torchaudio", "scipy")),
    (sw.Chain(), ROWS),
    (sw.Chain(sw.Stft(64, window="hann"), sw.Istft(64, window="hann"), conv(1, 3)), SAMPLES),
    (sw.Chain(sw.Plan("mirror_pad", paddings=[[2, 1], [0, 0]]), conv(4, 2)), ROWS),
    (
        sw.Chain(
            sw.Resample(24000, 16000), stem("kaldi", 23), sw.Plan("sequence_pool", pool_type="max")
        ),
        SAMPLES,
    ),
]


def name_of(value):
    return repr(value)[:50]


@pytest.mark.parametrize(("plan", "shape"), PLANS, ids=name_of)
def test_plans(plan, shape, exported, rng):
    x = 3 * noise(rng, shape)
    assert relative_error(exported(plan)(x), as_real(plan(x))) < 2e-5


def test_a_loaded_chain_and_its_way_back(exported, tmp_path, rng):
    chain = sw.Chain(conv(4, 4, act="gelu"), sw.Sum(sw.Chain(), conv(4, 4), scale=0.5))
    chain.save(tmp_path / "net.chain")
    exported(sw.Chain.load(tmp_path / "net.chain"))
    x = noise(rng, ROWS)
    assert relative_error(seqwave.onnx.load(tmp_path / "model.onnx")(x), chain(x)) < 2e-6


@pytest.mark.parametrize(
    ("plan", "length"), [(sw.Features("kaldi"), 399), (sw.Features("whisper", pad_to=999), 1000)]
)
def test_a_clip_that_does_not_fit_is_an_error_there(plan, length, exported):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        exported(plan)(np.ones((1, length), np.float32))


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (
            sw.Chain(sw.Resample(8000, 16000), sw.Features("kaldi", dither=1)),
            r"steps\[1\]: features .* dither",
        ),
        (sw.Features("kaldi", dtype="float16"), "dtype is float16"),
        (sw.SequenceConv(np.ones((1, 1, 1))), "weight is float64"),
        (sw.Stft(4, window=np.ones(4, np.complex64)), "window is complex"),
        (sw.Stft(10000), "the limit is 2"),
        (sw.Resample(44101, 16000), "resample .* the limit is 2"),
    ],
    ids=name_of,
)
def test_what_cannot_be_exported_is_named(plan, words, exported):
    with pytest.raises(NotImplementedError, match=words):
        exported(plan)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.front = torch.nn.Sequential(
            swt.Resample(22050, 16000),
            swt.MirrorPad([[0, 0], [3, 4]]),
            swt.Features("kaldi_mfcc", snip_edges=False, deltas=1, clip_norm="per_bin"),
            swt.SequenceConv(26, 8, 4, act="gelu", stride=2, padding_trainable=True),
            swt.SequenceNorm("layer", 8),
            swt.SequenceConvTranspose(8, 4, 4, stride=2, padding=1),
            swt.Activation("mish"),
        )
        self.chain, self.pool = sw.Chain(conv(4, 4), sw.Activation("tanh")), swt.SequencePool("std")
        self.stft = swt.Stft(
            64, window=torch.hann_window(50), normalized=True, return_complex=False
        )

    def forward(self, x):
        return self.pool(self.chain(self.front(x))) + self.stft(x).square().mean((1, 2, 3))[:, None]


@pytest.mark.filterwarnings("ignore")  # the exporters' own
@pytest.mark.parametrize("dynamo", [False, True])
def test_a_torch_model(dynamo, tmp_path, rng):
    model, path = Model().eval(), tmp_path / "model.onnx"
    export_for_any_length(model, path, dynamo)
    for shape in ((2, 9000), (3, 5001)):
        x = noise(rng, shape)
        assert relative_error(session_of(path)(x), model(torch.from_numpy(x)).detach()) < 1e-4


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filter_size": 4, "padding_start": -1},
        {"stride": 2, "groups": 2, "pad_mode": "reflect"},
    ],
)
def test_a_trained_layer_gives_a_plan_and_a_conv1d(options):
    layer, x = swt.SequenceConv(4, 6, **options), torch.randn(2, 30, 4)
    torch.nn.init.normal_(layer.bias)
    assert torch.equal(layer.to_plan()(x), layer(x))
    torch.testing.assert_close(layer.to_conv1d()(x.mT).mT, layer(x))


def test_what_a_conv1d_lacks_is_named():
    with pytest.raises(ValueError, match="pads by 2 and 0"):
        swt.SequenceConv(4, 6, padding_start=-2).to_conv1d()
    with pytest.warns(sw.SeqwaveWarning, match="apply relu after it"):
        swt.SequenceConv(4, 6, act="relu").to_conv1d()


def export_for_any_length(model, path, dynamo):
    axes = {0: "batch", 1: "samples"}
    sizes = {"dynamic_shapes": (axes,)} if dynamo else {"dynamic_axes": {"x": axes}}
    torch.onnx.export(
        model, (torch.randn(2, 9000),), path, input_names=["x"], dynamo=dynamo, **sizes
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_torchaudios_stand_ins_with_a_checkpoint(dynamo, tmp_path, rng):
    model = torch.nn.Sequential(
        torchaudio.Resample(16000, 8000), torchaudio.MelSpectrogram(n_mels=20)
    )
    model.load_state_dict({name: 3 * value for name, value in model.state_dict().items()})
    export_for_any_length(model, tmp_path / "model.onnx", dynamo)
    x = noise(rng, (1, 20000))
    assert relative_error(session_of(tmp_path / "model.onnx")(x), model(torch.from_numpy(x))) < 1e-4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_a_length_that_follows_the_input_is_refused(dynamo, tmp_path):
    class RoundTrip(torch.nn.Module):
        def forward(self, x):
            return sw.istft(sw.stft(x, 16, return_complex=False), 16, length=x.shape[-1])

    with pytest.raises(Exception, match="length that follows"):
        export_for_any_length(RoundTrip(), tmp_path / "model.onnx", dynamo)


def test_a_constant_band_is_normalised_to_zero(exported):
    plan, silence = sw.Features("kaldi", clip_norm="per_bin"), np.zeros((1, 9000), np.float32)
    np.testing.assert_allclose(exported(plan)(silence), plan(silence), atol=2e-3)
