"""How the TFLite operators that rescale are read, each as a call of a public operator. Those with weights are apart."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from ...backends.tflite_schema import SAME, VALID
from ...checks import Array
from ...errors import AclRefError
from ...formats import DataType, Quant
from ...parameters.clamps import ACTIVATIONS
from ...parameters.stage import FIXED_POINT
from ...targets.litert.rescale import quantize_multiplier
from ...targets.model_rules import Feature
from .. import movements
from ..graph import Arithmetic, TensorInfo, Unsupported
from .functions import integer_mean
from .node import Node, Reading, as_real, axis_of, is_plain_integer
from .records import TensorRecord

Options = dict[str, object]

_PADDINGS = {SAME: "same", VALID: "valid"}


def _call(operator: str, x: TensorInfo, options: Mapping[str, object]) -> Reading:
    """Make the reading of a layer that calls an operator on one tensor."""
    return Reading(Arithmetic(operator, ("x",), options), [as_real(x)])


def _output(node: Node) -> Options:
    """The argument that gives a call the layer's output quantization."""
    return {"quant": as_real(node.output).quant}


def clamped_output(node: Node) -> Options:
    """The arguments that give a call the layer's output quantization and its fused activation."""
    return _output(node) | {"activation": node.activation}


def padding_name(node: Node) -> str:
    """The layer's padding option, as "same" or "valid"."""
    if node.option("Padding") not in _PADDINGS:
        raise Unsupported(f"padding number {node.option('Padding')}")
    return _PADDINGS[node.option("Padding")]


def option_pair(node: Node, field: str) -> tuple[int, int]:
    """Two options for the height and the width. `field` is their name, with {} in place of H or W."""
    return node.option(field.format("H")), node.option(field.format("W"))


def sliding_options(node: Node) -> Options:
    """The arguments of any layer that slides a window: stride, padding, output quantization and activation."""
    return {"stride": option_pair(node, "Stride{}"), "padding": padding_name(node)} | clamped_output(node)


def read_pool(kind: str, node: Node) -> Reading:
    """Read a pooling layer of the kind "avg" or "max"."""
    size = (node.option("FilterHeight"), node.option("FilterWidth"))
    return _call("pool2d", node.input(), {"kind": kind, "size": size} | sliding_options(node))


def _has_plain_integers(a: TensorInfo, b: TensorInfo) -> bool:
    """Whether both tensors are integers of one type, like indices, so that nothing is rescaled."""
    return is_plain_integer(a) and a.dtype == b.dtype


def _integer_arithmetic(function: Callable[[Array, Array], Array], node: Node) -> Reading:
    """Make the reading of a NumPy function of two tensors of plain integers. The runtimes ignore their scales."""
    if not node.activation:
        return Reading(movements.elementwise(function), node.all_inputs())
    low, high = (int(min(bound, np.iinfo(node.input().dtype).max)) for bound in ACTIVATIONS[node.activation])
    work = movements.elementwise(lambda a, b: function(a, b).clip(low, high))
    return Reading(work, node.all_inputs(), [Feature.CLAMPED_INTEGERS])


def read_pairwise(operator: str, on_integers: Callable[[Array, Array], Array], node: Node) -> Reading:
    """Read an ADD, SUB or MUL: a call of `operator`, or on plain integers the NumPy function `on_integers`."""
    a, b = node.input(0), node.input(1)
    if _has_plain_integers(a, b):
        return _integer_arithmetic(on_integers, node)
    work = Arithmetic(operator, ("a", "b"), clamped_output(node))
    return Reading(work, [as_real(a), as_real(b)], [Feature.SHIFTING_KERNEL] if _asks_for_shifting_kernel(node) else [])


def _asks_for_shifting_kernel(node: Node) -> bool:
    """Whether LiteRT would add or subtract with an older kernel that only shifts, and so get other results."""
    if not (node.option("PotScaleInt16") and node.input().dtype == np.int16):
        return False
    exponents = [math.log2(info.quant.scale) for info in (*node.all_inputs(), node.output) if info.quant]
    return all(abs(exponent - round(exponent)) < 1e-3 for exponent in exponents) and len(set(exponents)) > 1


def read_elementwise(function: str, on_integers: Callable[[Array, Array], Array] | None, node: Node) -> Reading:
    """Read one of the functions of the `elementwise` operator. `on_integers` is as for `read_pairwise`."""
    a, b = node.input(0), node.input(1)
    if on_integers and _has_plain_integers(a, b):
        return _integer_arithmetic(on_integers, node)
    work = Arithmetic("elementwise", ("a", "b"), {"function": function} | clamped_output(node))
    return Reading(work, [as_real(a), as_real(b)])


