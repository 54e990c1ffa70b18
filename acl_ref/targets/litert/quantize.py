"""QUANTIZE, from floats and from another quantization."""

from collections.abc import Iterator
from itertools import product

from ... import scalar
from ...checks import INT32, Array, Value
from ...errors import bad_value
from ...formats import DataType, zero_point
from ...kernel import Kernel
from ...parameters.conversions import Quantization, Requantization
from ..common.sequences import round_then_offset
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES
from .rescale import multiply_by_quantized_multiplier, quantize_multiplier


def from_float(p: Quantization) -> Kernel:
    def element(s: Array, scale: Value) -> Array:
        steps = scalar.divide(s, scale)
        return round_then_offset(steps, zero_point(p.out), p.out.data_type.dtype, scalar.round_away)

    citation = f"reference/quantize.h: {'PerChannelQuantize' if p.out.per_channel else 'AffineQuantize'}"
    return Kernel("quantize", citation, element, lanes=1, constants={"scale": p.out.scale_for(p.shape)})


def requantize(p: Requantization) -> Kernel:
    if (ratio := float(p.source.scale) / float(p.out.scale)) >= 2**31:
        raise bad_value("quant.scale", p.out.scale, "more than 2**-31 times the input's scale in TFLite")
    multiplier, shift = quantize_multiplier(ratio)

    def element(s: Array) -> Array:
        s = scalar.subtract(scalar.widen(s, INT32), zero_point(p.source))
        s = multiply_by_quantized_multiplier(s, multiplier, shift)
        return scalar.saturate(scalar.add(s, zero_point(p.out)), p.out.data_type.dtype)

    return Kernel("requantize", "reference/requantize.h: Requantize", element, lanes=1)


def entries() -> Iterator[Entry]:
    for out in (*QUANTIZED_TYPES, DataType.QSYMM8, DataType.QSYMM8_PER_CHANNEL):
        yield Entry(DataType.F32, out, from_float, LITERT)
    for source, out in product(QUANTIZED_TYPES, repeat=2):
        if (source, out) != (DataType.QSYMM16, DataType.QASYMM8):
            yield Entry(source, out, requantize, LITERT)
