"""What ends a convolution, deconvolution or fully connected layer: the fixed-point stage, on the exact sums."""

from collections.abc import Iterator
from functools import partial

from ...formats import BYTE_TYPES, FLOAT_TYPES
from ...kernel import Kernel
from ...parameters.layers import QuantizedLayer
from ..common import floats
from ..common.verified import OPENCL, unless_half
from ..neon.layers import stage_of
from ..target import Entry
from .output_stage import fixed_point


def requantize(p: QuantizedLayer) -> Kernel:
    """The kernel that scales a layer's sums to its outputs."""
    return fixed_point("gemmlowp.cl: gemmlowp_offset_contribution_quantize_down_fixedpoint", stage_of(p))


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for a layer with weights: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, requantize, OPENCL)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, partial(floats.layer, "ClGemm.cpp: run"), unless_half(OPENCL, data_type))
