"""What ends a convolution, deconvolution or fully connected layer: the stage that rounds once."""

from collections.abc import Iterator
from functools import partial

from ...formats import BYTE_TYPES
from ...kernel import Kernel
from ...parameters.layers import QuantizedLayer
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON_53
from ..neon import layers as neon
from ..target import Entry
from .output_stage import rescale_once


def requantize(narrow: Narrow, p: QuantizedLayer) -> Kernel:
    """The kernel that scales a layer's sums to its outputs: that of 24.11, but rounding once."""
    return neon.requantize(narrow, p, rescale_once)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for a layer with weights: a kernel for each pair of data types that the target has."""
    yield from neon.entries()
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(requantize, narrow_to(data_type)), NEON_53)
