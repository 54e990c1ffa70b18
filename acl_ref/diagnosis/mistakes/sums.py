"""Mistakes in how products and windows are summed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...call import Call
from ...checks import FLOAT16, FLOAT64, Array
from ...engine import depthwise, pooling, products
from ...engine.blocks import Block
from ...engine.job import Job, Operands
from ...engine.products import Factor
from ...engine.windows import windows
from ...geometry import Window
from ...hooks import implementation
from ...kernel import Loop
from ..tolerance import bound_of, float_sum
from ..variants import Catalogue, Cause, Variant, with_kernel

MISTAKES = Catalogue()

_INT16_MIN, _INT16_MAX = -32768, 32767
_LONG_SUM = 32  # the fewest terms of a long sum, and the fewest long sums to judge a back end by
_VARIED = 8  # distinct values
_HALF_ROUNDOFF, _HALF_SMALLEST, _HALF_MAX = 2.0**-11, 2.0**-24, 65504


def _as_uint8(stored: Array) -> Array:
    """Stored bytes moved into uint8's range, as floats."""
    return np.asarray(stored.astype(np.float32) + 128 * (stored.dtype.kind == "i"))


def _as_int8(stored: Array) -> Array:
    """Stored bytes moved into int8's range, as floats."""
    return np.asarray(stored.astype(np.float32) - 128 * (stored.dtype.kind == "u"))


def _excess(pairs: Array) -> Array:
    """What saturating to int16 takes off each value."""
    return np.asarray(pairs - pairs.clip(np.float32(_INT16_MIN), np.float32(_INT16_MAX))).astype(np.int32)


