"""How the TFLite operators that compute are read, each as a call of a public operator."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ...backends.tflite_schema import SAME, VALID
from ...checks import Array
from ...formats import DataType, QTensor, Quant
from ...geometry import split_evenly
from ...parameters.stage import FIXED_POINT
from ...targets.litert.rescale import quantize_multiplier
from ...targets.model_rules import Feature
from .. import movements
from ..graph import Arithmetic, TensorInfo, Unsupported
from .node import Node, Reading, Rule, axis_of
from .records import TYPE_NAMES

Options = dict[str, object]

_PADDINGS = {SAME: "same", VALID: "valid"}


def _call(operator: str, x: TensorInfo, options: Mapping[str, object]) -> Reading:
    return Reading(Arithmetic(operator, ("x",), options), [_real(x)])


def _real(info: TensorInfo) -> TensorInfo:
    """A tensor that stands for real numbers. The operators would take plain integers for floats."""
    if info.quant is None and info.dtype != np.float32:
        raise Unsupported(f"a tensor of type {info.dtype}" + (" without a scale" if info.dtype.kind != "f" else ""))
    return info


def _is_plain_integer(info: TensorInfo) -> bool:
    return info.dtype in (np.int32, np.int64)


def _output(node: Node) -> Options:
    return {"quant": _real(node.output).quant}


def _clamped_output(node: Node) -> Options:
    return _output(node) | {"activation": node.activation}


def _padding(node: Node) -> str:
    if node.option("Padding") not in _PADDINGS:
        raise Unsupported(f"padding number {node.option('Padding')}")
    return _PADDINGS[node.option("Padding")]


def _pair(node: Node, field: str) -> tuple[int, int]:
    return node.option(field.format("H")), node.option(field.format("W"))


def _sliding(node: Node) -> Options:
    return {"stride": _pair(node, "Stride{}"), "padding": _padding(node)} | _clamped_output(node)


def _weights(node: Node, x: TensorInfo, bias_position: int = 2) -> Options:
    info = _real(node.input(1))
    if info.quant and not x.quant:
        raise Unsupported("quantized weights on float input, which is quantized at run time")
    weights = info.holding(node.constant(1, "weights"))
    bias = _bias(node, x, bias_position) if node.has(bias_position) else _stand_in_for_bias(node, x)
    return {"weights": weights.prepared() if isinstance(weights, QTensor) else weights, "bias": bias}


def _stand_in_for_bias(node: Node, x: TensorInfo) -> Array | None:
    """For int16 input, the bias's type is that of the sums. Without a bias, an option can still ask for int32."""
    has_int32_sums = x.dtype == np.int16 and TYPE_NAMES.get(node.option("QuantizedBiasType")) == "INT32"
    return np.zeros(node.input(1).shape[0], np.int32) if has_int32_sums else None


def _bias(node: Node, x: TensorInfo, position: int) -> Array:
    """Its stored scale is only a record: no runtime rescales a bias."""
    record = node.record(position)
    if not (_is_plain_integer(record.info) if x.quant else record.info.dtype == x.dtype):
        raise Unsupported(f"a bias of type {record.info.dtype} on {x.dtype} input")
    if x.quant and record.zero_points.any():
        raise Unsupported("a bias with a zero point")
    return node.constant(position, "a bias").ravel()


def _convolution(node: Node, x: TensorInfo) -> Options:
    return _weights(node, x) | _sliding(node) | {"dilation": _pair(node, "Dilation{}Factor")}


def _conv2d(node: Node) -> Reading:
    x, channels_per_group = node.input(rank=4), node.input(1, rank=4).shape[3]
    groups = x.shape[3] // (channels_per_group or 1)
    return _call("conv2d", x, _convolution(node, x) | ({"groups": groups} if groups > 1 else {}))


def _depthwise(node: Node) -> Reading:
    """As in LiteRT, the depth multiplier comes from the shapes, and not from the options."""
    x, channels = node.input(rank=4), node.input(1, rank=4).shape[3]
    is_stale = node.option("DepthMultiplier") * x.shape[3] != channels
    reading = _call("depthwise_conv2d", x, _convolution(node, x))
    return reading._replace(features=[Feature.STALE_DEPTH_MULTIPLIER] if is_stale else [])