def read_activation(function: str, node: Node) -> Reading:
    """Read one of the functions of the `activation` operator."""
    alpha = {"alpha": node.real_option("Alpha")} if function == "leaky_relu" else {}
    return _call("activation", node.input(), {"function": function} | alpha | _output(node))


def read_abs(node: Node) -> Reading:
    """Read an ABS, which also takes integers that have no scale."""
    x = node.input()
    if x.dtype.kind == "i" and not (node.record(0).scales.any() or node.output.quant):
        return Reading(movements.elementwise(np.abs), [x])
    return read_activation("abs", node)


def read_softmax(node: Node) -> Reading:
    """Read a SOFTMAX, which works along the last axis."""
    return _call("softmax", node.input(), {"beta": node.real_option("Beta")} | _output(node))


def read_concatenation(node: Node) -> Reading:
    """Read a CONCATENATION. Integers and booleans that have no scale are only copied."""
    first, parts = node.input(), node.all_inputs()
    axis = axis_of(node.option("Axis"), len(first.shape))
    if node.activation:
        raise Unsupported("a fused activation")
    if all(part.dtype == first.dtype and not part.quant for part in parts) and first.dtype.kind != "f":
        return Reading(movements.join(axis), parts)
    work = Arithmetic("concatenate", "tensors", {"axis": axis} | _output(node), mixes_first_axis=axis == 0)
    return Reading(work, [as_real(part) for part in parts])


def read_resize(kind: str, node: Node) -> Reading:
    """Read a resizing layer of the kind "bilinear" or "nearest"."""
    stored_size = node.output.shape[1:3] if len(node.output.shape) == 4 else (1, 1)
    options: Options = {
        "size": tuple(node.output_lengths(1, "a size", stored_size)),
        "kind": kind,
        "align_corners": bool(node.option("AlignCorners")),
        "half_pixel": bool(node.option("HalfPixelCenters")),
    }
    x = node.input()
    if x.dtype == np.uint8 and not (x.quant or node.output.quant):  # the pixels of an image, before any scaling
        return _call("resize2d", x._replace(quant=Quant(DataType.QASYMM8, 1.0)), options)
    return _call("resize2d", x, options | _output(node))


def read_reduction(operator: str, node: Node) -> Reading:
    """Read a MEAN or a SUM, as a call of `operator` unless it is of plain integers."""
    x = node.input()
    axes, keepdims = node.axes(1, len(x.shape)), bool(node.option("KeepDims"))
    if is_plain_integer(x):
        work = integer_mean(x, axes, keepdims) if operator == "mean" else movements.reduce(np.sum, axes, keepdims)
        return Reading(work, [x])
    options = {"axis": axes, "keepdims": keepdims} | _output(node)
    return Reading(Arithmetic(operator, ("x",), options, mixes_first_axis=0 in axes), [as_real(x)])


def read_quantize(node: Node) -> Reading:
    """Read a QUANTIZE, which also changes one quantization into another."""
    source, output = node.record(0), node.output
    if output.dtype == np.int32:
        output = output._replace(quant=_int32_quant(node.output_records[0]))
    if (quant := output.quant) is None:
        raise Unsupported(f"an output of type {output.dtype}")
    if source.info.dtype != np.int32:
        return _call("quantize", source.info, {"quant": quant})._replace(outputs=[output, *node.outputs[1:]])
    # Requantizing int32 is what an output stage does.
    source_quant = _int32_quant(source)
    if source_quant.offset or quant.per_channel:
        raise Unsupported("int32 input that does not have one scale and a zero point of 0")
    multiplier, shift = quantize_multiplier(float(source_quant.scale) / float(quant.scale))
    stage = {"data_type": quant.data_type, "stage": FIXED_POINT, "offset": quant.offset}
    scaling = {"multiplier": multiplier, "shift": shift}
    return Reading(Arithmetic("output_stage", ("acc",), stage | scaling), [source.info._replace(quant=None)])


def _int32_quant(record: TensorRecord) -> Quant:
    """The quantization of an int32 tensor that is not a bias."""
    if len(record.scales) != 1 or len(record.zero_points) > 1:
        raise Unsupported("an int32 tensor that does not have one scale")
    try:
        return Quant(DataType.QASYMM32_SIGNED, record.scales[0], int(record.zero_points.sum()))
    except AclRefError as error:
        raise Unsupported(f"a tensor whose {error}") from None


def read_dequantize(node: Node) -> Reading:
    """Read a DEQUANTIZE. It also widens float16, in which a float model stores its weights at half the size."""
    x = node.input()
    if x.dtype == np.float16:
        return Reading(movements.cast(np.dtype(np.float32)), [x])
    return Reading(Arithmetic("dequantize", ("t",)), [as_real(x)])
