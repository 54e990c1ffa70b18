"""What ends a convolution, deconvolution or fully connected layer: the fixed-point stage, on the exact sums."""

from collections.abc import Iterator
from functools import partial

from ...checks import Array, Dtype
from ...formats import BYTE_TYPES, FLOAT_TYPES, zero_point
from ...hooks import hookable
from ...kernel import Kernel, Loop
from ...multiplier import PerChannel, layer_multiplier, layer_scale
from ...parameters.layers import QuantizedLayer
from ...parameters.stage import Stage
from ...simd import vadd, vclamp
from ..common import floats
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON, unless_half
from ..target import Entry
from .output_stage import rescale


def stage_of(p: QuantizedLayer) -> Stage:
    """A layer's output stage, with the multiplier and shift that ACL derives from the scales, or the caller's own."""
    multiplier, shift = p.rescale or layer_multiplier(layer_scale(p.x.scale, p.weights.scale, p.out.scale))
    return Stage(multiplier, shift, zero_point(p.out), p.bounds, p.out.data_type.dtype)


@hookable
def clamp_then_narrow(v: Array, low: int, high: int, dtype: Dtype, narrow: Narrow) -> Array:
    """Clamp int32 lanes to an activation's bounds, and then narrow them to `dtype`."""
    return narrow(vclamp(v, low, high), dtype)


def requantize(narrow: Narrow, p: QuantizedLayer, rescale: Loop = rescale) -> Kernel:
    """The kernel that scales a layer's sums to its outputs.

    It runs inside the matrix kernels, where a partial vector is treated like a whole one, so it has no leftover loop.
    """
    stage = stage_of(p)

    def body(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        v = rescale(acc, multiplier, shift)
        v = vadd(v, stage.offset) if stage.offset else v
        if stage.bounds:
            return clamp_then_narrow(v, int(stage.bounds[0]), int(stage.bounds[1]), stage.dtype, narrow)
        return narrow(v, stage.dtype)

    citation = "quantized.cpp: requantize_block_32"
    return Kernel("fixed-point stage", citation, body, constants=stage.constants, monotonic=stage.cannot_wrap)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for a layer with weights: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(requantize, narrow_to(data_type)), NEON)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, partial(floats.layer, "CpuGemm.cpp: run"), unless_half(NEON, data_type))
