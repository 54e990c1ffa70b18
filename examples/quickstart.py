"""Quantize, run a layer, and find out why another kernel is one off."""

import numpy as np

import acl_ref as acl

x = acl.quantize([[0.5, -1.25, 2.0]], acl.Quant("QASYMM8", scale=0.05, offset=128))
weights = acl.quantize([[1.0, 0.5, -0.25], [0.1, 0.2, 0.3]], acl.Quant("QASYMM8", scale=0.01, offset=128))
y = acl.fully_connected(x, weights, quant=acl.Quant("QASYMM8", scale=0.02, offset=100))
print("stored:", y.data, "real:", acl.dequantize(y))

# A kernel that rounds the exact product once, where the library rounds twice.
acc = np.arange(7900, 40000, 7)
theirs = ((acc * 1583594044 + 2**39) >> 40).astype(np.uint8)
stage = {"stage": "quantize_down_fixedpoint", "multiplier": 1583594044, "shift": 9}
diagnosis = acl.diagnose(theirs, acl.output_stage, acc, "QASYMM8", **stage)
print(f"{diagnosis.count} of {acc.size} outputs differ; likeliest cause: {diagnosis.causes[0]}\n")

print(acl.explain(acl.output_stage, acc, "QASYMM8", **stage, at=diagnosis.mismatches.first[0].at))
