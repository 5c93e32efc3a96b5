"""Makes the 1-D convolutions of an existing model compute through seqwave.

`Conv1d.forward` hands its input, weight and bias to `_conv_forward`, which a layer gets as an
attribute of its own here. So its class, hooks and parametrizations need not know. Whatever seqwave
would not do faster, or not do as torch does, goes to the class's method as before.
`ConvTranspose1d` has no such method, so its `forward` is replaced.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import torch

import seqwave as sw
from seqwave import _core
from seqwave._convolution import PAD_MODES, Conv1d
from seqwave._frameworks import CPU, Array
from seqwave._operator import Operator
from seqwave._transposed import ConvTranspose1d
from seqwave.torch import _framework
from seqwave.torch._routing import _is_intercepted

Model = TypeVar("Model")

CACHED_SHAPES = 1024
# Each call packs the weight. It takes this many output rows to pay for that, where seqwave's kernel
# is far ahead of torch's, and where it is only a little ahead.
FEW_ROWS, MANY_ROWS = 256, 1024
WEIGHTS_PER_ROW = 1500  # A weight that outgrows the caches takes more rows still.
# With more channels than this, transposing them costs what seqwave's kernel gains, unless
# Winograd's method saves multiplications or torch has no tuned kernel.
WIDE = 128
# With fewer products than this for each result, transposing the results takes most of the time.
LEAST_DEPTH = 64
TUNED_DEPTHWISE_TAPS = 13
# Up to this many input elements, torch calls a plain GEMM and has less overhead than seqwave.
SMALL_INPUT = 20480
WEIGHTS_PER_INPUT_ROW = 1024  # of a transposed convolution, which needs FEW_ROWS of those too

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_torch_conv_forward = torch.nn.Conv1d._conv_forward
_torch_transposed_forward = torch.nn.ConvTranspose1d.forward


def accelerate(model: Model, algorithm: str = "fast") -> Model:
    """Makes the 1-D convolutions of `model` compute through seqwave, in place, and returns it.

    Those are its `Conv1d` and `ConvTranspose1d` layers. The model is called, trained, copied and
    saved as before. Each call of a layer is left to torch if that is faster, if it is not in
    float32 on the CPU, or if it is being traced or compiled.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model is of type {type(model).__name__}, but must be a torch.nn.Module")
    sw.SequenceConv(torch.zeros(1, 1, 1, dtype=torch.float32, device="cpu"), algorithm=algorithm)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv1d) and _is_replaceable(layer._conv_forward):
            layer._conv_forward = ConvForward(layer, algorithm)
        elif isinstance(layer, torch.nn.ConvTranspose1d) and _is_replaceable(layer.forward):
            layer.forward = TransposedForward(layer, algorithm)
            layer.__prepare_scriptable__ = layer.forward.remove
            layer._replicate_for_data_parallel = layer.forward.replicate
    return model


def _is_replaceable(method: object) -> bool:
    function = getattr(method, "__func__", None)
    is_ours = isinstance(method, ConvForward | TransposedForward)
    return is_ours or function in (_torch_conv_forward, _torch_transposed_forward)


class ConvForward:
    """A layer's `_conv_forward`. Pickled models name this class and hold its attributes."""

    def __init__(self, layer: Any, algorithm: str) -> None:
        self.layer, self.algorithm = layer, algorithm

    def __call__(self, input: Array, weight: Array, bias: Array | None) -> Array:
        layer = self.layer
        if _is_large(input) and _are_plain(input, weight, bias):
            geometry = layer.stride, layer.padding, layer.dilation, layer.groups, layer.padding_mode
            try:
                kernel = _kernel(self.algorithm, weight.shape, *geometry)
            except TypeError:  # A list, which torch takes for a tuple, cannot be the cache's key.
                kernel = None
            if kernel and (shape := kernel.output_shape(input, bias)):
                return kernel(shape, input, weight, bias)
        return _torch_conv_forward(layer, input, weight, bias)


class TransposedForward:
    """A layer's `forward`. Pickled models name this class and hold its attributes."""

    def __init__(self, layer: Any, algorithm: str) -> None:
        self.layer, self.algorithm = layer, algorithm

    def remove(self) -> Any:
        """Gives the layer back to torch. TorchScript calls this, for it can read only a method."""
        return _restore(self.layer)

    def replicate(self) -> Any:
        """A replica has weights of its own, which this object would not read."""
        return _restore(type(self.layer)._replicate_for_data_parallel(self.layer))

    @property
    def __code__(self) -> Any:
        """torch.export reads this of the outermost module."""
        return _torch_transposed_forward.__code__

    def __call__(self, input: Array, output_size: Sequence[int] | None = None) -> Array:
        layer = self.layer
        is_usual = output_size is None and layer.padding_mode == "zeros"
        if not (is_usual and _is_large(input) and _are_plain(input)):
            return _torch_transposed_forward(layer, input, output_size)
        # A parametrization runs each time that the weight is read, so that is done only once.
        weight, bias = layer.weight, layer.bias
        geometry = layer.stride, layer.padding, layer.output_padding, layer.groups, layer.dilation
        try:
            kernel = _transposed_kernel(self.algorithm, weight.shape, *geometry)
        except TypeError:  # as above
            kernel = None
        if kernel and _are_plain(weight, bias) and (shape := kernel.output_shape(input, bias)):
            return kernel(shape, input, weight, bias)
        return torch.conv_transpose1d(input, weight, bias, *geometry)


