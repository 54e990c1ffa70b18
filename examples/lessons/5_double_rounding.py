"""Double rounding. The formula and a worked example are in docs/course.md, lesson 5."""

from exercise import check

import acl_ref as acl

FIXED = "quantize_down_fixedpoint"
print(acl.explain(acl.output_stage, [7984], "QASYMM8", stage=FIXED, multiplier=1583594044, shift=9))


def rescale(x, multiplier, shift):
    """Exercise: round twice, as ACL does. Mind the negative ties."""
    return (x * multiplier + 2 ** (30 + shift)) >> (31 + shift)


def reference(x, multiplier, shift):
    return acl.output_stage(x, "QSYMM16", stage=FIXED, multiplier=multiplier, shift=shift)


check(rescale, reference, [(7984, 1583594044, 9)] + [(x, 2**30, shift) for shift in (0, 1, 2) for x in range(-20, 21)])
