"""Softmax. The lanes truncate, though the leftover loop still rounds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES
from ...kernel import SoftmaxKernel
from ...parameters.softmax import Softmax
from ...simd import vadd, vcvt, vmul
from ..common.exponentials import vexp_unfused
from ..common.sequences import Narrow, narrow_to
from ..common.verified import ARMV7
from ..neon import softmax as neon
from ..target import Entry


def quantized(narrow: Narrow, p: Softmax) -> SoftmaxKernel:
    """The 8-bit kernel, which scales each exponential by 256 / the row's sum."""
    p.require_usual_output()
    lowest = np.float32(p.quant.data_type.min)

    def body(exponential: Array, total: Array) -> Array:
        steps = vmul(exponential, scalar.divide(neon.STEPS, total))
        return narrow(vcvt(vadd(steps, lowest) if lowest else steps), p.dtype)

    def leftover(exponential: Array, total: Array) -> Array:
        steps = scalar.multiply(exponential, scalar.divide(neon.STEPS, total))
        return scalar.saturate(scalar.round_by_half(scalar.add(steps, lowest) if lowest else steps), p.dtype)

    on_aarch64 = neon.quantized(narrow, p)  # which adds a row in the same order
    return replace(on_aarch64, body=body, leftover=leftover, exponential=neon.exponential(p, vexp_unfused))


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `softmax`: a kernel for each pair of data types that the target has."""
    yield from neon.entries()
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, narrow_to(data_type)), ARMV7)
