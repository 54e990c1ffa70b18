import numpy as np

import acl_ref as acl

from . import add


def pins_for_width(width):
    return {"shape": (2, width)}


def sweeps(target):
    """Addition's sweeps, and 16-bit ties, which show which product the compiler has fused in each loop."""
    for call in list(add.sweeps(target))[:: 4 if target == "opencl" else 1]:
        yield acl.Call("subtract", **call.arguments)
    noise = np.random.RandomState(0)
    first, second, out = (acl.Quant("QSYMM16", scale) for scale in (0.3, 0.1, 0.2))
    for shapes in (((60, 15), (15,)), ((60, 15), (60, 1)), ((60, 1), (60, 15))):
        a, b = (noise.randint(-9999, 9999, shape) for shape in shapes)
        yield acl.Call("subtract", acl.QTensor(a, first), acl.QTensor(b, second), quant=out, target=target)
