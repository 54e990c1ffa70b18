"""Why real zero must be exact. The formula and a worked example are in docs/course.md, lesson 2."""

import numpy as np
from exercise import check

import acl_ref as acl

low, high = -1.0, 3.3
scale = (high - low) / 255
ideal = -low / scale
quant = acl.Quant("QASYMM8", scale, round(ideal))
print(f"for the range {low} to {high}, real 0 falls at {ideal:.3f}")

zeros = np.zeros(1000)  # padding, or what a ReLU left
unaligned = np.round(zeros / scale + ideal) * scale + low
print(f"keeping the range exact, 1000 zeros add up to {unaligned.sum():.2f}")
print(f"with the zero point {quant.offset}, they add up to {acl.dequantize(acl.quantize(zeros, quant)).sum():.2f}")


def choose(low, high):
    """Exercise: (scale, zero point) for uint8. The zero point must itself be a uint8."""
    scale = (high - low) / 255
    return scale, round(-low / scale)


ANSWERS = {(-55.0, 200.0): (1.0, 55), (10.0, 510.0): (2.0, 0), (-127.5, -3.0): (0.5, 255)}
check(choose, lambda *bounds: ANSWERS[bounds], list(ANSWERS))
