import numpy as np

import acl_ref as acl

_FUNCTIONS = ("logistic", "tanh", "hard_swish", "leaky_relu", "relu", "relu6", "relu_n1_to_1")
# At these, dividing the scales in float32 or in float64 gives TFLite's hard swish another 16-bit multiplier.
_HARD_SWISH_SCALES = [(0.02151, 0.04979), (0.05927, 0.08125)]


def float_bound(call):
    """Floats are equal, except that Armv7's lanes flush a subnormal, which the bound of these three allows."""
    has_bound = call["function"] in ("logistic", "tanh", "hard_swish")
    return 2.0**-126 if has_bound and call["target"] == "armv7" else 0


def pins_for_width(width):
    return {"shape": (width,)}


def sweeps(target):
    """Every byte, a spread of int16 that reaches every entry of TFLite's table, and floats of every size."""
    every_byte = acl.QTensor(np.arange(-128, 128), acl.Quant("QASYMM8_SIGNED", 0.05, 7))
    words = acl.QTensor(np.arange(-32768, 32768, 43), acl.Quant("QSYMM16", 0.00033))
    sizes = np.geomspace(1e-5, 100, 1001, dtype=np.float32)
    for function in _FUNCTIONS:
        options = {"alpha": 0.1} if function == "leaky_relu" else {}
        is_curve = function in ("logistic", "tanh")
        for x in (every_byte, words, sizes * np.resize(np.float32([1, -1]), sizes.size))[: 3 if is_curve else 1]:
            yield acl.Call("activation", x, function, **options, target=target)
    for source_scale, out_scale in _HARD_SWISH_SCALES:
        x = acl.QTensor(np.arange(-128, 128), acl.Quant("QASYMM8_SIGNED", source_scale, -60))
        yield acl.Call("activation", x, "hard_swish", quant=acl.Quant("QASYMM8_SIGNED", out_scale, -100), target=target)
