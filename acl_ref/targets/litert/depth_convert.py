"""CAST. Between integers it wraps; the policy "saturate" is honoured, as a clamp before it."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations

import numpy as np

from ... import scalar
from ...checks import Array
from ...errors import bad_value
from ...formats import DataType
from ...kernel import Kernel
from ...parameters.conversions import Conversion
from ..common.sequences import as_float
from ..target import Entry, KernelBuilder
from .common import LITERT

_CITATION = "cast.cc: copyCast"
_TYPES = [DataType(name) for name in ("U8", "S8", "U16", "S16", "U32", "S32", "F16", "F32")]


def between_integers(p: Conversion) -> Kernel:
    """The kernel that converts one integer type to another, wrapping or saturating by the policy."""
    if p.shift:
        raise bad_value("shift", p.shift, "0: TFLite's CAST has no shift")
    convert = scalar.saturate if p.policy == "saturate" else scalar.wrap
    return Kernel("cast", _CITATION, lambda s: convert(s, p.dtype), lanes=1)


def to_float(p: Conversion) -> Kernel:
    """The kernel that converts any type to the nearest float."""
    return Kernel("cast to float", _CITATION, lambda s: scalar.to_float(s, p.dtype), lanes=1)


def from_float(nan_as: float, p: Conversion) -> Kernel:
    """The kernel that truncates a float to an integer, and saturates under either policy. NaN counts as `nan_as`."""

    def element(s: Array) -> Array:
        s = as_float(s)
        return scalar.truncate(np.where(np.isnan(s), np.float32(nan_as), s), p.dtype)

    return Kernel("cast from float", _CITATION, element, lanes=1)


def builder(source: DataType, out: DataType, nan_as: float) -> KernelBuilder:
    """What builds the kernel for a pair of types. A NaN is converted as if it were `nan_as`."""
    if out.is_float:
        return to_float
    return partial(from_float, nan_as) if source.is_float else between_integers


def entries() -> Iterator[Entry]:
    """The types that LiteRT has CAST for, each with what builds its kernel."""
    for source, out in permutations(_TYPES, 2):
        yield Entry(source, out, builder(source, out, nan_as=np.inf), LITERT)  # its clamp takes NaN to the top