def _restore(layer: Any) -> Any:
    del layer.forward, layer.__prepare_scriptable__, layer._replicate_for_data_parallel
    return layer


def _is_large(x: Array) -> bool:
    """Asks no tracer for a size, because that would become a guard."""
    return type(x) in _PLAIN_TYPES and not _is_intercepted() and x.numel() > SMALL_INPUT


def _are_plain(*tensors: Array | None) -> bool:
    """Whether these are ordinary float32 tensors on the CPU, whose calls nothing is watching."""
    if _is_intercepted() or _framework.in_forward_mode():
        return False
    if torch.overrides.has_torch_function(tensors):
        return False
    return all(x is None or _is_plain(x) for x in tensors)


def _is_plain(x: Array) -> bool:
    return bool(
        type(x) in _PLAIN_TYPES
        and x.dtype is torch.float32
        and x.is_cpu
        and x.layout is torch.strided
        and not (x.is_nested or x.is_neg() or x._is_zerotensor())
        and torch._C._has_storage(x)
    )


@dataclass(frozen=True)
class _Kernel:
    """A plan, and what it takes to call it on torch's `[B, K, T]`."""

    WEIGHT_AXES: ClassVar[tuple[int, ...]]  # which make torch's weight `[F, K, N]`

    plan: _core.Plan
    channels: int
    filters: int
    least_rows: int

    def output_rows(self, length: int) -> int:
        """At most 0 if torch has an error to raise."""
        raise NotImplementedError

    def with_torch(self, x: Array, weight: Array, bias: Array | None) -> Array:
        raise NotImplementedError

    def output_shape(self, x: Array, bias: Array | None) -> tuple[int, ...] | None:
        """None if torch is faster, or has an error to raise."""
        shape = x.shape
        if len(shape) not in (2, 3) or shape[-2] != self.channels:
            return None
        if bias is not None and bias.shape != (self.filters,):
            return None
        *batch, _, length = shape
        rows = self.output_rows(length)
        if rows * math.prod(batch) < self.least_rows:
            return None
        return (*batch, self.filters, rows)

    def __call__(self, shape: tuple[int, ...], *tensors: Array | None) -> Array:
        if torch.is_grad_enabled():
            return _Convolution.apply(self, shape, *tensors)
        return self.forward(shape, *tensors)

    def _taps(self, weight: Array) -> _core.Tensor:
        return _tensor(weight.permute(self.WEIGHT_AXES))

    def forward(self, shape: tuple[int, ...], x: Array, weight: Array, bias: Array | None) -> Array:
        y = _framework.empty(shape, "float32", CPU)
        tensors = {"input": _rows(x), "weight": self._taps(weight), "output": _rows(y)}
        if bias is not None:
            tensors["bias"] = _tensor(bias)
        _core.run(self.plan, tensors, False)
        return y

    def backward(self, grad: Array, x: Array, weight: Array, wanted: Sequence[bool]) -> list[Any]:
        tensors = {"input": _rows(x), "weight": self._taps(weight), "grad_output": _rows(grad)}
        roles = ("grad_input", x.shape, _rows), ("grad_weight", weight.shape, self._taps)
        gradients: list[Array | None] = [None, None, None]
        for i, (role, shape, view) in enumerate((*roles, ("grad_bias", (self.filters,), _tensor))):
            if wanted[i]:
                gradients[i] = _framework.empty(shape, "float32", CPU)
                tensors[role] = view(gradients[i])
        _core.run(self.plan, tensors, True)
        return gradients


@dataclass(frozen=True)
class _ConvKernel(_Kernel):
    WEIGHT_AXES = (2, 1, 0)

    span: int
    pads: tuple[int, int]
    stride: int
    dilation: int
    groups: int
    padding_mode: str

    def output_rows(self, length: int) -> int:
        if self.padding_mode == "reflect" and length <= max(self.pads):
            return 0
        return (length + sum(self.pads) - self.span) // self.stride + 1

    def __call__(self, shape: tuple[int, ...], *tensors: Array | None) -> Array:
        x: Array = tensors[0]
        # Where torch pads first, it saves that copy, and so lets the model change the input.
        pads_first = self.padding_mode != "zeros" or self.pads[0] != self.pads[1]
        is_saved = torch.is_grad_enabled() and any(
            t is not None and t.requires_grad for t in tensors
        )
        return super().__call__(shape, x.clone() if pads_first and is_saved else x, *tensors[1:])

    def with_torch(self, x: Array, weight: Array, bias: Array | None) -> Array:
        x = torch.nn.functional.pad(x, self.pads, PAD_MODES[self.padding_mode])
        return torch.conv1d(x, weight, bias, self.stride, 0, self.dilation, self.groups)


