"""Addition of two tensors. With `sign` -1 the same kernels subtract."""

from collections.abc import Iterator
from functools import partial

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, FLOAT_TYPES, DataType, zero_point
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..common.sequences import real_value
from ..common.verified import OPENCL, unless_half
from ..target import Entry
from .real_values import quantize

# By sign. The macro OP_FUN_NAME makes the library's function names.
_OPERATIONS = {
    1: ("add", "elementwise_operation_ADD", scalar.add),
    -1: ("subtract", "elementwise_operation_SUB", scalar.subtract),
}


def quantized(sign: int, p: PairQuants) -> Kernel:
    """The kernel that dequantizes both inputs, adds or subtracts in float32, and quantizes."""
    a_offset, b_offset = zero_point(p.a), zero_point(p.b)
    name, function, combine = _OPERATIONS[sign]

    def work_item(a: Array, b: Array) -> Array:
        total = combine(real_value(a, a_offset, p.a.scale), real_value(b, b_offset, p.b.scale))
        return quantize(total, p.out)

    return Kernel(name, f"elementwise_operation_quantized.cl: {function}", work_item, lanes=1)


def of_floats(sign: int, _: None) -> Kernel:
    """The kernel for float tensors."""
    name, function, work_item = _OPERATIONS[sign]
    return Kernel(f"float {name}", f"elementwise_operation.cl: {function}", work_item, lanes=1)


def entries(sign: int = 1) -> Iterator[Entry]:
    """The dispatcher's entries for `add`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, sign), OPENCL)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, partial(of_floats, sign), unless_half(OPENCL, data_type))


def subtract_entries() -> Iterator[Entry]:
    """The entries of subtraction, which has addition's kernel with another operation, and also takes QSYMM16."""
    yield from entries(sign=-1)
    yield Entry(DataType.QSYMM16, DataType.QSYMM16, partial(quantized, -1), OPENCL)
