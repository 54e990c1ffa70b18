"""From matmul to int32. The formula and a worked example are in docs/course.md, lesson 3."""

from exercise import check

import acl_ref as acl

a = acl.quantize([[0.5, -1.0, 2.0]], acl.Quant("QASYMM8", 0.5, 3))
b = acl.quantize([[1.0], [0.25], [-0.75]], acl.Quant("QASYMM8", 0.25, 5))
print(acl.explain(acl.matmul, a, b))
print("in real units:", acl.matmul(a, b).item() * 0.5 * 0.25)


def dot(a, b, a_zero, b_zero):
    """Exercise: fast kernels multiply the stored values, and correct for the zero points afterwards. Finish that."""
    return sum(x * y for x, y in zip(a, b, strict=True)) - b_zero * sum(a) - a_zero * sum(b)


def reference(a, b, a_zero, b_zero):
    row, column = (
        acl.QTensor([a], acl.Quant("QASYMM8", 1, a_zero)),
        acl.QTensor([[y] for y in b], acl.Quant("QASYMM8", 1, b_zero)),
    )
    return acl.matmul(row, column).item()


check(dot, reference, [([4, 1, 7], [9, 6, 2], 3, 5), ([255, 0], [1, 200], 128, 7), ([10], [20], 0, 5)])
