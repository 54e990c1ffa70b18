"""Dequantization. A work item computes what Neon's leftover loop does."""

from collections.abc import Iterator
from dataclasses import replace

from ...kernel import Kernel
from ...operators.dequantize import Dequantization
from ..common.verified import NEON, OPENCL
from ..neon import dequantize as neon
from ..target import Row


def dequantize(p: Dequantization) -> Kernel:
    return replace(neon.dequantize(p).all_scalar(), source="dequantization_layer.cl: dequantization_layer")


def rows() -> Iterator[Row]:
    for row in neon.rows():
        yield Row(row.source, row.out, dequantize, OPENCL if row.verified is NEON else row.verified)
