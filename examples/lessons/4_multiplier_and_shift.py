"""A real multiplier as an integer and a shift. The formula and a worked example are in docs/course.md, lesson 4."""

import math

from exercise import check

import acl_ref as acl

for real in (0.75, 0.1, 0.0014, 6.0):
    multiplier, shift = acl.quantize_multiplier(real)
    print(f"{real:6} is {multiplier} / 2**31 / 2**{shift:<2} = {multiplier / 2**31 / 2**shift:.12g}")


def split(real):
    """Exercise: (multiplier, shift) as ACL has them. This is how TFLite does."""
    fraction, exponent = math.frexp(real)
    return round(fraction * 2**31), exponent


check(split, acl.quantize_multiplier, [(0.75,), (0.15625,), (6.0,), (3 / 1024,)])
