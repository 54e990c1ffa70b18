"""Addition of two tensors. With `sign` -1 the same kernels subtract. Every loop takes (a, b)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType
from ...hooks import standing_for
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ...simd import vcvt, vcvt_float, vmla
from ..common.exponentials import unfused
from ..common.sequences import Narrow, narrow_to
from ..common.verified import ARMV7
from ..neon import add as neon
from ..neon.add import Folded
from ..target import Entry


def quantized(sign: int, narrow: Narrow, p: PairQuants) -> Kernel:
    """The 8-bit kernel: in fixed point if the scales fit, and otherwise in float32."""
    folded = neon.fold(sign, p, unfused)
    kernel = fixed_point(folded) if folded.fits_fixed_point else floating_point(narrow, folded)
    return neon.with_repeated_input_second(kernel, p)


def scalar_total(p: Folded, a: Array, b: Array) -> Array:
    """The unrounded sum in the output's steps, in float32, as both kernels' leftover loops compute it."""
    a, b = scalar.to_float(a), scalar.to_float(b)
    if p.b_repeats:
        return scalar.multiply_add(scalar.multiply_add(p.offset, b, p.b_scale), a, p.a_scale)
    return scalar.add(scalar.multiply_add(scalar.multiply(b, p.b_scale), a, p.a_scale), p.offset)


def fixed_point(p: Folded) -> Kernel:
    """The kernel with AArch64's fixed-point lanes. Its leftover loop adds in float32."""

    def leftover(a: Array, b: Array) -> Array:
        return scalar.saturate(scalar.round_away(scalar_total(p, a, b)), p.dtype)

    return replace(neon.fixed_point(p), leftover=leftover)


@standing_for(neon.repeated_term)
def repeated_term(offset: np.float32, b: Array, b_scale: np.float32) -> Array:
    """The offset plus the repeated input's share, with the product rounded."""
    return scalar.multiply_add(offset, b, b_scale)


def floating_point(narrow: Narrow, p: Folded) -> Kernel:
    """The kernel that adds in float32 and truncates, for scale ratios above 15."""

    def body(a: Array, b: Array) -> Array:
        a, b = vcvt_float(a), vcvt_float(b)
        if p.b_repeats:
            total = vmla(repeated_term(p.offset, b, p.b_scale), a, p.a_scale)
        else:
            total = vmla(vmla(p.offset, a, p.a_scale), b, p.b_scale)
        return narrow(vcvt(total), p.dtype)

    def leftover(a: Array, b: Array) -> Array:
        return scalar.saturate(scalar.truncate(scalar_total(p, a, b)), p.dtype)

    return replace(neon.floating_point(narrow, p), body=body, leftover=leftover)


def entries(sign: int = 1) -> Iterator[Entry]:
    """The dispatcher's entries for `add`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, sign, narrow_to(data_type)), ARMV7)
    yield Entry(DataType.F32, DataType.F32, partial(neon.of_floats, sign), ARMV7)
