"""Checks LiteRT's reference kernels against ACL, and names the differences. Needs the `test` and `peers` extras."""

from acl_ref.backends import litert
from acl_ref.testing import Mismatch, check_backend

CHECKS = [
    ("dequantize", {"source_type": "QASYMM8", "data_type": "F32"}),
    ("quantize", {"source_type": "F32", "data_type": "QASYMM8", "target": "opencl"}),
    ("add", {"source_type": "QASYMM8_SIGNED"}),
    ("pool2d", {"source_type": "QASYMM8", "kind": "avg", "quant": None, "layout": "NHWC", "target": "opencl"}),
    ("fully_connected", {"source_type": "QASYMM8"}),
    ("conv2d", {"source_type": "QASYMM8"}),
]

for operator, pins in CHECKS:
    title = f"{operator} on {pins.get('target', 'neon')}"
    try:
        check_backend(getattr(litert, operator), operator, **pins)
        print(f"{title}: the same")
    except Mismatch as mismatch:
        print(f"{title}: {mismatch.diagnosis.fits[0].name if mismatch.causes else 'no known cause'}")
