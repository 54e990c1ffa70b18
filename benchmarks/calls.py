"""Calls of each operator on random data, in any size."""

import numpy as np

import acl_ref as acl
from acl_ref import Call, Quant
from acl_ref.formats import with_data
from acl_ref.geometry import in_layout

U8, S8 = "QASYMM8", "QASYMM8_SIGNED"


def _random():
    return np.random.default_rng(0)


def _quant(data_type, scale, offset=0):
    """`offset` counts from the middle of the type."""
    return None if data_type[0] == "F" else Quant(data_type, scale, offset + 128 * (data_type == U8))


def _tensor(shape, data_type, scale=0.05, offset=-11):
    dtype = acl.DataType(data_type).dtype
    if dtype.kind == "f":
        return (_random().random(shape, np.float32) * 12 - 6).astype(dtype)
    values = _random().integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return acl.QTensor(values, _quant(data_type, scale, offset)) if data_type[0] == "Q" else values


def stage(shape, name="quantize_down_fixedpoint", data_type=S8, per_channel=False):
    acc = _random().integers(-60000, 60000, shape, np.int32)
    scaling = {"quantize_down": (3, 10), "quantize_down_float": (0.00213, 0)}.get(name, (1583594044, 8))
    if per_channel:
        scaling = _random().integers(2**30, 2**31, shape[-1], np.int32), _random().integers(7, 10, shape[-1], np.int32)
    options = {"multiplier": scaling[0], "shift": scaling[1], "offset": 5 * (data_type != "QSYMM16")}
    return Call(
        "output_stage", acc, data_type, stage=name, bias=_random().integers(-999, 999, shape[-1], np.int32), **options
    )


def quantize(shape, source="F32", data_type=U8):
    return Call("quantize", _tensor(shape, source), Quant(data_type, 0.043, 7 * ("ASYMM" in data_type)))


def dequantize(shape, data_type=U8, out="F32"):
    return Call("dequantize", _tensor(shape, data_type, offset=-11 * ("ASYMM8" in data_type)), out)


def convert(shape, source="S32", out="U8", policy="saturate"):
    return Call("depth_convert", _tensor(shape, source), out, policy=policy)


def softmax(shape, data_type=U8):
    return Call("softmax", _tensor(shape, data_type))


def pool(nhwc, kind, size, stride, padding=0, requantize=False, data_type=U8, layout="NHWC"):
    x, quant = _tensor(in_layout(nhwc, layout), data_type), _quant(data_type, 0.04, 3) if requantize else None
    return Call("pool2d", x, kind, size, stride=stride, padding=padding, layout=layout, quant=quant)


def upsample(nhwc, data_type=U8, layout="NHWC"):
    return Call("upsample2d", _tensor(in_layout(nhwc, layout), data_type), 2, layout=layout)


def _layer(operator, x, shape, channels, depth, **options):
    """uint8 layers have weights with a zero point; int8 ones have a scale for each channel, as in TFLite.

    They are prepared, as a peer's are when it loads its model.
    """
    if not isinstance(x, acl.QTensor):
        data_type = "F16" if x.itemsize == 2 else "F32"
        return Call(operator, x, _tensor(shape, data_type) / 8, _tensor(channels, data_type), **options)
    data_type, weights = x.quant.data_type, _tensor(shape, x.quant.data_type, 0.01, 5)
    if data_type == S8:
        axis = len(shape) - 1 if operator == "depthwise_conv2d" and options["layout"] == "NHWC" else 0
        scales = _random().uniform(0.005, 0.01, channels)
        weights = acl.QTensor(weights.data.clip(-127), Quant("QSYMM8_PER_CHANNEL", scales, axis=axis))
    bias = _random().integers(-9999, 9999, channels, np.int32)
    return Call(operator, x, weights.prepared(), bias, quant=_quant(data_type, 0.07 * depth**0.5), **options)


def conv(nhwc, channels, size, stride=1, data_type=U8, layout="NHWC"):
    x, shape = _tensor(in_layout(nhwc, layout), data_type), in_layout((channels, size, size, nhwc[3]), layout)
    return _layer("conv2d", x, shape, channels, size * size * nhwc[3], stride=stride, padding="same", layout=layout)


