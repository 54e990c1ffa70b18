"""The output stages. A work item computes what Neon's 8-bit leftover loop does."""

from collections.abc import Iterator
from dataclasses import replace

from ...formats import BYTE_TYPES, DataType
from ...kernel import Kernel
from ...neon import vqmovn
from ...operators.output_stage import FIXED_POINT, FLOAT, INTEGER, Stage
from ..common.verified import OPENCL
from ..neon import output_stage as neon
from ..target import Row


def integer_scale(p: Stage) -> Kernel:
    source = "gemmlowp.cl: gemmlowp_output_stage_quantize_down"
    return replace(neon.integer_scale(vqmovn, p).all_scalar(), source=source)


def fixed_point(p: Stage) -> Kernel:
    source = "gemmlowp.cl: gemmlowp_output_stage_quantize_down_fixedpoint"
    return replace(neon.fixed_point(vqmovn, neon.without_equal_bounds(p)).all_scalar(), source=source)


def rows() -> Iterator[Row]:
    for out in BYTE_TYPES:
        yield Row(DataType.S32, out, integer_scale, OPENCL, INTEGER)
        yield Row(DataType.S32, out, fixed_point, OPENCL, FIXED_POINT)
        yield Row(DataType.S32, out, neon.float_scale, OPENCL, FLOAT)
    yield Row(DataType.S32, DataType.QSYMM16, fixed_point, OPENCL, FIXED_POINT)
