import numpy as np

import acl_ref as acl


def sweeps(target):
    """Every value in lanes and in the leftover loop, along each of four axes."""
    for data_type, low in (("QASYMM8", 0), ("QASYMM8_SIGNED", -128)):
        values = np.repeat(np.arange(low, low + 256), 33).reshape(2, 4, 32, 33)
        tensors = [acl.QTensor(values, acl.Quant(data_type, scale, low + 101)) for scale in (0.1, 0.3, 0.2, 0.07)]
        for axis in range(4):
            yield acl.Call("concatenate", tensors, axis, quant=acl.Quant(data_type, 0.2, low + 77), target=target)
