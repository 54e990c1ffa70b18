"""The mistakes that are particular to pool2d."""

from functools import partial

import numpy as np

from ....call import Call
from ....targets.neon.pool2d import average
from ...roundings import float_to_integer, quotient
from ...variants import Catalogue, Variant, changing, swap
from .. import rounding
from .common import as_floats, extend_tie_rules

MISTAKES = Catalogue()


@MISTAKES.add(
    "padding-counted",
    "Averages at the border divide by the wrong count: padding is counted where it should be left out, or the reverse.",
    "Divide by the inputs in the window if exclude_padding is set, and count the padding too if it is not.",
)
def padding_counted(call: Call) -> list[Variant]:
    return [changing(exclude_padding=not call["exclude_padding"])] if call["kind"] in ("avg", "l2") else []


@MISTAKES.extend(rounding.single_rounding)
def average_not_rounded(call: Call) -> list[Variant]:
    requantizes = call.plan().parameters.requantizes
    return swap(average, lambda total, cells: (total / cells).astype(np.float32)) if requantizes else []


def _under_rule(rule: str) -> list[Variant]:
    exact_average = Variant({average: partial(quotient, rule)})
    return [exact_average & float_to_integer(rule), exact_average]


MISTAKES.extend(rounding.float32_rescale)(as_floats)
extend_tie_rules(MISTAKES, _under_rule)
