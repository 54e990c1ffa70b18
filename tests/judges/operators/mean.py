import numpy as np

import acl_ref as acl


def float_bound(call):
    """Only ONNX Runtime adds in an order of its own. Each side may round once for each term, and for the division."""
    terms = call["x"].size // max(call.output().size, 1)
    magnitude = call.replace(x=np.abs(call["x"])).output()
    return 2 * (terms + 1) * 2.0**-24 * magnitude * call["target"].startswith("onnxruntime")


def pins_for_width(width):
    return {"shape": (2, 3, width), "axis": (0, 1)}


def sweeps(target):
    """Every sum of six values, along columns and along rows; and a float sum of each length up to 40."""
    sums = np.arange(6 * 255 + 1)[:, None]
    values = (sums + np.arange(6)) // 6 - 128
    for scale, offset in ((0.3, -7), (0.1, 20), (0.45, -128)):
        source, quant = acl.Quant("QASYMM8_SIGNED", 0.3, -7), acl.Quant("QASYMM8_SIGNED", scale, offset)
        for data in (values, np.repeat(values[..., None], 17, -1)):
            yield acl.Call("mean", acl.QTensor(data, source), 1, quant=quant, target=target)
    noise = np.random.RandomState(0)
    for length in range(1, 41, 13 if target == "opencl" else 1):
        x = noise.uniform(-4, 4, (length, 5)).astype(np.float32)
        yield acl.Call("mean", x, 0, target=target)
        yield acl.Call("mean", x.T.copy(), 1, target=target)