def _transpose_conv(node: Node) -> Reading:
    x, filters, shape = node.input(2, rank=4), node.input(1, rank=4), node.integers(0, "an output shape", 4)
    strides = _pair(node, "Stride{}")
    if min(*strides, *shape) < 1 or (shape[0], shape[3]) != (x.shape[0], filters.shape[0]):
        raise Unsupported(f"strides {strides} and output shape {tuple(shape)} for weights of shape {filters.shape}")
    cut, added = [], []
    for length, size, wanted, stride in zip(x.shape[1:3], filters.shape[1:3], shape[1:3], strides, strict=True):
        # TFLite pads as the convolution from the output back to the input would.
        steps = (wanted - 1 if _padding(node) == "same" else wanted - size) // stride
        before = split_evenly(steps * stride + size - wanted)[0]
        after = (length - 1) * stride + size - before - wanted
        cut += [before, max(after, 0)]
        added.append(max(-after, 0))
    geometry = {"padding": tuple(cut), "output_padding": tuple(added)}
    return _call("deconv2d", x, _weights(node, x, 3) | _sliding(node) | geometry)


def _fully_connected(node: Node) -> Reading:
    x = _real(node.input())
    units, depth = node.input(1, rank=2).shape
    if node.option("WeightsFormat"):
        raise Unsupported("shuffled weights")
    keeps_axes = node.option("KeepNumDims")
    if not depth or x.size % depth or (keeps_axes and x.shape[-1:] != (depth,)):
        raise Unsupported(f"an input of shape {x.shape} for weights of shape {(units, depth)}")
    work = Arithmetic(
        "fully_connected",
        ("x",),
        _weights(node, x) | _clamped_output(node),
        operand_shape=(x.size // depth, depth),
        output_shape=(*x.shape[:-1], units) if keeps_axes else None,
    )
    return Reading(work, [x])


def _pool(kind: str, node: Node) -> Reading:
    size = (node.option("FilterHeight"), node.option("FilterWidth"))
    return _call("pool2d", node.input(), {"kind": kind, "size": size} | _sliding(node))


def _binary(operator: str, on_integers: Callable[[Array, Array], Array], node: Node) -> Reading:
    a, b = node.input(0), node.input(1)
    if _is_plain_integer(a) and a.dtype == b.dtype:
        if any(record and record.scales.any() for record in node.inputs):
            raise Unsupported(f"quantized {a.dtype} input")
        if node.activation:  # LiteRT applies it, and TFLite Micro does not
            raise Unsupported(f"a fused activation on {a.dtype}")
        return Reading(movements.elementwise(on_integers), [a, b])
    if node.option("PotScaleInt16") and a.dtype == np.int16:
        _refuse_shifting_kernel([a, b, node.output])
    return Reading(Arithmetic(operator, ("a", "b"), _clamped_output(node)), [_real(a), _real(b)])


def _refuse_shifting_kernel(tensors: list[TensorInfo]) -> None:
    """The option asks for an older kernel that only shifts, wherever every scale is a power of two."""
    exponents = [math.log2(info.quant.scale) for info in tensors if info.quant]
    if all(abs(exponent - round(exponent)) < 1e-3 for exponent in exponents) and len(set(exponents)) > 1:
        raise Unsupported("pot_scale_int16, and scales that are different powers of two")


def _activation(function: str, node: Node) -> Reading:
    alpha = {"alpha": node.real_option("Alpha")} if function == "leaky_relu" else {}
    return _call("activation", node.input(), {"function": function} | alpha | _output(node))


def _softmax(node: Node) -> Reading:
    if node.input().dtype != node.output.dtype:
        raise Unsupported(f"an output of type {node.output.dtype} for {node.input().dtype} input")
    return _call("softmax", node.input(), {"beta": node.real_option("Beta")} | _output(node))


def _concatenation(node: Node) -> Reading:
    first, parts = node.input(), node.all_inputs()
    axis = axis_of(node.option("Axis"), len(first.shape))
    if node.activation:
        raise Unsupported("a fused activation")
    if all(part.dtype == first.dtype and not part.quant for part in parts) and first.dtype.kind != "f":
        return Reading(movements.join(axis), parts)
    work = Arithmetic("concatenate", "tensors", {"axis": axis} | _output(node), mixes_first_axis=axis == 0)
    return Reading(work, [_real(part) for part in parts])


def _resize(kind: str, node: Node) -> Reading:
    options: Options = {
        "size": tuple(node.integers(1, "a size", 2)),
        "kind": kind,
        "align_corners": bool(node.option("AlignCorners")),
        "half_pixel": bool(node.option("HalfPixelCenters")),
    }
    x = node.input()
    if x.dtype == np.uint8 and not (x.quant or node.output.quant):  # the pixels of an image, before any scaling
        return _call("resize2d", x._replace(quant=Quant(DataType.QASYMM8, 1.0)), options)
    return _call("resize2d", x, options | _output(node))


def _mean(node: Node) -> Reading:
    x = _real(node.input())
    axes = tuple(dict.fromkeys(axis_of(axis, len(x.shape)) for axis in node.integers(1, "a list of axes")))
    options = {"axis": axes, "keepdims": bool(node.option("KeepDims"))} | _output(node)
    return Reading(Arithmetic("mean", ("x",), options, mixes_first_axis=0 in axes), [x])


def _quantize(node: Node) -> Reading:
    source, quant = node.record(0), node.output.quant
    if quant is None:
        raise Unsupported(f"an output of type {node.output.dtype}")
    if source.info.dtype != np.int32:
        return _call("quantize", source.info, {"quant": quant})
    # Requantizing int32 is what an output stage does.
    if len(source.scales) != 1 or not 0 < source.scales[0] < math.inf or source.zero_points.any() or quant.per_channel:
        raise Unsupported("int32 input that does not have one scale and a zero point of 0")
    multiplier, shift = quantize_multiplier(float(source.scales[0]) / float(quant.scale))
    stage = {"data_type": quant.data_type, "stage": FIXED_POINT, "offset": quant.offset}
    scaling = {"multiplier": multiplier, "shift": shift}
    return Reading(Arithmetic("output_stage", ("acc",), stage | scaling), [source.info])


def _dequantize(node: Node) -> Reading:
    x = node.input()
    if x.dtype == np.float16:  # how a float model stores its weights at half the size
        return Reading(movements.cast(np.dtype(np.float32)), [x])
    return Reading(Arithmetic("dequantize", ("t",)), [_real(x)])


_FUNCTIONS = ("LOGISTIC", "TANH", "HARD_SWISH", "LEAKY_RELU", "RELU", "RELU6", "RELU_N1_TO_1")

RULES = {
    "CONV_2D": Rule(_conv2d, 3),
    "DEPTHWISE_CONV_2D": Rule(_depthwise, 3),
    "TRANSPOSE_CONV": Rule(_transpose_conv, 4),
    "FULLY_CONNECTED": Rule(_fully_connected, 3),
    "AVERAGE_POOL_2D": Rule(partial(_pool, "avg")),
    "MAX_POOL_2D": Rule(partial(_pool, "max")),
    "ADD": Rule(partial(_binary, "add", np.add), 2),
    "SUB": Rule(partial(_binary, "subtract", np.subtract), 2),
    "MUL": Rule(partial(_binary, "multiply", np.multiply), 2),
    **{name: Rule(partial(_activation, name.lower())) for name in _FUNCTIONS},
    "SOFTMAX": Rule(_softmax),
    "CONCATENATION": Rule(_concatenation, None),
    "RESIZE_BILINEAR": Rule(partial(_resize, "bilinear"), 2),
    "RESIZE_NEAREST_NEIGHBOR": Rule(partial(_resize, "nearest"), 2),
    "MEAN": Rule(_mean, 2),
    "QUANTIZE": Rule(_quantize),
    "DEQUANTIZE": Rule(_dequantize),
}
