"""The mistakes that are particular to pool2d."""

from functools import partial

import numpy as np

from ....call import Call
from ....checks import Array
from ....engine.pooling import window_cells
from ....formats import offset_of
from ....targets.neon.pool2d import average
from ...roundings import AWAY, EVEN, float_to_integer, quotient
from ...variants import Catalogue, Variant, changing, swap
from .. import rounding
from .common import extend_rounding_rules

MISTAKES = Catalogue()


@MISTAKES.add(
    "padding-counted",
    "Averages at the border divide by the wrong count: padding is counted where it should be left out, or the reverse.",
    "Divide by the inputs in the window if exclude_padding is set, and count the padding too if it is not.",
)
def padding_counted(call: Call) -> list[Variant]:
    """For an average or L2 pool, the variants that divide by another count.

    One reverses `exclude_padding`. The others divide by the window's full size, where that can differ from the right
    count.
    """
    if call["kind"] not in ("avg", "l2"):
        return []
    padding_counts = changing(exclude_padding=False)
    whole_window = Variant({window_cells: lambda window, block, exclude_padding: window[0].size * window[1].size})
    variants = [changing(exclude_padding=not call["exclude_padding"])]
    if call["ceil_mode"]:
        variants.append((padding_counts & whole_window).named("the whole window counts, even beyond the padding"))
    if call["exclude_padding"] or call["ceil_mode"]:
        variants.append(whole_window.named("the sum of the stored inputs is divided by the whole window"))
    return variants


@MISTAKES.extend(rounding.single_rounding)
def average_not_rounded(call: Call) -> list[Variant]:
    """For a pool that requantizes, the variant that does not round the average before it is requantized."""
    requantizes = call.plan().parameters.requantizes
    return swap(average, lambda total, cells: (total / cells).astype(np.float32)) if requantizes else []


def _exact_average(rule: str) -> Variant:
    """The variant that divides each window's sum exactly, and rounds by `rule`."""
    return Variant({average: partial(quotient, rule)})


extend_rounding_rules(MISTAKES, lambda rule: _exact_average(rule) & float_to_integer(rule), _exact_average)


@MISTAKES.add(
    "offset-after-rounding",
    "The zero point is subtracted before the average is rounded and added after it, so ties go another way.",
    "Average the stored values as they are, and round that.",
)
def offset_after_rounding(call: Call) -> list[Variant]:
    """If the input has a zero point, the variants that round the average about it: with ties away, or to even."""
    zero_point = offset_of(call["x"])

    def centred(rule: str) -> Variant:
        def rounded(total: Array, cells: int | Array) -> Array:
            return np.asarray(quotient(rule, total - np.int64(zero_point) * cells, cells) + zero_point)

        return Variant({average: rounded}).unless(_exact_average(rule))

    if not zero_point:
        return []
    return [centred(AWAY).named("ties go away from the zero point", "TOSA"), centred(EVEN).named("ties go to even")]
