"""Small networks with the structure and the habits of well-known public ONNX models, and with random weights.

Each takes images of 32 by 32 pixels.
"""

import numpy as np

from .onnx_graphs import TO_NCHW, TO_NHWC, int64

F32 = np.float32
NO_FLOATS = np.zeros(0, F32)


def conv(g, x, inputs, outputs, size=1, stride=1, group=1, bias=True, **options):
    weights = g.floats(outputs, inputs // group, size, size, spread=(2 * group / (inputs * size * size)) ** 0.5)
    if not options.keys() & {"pads", "auto_pad"}:
        options["pads"] = [size // 2 * options.get("dilations", [1])[0]] * 4
    biases = [g.floats(outputs)] if bias else []
    return g.node("Conv", x, weights, *biases, kernel_shape=[size] * 2, strides=[stride] * 2, group=group, **options)


def conv_relu(g, *args, **options):
    return g.node("Relu", conv(g, *args, **options))


def normalized(g, x, channels):
    return g.node("BatchNormalization", x, g.floats(channels) + 1, *g.floats(2, channels), g.floats(channels) ** 2 + 1)


def pool(g, kind, x, size, stride, **options):
    return g.node(kind, x, kernel_shape=[size] * 2, strides=[stride] * 2, **options)


def relu6(g, x):
    return g.node("Clip", x, F32(0), F32(6))


def with_axes(g, kind, x, *axes):
    """A Squeeze or an Unsqueeze, whose axes were an attribute before opset 13."""
    return g.node(kind, x, int64(*axes)) if g.opset >= 13 else g.node(kind, x, axes=axes)


def length_of(g, x, axis):
    """As PyTorch exports `x.size(axis)`."""
    return with_axes(g, "Unsqueeze", g.node("Gather", g.node("Shape", x), np.int64(axis), axis=0), 0)


def resized_like(g, x, other, coordinates):
    sides = [length_of(g, other, axis) for axis in (2, 3)]
    sizes = g.node("Concat", g.node("Slice", g.node("Shape", x), int64(0), int64(2)), *sides, axis=0)
    unused = NO_FLOATS if g.opset < 13 else ""
    return g.node("Resize", x, unused, unused, sizes, mode="linear", coordinate_transformation_mode=coordinates)


def shuffled(g, x, channels, side):
    pairs = g.node("Transpose", g.node("Reshape", x, int64(1, 2, channels // 2, side, side)), perm=[0, 2, 1, 3, 4])
    return g.node("Reshape", pairs, int64(1, -1, side, side))


def mnist(g):
    x = "x"
    for inputs, outputs, size in ((3, 8, 2), (8, 16, 3)):
        x = g.node("Add", conv(g, x, inputs, outputs, 5, bias=False, auto_pad="SAME_UPPER"), g.floats(outputs, 1, 1))
        x = pool(g, "MaxPool", g.node("Relu", x), size, size, auto_pad="NOTSET", pads=[0] * 4)
    weights = g.node("Reshape", g.floats(16, 5, 5, 30), int64(400, 30))
    return g.node("Add", g.node("MatMul", g.node("Reshape", x, int64(1, 400)), weights), g.floats(1, 30))


def squeezenet(g):
    x = pool(g, "MaxPool", conv_relu(g, "x", 3, 16, 3, 2, pads=[0] * 4), 3, 2, ceil_mode=1)
    for _ in range(2):
        x = conv_relu(g, x, 16, 4)
        x = g.node("Concat", conv_relu(g, x, 4, 8), conv_relu(g, x, 4, 8, 3), axis=1)
    x = conv_relu(g, g.node("Dropout", x, outputs=2)[0], 16, 40)
    return g.node("Softmax", g.node("GlobalAveragePool", x), axis=1)


def shufflenet(g):
    x = conv_relu(g, "x", 3, 8, 3, 2)
    y = conv(g, shuffled(g, conv_relu(g, x, 8, 8, group=2), 8, 16), 8, 8, 3, 2, group=8)
    x = g.node("Relu", g.node("Concat", y, pool(g, "AveragePool", x, 3, 2, pads=[1] * 4), axis=1))
    kept, y = g.node("Split", x, axis=1, outputs=2)
    x = shuffled(g, g.node("Concat", kept, conv_relu(g, y, 8, 8), axis=1), 16, 8)
    x = g.node("Relu", g.node("Sum", conv(g, x, 16, 16, group=4), x))
    return g.node("Gemm", g.node("ReduceMean", x, axes=[2, 3], keepdims=0), g.floats(30, 16), g.floats(30), transB=1)


def mobilenet(g):
    x = relu6(g, normalized(g, conv(g, "x", 3, 8, 3, 2, bias=False), 8))
    x = g.node("Add", x, conv(g, relu6(g, conv(g, relu6(g, conv(g, x, 8, 24)), 24, 24, 3, group=24)), 24, 8))
    gate = g.node("HardSigmoid", conv(g, conv_relu(g, g.node("GlobalAveragePool", x), 8, 4), 4, 8))
    x = conv(g, g.node("Mul", gate, x), 8, 16)
    x = g.node("GlobalAveragePool", g.node("Mul", x, g.node("Sigmoid", x)))
    rows = g.node("Reshape", x, g.node("Concat", length_of(g, x, 0), int64(-1), axis=0))
    return g.node("Gemm", rows, g.floats(30, 16), g.floats(30), transB=1)


def efficientnet_lite(g):
    """As converted from TensorFlow, with transpositions around the layers."""
    x = g.node("Transpose", g.node("Transpose", "x", perm=TO_NHWC), perm=TO_NCHW)
    x = relu6(g, normalized(g, conv(g, x, 3, 8, 3, 2, bias=False, pads=[0, 0, 1, 1]), 8))
    y = g.node("Transpose", conv(g, x, 8, 8, 5, group=8, auto_pad="SAME_LOWER"), perm=TO_NHWC)
    y = g.node("Add", relu6(g, g.node("Add", y, g.floats(8))), g.node("Transpose", x, perm=TO_NHWC))
    x = pool(g, "AveragePool", relu6(g, conv(g, g.node("Transpose", y, perm=TO_NCHW), 8, 16)), 16, 1)
    x = with_axes(g, "Squeeze", g.node("Transpose", x, perm=TO_NHWC), 1, 2)
    return g.node("Softmax", g.node("Add", g.node("MatMul", x, g.floats(16, 30)), g.floats(30)))


def densenet(g):
    def scaled(x, channels):
        factor, shift = (with_axes(g, "Unsqueeze", g.floats(channels) + mean, 1, 2) for mean in (1, 0))
        return g.node("Relu", g.node("Add", g.node("Mul", normalized(g, x, channels), factor), shift))

    x = pool(g, "MaxPool", scaled(conv(g, "x", 3, 8, 7, 2, bias=False), 8), 3, 2, pads=[1] * 4)
    for channels in (8, 12):
        x = g.node("Concat", x, conv(g, scaled(x, channels), channels, 4, 3, bias=False), axis=1)
    x = pool(g, "AveragePool", conv(g, scaled(x, 16), 16, 8, bias=False), 2, 2)
    return conv(g, g.node("GlobalAveragePool", scaled(x, 8)), 8, 30)


def googlenet(g):
    """With AlexNet's groups and classifier."""
    x = g.node("LRN", conv_relu(g, "x", 3, 8, 5, 2), size=5)
    x = conv_relu(g, pool(g, "MaxPool", x, 3, 2, pads=[0, 0, 2, 2]), 8, 8, 3, group=2)
    pooled = conv_relu(g, pool(g, "MaxPool", x, 3, 1, pads=[1] * 4), 8, 4)
    x = g.node("Concat", conv_relu(g, x, 8, 4), conv_relu(g, x, 8, 4, 5), pooled, axis=1)
    x = g.node("Reshape", pool(g, "AveragePool", x, 8, 1, pads=[0, 0, 1, 1]), int64(1, 48))
    x = g.node("Dropout", g.node("Relu", g.node("Gemm", x, g.floats(20, 48), g.floats(20), transB=1)), outputs=2)[0]
    return g.node("Softmax", g.node("Gemm", x, g.floats(30, 20), g.floats(30), transB=1))


def super_resolution(g):
    x = g.node("Reshape", conv(g, conv_relu(g, "x", 3, 8, 5), 8, 9, 3), int64(-1, 1, 3, 3, 32, 32))
    return g.node("Reshape", g.node("Transpose", x, perm=[0, 1, 4, 2, 5, 3]), int64(-1, 1, 96, 96))


def ultraface(g):
    first = conv_relu(g, "x", 3, 8, 3, 2)
    maps = first, conv_relu(g, first, 8, 8, 3, 2, dilations=[2, 2])

    def head(width):
        parts = [g.node("Transpose", conv(g, x, 8, 2 * width, 3), perm=TO_NHWC) for x in maps]
        return g.node("Concat", *(g.node("Reshape", part, int64(1, -1, width)) for part in parts), axis=1)

    boxes = head(4)
    centres, sizes = (g.node("Slice", boxes, int64(start), int64(start + 2), int64(2)) for start in (0, 2))
    centres = g.node("Add", g.node("Mul", g.node("Mul", centres, F32(0.1)), g.floats(1, 640, 2)), g.floats(1, 640, 2))
    half = g.node("Div", g.node("Exp", g.node("Mul", sizes, F32(0.2))), F32(2))
    corners = g.node("Concat", g.node("Sub", centres, half), g.node("Add", centres, half), axis=2)
    return [g.node("Softmax", head(2), axis=2), corners]


def fcn(g):
    x = pool(g, "MaxPool", conv_relu(g, "x", 3, 8, 7, 2), 3, 2, pads=[1] * 4)
    x = g.node("Relu", g.node("Add", conv(g, x, 8, 8, 3, dilations=[4, 4]), x))
    return resized_like(g, conv(g, x, 8, 5), "x", "pytorch_half_pixel")


def humanseg(g):
    """With the context branch of BiSeNet, which adds one value for each channel to a whole image."""
    skip = conv_relu(g, "x", 3, 8, 3, 2)
    x = conv_relu(g, skip, 8, 8, 3, 2)
    x = conv_relu(g, g.node("Add", conv(g, g.node("GlobalAveragePool", x), 8, 8), x), 8, 8)
    pooled = resized_like(g, conv_relu(g, pool(g, "AveragePool", x, 4, 4), 8, 8), x, "align_corners")
    x = g.node("Concat", resized_like(g, g.node("Add", pooled, x), skip, "half_pixel"), skip, axis=1)
    x = g.node("Transpose", resized_like(g, conv(g, x, 16, 2), "x", "half_pixel"), perm=TO_NHWC)
    return g.node("Transpose", g.node("Softmax", x, axis=3), perm=TO_NCHW)


def sface(g):
    x = g.node("Mul", g.node("Sub", "x", F32([0.5])), F32([0.7]))
    for inputs, group in ((3, 1), (8, 8), (8, 1)):
        x = g.node("PRelu", normalized(g, conv(g, x, inputs, 8, 3, 2, group, bias=False), 8), g.floats(8, 1, 1))
    x = g.node("Flatten", g.node("Dropout", normalized(g, x, 8)))
    return normalized(g, g.node("Gemm", x, g.floats(30, 128), g.floats(30), transB=1), 30)


def palm(g):
    skip = g.node("PRelu", conv(g, "x", 3, 8, 5, 2, pads=[1, 1, 2, 2]), g.floats(1, 8, 1, 1))
    y = conv(g, conv(g, skip, 8, 8, 5, 2, group=8, pads=[1, 1, 2, 2]), 8, 12)
    widened = g.node("Pad", pool(g, "MaxPool", skip, 2, 2), int64(0, 0, 0, 0, 0, 4, 0, 0))
    x = g.node("PRelu", g.node("Add", widened, y), g.floats(1, 12, 1, 1))
    x = g.node("Add", skip, conv(g, resized_like(g, x, skip, "half_pixel"), 12, 8))
    x = conv(g, g.node("Pad", x, int64(0, 0, 0, 0, 0, 0, 1, 1)), 8, 6, 3, 2, pads=[0] * 4)
    return g.node("Reshape", g.node("Transpose", x, perm=TO_NHWC), int64(1, -1, 3))


def nanodet(g):
    """With the slicing stem and the pooling of YOLOX, and the heads of YuNet."""
    corners = [
        g.node("Slice", "x", int64(i, j), int64(2**62, 2**62), int64(2, 3), int64(2, 2)) for i, j in np.ndindex(2, 2)
    ]
    skip = g.node("LeakyRelu", conv(g, g.node("Concat", *corners, axis=1), 12, 8, 3), alpha=0.1)
    x = g.node("LeakyRelu", conv(g, skip, 8, 4, 3, 2), alpha=0.1)
    x = g.node("Concat", x, pool(g, "MaxPool", x, 5, 1, pads=[2] * 4), axis=1)
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    x = g.node("Add", skip, g.node("Resize", x, NO_FLOATS, F32([1, 1, 2, 2]), **nearest))
    parts = g.node("Split", conv(g, x, 8, 8), axis=1, outputs=2)
    parts = g.node("Sigmoid", parts[0]), parts[1]
    return [g.node("Transpose", g.node("Reshape", part, int64(1, 4, -1)), perm=[0, 2, 1]) for part in parts]


def crnn(g):
    x = g.node("MaxPool", conv_relu(g, "x", 3, 8, 3, 2), kernel_shape=[16, 2], strides=[16, 1], pads=[0, 1, 0, 1])
    x = g.node("Conv", with_axes(g, "Squeeze", x, 2), g.floats(8, 8, 3), g.floats(8), pads=[1, 0])
    x = g.node("Transpose", x, perm=[2, 0, 1])
    zeros = g.node("ConstantOfShape", g.node("Concat", int64(2), length_of(g, x, 1), int64(6), axis=0))
    weights = g.floats(2, 24, 8), g.floats(2, 24, 6), g.floats(2, 48)
    x = g.node("LSTM", x, *weights, "", zeros, zeros, direction="bidirectional", hidden_size=6, outputs=3)[0]
    x = g.node("Reshape", g.node("Transpose", x, perm=[0, 2, 1, 3]), int64(-1, 12))
    return g.node("Gemm", x, g.floats(30, 12), g.floats(30), transB=1)


def unet(g):
    skip = conv_relu(g, "x", 3, 4, 3)
    x = g.node("Pad", pool(g, "MaxPool", skip, 2, 2), int64(0, 0, 1, 1, 0, 0, 1, 1), mode="reflect")
    x = g.node("InstanceNormalization", conv(g, x, 4, 8, 3, pads=[0] * 4), g.floats(8) + 1, g.floats(8))
    x = g.node("ConvTranspose", g.node("Relu", x), g.floats(8, 4, 2, 2), g.floats(4), strides=[2, 2])
    return g.node("Tanh", conv(g, g.node("Concat", x, skip, axis=1), 8, 3))


NETWORKS = (mnist, squeezenet, shufflenet, mobilenet, efficientnet_lite, densenet, googlenet, super_resolution)
NETWORKS += (ultraface, fcn, humanseg, sface, palm, nanodet, crnn, unet)
