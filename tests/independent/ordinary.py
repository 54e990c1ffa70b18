"""Calls as they occur in real networks: random data, calibrated scales, and no constructed ties."""

import numpy as np

from acl_ref import Call, QTensor, Quant

LIMITS = {"QASYMM8": (0, 255), "QASYMM8_SIGNED": (-128, 127)}


def _quant(rng, data_type, scale=None):
    low, high = LIMITS[data_type]
    return Quant(data_type, scale or rng.uniform(0.01, 0.2), int(rng.integers(low + 40, high - 40)))


def _tensor(rng, data_type, shape):
    return QTensor(rng.integers(*LIMITS[data_type], shape, endpoint=True), _quant(rng, data_type))


def _image(rng, data_type, channels):
    return _tensor(rng, data_type, (1, *rng.integers(10, 25, 2), channels))


def _layer(rng, operator, x, shape, channels, **options):
    """uint8 layers have weights with a zero point, and int8 ones a scale for each channel, as in TFLite."""
    data_type = x.quant.data_type
    if data_type == "QASYMM8":
        weights = _tensor(rng, data_type, shape)
    else:
        weights = QTensor(rng.integers(-127, 128, shape), Quant("QSYMM8_PER_CHANNEL", rng.uniform(0.02, 0.2, channels)))
    typical_sum = 80 * 80 * np.sqrt(weights.data.size / channels)
    scale = float(x.quant.scale * np.max(weights.quant.scale)) * typical_sum / rng.uniform(25, 60)
    bias = rng.normal(0, typical_sum, channels).astype(np.int32)
    return Call(operator, x, weights, bias, quant=_quant(rng, data_type, scale), **options)


def _sliding(rng):
    return {"stride": int(rng.choice([1, 2])), "padding": str(rng.choice(["same", "same", "valid"]))}


def conv2d(rng, data_type):
    depth, channels, size = int(rng.choice([3, 8, 19, 32])), int(rng.choice([8, 16, 24, 35])), rng.choice([1, 3, 3])
    x = _image(rng, data_type, depth)
    return _layer(rng, "conv2d", x, (channels, size, size, depth), channels, **_sliding(rng))


def depthwise_conv2d(rng, data_type):
    channels = int(rng.choice([8, 16, 24, 35]))
    x = _image(rng, data_type, channels)
    return _layer(rng, "depthwise_conv2d", x, (3, 3, channels), channels, **_sliding(rng))


def fully_connected(rng, data_type):
    depth, channels = int(rng.choice([30, 64, 100, 256])), int(rng.choice([10, 32, 100]))
    return _layer(rng, "fully_connected", _tensor(rng, data_type, (48, depth)), (channels, depth), channels)


def matmul(rng, data_type):
    depth = int(rng.choice([30, 64, 100]))
    return Call("matmul", _tensor(rng, data_type, (20, depth)), _tensor(rng, "QASYMM8_SIGNED", (depth, 24)))


def add(rng, data_type):
    a = _image(rng, data_type, 32)
    b = _tensor(rng, data_type, a.shape)
    scale = float(a.quant.scale + b.quant.scale) * rng.uniform(0.6, 1.1)
    return Call("add", a, b, quant=_quant(rng, data_type, scale))


def pool2d(rng, data_type):
    return Call("pool2d", _image(rng, data_type, 16), "avg", int(rng.choice([2, 3, 4])), **_sliding(rng))


def quantize(rng, data_type):
    """Values of one decimal place, as people type them, with a scale of that kind too."""
    quant = _quant(rng, data_type, float(rng.choice([0.2, 0.4, 0.6, 1.2, 0.04, 0.12])))
    x = np.round(rng.normal(0, 50 * quant.scale, (int(rng.integers(20, 60)), 32)), 1 if quant.scale > 0.15 else 2)
    return Call("quantize", x.astype(np.float32), quant)


def output_stage(rng, data_type):
    width, shift = int(rng.choice([16, 19, 40])), int(rng.integers(1, 10))
    acc, bias = (rng.normal(0, 50 << shift, shape).astype(np.int32) for shape in ((60, width), width))
    stage = {"multiplier": int(rng.integers(2**30, 2**31)), "shift": shift, "offset": _quant(rng, data_type).offset}
    return Call("output_stage", acc, data_type, stage="quantize_down_fixedpoint", bias=bias, **stage)


MAKERS = {
    maker.__name__: maker
    for maker in (conv2d, depthwise_conv2d, fully_connected, matmul, add, pool2d, quantize, output_stage)
}


def ordinary_calls(operator, seed, data_type=None):
    """An endless series, of uint8 and int8 in turn unless `data_type` is given."""
    rng = np.random.default_rng(seed)
    while True:
        for each in LIMITS:
            yield MAKERS[operator](rng, data_type or each)
