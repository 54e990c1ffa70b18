"""What ends a convolution, deconvolution or fully connected layer: the fixed-point stage, on the exact sums."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...formats import BYTE_TYPES, FLOAT_TYPES
from ...kernel import Kernel
from ...neon import vqmovn
from ...operators.common.layers import QuantizedLayer
from ..common import floats
from ..common.verified import OPENCL, unless_half
from ..neon.layers import stage_of
from ..neon.output_stage import fixed_point
from ..target import Row


def requantize(p: QuantizedLayer) -> Kernel:
    """A work item computes what Neon's leftover loop does."""
    source = "gemmlowp.cl: gemmlowp_offset_contribution_quantize_down_fixedpoint"
    return replace(fixed_point(vqmovn, stage_of(p)).all_scalar(), source=source)


def rows() -> Iterator[Row]:
    for data_type in BYTE_TYPES:
        yield Row(data_type, data_type, requantize, OPENCL)
    for data_type in FLOAT_TYPES:
        yield Row(data_type, data_type, partial(floats.layer, "ClGemm.cpp: run"), unless_half(OPENCL, data_type))
