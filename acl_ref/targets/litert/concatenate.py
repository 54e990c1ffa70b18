"""CONCATENATION. Only uint8 is requantized."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import DataType, zero_point
from ...kernel import Kernel
from ...parameters.conversions import Part
from ..common.copies import copy, copy_only
from ..common.sequences import ONE, round_then_offset
from ..target import Entry
from .common import LITERT

_COPY_CITATION = "reference/concatenation.h: Concatenation"


def with_scaling(p: Part | None) -> Kernel:
    """Copy one uint8 input, or requantize it in floats if its quantization is not the output's."""
    citation = "reference/concatenation.h: ConcatenationWithScaling"
    if p is None:
        return copy(citation)
    scale = p.source.scale * (ONE / p.out.scale)
    bias = np.float32(-zero_point(p.source)) * scale

    def element(s: Array) -> Array:
        steps = scalar.multiply_add(bias, scalar.to_float(s), scale)
        return round_then_offset(steps, zero_point(p.out), p.out.data_type.dtype, scalar.round_away)

    return Kernel("requantizing copy", citation, element, lanes=1, parameters={"factor": scale, "float_addend": bias})


def entries() -> Iterator[Entry]:
    """The types that LiteRT has CONCATENATION for, each with what builds its kernel."""
    yield Entry(DataType.QASYMM8, DataType.QASYMM8, with_scaling, LITERT)
    for data_type in (DataType.QASYMM8_SIGNED, DataType.QSYMM16, DataType.F32):
        yield Entry(data_type, data_type, partial(copy_only, _COPY_CITATION), LITERT)
