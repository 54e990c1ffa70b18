"""What ends a layer with weights: the fixed-point stage, on the exact sums."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT64, INT32, INT64, Array
from ...errors import bad_type, bad_value
from ...formats import DataType, zero_point
from ...hooks import standing_for
from ...kernel import Kernel
from ...multiplier import layer_multiplier, layer_scale
from ...parameters.layers import FloatLayer, QuantizedLayer
from ...parameters.stage import Stage
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES, finite
from .output_stage import fixed_point
from .rescale import LEAST_INT64_SHIFT, multiply_int64_by_quantized_multiplier

LayerBuilder = Callable[[QuantizedLayer], Kernel]


@standing_for(layer_scale)
def effective_scale(input_scale: np.float32, weight_scale: Array | np.float32, output_scale: np.float32) -> Array:
    """kernel_util.cc: PopulateConvolutionQuantizationParams works in float64, where ACL has float32."""
    return np.asarray(float(input_scale) * weight_scale.astype(FLOAT64) / float(output_scale))


def requantize(citation: str, p: QuantizedLayer) -> Kernel:
    multiplier, shift = p.rescale or layer_multiplier(effective_scale(p.x.scale, p.weights.scale, p.out.scale))
    stage = Stage(multiplier, shift, zero_point(p.out), p.bounds, p.out.data_type.dtype)
    if p.accumulator != INT64:
        return fixed_point(citation, stage)
    if (least := int(np.min(shift, initial=0))) < LEAST_INT64_SHIFT:
        raise bad_value("the layer's shift", least, f"at least {LEAST_INT64_SHIFT} for int64 sums: a scale below 2**14")
    return fixed_point(citation, stage, multiply_int64_by_quantized_multiplier)


def of_floats(citation: str, p: FloatLayer) -> Kernel:
    def element(total: Array) -> Array:
        return scalar.clamp(finite(total), *p.bounds) if p.bounds else finite(total)

    return Kernel("float layer", citation, element, lanes=1)


def convolution(citation: str, p: QuantizedLayer) -> Kernel:
    if p.weights.data_type is DataType.QASYMM8_SIGNED and p.weights.offset:
        raise bad_value("weights.quant.offset", p.weights.offset, "0: TFLite's int8 convolutions do not subtract it")
    return requantize(citation, p)


def convolution_without_int32_sums_of_int16(citation: str, p: QuantizedLayer) -> Kernel:
    if p.x.data_type is DataType.QSYMM16 and p.accumulator == INT32:
        raise bad_type("bias.dtype", "int32", "int64 for QSYMM16 input to this layer on this target")
    return convolution(citation, p)


def _with_weights_of_the_same_sign(build: LayerBuilder, p: QuantizedLayer) -> Kernel:
    if p.x.data_type is DataType.QASYMM8 and p.weights.data_type is not DataType.QASYMM8:
        raise bad_type("the data type of weights", p.weights.data_type, "QASYMM8 for QASYMM8 input in TFLite")
    return build(p)


def layer_entries(build: LayerBuilder, float_citation: str) -> Iterator[Entry]:
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, partial(_with_weights_of_the_same_sign, build), LITERT)
    yield Entry(DataType.F32, DataType.F32, partial(of_floats, float_citation), LITERT)


def conv2d_entries() -> Iterator[Entry]:
    build = partial(convolution, "reference/integer_ops/conv.h: ConvPerChannel")
    return layer_entries(build, "reference/conv.h: Conv")


def deconv2d_entries(checked_build: Callable[[str, QuantizedLayer], Kernel] = convolution) -> Iterator[Entry]:
    build = partial(checked_build, "reference/integer_ops/transpose_conv.h: TransposeConv")
    return layer_entries(build, "reference/transpose_conv.h: TransposeConv")


def depthwise_entries() -> Iterator[Entry]:
    citation = "reference/integer_ops/depthwise_conv.h: DepthwiseConvPerChannel"
    build = partial(convolution_without_int32_sums_of_int16, citation)
    return layer_entries(build, "reference/depthwiseconv_float.h: DepthwiseConv")
