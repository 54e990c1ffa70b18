"""Writing ONNX models for the tests: small graphs by hand, and whole networks that ONNX Runtime then quantizes."""

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper

INPUT_SCALE, WEIGHT_SCALE = np.float32(0.02), np.float32(0.003)
TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]


def int64(*values):
    return np.array(values, np.int64)


class Graph:
    """A graph with one float input, "x". Methods take tensors by name, or arrays as constants, and return names."""

    def __init__(self, shape=(1, 4, 8, 8), opset=17, dtype="uint8", lists_constants=False):
        self.shape, self.opset, self.dtype = shape, opset, dtype
        self.lists_constants = lists_constants  # among the inputs, as old exporters do
        self.nodes, self.constants, self.rng = [], [], np.random.default_rng(0)

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, kind, *inputs, outputs=1, **attributes):
        names = [f"{kind}_{len(self.nodes)}_{position}" for position in range(outputs)]
        inputs = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, inputs, names, f"node_{len(self.nodes)}", **attributes))
        return names[0] if outputs == 1 else names

    def floats(self, *shape, spread=0.2):
        return self.rng.normal(0, spread, shape).astype(np.float32)

    def quant(self, scale=INPUT_SCALE, above_lowest=100, dtype=None):
        """A scale, and a zero point that is so far above the type's lowest value."""
        dtype = dtype or self.dtype
        return np.float32(scale), np.array(np.iinfo(dtype).min + above_lowest, dtype)

    def rounded(self, x, *args, **kwargs):
        """Quantize and dequantize, with the arguments of `quant`."""
        quant = [self.constant(value) for value in self.quant(*args, **kwargs)]
        return self.node("DequantizeLinear", self.node("QuantizeLinear", x, *quant), *quant)

    def weights(self, *shape, axis=None, dtype="int8", from_floats=False):
        """Dequantized weights of 7 bits, which no processor saturates. `weight_scale` is then their scale."""
        scale = WEIGHT_SCALE if axis is None else self.rng.uniform(0.002, 0.004, shape[axis]).astype(np.float32)
        zero_point = np.full(scale.shape, 128 * (dtype == "uint8"), dtype)
        self.weight_scale, attributes = scale, {} if axis is None else {"axis": axis}
        if from_floats:
            stored = self.node("QuantizeLinear", self.floats(*shape).clip(-0.12, 0.12), scale, zero_point, **attributes)
        else:
            stored = (self.rng.integers(-60, 60, shape) + zero_point.flat[0].item()).astype(dtype)
        return self.node("DequantizeLinear", stored, scale, zero_point, **attributes)

    def bias(self, channels, factor=1, dtype="int32"):
        """A dequantized bias for the last weights, whose scale is `factor` times the right one."""
        scale = np.float32(factor * INPUT_SCALE) * self.weight_scale
        stored = self.rng.integers(-100, 100, channels).astype(dtype)
        return self.node("DequantizeLinear", stored, scale, np.zeros(scale.shape, dtype), axis=0)

    def conv(self, x, **weight_options):
        return self.node("Conv", x, self.weights(4, 4, 3, 3, **weight_options), self.bias(4), pads=[1] * 4)

    def model(self, outputs):
        outputs = [outputs] if isinstance(outputs, str) else outputs
        inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)]
        if self.lists_constants:
            inputs += [helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in self.constants]
        described = map(helper.make_empty_tensor_value_info, outputs)
        graph = helper.make_graph(self.nodes, "test", inputs, list(described), self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def save(self, outputs, path):
        onnx.save(self.model(outputs), path)
        return path


def _float_conv(g, x, inputs, outputs, size, stride=1, groups=1):
    weights = g.floats(outputs, inputs // groups, size, size, spread=(1.5 * groups / (inputs * size * size)) ** 0.5)
    options = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": groups}
    return g.node("Conv", x, weights, g.floats(outputs, spread=0.1), **options)


def _classifier(g, x, channels):
    features = g.node("Flatten", g.node("GlobalAveragePool", x))
    return g.node("Gemm", features, g.floats(1000, channels, spread=channels**-0.5), g.floats(1000), transB=1)


def resnet18(g):
    """He et al. (2015), with random weights."""
    x = g.node("Relu", _float_conv(g, "x", 3, 64, 7, 2))
    x, channels = g.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // channels
        y = _float_conv(g, g.node("Relu", _float_conv(g, x, channels, width, 3, stride)), width, width, 3)
        shortcut = x if stride == 1 else _float_conv(g, x, channels, width, 1, stride)
        x, channels = g.node("Relu", g.node("Add", y, shortcut)), width
    return _classifier(g, x, channels)


def mobilenet_v2(g):
    """Sandler et al. (2018), with random weights."""

    def relu6(x):
        return g.node("Clip", x, np.float32(0), np.float32(6))

    x = relu6(_float_conv(g, relu6(_float_conv(g, "x", 3, 32, 3, 2)), 32, 32, 3, groups=32))
    x, channels = _float_conv(g, x, 32, 16, 1), 16
    for width, blocks, first_stride in ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)):
        for block in range(blocks):
            wide = 6 * channels
            y = relu6(_float_conv(g, x, channels, wide, 1))
            y = relu6(_float_conv(g, y, wide, wide, 3, 1 if block else first_stride, wide))
            y = _float_conv(g, y, wide, width, 1)
            x, channels = g.node("Add", x, y) if block else y, width
    return _classifier(g, relu6(_float_conv(g, x, channels, 1280, 1)), 1280)


def quantized_network(network, path, side, file_format, dtype, per_channel, opset=21, batch=1, **options):
    """Write a network for images of `side` pixels, as onnxruntime.quantization quantizes it on noise.

    The weights have the activations' type, so that the results are the same on every x86-64 processor.
    `options` are the quantizer's `extra_options`.
    """
    from onnxruntime import quantization

    g = Graph((batch, 3, side, side), opset)
    model = g.model(network(g))
    for output in model.graph.output:
        output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    batches = iter([{"x": g.floats(1, *g.shape[1:], spread=1)} for _ in range(2)])

    class Noise(quantization.CalibrationDataReader):
        def get_next(self):
            return next(batches, None)

    quant_type = quantization.QuantType.QUInt8 if dtype == "uint8" else quantization.QuantType.QInt8
    quant_format = quantization.QuantFormat[file_format]
    types = {"activation_type": quant_type, "weight_type": quant_type, "extra_options": options}
    quantization.quantize_static(model, path, Noise(), quant_format, per_channel=per_channel, **types)
    return path


if __name__ == "__main__":  # python -m tests.models.onnx_graphs FOLDER writes both networks, for the benchmark
    for each in (resnet18, mobilenet_v2):
        quantized_network(each, f"{sys.argv[1]}/{each.__name__}_qdq.onnx", 224, "QDQ", "int8", True)
