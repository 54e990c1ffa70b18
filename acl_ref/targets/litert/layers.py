"""The kernels of the layers with weights. The engine computes their exact sums, so only the output stage is here."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT64, INT32, INT64, Array
from ...errors import bad_type, bad_value
from ...formats import DataType, zero_point
from ...hooks import standing_for
from ...kernel import Kernel
from ...multiplier import PerChannel, layer_scale
from ...parameters.layers import FloatLayer, QuantizedLayer
from ...parameters.stage import Stage
from ..common.sequences import ONE
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES, finite
from .output_stage import fixed_point
from .rescale import (
    LATEST,
    Scaling,
    multiply_int64_by_quantized_multiplier,
    quantize_multiplier,
    quantize_multipliers,
)

LayerBuilder = Callable[[QuantizedLayer], Kernel]


@standing_for(layer_scale)
def effective_scale(input_scale: np.float32, weight_scale: Array | np.float32, output_scale: np.float32) -> Array:
    """What one unit of a layer's sum is worth in output steps. TFLite computes it in float64, where ACL has float32.

    kernel_util.cc: PopulateConvolutionQuantizationParams.
    """
    return np.asarray(float(input_scale) * weight_scale.astype(FLOAT64) / float(output_scale))


def _multiplier_of(p: QuantizedLayer, scaling: Scaling) -> tuple[PerChannel, PerChannel]:
    """A layer's multiplier and shift: two integers, or two vectors if its weights have a scale for each channel."""
    if p.weights.per_channel:
        return quantize_multipliers(effective_scale(p.x.scale, p.weights.scale, p.out.scale))
    if scaling.precision is np.float32:  # older builds round the product of the two scales, but not the quotient
        return quantize_multiplier(float(effective_scale(p.x.scale * p.weights.scale, ONE, p.out.scale)))
    return quantize_multiplier(float(effective_scale(p.x.scale, p.weights.scale, p.out.scale)))


def requantize(citation: str, p: QuantizedLayer, scaling: Scaling = LATEST) -> Kernel:
    """The fixed-point stage that turns a layer's sums, which are int32 or int64, into outputs."""
    multiplier, shift = p.rescale or _multiplier_of(p, scaling)
    stage = Stage(multiplier, shift, zero_point(p.out), p.bounds, p.out.data_type.dtype)
    rescale = multiply_int64_by_quantized_multiplier if p.accumulator == INT64 else scaling.rescale
    return fixed_point(citation, stage, rescale)


def of_floats(citation: str, p: FloatLayer) -> Kernel:
    """What follows a float layer's sums: a clamp to the finite floats, and to the bounds."""

    def element(total: Array) -> Array:
        return scalar.clamp(finite(total), *p.bounds) if p.bounds else finite(total)

    return Kernel("float layer", citation, element, lanes=1)


def convolution(citation: str, p: QuantizedLayer, scaling: Scaling = LATEST) -> Kernel:
    """The stage of a convolution. Only uint8 has float32 scales in older builds: the rest are handled per channel."""
    if p.weights.data_type is DataType.QASYMM8_SIGNED and p.weights.offset:
        raise bad_value("weights.quant.offset", p.weights.offset, "0: TFLite's int8 convolutions do not subtract it")
    return requantize(citation, p, scaling if p.x.data_type is DataType.QASYMM8 else Scaling(rescale=scaling.rescale))


def depthwise(p: QuantizedLayer, scaling: Scaling) -> Kernel:
    """The stage of a depthwise convolution, which for int16 input needs an int64 bias."""
    if p.x.data_type is DataType.QSYMM16 and p.accumulator == INT32:
        raise bad_type("bias.dtype", "int32", "int64: TFLite's depthwise convolution of int16 takes no other bias")
    return convolution("reference/integer_ops/depthwise_conv.h: DepthwiseConvPerChannel", p, scaling)


def _with_weights_of_the_same_sign(build: LayerBuilder, p: QuantizedLayer) -> Kernel:
    """Build the kernel, unless uint8 input comes with int8 weights, which TFLite does not take."""
    if p.x.data_type is DataType.QASYMM8 and p.weights.data_type is not DataType.QASYMM8:
        raise bad_type("the data type of weights", p.weights.data_type, "QASYMM8 for QASYMM8 input in TFLite")
    return build(p)


def layer_entries(build: LayerBuilder, float_citation: str) -> Iterator[Entry]:
    """A layer's entries: `build` for each quantized type, and the float kernel."""
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, partial(_with_weights_of_the_same_sign, build), LITERT)
    yield Entry(DataType.F32, DataType.F32, partial(of_floats, float_citation), LITERT)


def conv2d_entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The types that LiteRT has CONV_2D for, each with what builds its kernel."""
    build = partial(convolution, "reference/integer_ops/conv.h: ConvPerChannel", scaling=scaling)
    return layer_entries(build, "reference/conv.h: Conv")


def deconv2d_entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The entries of TRANSPOSE_CONV."""
    build = partial(convolution, "reference/integer_ops/transpose_conv.h: TransposeConv", scaling=scaling)
    return layer_entries(build, "reference/transpose_conv.h: TransposeConv")


def depthwise_entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The types that LiteRT has DEPTHWISE_CONV_2D for, each with what builds its kernel."""
    return layer_entries(partial(depthwise, scaling=scaling), "reference/depthwiseconv_float.h: DepthwiseConv")
