"""Mistakes of range and sign."""

from collections.abc import Callable

import numpy as np

from ... import neon, scalar
from ...checks import INT32, INT32_MIN, Array, Dtype
from ...engine import products
from ...engine.products import Factor
from ...formats import QTensor, Quant, zero_point
from ...steps import Function, implementation
from ...targets.common.sequences import Rounding, round_then_offset, vround_then_offset
from .. import roundings
from ..calls import Call
from ..variants import Catalogue, Variant, changing, swap

MISTAKES = Catalogue()


@MISTAKES.add(
    "wrap-instead-of-saturate",
    "Results outside the output type keep their low bits.",
    "Clamp to the type's range before narrowing.",
)
def wrap_instead_of_saturate(call: Call) -> list[Variant]:
    def narrow(v: Array, dtype: Dtype) -> Array:
        return v.astype(dtype)

    swaps: dict[Function, Function] = {
        neon.vqmovn: narrow,
        neon.vqmovun: narrow,
        neon.vqadd_narrow: lambda v, offset, dtype: narrow(v + offset, dtype),
        neon.vqrshrn: lambda v, shift, dtype: narrow(implementation(neon.vrshr)(v, shift), dtype),
        neon.vcvt: lambda v, dtype=INT32: narrow(as_on_arm(v), dtype),
    }
    return [Variant(swaps)]


def overflowing_quantize(lanes: Callable[[Array], Array], leftover: Callable[[Array], Array]) -> Variant:
    """Quantization whose conversion to int32 and addition of the offset do not saturate."""

    def converting_by(convert: Callable[[Array], Array]) -> Function:
        def replacement(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
            whole = np.where(np.abs(steps) < 2.0**30, rounding(steps), convert(steps))
            return scalar.saturate(whole + np.int32(offset), dtype)

        return replacement

    return Variant({vround_then_offset: converting_by(lanes), round_then_offset: converting_by(leftover)})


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
def int32_overflow(call: Call) -> list[Variant]:
    return [
        *(overflowing_quantize(convert, convert) for convert in (as_on_x86, as_on_arm, by_way_of_int64)),
        *swap(neon.vqrdmulh, lambda a, b: (a * np.asarray(b, np.int32) + (1 << 30)) >> 31),
        *swap(neon.vcvt, lambda v, dtype=INT32: as_on_x86(v).astype(dtype)),
    ]


@MISTAKES.add(
    "offset-sign",
    "A zero point is added where it should be subtracted, or the reverse.",
    "Subtract input zero points and add the output's. ACL's GEMMLowp adds all offsets, so negate zero points for it.",
)
def offset_sign(call: Call) -> list[Variant]:
    def negating(quants: list[Quant]) -> Variant:
        return Variant({zero_point: lambda quant: -quant.offset if any(quant is q for q in quants) else quant.offset})

    if "offset" in call:
        return [changing(offset=-call["offset"])] if call["offset"] not in (0, INT32_MIN) else []
    inputs = [t.quant for t in call.tensors.values() if isinstance(t, QTensor) and t.quant.offset]
    output = [call["quant"]] if call.get("quant") and call["quant"].offset else []
    groups = [
        inputs,
        *([[quant] for quant in inputs] if len(inputs) > 1 else []),
        output,
        inputs and output and inputs + output,
    ]
    return [negating(group) for group in groups if group]


def _saturating_pairs(a: Factor, b: Factor, a_shift: int, b_shift: int) -> Array:
    """What saturating each pair of uint8 * int8 products to int16 takes from the exact sums."""
    left, right = a.stored.astype(np.int32) + a_shift, b.stored.astype(np.int32) + b_shift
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
def int16_pair_saturation(call: Call) -> list[Variant]:
    def dot(a: Factor, b: Factor) -> Array:
        shifts = 128 * (a.stored.dtype.kind == "i"), -128 * (b.stored.dtype.kind == "u")
        return implementation(products.dot)(a, b) - _saturating_pairs(a, b, *shifts)

    return swap(products.dot, dot) if call.source.dtype.itemsize == 1 else []


@MISTAKES.add(
    "shift-sign",
    "The shift goes the wrong way: a positive one is to the right in ACL and to the left in TFLite.",
    "Negate the shift when you move it between the two.",
)
def shift_sign(call: Call) -> list[Variant]:
    opposite: dict[Function, Function] = {neon.vshr: implementation(neon.vshl), neon.vshl: implementation(neon.vshr)}
    return [roundings.rescale_shifting_the_other_way(), *[Variant(opposite)] * bool(np.any(call.get("shift")))]
