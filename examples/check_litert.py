"""Checks LiteRT's reference kernels against several targets, and names the differences.

Needs the `test` and `peers` extras.
"""

from acl_ref.backends import litert
from acl_ref.testing import Mismatch, check_backend

CHECKS = [
    ("conv2d", {"source_type": "QASYMM8_SIGNED", "target": "litert"}),
    ("fully_connected", {"source_type": "QASYMM8_SIGNED", "target": "litert"}),
    ("fully_connected", {"source_type": "QASYMM8_SIGNED", "target": "tflite-micro"}),
    ("dequantize", {"source_type": "QASYMM8", "data_type": "F32", "target": "neon"}),
    ("add", {"source_type": "QASYMM8_SIGNED", "target": "neon"}),
    ("pool2d", {"source_type": "QASYMM8", "kind": "avg", "quant": None, "layout": "NHWC", "target": "opencl"}),
    ("fully_connected", {"source_type": "QASYMM8", "target": "neon"}),
    ("conv2d", {"source_type": "QASYMM8", "target": "neon"}),
]

for operator, pins in CHECKS:
    title = f"{operator} on {pins['target']}"
    try:
        check_backend(getattr(litert, operator), operator, **pins)
        print(f"{title}: the same")
    except Mismatch as mismatch:
        cause = mismatch.causes[0] if mismatch.causes else "no known cause"
        print(f"{title}: {cause}; it equals {' and '.join(mismatch.targets) or 'no target'}")
