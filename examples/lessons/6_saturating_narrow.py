"""Saturating narrow. The formula and a worked example are in docs/course.md, lesson 6."""

import numpy as np
from exercise import check

import acl_ref as acl

acc = np.arange(-4, 12) * 230
print(
    acl.explain(
        acl.output_stage, acc, "QASYMM8", stage="quantize_down", multiplier=1, shift=3, max_bound=240
    ).registers()
)


def to_int8(x):
    """Exercise: saturate instead of keeping the low byte."""
    return (x + 128) % 256 - 128


check(to_int8, lambda x: acl.depth_convert(x, "S8"), [(x,) for x in (5, -128, 127, 128, -129, 70000)])
