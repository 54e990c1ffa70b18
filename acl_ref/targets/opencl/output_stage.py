"""The output stages. A work item takes an accumulator with its bias added, and then the multiplier and the shift."""

from collections.abc import Iterator

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType
from ...kernel import Kernel
from ...multiplier import PerChannel
from ...parameters.stage import FIXED_POINT, FLOAT, INTEGER, Stage
from ..common.verified import OPENCL
from ..neon.output_stage import float_scale, scalar_rescale, without_equal_bounds
from ..target import Entry


def integer_scale(p: Stage) -> Kernel:
    """The kernel that computes ((acc + offset) * multiplier) >> shift."""
    p = without_equal_bounds(p)

    def work_item(acc: Array, multiplier: int, shift: int) -> Array:
        product = scalar.multiply(scalar.add(acc, p.offset), multiplier)
        s = scalar.saturate(scalar.shift_right(product, shift), p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "gemmlowp.cl: gemmlowp_output_stage_quantize_down"
    return Kernel("integer-scale stage", citation, work_item, lanes=1, constants=p.constants)


def fixed_point(citation: str, p: Stage) -> Kernel:
    """The kernel that rescales each accumulator, adds the zero point, saturates, and clamps to the bounds."""

    def work_item(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        s = scalar_rescale(acc, multiplier, shift)  # doubling_high_multiply, then rounding_shift
        s = scalar.saturate(scalar.add(s, p.offset) if p.offset else s, p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    return Kernel("fixed-point stage", citation, work_item, lanes=1, constants=p.constants, monotonic=p.cannot_wrap)


def fixed_point_alone(p: Stage) -> Kernel:
    """The fixed-point stage as an operator of its own. Unlike the one that ends a layer, it ignores equal bounds."""
    return fixed_point("gemmlowp.cl: gemmlowp_output_stage_quantize_down_fixedpoint", without_equal_bounds(p))


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `output_stage`: a kernel for each pair of data types that the target has."""
    for out in BYTE_TYPES:
        yield Entry(DataType.S32, out, integer_scale, OPENCL, INTEGER)
        yield Entry(DataType.S32, out, fixed_point_alone, OPENCL, FIXED_POINT)
        yield Entry(DataType.S32, out, float_scale, OPENCL, FLOAT)
    yield Entry(DataType.S32, DataType.QSYMM16, fixed_point_alone, OPENCL, FIXED_POINT)
