"""Mistakes in what is computed, and where."""

from collections.abc import Callable

import numpy as np

from ... import neon
from ...checks import Array
from ...engine import pooling, windows
from ...kernel import LANES
from ...targets import TARGETS
from ..calls import Call
from ..variants import Catalogue, Variant, changing, swap

MISTAKES = Catalogue()
RAW_ZERO_PADDING = Variant({windows.padding_value: lambda quant: 0})


@MISTAKES.add(
    "padding-not-zero-point",
    "Padded or inserted positions hold raw 0, which is not real 0.",
    "Fill them with the input's zero point; for max pooling, leave them out.",
)
def padding_not_zero_point(call: Call) -> list[Variant]:
    return [RAW_ZERO_PADDING, *swap(pooling.never_largest, lambda quant: 0)]


@MISTAKES.add("bias-dropped", "The bias is not added.", "Add it to the int32 sum, before rescaling.")
def bias_dropped(call: Call) -> list[Variant]:
    return [] if call.get("bias") is None else [changing(bias=None)]


@MISTAKES.add(
    "bounds-ignored",
    "The bounds, or the fused activation, are not applied.",
    "Clamp to them after adding the output's zero point.",
)
def bounds_ignored(call: Call) -> list[Variant]:
    return swap(neon.vclamp, lambda v, low, high: v)


@MISTAKES.add(
    "other-target",
    "The output is what another target gives.",
    "Pass that target, if it is the one you mean to match.",
)
def other_target(call: Call) -> list[Variant]:
    return [changing(target=target) for target in TARGETS if target != call["target"]]


@MISTAKES.add(
    "leftover-skipped",
    "The last width % 16 outputs are never written.",
    "Add a scalar loop, or a partial vector, for what is left after the whole vectors.",
)
def leftover_skipped(call: Call) -> list[Variant]:
    def unwritten(rows: Callable[[Array], Array]) -> Variant:
        def edit(output: Array, actual: Array) -> Array:
            if output.shape != actual.shape:
                return output
            right, theirs = rows(output), rows(actual)
            tail = (..., slice(right.shape[-1] // LANES * LANES, None))
            far_off = np.abs(theirs[tail].astype(np.float64) - right[tail]) > (right.dtype.kind != "f")
            telling = far_off.any() and right.size > 1  # a lone value is always "all the same"
            filled = (theirs[tail] == theirs[tail].flat[:1]).all() and (telling or not theirs[tail].any())
            # Memory that was never filled holds anything, but hardly ever the right value.
            if not (filled or (right.shape[-1] > LANES and far_off.size >= 8 and far_off.mean() > 0.85)):
                return output
            return np.concatenate([right[..., : tail[1].start], theirs[tail]], -1).reshape(output.shape)

        return Variant(edits=(edit,))

    return [unwritten(np.atleast_1d), unwritten(np.ravel)]
