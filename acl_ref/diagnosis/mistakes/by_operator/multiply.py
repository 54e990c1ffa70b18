"""The mistakes that are particular to multiply."""

from .... import dispatch, simd
from ....call import Call
from ....checks import Array
from ....formats import DataType
from ....targets.litert import multiply as litert
from ....targets.neon.multiply import FRACTION_BITS, drop_fraction, to_fixed_point
from ....targets.opencl import multiply as opencl
from ...roundings import UP, float_to_integer, quotient
from ...variants import Catalogue, Variant, is_quantized, swap
from .. import rounding
from .common import extend_rounding_rules

MISTAKES = Catalogue()


def _rounding_once(rule: str) -> Variant:
    """The variant that drops the fraction of Neon's fixed-point product in one rounding, where the kernel has two."""

    def drop(total: Array, out: DataType) -> Array:
        return simd.vqmovn(quotient(rule, total, 2**FRACTION_BITS), out.dtype)

    return Variant({drop_fraction: drop})


MISTAKES.extend(rounding.single_rounding)(lambda call: [_rounding_once(UP)])
extend_rounding_rules(MISTAKES, lambda rule: (float_to_integer(rule) & _rounding_once(rule)).unless(_rounding_once(UP)))


@MISTAKES.extend(rounding.float32_rescale)
def multiplied_as_floats(call: Call) -> list[Variant]:
    """For quantized inputs, the variant that multiplies in float32, with ACL's OpenCL kernel."""
    return swap(dispatch.build, lambda entry, p: opencl.quantized(p)) if is_quantized(call) else []


@MISTAKES.extend(rounding.multiplier_precision)
def finer_multiplier(call: Call) -> list[Variant]:
    """For quantized inputs, two variants: Neon's multiplier is rounded, not truncated; or it has TFLite's 31 bits."""
    rounded = swap(to_fixed_point, lambda real: round(real * 2**FRACTION_BITS))
    return rounded + swap(dispatch.build, lambda entry, p: litert.quantized(p)) if is_quantized(call) else []
