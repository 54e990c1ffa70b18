"""The mistakes that are particular to add."""

import numpy as np

from .... import dispatch, neon, scalar
from ....call import Call
from ....checks import Array
from ....kernel import Kernel
from ....multiplier import split
from ....parameters.pairwise import PairQuants
from ....targets.neon.add import FRACTION_BITS, drop_fraction
from ....targets.neon.output_stage import rescale
from ....targets.opencl import add as opencl
from ....targets.target import Entry
from ...roundings import UP, float_to_integer, quotient
from ...variants import Catalogue, Variant, is_quantized, swap
from .. import rounding
from .common import extend_tie_rules

MISTAKES = Catalogue()


def _rounding_once(rule: str) -> Variant:
    return Variant({drop_fraction: lambda total, dtype: neon.vqmovn(quotient(rule, total, 2**FRACTION_BITS), dtype)})


def extend_roundings(mistakes: Catalogue) -> None:
    """With the forms that they take in Neon's fixed-point kernel, which also subtracts."""
    mistakes.extend(rounding.single_rounding)(lambda call: [_rounding_once(UP)])
    extend_tie_rules(mistakes, lambda rule: [] if rule == UP else [float_to_integer(rule) & _rounding_once(rule)])


extend_roundings(MISTAKES)


@MISTAKES.extend(rounding.float32_rescale)
def added_as_floats(call: Call) -> list[Variant]:
    return swap(dispatch.build, lambda row, p: opencl.quantized(1, p)) if is_quantized(call) else []


@MISTAKES.add(
    "per-input-rescale",
    "Each input is rescaled on its own, with 20 fractional bits, before the sum is rescaled again, as in TFLite.",
    "To match Neon, round both scale ratios to 11 fractional bits; to match OpenCL, add in float32.",
)
def per_input_rescale(call: Call) -> list[Variant]:
    def kernel(entry: Entry, p: PairQuants) -> Kernel:
        common = 2 * float(max(p.a.scale, p.b.scale))
        multipliers, shifts = split(
            np.array([float(p.a.scale) / common, float(p.b.scale) / common, common / 2**20 / float(p.out.scale)])
        )

        def rescaled(v: Array, which: int) -> Array:
            return rescale(v, int(multipliers[which]), max(int(shifts[which]), -31))

        def element(a: Array, b: Array) -> Array:
            left, right = ((v.astype(np.int32) - quant.offset) << 20 for v, quant in ((a, p.a), (b, p.b)))
            return scalar.add_saturate(rescaled(rescaled(left, 0) + rescaled(right, 1), 2), p.out.offset, a.dtype)

        return Kernel("TFLite's add", "", element, lanes=1)

    as_tflite = Variant({dispatch.build: kernel}).named("with TFLite's multipliers", "LiteRT", "TFLite Micro")
    return [as_tflite] if is_quantized(call) else []
