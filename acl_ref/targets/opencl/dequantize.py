"""Dequantization. A work item computes what Neon's leftover loop does."""

from collections.abc import Iterator
from dataclasses import replace

from ...kernel import Kernel
from ...operators.dequantize import Dequantization
from ..common.verified import on_opencl
from ..neon import dequantize as neon
from ..target import Row


def dequantize(p: Dequantization) -> Kernel:
    return replace(neon.dequantize(p).all_scalar(), source="dequantization_layer.cl: dequantization_layer")


def rows() -> Iterator[Row]:
    for row in neon.rows():
        yield Row(row.source, row.out, dequantize, on_opencl(row.verified))
