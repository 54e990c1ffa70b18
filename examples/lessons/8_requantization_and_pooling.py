"""Requantization and pooling. The formula and a worked example are in docs/course.md, lesson 8."""

import numpy as np
from exercise import check

import acl_ref as acl

source, finer = acl.Quant("QASYMM8", 0.5, 1), acl.Quant("QASYMM8", 0.2, 10)


def average(values, layout, **options):
    image = acl.QTensor(np.reshape(values, (1, 1, 2, 2) if layout == "NCHW" else (1, 2, 2, 1)), source)
    return acl.explain(acl.pool2d, image, "avg", layout=layout, **options)


for target in ("neon", "opencl"):
    for layout in ("NHWC", "NCHW"):
        same, moved = (average([1, 2, 2, 2], layout, target=target, quant=quant) for quant in (source, finer))
        print(f"{target:6} {layout}: {same.result}, requantized {moved.result}")
print(f"exact: {float(same.exact)}, requantized {float(moved.exact):.3f}")


def neon_nchw_average(values):
    """Exercise: Neon's NCHW kernel for 2x2 windows, without requantization."""
    return round(sum(values) / 4)


check(
    neon_nchw_average,
    lambda values: average(values, "NCHW").result,
    [([4, 4, 4, 5],), ([1, 2, 2, 2],), ([0, 9, 255, 6],)],
)
