"""Mistakes of rounding and precision, which put an output off by a step."""

from functools import cache
from typing import Any

import numpy as np

from ... import scalar
from ...checks import Array, Dtype
from ...dispatch import LAYERS
from ...formats import ASYMMETRIC_TYPES, Quant
from ...kernels import add, output_stage, pooling, quantize
from ...lanes import Kernel
from ...multiplier import layer_scale, split
from ...ops.quantize import dequantize
from ...steps import Function, implementation
from .. import roundings
from ..calls import Call
from ..roundings import AWAY, EVEN, FLOOR, UP, ZERO, has_fixed_point_stage, under_rule
from ..variants import Catalogue, Variant, is_quantized, swap

MISTAKES = Catalogue()
ALWAYS_MULTIPLYING = Variant({quantize.divided: implementation(quantize.times_reciprocal)})
ALWAYS_DIVIDING = Variant({quantize.times_reciprocal: implementation(quantize.divided)})


def _requantizing_pool(call: Call) -> bool:
    return call.operator == "pool2d" and is_quantized(call) and call.output_quant != call["x"].quant


def _divides(call: Call) -> bool:
    return call.operator == "quantize" or (call.operator in ("pool2d", "add") and is_quantized(call))


@MISTAKES.add(
    "single-rounding",
    "The exact product is rounded once, where ACL rounds twice.",
    "Round twice. In the fixed-point stage: the high multiply with ties up, then the shift with ties away from zero.",
)
def _single_rounding(call: Call) -> list[Variant]:
    if has_fixed_point_stage(call):
        return [roundings.rescale_once(UP), roundings.rescale_once(AWAY)]
    if _requantizing_pool(call) and call["kind"] == "avg":
        return swap(pooling.average, lambda total, cells, *_: (total / cells).astype(np.float32))
    return [roundings.add_rounding_once(UP)] if call.operator == "add" and is_quantized(call) else []


