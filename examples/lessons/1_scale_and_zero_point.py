"""Scale and zero point. The formula and a worked example are in docs/course.md, lesson 1."""

from exercise import check

import acl_ref as acl

quant = acl.Quant("QASYMM8", scale=0.25, offset=10)
reals = [-3.0, -2.5, 0.0, 0.3, 1.125, 61.25, 70.0]
stored = acl.quantize(reals, quant)
for real, value, back in zip(reals, stored.data, acl.dequantize(stored), strict=True):
    print(f"{real:7} is stored as {value:3} and read back as {back}")


def quantize(real, scale, offset):
    """Exercise: make this right for every real."""
    return round(real / scale) + offset


check(
    quantize,
    lambda real, scale, offset: acl.quantize(real, acl.Quant("QASYMM8", scale, offset)).data,
    [(n / 8, 0.25, 10) for n in range(0, 600, 7)] + [(-9.0, 0.25, 10)],
)
