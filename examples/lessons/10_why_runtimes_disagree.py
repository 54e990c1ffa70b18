"""Why correct runtimes disagree. The formula and a worked example are in docs/course.md, lesson 10."""

from exercise import check

import acl_ref as acl

unit = acl.Quant("QASYMM8_SIGNED", 1)
print(acl.explain(acl.quantize, [2.5], unit, target="all"), end="\n\n")

x, weights = acl.QTensor([[5]], unit), acl.QTensor([[1]], unit)
print(acl.explain(acl.fully_connected, x, weights, quant=acl.Quant("QASYMM8_SIGNED", 4), target="all"))


def to_integer(target, real):
    """Exercise: quantize with scale 1 and zero point 0, as "neon", "litert" and "armv7" each do."""
    return round(real)


check(
    to_integer,
    lambda target, real: acl.quantize([real], unit, target=target).data[0],
    [(target, n / 4) for target in ("neon", "litert", "armv7") for n in range(-12, 13)],
)
