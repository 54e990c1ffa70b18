from ..runner import Operand

_LOWEST = {"QASYMM8": 0, "QASYMM8_SIGNED": -128}


def softmax(runner, x, beta=1.0, quant=None):
    """`quant` can only be the usual one, since the library has no other."""
    kind = Operand.of(x).data_type
    destination = Operand(kind, None, 1 / 256, _LOWEST[kind]) if kind in _LOWEST else Operand.result(x)
    return runner.run("softmax", Operand.of(x), dst=destination, beta=beta)
