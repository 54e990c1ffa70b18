"""Mistakes of range and sign."""

from collections.abc import Callable

import numpy as np

from ... import scalar, simd
from ...call import Call
from ...checks import INT32, INT32_MIN, Array, Dtype
from ...hooks import Function, implementation
from ...targets.common.sequences import Rounding, round_then_offset, vround_then_offset
from ...targets.neon.layers import clamp_then_narrow
from .. import roundings
from ..variants import Catalogue, Swaps, Variant, swap

MISTAKES = Catalogue()


@MISTAKES.add(
    "wrap-instead-of-saturate",
    "Results outside the output type keep their low bits.",
    "Clamp to the type's range before narrowing.",
)
def wrap_instead_of_saturate(call: Call) -> list[Variant]:
    """The variants that keep a result's low bits: in every narrowing, or in the cast that ends a quantization."""

    def narrow(v: Array, dtype: Dtype) -> Array:
        return v.astype(dtype)

    swaps: dict[Function, Function] = {
        simd.vqmovn: narrow,
        simd.vqmovun: narrow,
        clamp_then_narrow: lambda v, low, high, dtype, _: simd.vclamp(narrow(v, dtype), low, high),
        simd.vqadd_narrow: lambda v, offset, dtype: narrow(v + offset, dtype),
        simd.vqrshrn: lambda v, shift, dtype: narrow(implementation(simd.vrshr)(v, shift), dtype),
        simd.vcvt: lambda v, dtype=INT32: narrow(as_on_arm(v), dtype),
    }

    def cast_after_the_offset(convert: Callable[[Array], Array]) -> Variant:
        """The variant that adds the offset and casts. `convert` says what a float beyond int32 becomes."""

        def replacement(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
            return narrow(np.where(np.abs(steps) < 2.0**30, rounding(steps) + offset, convert(steps + offset)), dtype)

        return Variant({vround_then_offset: replacement})

    return [Variant(swaps), *map(cast_after_the_offset, (as_on_x86, as_on_arm, by_way_of_int64))]


def overflowing_quantize(lanes: Callable[[Array], Array], leftover: Callable[[Array], Array]) -> Variant:
    """The variant of quantization whose addition of the offset does not saturate.

    `lanes` and `leftover` say what each loop's conversion to int32 gives for a float that is too large.
    """

    def converting_by(convert: Callable[[Array], Array]) -> Function:
        def replacement(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
            whole = np.where(np.abs(steps) < 2.0**30, rounding(steps), convert(steps))
            return scalar.saturate(whole + np.int32(offset), dtype)

        return replacement

    return Variant({vround_then_offset: converting_by(lanes), round_then_offset: converting_by(leftover)})


def as_on_arm(v: Array) -> Array:
    """Cast floats to int32 as an Arm processor does: it saturates, and NaN gives 0."""
    return implementation(simd.vcvt)(v)


def as_on_x86(v: Array) -> Array:
    """Cast floats to int32 as an x86 processor does: NaN, and any value out of range, give the lowest int32."""
    return np.where(np.abs(v) < 2.0**31, as_on_arm(v), np.int32(INT32_MIN))


def by_way_of_int64(v: Array) -> Array:
    """Cast floats to int32 by saturating them to int64, and keeping the low 32 bits."""
    low_bits = np.fmod(np.where(np.abs(v) < 2.0**63, v, 0).astype(np.float64), 2.0**32).astype(np.int64)
    return np.where(v >= 2.0**63, -1, low_bits).astype(np.int32)


@MISTAKES.add(
    "int32-overflow",
    "An intermediate value leaves int32 before it is saturated.",
    "Clamp floats before converting them to integers, and keep the fixed-point product in 64 bits.",
)
def int32_overflow(call: Call) -> list[Variant]:
    """The variants that overflow int32: in adding the zero point, in the high multiply, or in a cast from float."""

    def cast(convert: Callable[[Array], Array]) -> Variant:
        return Variant({simd.vcvt: lambda v, dtype=INT32: convert(v).astype(dtype)})

    return [
        *(overflowing_quantize(convert, convert) for convert in (as_on_x86, as_on_arm, by_way_of_int64)),
        *swap(simd.vqrdmulh, lambda a, b: (a * np.asarray(b, np.int32) + (1 << 30)) >> 31),
        cast(as_on_x86).unless(cast(as_on_arm)),
    ]


@MISTAKES.add(
    "shift-sign",
    "The shift goes the wrong way: a positive one is to the right in acl_ref, and to the left in TFLite's own code.",
    "Negate the shift when you move it between the two conventions.",
)
def shift_sign(call: Call) -> list[Variant]:
    """The variants that shift the other way: in the fixed-point rescale and, if the call has a shift, everywhere."""
    opposite: dict[Function, Function] = {simd.vshr: implementation(simd.vshl), simd.vshl: implementation(simd.vshr)}
    in_the_rescale = roundings.rescale_with(lambda multiplier, shift: (multiplier, -shift))
    return [in_the_rescale, Variant(opposite)] if np.any(call.get("shift")) else [in_the_rescale]


def _unsigned_shift(v: Array, shift: simd.Shift) -> Array:
    """Shift right, filling with zeros even where the value is negative."""
    unsigned = np.dtype(f"u{v.itemsize}")
    return np.asarray(v.view(unsigned) >> np.asarray(shift).astype(unsigned)).view(v.dtype)


@MISTAKES.add(
    "logical-shift",
    "A negative value is shifted right as if it were unsigned, which makes it large and positive.",
    "Shift a signed type: in Verilog, >>> on a signed operand.",
)
def logical_shift(call: Call) -> list[Variant]:
    """The variants whose right shifts fill with zeros, for each way in which a back end may round such a shift."""

    def roundings_of(shift_right: Function) -> list[Swaps]:
        """The ways to build the kernel's shifts on `shift_right`: rounding after it, before it, or not at all."""

        def rounded_after(instruction: Function) -> Function:
            return lambda v, shift: shift_right(v, shift) + (implementation(instruction)(v, shift) - (v >> shift))

        def half_added_first(v: Array, shift: simd.Shift) -> Array:
            return np.asarray(shift_right(v + ((np.int64(1) << shift) >> 1).astype(v.dtype), shift))

        rounding_shifts = simd.vrshr, simd.vrshr_away
        return [
            {simd.vshr: shift_right} | {instruction: rounded_after(instruction) for instruction in rounding_shifts},
            dict.fromkeys(rounding_shifts, half_added_first),
            dict.fromkeys(rounding_shifts, shift_right),
        ]

    def without_later_overflow(v: Array, shift: simd.Shift) -> Array:
        """A logical shift, capped so that adding the offset cannot wrap, as if the back end added it in 64 bits."""
        shifted = _unsigned_shift(v, shift)
        return np.where(v < 0, np.minimum(shifted, np.iinfo(v.dtype).max // 2), shifted)

    return [
        Variant(logical).unless(Variant(arithmetic))
        for shift_right in (_unsigned_shift, without_later_overflow)
        for logical, arithmetic in zip(roundings_of(shift_right), roundings_of(np.right_shift), strict=True)
    ]
