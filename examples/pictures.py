"""Draws the docs' pictures: python examples/pictures.py [FOLDER]. Needs the `plot` extra."""

import sys
from pathlib import Path

import numpy as np

import acl_ref as acl
from acl_ref.teaching import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
folder.mkdir(parents=True, exist_ok=True)

# Nineteen accumulators: one vector of sixteen, and three left over.
accumulators = np.arange(-2, 17) * 75
stage = {"stage": "quantize_down_fixedpoint", "multiplier": 1932735283, "shift": 2, "offset": 20}
trace = acl.explain(acl.output_stage, accumulators, "QASYMM8", **stage, at=5)
(folder / "lanes.svg").write_text(trace.svg(), encoding="utf-8")

# A convolution that pads with the byte 0, where it should pad with the zero point.
quant, rng = acl.Quant("QASYMM8", 0.05, 100), np.random.RandomState(0)
x = acl.QTensor(rng.randint(0, 256, (1, 20, 28, 3)), quant)
weights = acl.QTensor(rng.randint(0, 256, (4, 3, 3, 3)), acl.Quant("QASYMM8", 0.001, 128))
padded_with_raw_zero = acl.QTensor(np.pad(x.data, [(0, 0), (1, 1), (1, 1), (0, 0)]), quant)
diagnosis = acl.diagnose(acl.conv2d(padded_with_raw_zero, weights), acl.conv2d, x, weights, padding=1)

figures = {
    "staircase": plots.staircase(acl.Quant("QASYMM8", 0.25, 10)),
    "rounding_errors": plots.rounding_errors(*acl.quantize_multiplier(0.1875)),
    "mismatch_map": plots.mismatch_map(diagnosis),
}
for name, figure in figures.items():
    figure.savefig(folder / f"{name}.png", dpi=90)
print(f"Wrote {1 + len(figures)} pictures to {folder}")
