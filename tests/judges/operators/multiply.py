import numpy as np

import acl_ref as acl

# Either side of the fixed-point kernel's limit, with ties, and as a squeeze-and-excite block has it.
_MULTIPLIERS = [1 / 8, 0.124, 0.126, 1 / 2, 1 / 64, 1 / 256, 1 / 255, 0.0123, 3e-6, 1e6]


def pins_for_width(width):
    return {"shape": (2, width)}


def sweeps(target):
    """Every value of a against a spread of b's, in lanes and in the leftover loop."""
    a, b = np.arange(-128, 128)[:, None], np.linspace(-128, 127, 31).astype(int)
    for multiplier in _MULTIPLIERS[:: 3 if target == "opencl" else 1]:
        for zero_points in ((-128, 127, -128), (3, -20, 10)):
            scales = (0.3, 0.07, 0.3 * 0.07 / multiplier)
            first, second, out = (acl.Quant("QASYMM8_SIGNED", *pair) for pair in zip(scales, zero_points, strict=True))
            yield acl.Call("multiply", acl.QTensor(a, first), acl.QTensor(b, second), quant=out, target=target)
