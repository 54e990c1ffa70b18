"""Addition of two tensors. With `sign` -1 the same kernels subtract."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, FLOAT_TYPES, zero_point
from ...kernel import Kernel
from ...operators.common.pairwise import PairQuants
from ..common.sequences import real_value
from ..common.verified import OPENCL, unless_half
from ..target import Row


def quantized(sign: int, p: PairQuants) -> Kernel:
    a_offset, b_offset, offset = zero_point(p.a), zero_point(p.b), np.float32(zero_point(p.out))
    name, combine = ("add", scalar.add) if sign > 0 else ("subtract", scalar.subtract)

    def work_item(a: Array, b: Array) -> Array:
        total = combine(real_value(a, a_offset, p.a.scale), real_value(b, b_offset, p.b.scale))
        steps = scalar.add(scalar.divide(total, p.out.scale), offset)
        return scalar.saturate(scalar.round_even(steps), p.out.data_type.dtype)

    return Kernel(name, "elementwise_operation_quantized.cl: elementwise_operation_", work_item, lanes=1)


def of_floats(sign: int, _: None) -> Kernel:
    name, work_item = ("float add", scalar.add) if sign > 0 else ("float subtract", scalar.subtract)
    return Kernel(name, "elementwise_operation.cl: elementwise_operation_", work_item, lanes=1)


def rows(sign: int = 1) -> Iterator[Row]:
    for data_type in BYTE_TYPES:
        yield Row(data_type, data_type, partial(quantized, sign), OPENCL)
    for data_type in FLOAT_TYPES:
        yield Row(data_type, data_type, partial(of_floats, sign), unless_half(OPENCL, data_type))
