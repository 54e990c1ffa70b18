"""What ends a convolution, deconvolution or fully connected layer: the fixed-point stage, on the exact sums."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...formats import BYTE_TYPES, FLOAT_TYPES, zero_point
from ...kernel import Kernel
from ...multiplier import layer_multiplier, layer_scale
from ...parameters.layers import QuantizedLayer
from ...parameters.stage import Stage
from ..common import floats
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON, unless_half
from ..target import Entry
from .output_stage import fixed_point


def stage_of(p: QuantizedLayer) -> Stage:
    """A layer's output stage, with the multiplier and shift that ACL derives from the scales, or the caller's own."""
    multiplier, shift = p.rescale or layer_multiplier(layer_scale(p.x.scale, p.weights.scale, p.out.scale))
    return Stage(multiplier, shift, zero_point(p.out), p.bounds, p.out.data_type.dtype)


def requantize(narrow: Narrow, p: QuantizedLayer) -> Kernel:
    """The kernel that scales a layer's sums to its outputs.

    It runs inside the matrix kernels, where a partial vector is treated like a whole one, so it has no leftover loop.
    """
    return replace(fixed_point(narrow, stage_of(p)), source="quantized.cpp: requantize_block_32", leftover=None)


def entries() -> Iterator[Entry]:
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(requantize, narrow_to(data_type)), NEON)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, partial(floats.layer, "CpuGemm.cpp: run"), unless_half(NEON, data_type))
