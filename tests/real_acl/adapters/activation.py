"""Activation functions and resizing."""

from tests.judges.windows import pair

from ..runner import Operand

# The library takes no other output quantization for these.
_FIXED_OUTPUTS = {
    ("logistic", "QASYMM8"): (1 / 256, 0),
    ("logistic", "QASYMM8_SIGNED"): (1 / 256, -128),
    ("logistic", "QSYMM16"): (1 / 32768, 0),
    ("tanh", "QASYMM8"): (1 / 128, 128),
    ("tanh", "QASYMM8_SIGNED"): (1 / 128, 0),
    ("tanh", "QSYMM16"): (1 / 32768, 0),
}


def activation(runner, x, function, quant=None, alpha=None):
    source, destination = Operand.of(x), Operand.result(x, quant)
    if quant is None and (function, source.data_type) in _FIXED_OUTPUTS:
        destination = Operand(source.data_type, None, *_FIXED_OUTPUTS[function, source.data_type])
    return runner.run("activation", source, dst=destination, activation=function, alpha=alpha)


def resize2d(runner, x, size, kind, align_corners=False, half_pixel=True, layout="NHWC", quant=None):
    sampling = {"align_corners": align_corners, "half_pixel": half_pixel}
    options = {"size": pair(size), "kind": kind, "layout": layout} | sampling
    return runner.run("resize2d", Operand.of(x), dst=Operand.result(x, quant), **options)
