"""QuantizeLinear, DequantizeLinear and QLinearConcat."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, INT64, Array, Value
from ...formats import ASYMMETRIC_PER_CHANNEL_TYPES, BYTE_TYPES, DataType, Quant, zero_point
from ...geometry import Shape
from ...kernel import Kernel, unchanged
from ...parameters.conversions import Dequantization, Part, Quantization, Requantization
from ..common.copies import copy
from ..common.sequences import real_value, round_then_offset
from ..target import Entry
from .common import ONNXRUNTIME, maximum, through_floats

_QUANTIZED_TYPES = (
    *BYTE_TYPES,
    DataType.QSYMM8,
    DataType.QSYMM8_PER_CHANNEL,
    *ASYMMETRIC_PER_CHANNEL_TYPES,
    DataType.QASYMM16,
    DataType.QASYMM16_SIGNED,
    DataType.QSYMM16,
)
_BELOW_EVERY_TYPE = np.float32(-(2**17))  # steps from any zero point


def _channel_constants(quant: Quant, shape: Shape) -> dict[str, Value]:
    """The scale and, if each channel has its own, the zero point, shaped to broadcast against `shape`."""
    constants: dict[str, Value] = {"scale": quant.scale_for(shape)}
    if quant.has_channel_offsets:
        constants["offset"] = quant.along_channels(np.asarray(zero_point(quant), INT32), shape)
    return constants


def quantize(p: Quantization) -> Kernel:
    """Divide by the scale, and round with ties to even. NaN gives the lowest value."""
    dtype = p.out.data_type.dtype

    def element(s: Array, scale: Value, channel_offset: Array | None = None) -> Array:
        steps = maximum(scalar.divide(s, scale), _BELOW_EVERY_TYPE)
        if channel_offset is None:
            return round_then_offset(steps, zero_point(p.out), dtype, scalar.round_even)
        return scalar.saturate(scalar.add(scalar.widen(scalar.round_even(steps), INT64), channel_offset), dtype)

    citation = "mlas/lib/quantize.cpp: MlasQuantizeLinear"
    return Kernel("quantize", citation, element, lanes=1, constants=_channel_constants(p.out, p.shape))


def requantize(p: Requantization) -> Kernel:
    """The kernel from one quantization to another, which in ONNX is a DequantizeLinear and then a QuantizeLinear."""
    citation = "quantize_linear.cc: DequantizeLinear, then QuantizeLinear"
    return Kernel("requantize", citation, through_floats(unchanged, p.source, p.out), lanes=1)


def dequantize(p: Dequantization) -> Kernel:
    """Subtract the zero point, which may be each channel's own, and multiply by the scale."""

    def element(s: Array, scale: Value, channel_offset: Array | None = None) -> Array:
        if channel_offset is None:
            return real_value(s, zero_point(p.source), scale)
        centred = scalar.subtract(scalar.widen(s, INT32), channel_offset)
        return scalar.multiply(scalar.to_float(centred, FLOAT32), scale)

    citation = "quantize_linear.cc: DequantizeLinear"
    return Kernel("dequantize", citation, element, lanes=1, constants=_channel_constants(p.source, p.shape))


def concatenate_part(p: Part | None) -> Kernel:
    """The kernel for one input: a copy if it has the output's quantization, and otherwise a requantization."""
    citation = "qlinear_concat.cc: QLinearConcat"
    if p is None:
        return copy(citation)
    return Kernel("requantizing copy", citation, through_floats(unchanged, p.source, p.out), lanes=1)


def quantize_entries() -> Iterator[Entry]:
    """The dispatcher's entries for `quantize`: a kernel for each pair of data types that the target has."""
    for out in _QUANTIZED_TYPES:
        yield Entry(DataType.F32, out, quantize, ONNXRUNTIME)
    for source, out in product(BYTE_TYPES, repeat=2):
        yield Entry(source, out, requantize, ONNXRUNTIME)


def dequantize_entries() -> Iterator[Entry]:
    """The dispatcher's entries for `dequantize`: a kernel for each pair of data types that the target has."""
    for source in _QUANTIZED_TYPES:
        yield Entry(source, DataType.F32, dequantize, ONNXRUNTIME)


def concatenate_entries() -> Iterator[Entry]:
    """The dispatcher's entries for `concatenate`: a kernel for each pair of data types that the target has."""
    for data_type in (*BYTE_TYPES, DataType.F32):
        yield Entry(data_type, data_type, concatenate_part, ONNXRUNTIME)
