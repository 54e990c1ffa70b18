"""Deconvolution and the zero point. The formula and a worked example are in docs/course.md, lesson 9."""

import numpy as np
from exercise import check

import acl_ref as acl

quant = acl.Quant("QASYMM8", 1, 100)
x = acl.QTensor(np.reshape([101, 102, 103, 104], (1, 2, 2, 1)), quant)
weights = acl.QTensor(np.arange(1, 10).reshape(1, 3, 3, 1), acl.Quant("QASYMM8", 1))
print(acl.explain(acl.deconv2d, x, weights, stride=2, at=(0, 1, 2, 0)))


def upsample(values, stride, zero_point):
    """Exercise: spread a row of stored values `stride` apart."""
    row = [0] * ((len(values) - 1) * stride + 1)
    row[::stride] = values
    return row


def reference(values, stride, zero_point):
    row = acl.QTensor(np.reshape(values, (1, 1, -1, 1)), acl.Quant("QASYMM8", 1, zero_point))
    return acl.upsample2d(row, stride).data.ravel().tolist()


check(upsample, reference, [([7, 8], 2, 0), ([101, 102], 2, 100), ([1, 2, 3], 3, 255)])
