"""MUL. Every loop takes (a, b)."""

from collections.abc import Iterator

from ... import scalar
from ...checks import INT32, Array
from ...errors import bad_value
from ...formats import DataType, zero_point
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES, finite
from .rescale import multiply_by_quantized_multiplier, quantize_multiplier

_MOST_LEFT_SHIFT = 30  # C defines no more for an int32


def quantized(p: PairQuants) -> Kernel:
    multiplier, shift = quantize_multiplier(float(p.a.scale) * float(p.b.scale) / float(p.out.scale))
    if -shift > _MOST_LEFT_SHIFT:
        raise bad_value("quant.scale", p.out.scale, "more than 2**-30 times the product of a's and b's in TFLite")

    def element(a: Array, b: Array) -> Array:
        a = scalar.subtract(scalar.widen(a, INT32), zero_point(p.a))
        b = scalar.subtract(scalar.widen(b, INT32), zero_point(p.b))
        s = multiply_by_quantized_multiplier(scalar.multiply(a, b), multiplier, shift)
        return scalar.saturate(scalar.add(s, zero_point(p.out)), p.out.data_type.dtype)

    return Kernel("fixed-point multiply", "reference/integer_ops/mul.h: MulElementwise", element, lanes=1)


def of_floats(_: None) -> Kernel:
    return Kernel("float multiply", "reference/mul.h: Mul", lambda a, b: finite(scalar.multiply(a, b)), lanes=1)


def entries() -> Iterator[Entry]:
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, quantized, LITERT)
    yield Entry(DataType.F32, DataType.F32, of_floats, LITERT)
