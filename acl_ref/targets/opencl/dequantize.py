"""Dequantization, for the same types as on Neon."""

from collections.abc import Iterator

from ... import scalar
from ...checks import FLOAT32, Array, Value
from ...formats import zero_point
from ...kernel import Kernel
from ...parameters.conversions import Dequantization
from ..common.sequences import real_value
from ..common.verified import on_opencl
from ..neon import dequantize as neon
from ..target import Entry


def dequantize(p: Dequantization) -> Kernel:
    """The kernel that computes scale * (value - zero point)."""

    def work_item(s: Array, scale: Value) -> Array:
        real = real_value(s, zero_point(p.source), scale)
        return real if p.dtype == FLOAT32 else scalar.to_float(real, p.dtype)

    citation = "dequantization_layer.cl: dequantization_layer"
    return Kernel("dequantize", citation, work_item, lanes=1, constants={"scale": p.source.scale_for(p.shape)})


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `dequantize`: a kernel for each pair of data types that the target has."""
    for entry in neon.entries():
        yield Entry(entry.source, entry.out, dequantize, on_opencl(entry.verified))
