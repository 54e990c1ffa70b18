"""Multiplication of two tensors."""

from collections.abc import Iterator

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, FLOAT_TYPES, DataType, zero_point
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..common.sequences import real_value
from ..common.verified import OPENCL, unless_half
from ..target import Entry
from .real_values import quantize


def quantized(p: PairQuants) -> Kernel:
    """The kernel that dequantizes both inputs, multiplies in float32, and quantizes."""

    def work_item(a: Array, b: Array) -> Array:
        a, b = real_value(a, zero_point(p.a), p.a.scale), real_value(b, zero_point(p.b), p.b.scale)
        return quantize(scalar.multiply(a, b), p.out)

    return Kernel("multiply", "pixelwise_mul_int.cl: pixelwise_mul_quantized", work_item, lanes=1)


def of_floats(_: None) -> Kernel:
    """The kernel for float tensors."""
    return Kernel("float multiply", "pixelwise_mul_float.cl: pixelwise_mul_float", scalar.multiply, lanes=1)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `multiply`: a kernel for each pair of data types that the target has."""
    for data_type in (*BYTE_TYPES, DataType.QSYMM16):
        yield Entry(data_type, data_type, quantized, OPENCL)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, of_floats, unless_half(OPENCL, data_type))