def depthwise(nhwc, stride=1, data_type=U8, layout="NHWC"):
    x, shape = _tensor(in_layout(nhwc, layout), data_type), in_layout((1, 3, 3, nhwc[3]), layout)[1:]
    return _layer("depthwise_conv2d", x, shape, nhwc[3], 9, stride=stride, padding="same", layout=layout)


def deconv(nhwc, channels, size, data_type=U8, layout="NHWC"):
    x, shape = _tensor(in_layout(nhwc, layout), data_type), in_layout((channels, size, size, nhwc[3]), layout)
    return _layer("deconv2d", x, shape, channels, nhwc[3] * size, stride=2, padding=size // 2 - 1, layout=layout)


def dense(rows, depth, outputs, data_type=U8):
    return _layer("fully_connected", _tensor((rows, depth), data_type), (outputs, depth), outputs, depth)


def matmul(rows, depth, columns, batch=()):
    return Call("matmul", _tensor((*batch, rows, depth), S8, offset=0), _tensor((*batch, depth, columns), S8, offset=0))


def activation(shape, function, data_type=S8):
    x = _tensor(shape, data_type, 2**-12, 0) if data_type == "QSYMM16" else _tensor(shape, data_type)
    quant = None if function in ("logistic", "tanh") else _quant(data_type, 0.03, -90)
    return Call("activation", x, function, quant=quant, alpha=0.1 if function == "leaky_relu" else None)


def resize(nhwc, size, method, align_corners=False, data_type=U8, layout="NHWC"):
    options = {"align_corners": align_corners, "half_pixel": not align_corners, "layout": layout}
    return Call("resize2d", _tensor(in_layout(nhwc, layout), data_type), size, method, **options)


def of_two(operator, shape, other_shape=None, data_type=S8):
    other = _tensor(other_shape or shape, data_type, 0.07, 9)
    other = with_data(other, np.flip(np.asarray(other)).copy())  # or else it would have the first one's values
    return Call(
        operator, _tensor(shape, data_type), other, quant=_quant(data_type, 0.2 if operator == "multiply" else 0.11)
    )


def elementwise(function, shape, other_shape=None):
    """Only the TFLite targets have these functions. No divisor is real 0."""
    a, b = of_two("multiply", shape, other_shape).tensors.values()
    b = with_data(b, np.where(b.data == b.quant.offset, np.int8(1), b.data))
    return Call("elementwise", a, b, function, quant=_quant(S8, 0.2), target="litert")


def inverse_root(shape):
    x = _tensor(shape, S8, 0.05, -128)
    return Call("activation", with_data(x, x.data.clip(-127)), "rsqrt", quant=_quant(S8, 0.02, -128), target="litert")


def reduce_sum(shape, axis):
    return Call("reduce_sum", _tensor(shape, S8), axis, quant=_quant(S8, 1.5), target="litert")


def attention_scores(heads, tokens, depth):
    x = _tensor((heads, tokens, depth), S8)
    return Call("batch_matmul", x, x, transpose_b=True, quant=_quant(S8, 5), target="litert")


def concatenate(shapes, axis, data_type=S8, requantize=False):
    tensors = [_tensor(shape, data_type, 0.05 + 0.01 * number * requantize) for number, shape in enumerate(shapes)]
    return Call("concatenate", tensors, axis)


def mean(shape, axis, data_type=S8):
    return Call("mean", _tensor(shape, data_type), axis, quant=_quant(data_type, 0.03))


def proposals(height, width):
    """Faster R-CNN's nine anchors, on a feature map of a sixteenth of the image's size."""
    halves = [(size * aspect / 2, size / aspect / 2) for size in (128, 256, 512) for aspect in (1.4, 1, 0.7)]
    anchors = np.float32([[8 - across, 8 - down, 8 + across, 8 + down] for across, down in halves])
    scores, deltas = _random().random((height, width, 9), np.float32), _random().normal(0, 0.2, (height, width, 36))
    image = 16 * height, 16 * width
    return Call("generate_proposals", scores, deltas.astype(np.float32), anchors, image, spatial_scale=1 / 16)
