"""The calls that are timed. Each is a function of no arguments, so that only one is in memory at a time."""

from functools import partial

import numpy as np

import acl_ref as acl
from acl_ref import Call, Quant
from acl_ref.formats import with_data
from acl_ref.geometry import in_layout

U8, S8 = "QASYMM8", "QASYMM8_SIGNED"
FOUR_MILLION = (4096, 1007)


def _random():
    return np.random.default_rng(0)


def _quant(kind, scale, offset=0):
    """`offset` counts from the middle of the type."""
    return None if kind[0] == "F" else Quant(kind, scale, offset + 128 * (kind == U8))


def _tensor(shape, kind, scale=0.05, offset=-11):
    dtype = acl.DataType(kind).dtype
    if dtype.kind == "f":
        return (_random().random(shape, np.float32) * 12 - 6).astype(dtype)
    values = _random().integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return acl.QTensor(values, _quant(kind, scale, offset)) if kind[0] == "Q" else values


def stage(shape, name="quantize_down_fixedpoint", kind=S8, per_channel=False):
    acc = _random().integers(-60000, 60000, shape, np.int32)
    scaling = {"quantize_down": (3, 10), "quantize_down_float": (0.00213, 0)}.get(name, (1583594044, 8))
    if per_channel:
        scaling = _random().integers(2**30, 2**31, shape[-1], np.int32), _random().integers(7, 10, shape[-1], np.int32)
    options = {"multiplier": scaling[0], "shift": scaling[1], "offset": 5 * (kind != "QSYMM16")}
    return Call(
        "output_stage", acc, kind, stage=name, bias=_random().integers(-999, 999, shape[-1], np.int32), **options
    )


def quantize(shape, source="F32", kind=U8):
    return Call("quantize", _tensor(shape, source), Quant(kind, 0.043, 7 * ("ASYMM" in kind)))


def dequantize(shape, kind=U8, out="F32"):
    return Call("dequantize", _tensor(shape, kind, offset=-11 * ("ASYMM8" in kind)), out)


def convert(shape, source="S32", out="U8", policy="saturate"):
    return Call("depth_convert", _tensor(shape, source), out, policy=policy)


def add(shape, kind=S8, broadcast=False):
    other = _tensor(shape[-1:] if broadcast else shape[::-1], kind, 0.07, 9)
    other = other if broadcast else _reshaped(other, shape)
    return Call("add", _tensor(shape, kind), other, quant=_quant(kind, 0.11))


def _reshaped(tensor, shape):
    data = np.asarray(tensor).ravel()[::-1].reshape(shape).copy()
    return with_data(tensor, data)


def softmax(shape, kind=U8):
    return Call("softmax", _tensor(shape, kind))


def pool(nhwc, kind_of_pool, size, stride, padding=0, requantize=False, kind=U8, layout="NHWC"):
    x, quant = _tensor(in_layout(nhwc, layout), kind), _quant(kind, 0.04, 3) if requantize else None
    return Call("pool2d", x, kind_of_pool, size, stride=stride, padding=padding, layout=layout, quant=quant)


def upsample(nhwc, kind=U8, layout="NHWC"):
    return Call("upsample2d", _tensor(in_layout(nhwc, layout), kind), 2, layout=layout)


def _layer(operator, x, shape, channels, depth, **options):
    """uint8 layers have weights with a zero point; int8 ones have a scale for each channel, as in TFLite.

    They are prepared, as a peer's are when it loads its model.
    """
    if not isinstance(x, acl.QTensor):
        kind = "F16" if x.itemsize == 2 else "F32"
        return Call(operator, x, _tensor(shape, kind) / 8, _tensor(channels, kind), **options)
    kind, weights = x.quant.data_type, _tensor(shape, x.quant.data_type, 0.01, 5)
    if kind == S8:
        axis = len(shape) - 1 if operator == "depthwise_conv2d" and options["layout"] == "NHWC" else 0
        scales = _random().uniform(0.005, 0.01, channels)
        weights = acl.QTensor(weights.data.clip(-127), Quant("QSYMM8_PER_CHANNEL", scales, axis=axis))
    bias = _random().integers(-9999, 9999, channels, np.int32)
    return Call(operator, x, weights.prepared(), bias, quant=_quant(kind, 0.07 * depth**0.5), **options)


