"""The mistakes that are particular to quantize."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .... import dispatch
from ....call import Call
from ....checks import Array
from ....formats import ASYMMETRIC_TYPES
from ....kernel import LANES, Kernel
from ....parameters.conversions import Requantization
from ....targets.common.sequences import narrow_to, scale_pair
from ....targets.neon import quantize as kernels
from ....targets.target import Entry
from ...variants import Catalogue, Variant, is_quantized
from .. import rounding
from ..rounding import ALWAYS_DIVIDING, ALWAYS_MULTIPLYING, OFFSET_FIRST

MISTAKES = Catalogue()


@MISTAKES.extend(rounding.offset_before_rounding)
def offset_first_in_one_loop(call: Call) -> list[Variant]:
    """For float input, the variants that add the zero point before rounding, and treat every element alike.

    Such code mostly has one loop, so it either divides by the scale everywhere or multiplies by its reciprocal
    everywhere.
    """
    loops = () if is_quantized(call) else (ALWAYS_DIVIDING, ALWAYS_MULTIPLYING)
    return [(OFFSET_FIRST & loop).unless(loop) for loop in loops]


@MISTAKES.add(
    "truncated-offset",
    "Both zero points are folded into one truncated integer, out_offset - int(in_offset * in_scale / out_scale).",
    "Keep the folded offset's fraction, or subtract the input's zero point before you rescale.",
)
def truncated_offset(call: Call) -> list[Variant]:
    """For a requantization to an asymmetric type, the variants that fold both zero points into a truncated integer.

    They differ in whether that integer is added before or after rounding, and in whether they divide or multiply.
    """

    def folded(p: Requantization) -> tuple[np.float32, int]:
        source_scale, out_scale = scale_pair(p.source, p.out)
        return out_scale / source_scale, p.out.offset - int(np.float32(p.source.offset) * source_scale / out_scale)

    def after_rounding(entry: Entry, p: Requantization) -> Kernel:
        kernel = kernels.with_integer_offset("requantize", *folded(p), entry.out.dtype)
        return kernel if entry.build(p).lanes > 1 else kernel.all_scalar()

    def old_neon(entry: Entry, p: Requantization) -> Kernel:
        """The kernel of ACL up to 2021. Its lanes added the offset before rounding, and its leftover loop after."""
        return replace(after_rounding(entry, p), body=kernels.with_float_offset(narrow_to(entry.out), p).body)

    if not is_quantized(call) or call["quant"].data_type not in ASYMMETRIC_TYPES:
        return []
    fold = Variant({kernels.folded: folded, kernels.folded_to_integer: folded})
    after = Variant({dispatch.build: after_rounding})
    variants = [fold, after, fold & Variant({dispatch.build: old_neon}), after & ALWAYS_DIVIDING]
    source = call["x"].quant
    has_fraction = np.any(np.float32(source.offset) * source.scale / call["quant"].scale % 1)
    return variants if has_fraction else [variant.idle() for variant in variants]


@MISTAKES.add(
    "leftover-placement",
    "Lanes multiply and the leftover divides, but the leftover ends each row, or each thread's share, not the tensor.",
    "Treat a contiguous tensor as one row, and run ACL on one thread.",
)
def leftover_placement(call: Call) -> list[Variant]:
    """For a 16-lane kernel, the variants whose leftover loop ends each row, or each of two threads' shares.

    That shows because the lanes multiply by the scale's reciprocal, and the leftover loop divides.
    """

    def placed(in_lanes: Callable[[tuple[int, ...]], Array]) -> Variant:
        """The variant in which `in_lanes(shape)` marks the elements that whole vectors compute."""

        def edit(lanes: Array, actual: Array) -> Array:
            return np.where(in_lanes(lanes.shape), lanes, ALWAYS_DIVIDING.output(call))

        return Variant(ALWAYS_MULTIPLYING.swaps, edits=(edit,)).unless(ALWAYS_MULTIPLYING, ALWAYS_DIVIDING)

    def by_row(shape: tuple[int, ...]) -> Array:
        return np.arange(shape[-1]) < shape[-1] // LANES * LANES

    def by_thread(shape: tuple[int, ...]) -> Array:
        halves = np.array_split(np.empty(int(np.prod(shape)), bool), 2)
        return np.concatenate([by_row(half.shape) for half in halves]).reshape(shape)

    applies = call.plan().job_at(())[0].kernel.lanes == LANES and np.size(call["x"]) > LANES
    return [placed(by_row), placed(by_thread)] if applies else []
