"""The mistakes that are particular to add and subtract, whose kernels differ only in a sign."""

from .... import dispatch, simd
from ....call import Call
from ....targets.litert import add as litert
from ....targets.neon.add import FRACTION_BITS, drop_fraction
from ....targets.opencl import add as opencl
from ...roundings import UP, float_to_integer, quotient
from ...variants import Catalogue, Variant, is_quantized, swap
from .. import rounding
from .common import extend_rounding_rules

MISTAKES = Catalogue()


def _sign(call: Call) -> int:
    """The factor on the second input: -1 for a subtraction, and 1 for an addition."""
    return -1 if call.operator == "subtract" else 1


def _rounding_once(rule: str) -> Variant:
    """The variant that drops the fraction of Neon's fixed-point sum in one rounding, where the kernel has two."""
    return Variant({drop_fraction: lambda total, dtype: simd.vqmovn(quotient(rule, total, 2**FRACTION_BITS), dtype)})


MISTAKES.extend(rounding.single_rounding)(lambda call: [_rounding_once(UP)])
extend_rounding_rules(MISTAKES, lambda rule: (float_to_integer(rule) & _rounding_once(rule)).unless(_rounding_once(UP)))


@MISTAKES.extend(rounding.float32_rescale)
def as_on_opencl(call: Call) -> list[Variant]:
    """For quantized inputs, the variant that adds or subtracts in float32, with ACL's OpenCL kernel."""
    return swap(dispatch.build, lambda entry, p: opencl.quantized(_sign(call), p)) if is_quantized(call) else []


@MISTAKES.add(
    "per-input-rescale",
    "Each input is rescaled on its own, with 20 fractional bits, before the sum is rescaled again, as in TFLite.",
    "Scale both inputs straight to the output's scale, as this target does; `explain` shows how.",
)
def per_input_rescale(call: Call) -> list[Variant]:
    """For quantized inputs, the variant that runs TFLite's kernel, which rescales each input and then their sum."""
    as_tflite = Variant({dispatch.build: lambda entry, p: litert.quantized(_sign(call), p)})
    return [as_tflite.named("with TFLite's multipliers", "LiteRT", "TFLite Micro")] if is_quantized(call) else []