def conv(nhwc, channels, size, stride=1, kind=U8, layout="NHWC"):
    x, shape = _tensor(in_layout(nhwc, layout), kind), in_layout((channels, size, size, nhwc[3]), layout)
    return _layer("conv2d", x, shape, channels, size * size * nhwc[3], stride=stride, padding="same", layout=layout)


def depthwise(nhwc, stride=1, kind=U8, layout="NHWC"):
    x, shape = _tensor(in_layout(nhwc, layout), kind), in_layout((1, 3, 3, nhwc[3]), layout)[1:]
    return _layer("depthwise_conv2d", x, shape, nhwc[3], 9, stride=stride, padding="same", layout=layout)


def deconv(nhwc, channels, size, kind=U8, layout="NHWC"):
    x, shape = _tensor(in_layout(nhwc, layout), kind), in_layout((channels, size, size, nhwc[3]), layout)
    return _layer("deconv2d", x, shape, channels, nhwc[3] * size, stride=2, padding=size // 2 - 1, layout=layout)


def dense(rows, depth, outputs, kind=U8):
    return _layer("fully_connected", _tensor((rows, depth), kind), (outputs, depth), outputs, depth)


def matmul(rows, depth, columns, batch=()):
    return Call("matmul", _tensor((*batch, rows, depth), S8, offset=0), _tensor((*batch, depth, columns), S8, offset=0))


def elementwise(shape):
    return {
        "output_stage integer": partial(stage, shape, "quantize_down", U8),
        "output_stage fixed-point": partial(stage, shape),
        "output_stage per-channel": partial(stage, shape, per_channel=True),
        "output_stage float": partial(stage, shape, "quantize_down_float"),
        "quantize F32 to uint8": partial(quantize, shape),
        "quantize uint8 to int8": partial(quantize, shape, U8, S8),
        "dequantize uint8 to F32": partial(dequantize, shape),
        "depth_convert S32 to U8": partial(convert, shape),
        "depth_convert F32 to S16": partial(convert, shape, "F32", "S16"),
        "depth_convert U8 to F32": partial(convert, shape, "U8", "F32"),
        "add": partial(add, shape),
        "softmax": partial(softmax, shape),
    }


def _in_both_layouts(layers):
    return {
        f"{name} {layout}": partial(make, layout=layout) for name, make in layers.items() for layout in ("NHWC", "NCHW")
    }


# Layer sizes are MobileNet's and U-Net's.
LAYERS = _in_both_layouts(
    {
        "pool2d max 3x3/2, 112x112x64": partial(pool, (1, 112, 112, 64), "max", 3, 2, "same"),
        "pool2d max 2x2/2, 284x284x128": partial(pool, (1, 284, 284, 128), "max", 2, 2),
        "pool2d avg 3x3/2, 112x112x64": partial(pool, (1, 112, 112, 64), "avg", 3, 2, "same"),
        "pool2d avg 3x3 requantized, 56x56x128": partial(pool, (1, 56, 56, 128), "avg", 3, 1, "same", True),
        "pool2d global avg, 7x7x1024": partial(pool, (1, 7, 7, 1024), "avg", None, 1),
        "upsample2d by 2, 100x100x256": partial(upsample, (1, 100, 100, 256)),
        "conv2d 3x3/2, 224x224x3 to 32": partial(conv, (1, 224, 224, 3), 32, 3, 2),
        "conv2d 1x1, 56x56x128 to 128": partial(conv, (1, 56, 56, 128), 128, 1),
        "conv2d 3x3 per-channel, 56x56x64 to 64": partial(conv, (1, 56, 56, 64), 64, 3, kind=S8),
        "depthwise_conv2d 3x3, 112x112x32": partial(depthwise, (1, 112, 112, 32)),
        "depthwise_conv2d 3x3/2 per-channel, 56x56x128": partial(depthwise, (1, 56, 56, 128), 2, S8),
        "deconv2d 2x2/2, 52x52x256 to 128": partial(deconv, (1, 52, 52, 256), 128, 2),
        "deconv2d 4x4/2, 32x32x64 to 32": partial(deconv, (1, 32, 32, 64), 32, 4),
    }
) | {
    "fully_connected 64x1024 to 1001": partial(dense, 64, 1024, 1001),
    "fully_connected 1x1024 to 1001": partial(dense, 1, 1024, 1001),
    "matmul 512x512x512": partial(matmul, 512, 512, 512),
}
LARGE = elementwise(FOUR_MILLION) | LAYERS


def one_of_each(rows, nhwc):
    """Every operator, on an array of shape `rows` or an image of shape `nhwc`."""
    channels = nhwc[3]
    return elementwise(rows) | {
        "pool2d max": partial(pool, nhwc, "max", 3, 2, "same"),
        "pool2d avg": partial(pool, nhwc, "avg", 3, 2, "same"),
        "upsample2d": partial(upsample, nhwc),
        "conv2d": partial(conv, nhwc, channels, 3),
        "depthwise_conv2d": partial(depthwise, nhwc),
        "deconv2d": partial(deconv, nhwc, channels, 2),
        "fully_connected": partial(dense, int(np.prod(nhwc[:3])), channels, channels),
        "matmul": partial(matmul, int(np.prod(nhwc[1:3])), channels, channels, nhwc[:1]),
    }


def changed(workloads, change):
    return {name: lambda make=make: change(make()) for name, make in workloads.items()}


def strided(call):
    """The same call on a first input whose last axis skips every other element."""
    name, tensor = next(iter(call.tensors.items()))
    data = np.repeat(np.asarray(tensor), 2, -1)[..., ::2]
    return call.with_tensors({name: with_data(tensor, data)})


def _other_types(shape, nhwc):
    rows = {
        "output_stage QSYMM16": partial(stage, shape, kind="QSYMM16"),
        "quantize F32 to QASYMM16": partial(quantize, shape, "F32", "QASYMM16"),
        "quantize F32 to QSYMM8": partial(quantize, shape, "F32", "QSYMM8"),
        "quantize F16 to int8": partial(quantize, shape, "F16", S8),
        "dequantize QSYMM16 to F32": partial(dequantize, shape, "QSYMM16"),
        "dequantize int8 to F16": partial(dequantize, shape, S8, "F16"),
        "depth_convert S16 to S8, wrap": partial(convert, shape, "S16", "S8", "wrap"),
        "depth_convert U16 to U32": partial(convert, shape, "U16", "U32"),
        "depth_convert F32 to F16": partial(convert, shape, "F32", "F16"),
        "depth_convert F16 to F32": partial(convert, shape, "F16", "F32"),
        "add uint8, broadcast": partial(add, shape, U8, True),
    }
    for kind in (S8, "F32", "F16"):
        rows |= {
            f"add {kind}": partial(add, shape, kind),
            f"softmax {kind}": partial(softmax, shape, kind),
            f"pool2d max {kind}": partial(pool, nhwc, "max", 3, 2, kind=kind),
            f"pool2d avg {kind}": partial(pool, nhwc, "avg", 3, 2, kind=kind),
            f"conv2d {kind}": partial(conv, nhwc, 24, 3, kind=kind),
            f"depthwise_conv2d {kind}": partial(depthwise, nhwc, kind=kind),
            f"deconv2d {kind}": partial(deconv, nhwc, 24, 2, kind),
            f"fully_connected {kind}": partial(dense, 200, 777, 333, kind),
        }
    return rows


ODD = one_of_each((1531, 2713), (1, 157, 149, 45))
SWEEP = {
    "odd sizes": ODD,
    "OpenCL": changed(ODD, lambda call: call.replace(target="opencl")),
    "non-contiguous": changed(ODD, strided),
    "batches": one_of_each((7, 11, 210, 250), (12, 37, 41, 56)),
    "width 3": one_of_each((1_000_003, 3), (1, 601, 577, 3)),
    "width 19": one_of_each((200_003, 19), (1, 241, 233, 19)),
    "width 63": one_of_each((60_013, 63), (1, 131, 127, 63)),
    "NCHW": {name: partial(make, layout="NCHW") for name, make in ODD.items() if "2d" in name},
    "other types": _other_types((1531, 2713), (1, 157, 149, 45)),
}
THOUSAND = one_of_each((10, 100), (1, 10, 10, 10))
SIXTEEN = one_of_each((1, 16), (1, 2, 2, 4))
_BY_OUTPUT = {"pool2d": (1, 360, 348, 32), "upsample2d": (1, 90, 87, 32), "deconv2d": (1, 90, 87, 32)}
MILLION = {  # elements of output
    name: one_of_each((1000, 1003), _BY_OUTPUT.get(name.split()[0], (1, 180, 174, 32)))[name] for name in ODD
}
USUAL_SIZE, TEN_TIMES = one_of_each(FOUR_MILLION, (1, 360, 360, 32)), one_of_each((40960, 1007), (1, 1138, 1139, 32))
