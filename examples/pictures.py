"""Draws the three kinds of picture into a folder: python examples/pictures.py FOLDER. Needs the `plot` extra."""

import sys
from pathlib import Path

import numpy as np

import acl_ref as acl
from acl_ref.teaching import plots

quant, rng = acl.Quant("QASYMM8", 0.05, 100), np.random.RandomState(0)
x = acl.QTensor(rng.randint(0, 256, (1, 20, 28, 3)), quant)
weights = acl.QTensor(rng.randint(0, 256, (4, 3, 3, 3)), acl.Quant("QASYMM8", 0.001, 128))
padded_with_raw_zero = acl.QTensor(np.pad(x.data, [(0, 0), (1, 1), (1, 1), (0, 0)]), quant)
diagnosis = acl.diagnose(acl.conv2d(padded_with_raw_zero, weights), acl.conv2d, x, weights, padding=1)

figures = {
    "staircase": plots.staircase(acl.Quant("QASYMM8", 0.25, 4), -2, 2),
    "rounding_errors": plots.rounding_errors(*acl.quantize_multiplier(0.1875)),
    "mismatch_map": plots.mismatch_map(diagnosis),
}
for name, figure in figures.items():
    figure.savefig(Path(sys.argv[1], f"{name}.png"), dpi=90)
