"""The fixed-point stage, which is TFLite's only one. On its own it is QUANTIZE from int32."""

from collections.abc import Iterator
from functools import partial

from ... import scalar
from ...checks import Array
from ...formats import DataType
from ...kernel import Kernel
from ...multiplier import PerChannel
from ...parameters.stage import FIXED_POINT, Stage
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES
from .rescale import LATEST, Rescale, Scaling


def fixed_point(citation: str, p: Stage, rescale: Rescale) -> Kernel:
    """Rescale each accumulator, add the output's zero point, saturate and clamp."""

    def element(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        s = rescale(acc, multiplier, shift)
        s = scalar.saturate(scalar.add(s, p.offset) if p.offset else s, p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    return Kernel("fixed-point stage", citation, element, lanes=1, constants=p.constants, monotonic=p.cannot_wrap)


def entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The output types that LiteRT has the stage for, each with what builds its kernel."""
    build = partial(fixed_point, "reference/requantize.h: Requantize", rescale=scaling.rescale)
    for out in QUANTIZED_TYPES:
        yield Entry(DataType.S32, out, build, LITERT, FIXED_POINT)
