"""Mistakes of range and sign."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import neon
from ...checks import INT32_MIN, Array, Dtype
from ...formats import QTensor
from ...kernels import accumulate, quantize
from ...kernels.accumulate import Factor
from ...steps import Function, implementation
from .. import roundings
from ..calls import Call
from ..roundings import has_fixed_point_stage
from ..terms import WEIGHTED
from ..variants import Catalogue, Variant, changing, is_quantized, swap

MISTAKES = Catalogue()


@MISTAKES.add(
    "wrap-instead-of-saturate",
    "Results outside the output type keep their low bits.",
    "Clamp to the type's range before narrowing.",
)
def _wrap(call: Call) -> list[Variant]:
    def narrow(v: Array, dtype: Dtype, out: Array | None = None) -> Array:
        return v.astype(dtype)

    swaps: dict[Function, Function] = {
        neon.vqmovn: narrow,
        neon.vqmovun: narrow,
        neon.vqadd_narrow: lambda v, offset, dtype, out=None: narrow(v + offset, dtype),
        neon.vqrshrn: lambda v, shift, dtype: narrow(implementation(neon.vrshr)(v, shift), dtype),
    }
    if call.operator == "depth_convert":
        swaps[neon.vcvt] = lambda v, dtype=neon.INT32, out=None: narrow(as_on_arm(v), dtype)
    narrows = call.operator in ("output_stage", "quantize", "depth_convert") or is_quantized(call)
    return [Variant(swaps)] if narrows and call.operator not in ("dequantize", "upsample2d", "matmul") else []


def overflowing_quantize(lanes: Callable[[Array], Array], leftover: Callable[[Array], Array]) -> Variant:
    """Quantization whose conversion to int32 and addition of the offset do not saturate."""

    def round_then_offset(steps: Array, offset: int, dtype: Dtype, rounding: Function, add: Function, _: Any) -> Array:
        convert = lanes if add is neon.vqadd_narrow else leftover
        whole = np.where(np.abs(steps) < 2.0**30, rounding(steps), convert(steps))
        return neon.vqmovn(whole + np.int32(offset), dtype)

    return Variant({quantize.round_then_offset: round_then_offset})


def as_on_arm(v: Array) -> Array:
    return implementation(neon.vcvt)(v)


def as_on_x86(v: Array) -> Array:
    return np.where(np.abs(v) < 2.0**31, as_on_arm(v), np.int32(INT32_MIN))


def by_way_of_int64(v: Array) -> Array:
    """Saturated to 64 bits, of which the low 32 are kept."""
    low_bits = np.fmod(np.where(np.abs(v) < 2.0**63, v, 0).astype(np.float64), 2.0**32).astype(np.int64)
    return np.where(v >= 2.0**63, -1, low_bits).astype(np.int32)


@MISTAKES.add(
    "int32-overflow",
    "An intermediate value leaves int32 before it is saturated.",
    "Clamp floats before converting them to integers, and keep the fixed-point product in 64 bits.",
)
def _overflow(call: Call) -> list[Variant]:
    if call.operator == "quantize":
        return [overflowing_quantize(convert, convert) for convert in (as_on_x86, as_on_arm, by_way_of_int64)]
    if has_fixed_point_stage(call):
        return swap(neon.vqrdmulh, lambda a, b: (a * np.asarray(b, np.int32) + (1 << 30)) >> 31)
    if call.operator == "depth_convert" and np.asarray(call["x"]).dtype.kind == "f":
        return swap(neon.vcvt, lambda v, dtype=neon.INT32, out=None: as_on_x86(v).astype(dtype))
    return []


@MISTAKES.add(
    "offset-sign",
    "A zero point is added where it should be subtracted, or the reverse.",
    "Subtract input zero points and add the output's. ACL's GEMMLowp adds all offsets, so negate zero points for it.",
)
def _offset_sign(call: Call) -> list[Variant]:
    def negating(quants: list[Any]) -> Variant:
        return Variant(
            {quantize.zero_point: lambda quant: -quant.offset if any(quant is q for q in quants) else quant.offset}
        )

    if call.operator == "output_stage":
        return [changing(offset=-call["offset"])] if call["offset"] not in (0, INT32_MIN) else []
    if call.operator in ("upsample2d", "softmax", "depth_convert"):
        return []
    inputs = [t.quant for t in call.tensors.values() if isinstance(t, QTensor) and t.quant.offset]
    output = [call["quant"]] if call["quant"] and call["quant"].offset else []
    groups = [
        inputs,
        *([[quant] for quant in inputs] if len(inputs) > 1 else []),
        output,
        inputs and output and inputs + output,
    ]
    return [negating(group) for group in groups if group]


def _saturating_pairs(a: Factor, b: Factor, a_shift: int, b_shift: int) -> Array:
    """What saturating each pair of uint8 * int8 products to int16 takes from the exact sums."""
    left, right = a.raw.astype(np.int32) + a_shift, b.raw.astype(np.int32) + b_shift
    first, second = (slice(start, left.shape[-1] // 2 * 2, 2) for start in (0, 1))
    lost = np.zeros(np.matmul(left[..., :0], right[..., :0, :]).shape, np.int32)
    # Only a pair whose weights are large together can leave int16.
    risky = 255 * np.abs(right[..., first, :] + right[..., second, :]) > 32767
    for pair in np.flatnonzero(risky.any(axis=tuple(n for n in range(risky.ndim) if n != risky.ndim - 2))):
        both = slice(2 * pair, 2 * pair + 2)
        total = np.matmul(left[..., both].astype(np.float32), right[..., both, :].astype(np.float32))
        total -= total.clip(np.float32(-32768), np.float32(32767))
        lost += total.astype(np.int32)
    return lost


@MISTAKES.add(
    "int16-pair-saturation",
    "Neighbouring uint8 * int8 products are added in saturating int16, as x86's pmaddubsw does.",
    "Widen to 16 bits before multiplying (pmaddwd), use VNNI, or keep weights within 7 bits.",
)
def _pair_saturation(call: Call) -> list[Variant]:
    def dot(a: Factor, b: Factor) -> Array:
        shifts = 128 * (a.raw.dtype.kind == "i"), -128 * (b.raw.dtype.kind == "u")
        return implementation(accumulate.dot)(a, b) - _saturating_pairs(a, b, *shifts)

    applies = call.operator in WEIGHTED and call.operator != "depthwise_conv2d" and is_quantized(call)
    return swap(accumulate.dot, dot) if applies else []


@MISTAKES.add(
    "shift-sign",
    "The shift goes the wrong way: a positive one is to the right in ACL and to the left in TFLite.",
    "Negate the shift when you move it between the two.",
)
def _shift_sign(call: Call) -> list[Variant]:
    if has_fixed_point_stage(call):
        return [roundings.rescale_shifting_the_other_way()]
    opposite: dict[Function, Function] = {neon.vshr: implementation(neon.vshl), neon.vshl: implementation(neon.vshr)}
    return [Variant(opposite)] if call["shift"] else []