@MISTAKES.add(
    "ties-to-even",
    "Halves round to the even neighbour (rint, nearbyint, np.round), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def _ties_to_even(call: Call) -> list[Variant]:
    return under_rule(call, EVEN)


@MISTAKES.add(
    "float32-rescale",
    "The result is rescaled in float32 and rounded once.",
    "Use the kernel's integer multiplier and shift, or its folded scale and offset.",
)
def _float32_rescale(call: Call) -> list[Variant]:
    if has_fixed_point_stage(call):
        # A back end derives its float from the scales, so it need not be the one nearest to a given integer multiplier.
        beside = [(EVEN, FLOOR), (EVEN, UP)] if call.operator == "output_stage" else []
        return [roundings.rescale_in_float32(*rules) for rules in [(EVEN, EVEN), (AWAY, EVEN), *beside]]
    if call.operator == "add" and is_quantized(call):
        return swap(add.choose_neon, lambda narrow, addition: add.on_opencl(addition))
    if not is_quantized(call) or call.operator not in ("pool2d", "quantize"):
        return []

    @cache
    def through_floats(given: Call) -> Call:
        real: Any = dequantize(given["x"])
        if given.operator == "pool2d":
            real = given.replace(x=real, quant=None).run()
        return Call("quantize", real, given.output_quant, target="opencl")

    return [Variant(rewrite=through_floats, combines=False)]


@MISTAKES.add(
    "offset-before-rounding",
    "The zero point is added before rounding, so an odd one moves ties to the other side.",
    "Round x / scale to an integer first, and then add the zero point.",
)
def _offset_before_rounding(call: Call) -> list[Variant]:
    def offset_then_round(steps: Array, offset: int, dtype: Dtype, rounding: Function, add: Function, _: Any) -> Any:
        return add(rounding(steps + np.float32(offset)), 0, dtype)

    applies = call.operator == "quantize" or _requantizing_pool(call)
    if call.operator == "quantize" and not is_quantized(call):  # such code often does not tell lanes from the leftover
        early = Variant({quantize.round_then_offset: offset_then_round})
        return [early, early & ALWAYS_DIVIDING, early & ALWAYS_MULTIPLYING]
    return swap(quantize.round_then_offset, offset_then_round) if applies else []


@MISTAKES.add(
    "reciprocal-multiply",
    "Values are multiplied by 1 / scale, where the kernel divides. That can change the last bit, and so a tie.",
    "Divide in Neon's leftover loop and everywhere on OpenCL.",
)
def _reciprocal(call: Call) -> list[Variant]:
    return [ALWAYS_MULTIPLYING] if _divides(call) else []


@MISTAKES.add(
    "division",
    "Values are divided by the scale, where the kernel multiplies by its float32 reciprocal.",
    "Multiply by 1.0f / scale in Neon's whole vectors.",
)
def _division(call: Call) -> list[Variant]:
    applies = _divides(call) and call.operator != "add"
    return [ALWAYS_DIVIDING] if applies else []


@MISTAKES.add(
    "multiplier-precision",
    "The layer's multiplier is computed in float64, as TFLite does, where ACL computes it in float32.",
    "Compute input scale * weight scale / output scale in float32.",
)
def _multiplier_precision(call: Call) -> list[Variant]:
    if call.operator not in LAYERS or not is_quantized(call):
        return []
    return [
        *swap(layer_scale, lambda x, weights, out: np.float64(x) * weights / out),
        *swap(layer_scale, lambda x, weights, out: (x * weights).astype(np.float64) / out),
    ]


@MISTAKES.add(
    "truncated-offset",
    "Both zero points are folded into one truncated integer, out_offset - int(in_offset * in_scale / out_scale), as "
    "in ACL releases up to 2021.",
    "Keep the folded offset in float32 (for QASYMM16 on Neon, round it to even), or update the library.",
)
def _truncated_offset(call: Call) -> list[Variant]:
    def folded(source: Quant, out: Quant) -> tuple[np.float32, int]:
        source_scale, out_scale = quantize.scale_pair(source, out)
        return out_scale / source_scale, out.offset - int(np.float32(source.offset) * source_scale / out_scale)

    def after_rounding(*arguments: Any) -> Kernel:
        source, out = arguments[-2:]
        kernel = quantize.with_integer_offset("requantize", *folded(source, out), out.data_type.dtype)
        return kernel if call["target"] == "neon" else kernel.all_scalar()

    def old_neon(narrow: Function, source: Quant, out: Quant) -> Kernel:
        """Its lanes added the offset before rounding, and its leftover loop after."""
        return after_rounding(source, out)._replace(body=quantize.with_float_offset(narrow, source, out).body)

    if call.operator != "quantize" or not is_quantized(call) or call["quant"].data_type not in ASYMMETRIC_TYPES:
        return []
    fold = Variant({quantize.folded: folded, quantize.folded_to_integer: folded})
    after = Variant({quantize.requantize: after_rounding, quantize.requantize_opencl: after_rounding})
    return [fold, after, fold & Variant({quantize.requantize: old_neon}), after & ALWAYS_DIVIDING]


@MISTAKES.add(
    "per-input-rescale",
    "Each input is rescaled on its own, with 20 fractional bits, before the sum is rescaled again, as in TFLite.",
    "To match Neon, round both scale ratios to 11 fractional bits; to match OpenCL, add in float32.",
)
def _per_input_rescale(call: Call) -> list[Variant]:
    def kernel(*arguments: Any) -> Kernel:
        p: add.Addition = arguments[-1]
        common = 2 * float(max(p.a.scale, p.b.scale))
        multipliers, shifts = split(
            np.array([float(p.a.scale) / common, float(p.b.scale) / common, common / 2**20 / float(p.out.scale)])
        )

        def rescaled(v: Array, which: int) -> Array:
            return output_stage.rescale(v, int(multipliers[which]), max(int(shifts[which]), -31))

        def element(a: Array, b: Array) -> Array:
            left, right = ((v.astype(np.int32) - quant.offset) << 20 for v, quant in ((a, p.a), (b, p.b)))
            return scalar.add_saturate(rescaled(rescaled(left, 0) + rescaled(right, 1), 2), p.out.offset, a.dtype)

        return Kernel("TFLite's add", element, lanes=1)

    applies = call.operator == "add" and is_quantized(call)
    return [Variant({add.choose_neon: kernel, add.on_opencl: kernel})] if applies else []


@MISTAKES.add(
    "ties-away",
    "Halves round away from zero (C's round, TFLite), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def _ties_away(call: Call) -> list[Variant]:
    return under_rule(call, AWAY)


@MISTAKES.add(
    "ties-up",
    "Halves round up (add a half, then shift or floor), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule. In the fixed-point stage, take 1 from negative values before the shift.",
)
def _ties_up(call: Call) -> list[Variant]:
    return under_rule(call, UP)


@MISTAKES.add(
    "truncation",
    "A fraction is dropped, by a plain shift, a cast or an integer division, where the kernel rounds another way.",
    "Round as the kernel does. A shift floors; a cast and C's division go toward zero.",
)
def _truncation(call: Call) -> list[Variant]:
    return under_rule(call, FLOOR) + under_rule(call, ZERO)