def _dot_in_pairs(order: Array | slice, right_is_unsigned: bool, a: Factor, b: Factor) -> Array:
    """The matrix product, if each two neighbouring products are added in saturating int16.

    `order` is that in which the back end takes the products. One operand is made uint8, and the other int8.
    """
    as_left, as_right = (_as_int8, _as_uint8) if right_is_unsigned else (_as_uint8, _as_int8)
    left, right = as_left(a.stored[..., order]), as_right(b.stored[..., order, :])
    total = implementation(products.dot)(a, b)
    first, second = (slice(start, left.shape[-1] // 2 * 2, 2) for start in (0, 1))
    # Only a pair whose weights are large together can leave int16.
    risky = np.abs(left).max(initial=0) * np.abs(right[..., first, :] + right[..., second, :]) > _INT16_MAX
    for pair in np.flatnonzero(risky.any(axis=tuple(n for n in range(risky.ndim) if n != risky.ndim - 2))):
        both = slice(2 * pair, 2 * pair + 2)
        total = total - _excess(np.matmul(left[..., both], right[..., both, :]))
    return total


def _depthwise_in_pairs(right_is_unsigned: bool, pixels: Factor, window: Window, weights: Factor) -> Array:
    """A depthwise layer's sums, if the products of each two neighbouring taps are added in saturating int16."""
    as_left, as_right = (_as_int8, _as_uint8) if right_is_unsigned else (_as_uint8, _as_int8)
    total = implementation(depthwise.depthwise_sums)(pixels, window, weights)
    by_tap, factors = windows(as_left(pixels.stored), window), as_right(weights.stored)
    taps = list(np.ndindex(factors.shape[:2]))
    for pair in zip(taps[::2], taps[1::2], strict=False):
        first, second = (by_tap[:, :, :, row, column] * factors[row, column] for row, column in pair)
        total = total - _excess(first + second)
    return total


@MISTAKES.extend(
    Cause(
        "int16-pair-saturation",
        "Neighbouring uint8 * int8 products are added in saturating int16, as x86's pmaddubsw does.",
        "Widen to 16 bits before multiplying (pmaddwd), use VNNI, or keep weights within 7 bits.",
        intermittent=True,
    )
)
def int16_pair_saturation(call: Call) -> list[Variant]:
    """For sums of 8-bit products, the variants that add each two neighbouring products in saturating int16.

    They differ in which operand is the unsigned one and, for NCHW, in the order of the products.
    """

    def in_pairs(order: Array | slice, right_is_unsigned: bool = False) -> Variant:
        dot, sums = partial(_dot_in_pairs, order, right_is_unsigned), partial(_depthwise_in_pairs, right_is_unsigned)
        return Variant({products.dot: dot, depthwise.depthwise_sums: sums}, combines=not right_is_unsigned)

    plan = call.plan()
    if plan.accumulator is None or call.source.dtype.itemsize > 1:
        return []
    order: Array | slice = slice(None)
    variants = []
    if plan.layout == "NCHW" and not plan.transposed and plan.operands["weights"].data.ndim == 4:
        variants.append(in_pairs(order).named("along the rows of each channel"))
        depth, height, width = plan.operands["weights"].data.shape[1:]
        order = np.arange(depth * height * width).reshape(depth, -1).T.ravel()  # channels last
    return [
        in_pairs(order).named("in the usual order", "ONNX Runtime", "PyTorch"),
        in_pairs(order, right_is_unsigned=True).named("with the right operand as the unsigned one"),
        *variants,
    ]


def wrapping_at(bits: int, signed: bool = True) -> Callable[[Array], Array]:
    """A function that keeps only the low `bits` of integers."""
    lowest = -(2 ** (bits - 1)) * signed
    return lambda values: ((values.astype(np.int64) - lowest) % 2**bits + lowest).astype(
        np.promote_types(values.dtype, "i4")
    )


def saturating_at(bits: int) -> Callable[[Array], Array]:
    """A function that clamps integers to a signed range of so many bits."""
    return lambda values: values.astype(np.promote_types(values.dtype, "i4")).clip(
        -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    )


def _before_the_bias(narrow: Callable[[Array], Array]) -> Variant:
    """The variant that narrows a layer's sums, and then adds the bias in full width."""

    def rework(job: Job) -> Job:
        def load(block: Block, *inputs: Array) -> Operands:
            sums, *others = job.load(block, *inputs)
            return narrow(np.asarray(sums)), *others

        return job._replace(load=load)

    return Variant(rework=rework)


def _with_the_bias(narrow: Callable[[Array], Array]) -> Variant:
    """The variant that narrows a layer's sums after the bias has been added."""

    def narrowed(loop: Loop) -> Loop:
        return lambda sums, *others: loop(narrow(sums), *others)

    return with_kernel(lambda kernel: kernel.with_each_loop(narrowed))


@MISTAKES.add(
    "narrow-sum",
    "The sum is kept in too few bits.",
    "Sum 8-bit values in 32 bits, and the products of 16-bit values in 64.",
)
def narrow_sum(call: Call) -> list[Variant]:
    """For integer input, the variants whose sums wrap or saturate at 16 or 24 bits, or wrap at 32 if they have 64.

    A layer's sums are narrowed either before or after its bias is added.
    """
    accumulator = call.plan().accumulator
    if call.source.dtype.kind == "f":
        return []
    narrowings = {f"it wraps at {bits} bits": wrapping_at(bits) for bits in (16, 24)}
    narrowings |= {f"it saturates at {bits} bits": saturating_at(bits) for bits in (16, 24)}
    if accumulator is None:
        narrowings["it wraps at 16 bits, unsigned"] = wrapping_at(16, signed=False)
        return [Variant({pooling.window_sums: narrow}).named(how) for how, narrow in narrowings.items()]
    narrowings |= {"it wraps at 32 bits": wrapping_at(32)} if accumulator.itemsize > 4 else {}
    variants = [_with_the_bias(narrow).named(how) for how, narrow in narrowings.items()]
    before = [
        replace(_before_the_bias(narrow), changes=2).named(f"{how}, before the bias")
        for how, narrow in narrowings.items()
    ]
    return variants + before


@MISTAKES.extend(
    Cause(
        "half-precision-sum",
        "The sum is kept in half precision. From 2048 on, adding 1 changes nothing.",
        "Sum in float32, and round to half precision once.",
        native=True,
    )
)
def half_precision_sum(call: Call) -> list[Variant]:
    """For a sum of F16 values, the variant that allows any result which summing in half precision could give."""

    def edit(output: Array, actual: Array) -> Array:
        """Take the back end's value wherever a half-precision sum, in some order, could give it."""
        plan = call.plan()
        if (found := float_sum(call, plan)) is None or actual.shape != output.shape:
            return output
        value, magnitude = found.value.astype(FLOAT64), found.magnitude.astype(FLOAT64)
        terms = np.maximum(found.roundings, 1)
        # Roundings to either side mostly cancel. But terms of one sign stop counting once the sum dwarfs them.
        error = 3 * _HALF_ROUNDOFF * (np.sqrt(terms) * np.abs(value) + magnitude) + terms * _HALF_SMALLEST
        stalled = np.where(np.abs(value) > magnitude / 2, value * np.minimum(1024 / terms, 1), value)
        bound = bound_of(plan, np.minimum(value, stalled) - error, np.maximum(value, stalled) + error)
        # Long sums that nearly all equal the float32 ones were not kept in half precision.
        low, high = plan.result_range
        long = (terms >= _LONG_SUM) & (low < value) & (value < high)
        if np.count_nonzero(long) >= _LONG_SUM and np.mean((actual != output)[long]) < 0.1:
            return output
        # Nor did a back end sum anything, if it gives only zeros where the right values vary.
        if not actual.any() and np.unique(output).size >= _VARIED:
            return output
        overflowed = ~np.isfinite(actual) & (magnitude > _HALF_MAX)
        is_impossible = bound.excludes(actual) | (actual != actual.astype(FLOAT16))
        return np.where(is_impossible & ~overflowed, output, actual)

    sums_halves = call.source.dtype == FLOAT16 and call.definition.float_sum
    return [Variant(edits=(edit,), combines=False, fitted=True)] if sums_halves else []