@dataclass(frozen=True)
class _TransposedKernel(_Kernel):
    WEIGHT_AXES = (2, 0, 1)

    options: dict[str, int]
    first_rows: int  # those that one input row gives

    def output_rows(self, length: int) -> int:
        return self.first_rows + (length - 1) * self.options["stride"]

    def with_torch(self, x: Array, weight: Array, bias: Array | None) -> Array:
        return torch.conv_transpose1d(x, weight, bias, **self.options)


def _tensor(x: Array) -> _core.Tensor:
    return _core.tensor(_framework.export(_framework.aligned(x)), "float32")


def _rows(x: Array) -> _core.Tensor:
    return _tensor(x.mT)


@functools.lru_cache(maxsize=CACHED_SHAPES)
def _kernel(algorithm: str, weight_shape: tuple[int, ...], *geometry: Any) -> _Kernel | None:
    """None if torch is faster on any input. The plan has no weight, so none can go stale."""
    layer = Conv1d(None, None, *geometry)
    try:
        filters, channels, taps = weight_shape
        options: dict[str, Any] = {**layer.options(taps), "algorithm": algorithm}
        weight = ("weight", "float32", (taps, channels, filters))
        plan = Operator("sequence_conv", options).create("float32", CPU, (weight,))
    except (TypeError, ValueError):  # such as circular padding
        return None
    rows = _least_rows(weight_shape, options, "Winograd" in _core.plan_text(plan))
    if rows is None or options["padding_end"] < 0:  # torch has an error for the latter.
        return None
    return _ConvKernel(
        plan,
        channels * options["groups"],
        filters,
        rows,
        (taps - 1) * options["dilation"] + 1,
        (-options["padding_start"], options["padding_end"]),
        options["stride"],
        options["dilation"],
        options["groups"],
        layer.padding_mode,
    )


def _least_rows(shape: tuple[int, ...], options: dict[str, Any], is_winograd: bool) -> int | None:
    """The output rows from which seqwave is faster with a weight of this shape, if it ever is."""
    (_, channels, taps), stride, groups = shape, options["stride"], options["groups"]
    if taps <= stride:  # No row is read twice, so the layer is one GEMM.
        return None
    if channels == 1 and groups > 1:
        torch_is_tuned = taps <= TUNED_DEPTHWISE_TAPS and options["dilation"] == 1
        return None if groups > WIDE and torch_is_tuned else FEW_ROWS
    if channels * taps < LEAST_DEPTH or (channels > WIDE and not is_winograd):
        return None
    rows = FEW_ROWS if is_winograd and stride == 1 else MANY_ROWS
    return max(rows, math.prod(shape) // WEIGHTS_PER_ROW)


@functools.lru_cache(maxsize=CACHED_SHAPES)
def _transposed_kernel(
    algorithm: str, weight_shape: tuple[int, ...], *geometry: Any
) -> _Kernel | None:
    """As `_kernel`."""
    options = ConvTranspose1d(None, None, *geometry).options()
    try:
        channels, filters, taps = weight_shape
        weight = ("weight", "float32", (taps, channels, filters))
        operator = Operator("sequence_conv_transpose", {**options, "algorithm": algorithm})
        plan = operator.create("float32", CPU, (weight,))
    except (TypeError, ValueError):
        return None
    # With groups, no view of torch's weight is seqwave's.
    if options["groups"] > 1 or options["dilation"] > 1:
        return None
    first_rows = taps - 2 * options["padding"] + options["output_padding"]
    least_input = max(FEW_ROWS, math.prod(weight_shape) // WEIGHTS_PER_INPUT_ROW)
    rows = least_input * options["stride"]
    return _TransposedKernel(plan, channels, filters, rows, options, first_rows)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernel: _Kernel, shape: tuple[int, ...], *tensors: Array) -> Array:
        ctx.kernel = kernel
        ctx.save_for_backward(*tensors)
        return kernel.forward(shape, *tensors)

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array | None, ...]:
        tensors, wanted = ctx.saved_tensors, ctx.needs_input_grad[2:]
        create_graph = torch.is_grad_enabled()
        if not create_graph and _are_plain(grad, *tensors):
            return None, None, *ctx.kernel.backward(grad, *tensors[:2], wanted)
        # seqwave has no second derivative, which a gradient penalty needs, and no vmap.
        with torch.enable_grad(), torch.autocast("cpu", enabled=False):
            tensors = [x if x is None else x.view_as(x) for x in tensors]
            y = ctx.kernel.with_torch(*tensors)
        inputs = list(itertools.compress(tensors, wanted))
        gradients = iter(torch.autograd.grad(y, inputs, grad, create_graph=create_graph))
        return None, None, *(next(gradients) if needed else None for needed in wanted)
