"""What ends a convolution, deconvolution or fully connected layer: the stage that rounds once."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...formats import BYTE_TYPES
from ...kernel import Kernel
from ...parameters.layers import QuantizedLayer
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON_53
from ..neon import layers as neon
from ..neon.layers import stage_of
from ..target import Entry
from .output_stage import fixed_point


def requantize(narrow: Narrow, p: QuantizedLayer) -> Kernel:
    """The kernel that scales a layer's sums to its outputs.

    It runs inside the matrix kernels, where a partial vector is treated like a whole one, so it has no leftover loop.
    """
    stage, source = stage_of(p), "quantized.cpp: requantize_block_32"
    return replace(fixed_point(narrow, stage), source=source, leftover=None, monotonic=stage.cannot_wrap)


def entries() -> Iterator[Entry]:
    yield from neon.entries()
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(requantize, narrow_to(data_type)), NEON_53)
