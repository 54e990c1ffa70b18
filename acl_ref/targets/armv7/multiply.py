"""Multiplication of two tensors. Every loop takes (a, b)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import zero_point
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..neon import multiply as neon
from ..target import Entry
from .architecture import AARCH32


def fixed_point(p: PairQuants) -> Kernel:
    """The kernel with AArch64's fixed-point lanes. Its leftover loop multiplies in float32."""
    a_offset, b_offset, offset = (np.float32(zero_point(quant)) for quant in (p.a, p.b, p.out))
    multiplier = neon.real_multiplier(p)

    def leftover(a: Array, b: Array) -> Array:
        a, b = scalar.subtract(scalar.to_float(a), a_offset), scalar.subtract(scalar.to_float(b), b_offset)
        total = scalar.multiply_add(offset, scalar.multiply(a, b), multiplier)
        return scalar.saturate(scalar.round_away(total), p.out.data_type.dtype)

    in_lanes = neon.fixed_point(p)
    return replace(in_lanes, leftover=leftover, parameters={**in_lanes.parameters, "factor": multiplier})


def of_bytes(p: PairQuants) -> Kernel:
    """The 8-bit kernel: in fixed point if the results fit, and otherwise in float32."""
    return fixed_point(p) if neon.fits_fixed_point(p) else neon.floating_point(AARCH32, p)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `multiply`: a kernel for each pair of data types that the target has."""
    return neon.entries(AARCH32, of_bytes)
