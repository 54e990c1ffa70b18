"""Lanes against the leftover. The formula and a worked example are in docs/course.md, lesson 7."""

import numpy as np
from exercise import check

import acl_ref as acl

x, quant = np.full(17, -5.0), acl.Quant("QASYMM8_SIGNED", 0.039215686, 23)
for element in (15, 16):
    print(acl.explain(acl.quantize, x, quant, at=element), end="\n\n" if element == 15 else "\n")


def leftover_elements(rows, columns):
    """Exercise: how many elements of a contiguous tensor does Neon's quantize give to its leftover loop?"""
    return rows * (columns % 16)


check(
    leftover_elements,
    lambda *shape: (acl.quantize(np.full(shape, -5.0), quant).data == -104).sum(),
    [(1, 17), (3, 6), (16, 1), (5, 31)],
)
