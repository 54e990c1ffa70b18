"""Which nodes of a QDQ file become integer layers. ONNX Runtime's own optimized graph and outputs are the judges."""

from functools import partial

import numpy as np
import pytest

import acl_ref as acl

pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")

from .onnx_checks import assert_layers_match, integer_kinds, runtime_integer_kinds, runtime_outputs
from .onnx_graphs import TO_NCHW, TO_NHWC, Graph, int64

FILTERS = (4, 4, 3, 3)
ZERO, SIX = np.float32(0), np.float32(6)
CONV_ADD_CONV, LARGE = "QLinearConv QLinearAdd QLinearConv", {"shape": (1, 4, 64, 64)}
MATRIX, SIGNED = {"shape": (3, 8)}, {"dtype": "int8"}  # int8 input, where weights may use all their 8 bits


def conv_with(g, x, weights, bias):
    return g.node("Conv", x, weights, bias)


def dense(g, x, kind, *bias, **attributes):
    return g.node(kind, x, g.weights(8, 5, axis=1), *(make() for make in bias), **attributes)


def quantized_twice(g, x, scale):
    """Two QuantizeLinear nodes that share their constants."""
    y, quant = g.conv(x), [g.constant(value) for value in g.quant(scale)]
    return [g.node("DequantizeLinear", g.node("QuantizeLinear", y, *quant), *quant) for _ in range(2)]


def relu_in_nhwc(g, x):
    """As converters from TensorFlow write it."""
    nhwc = g.node("Relu", g.node("Transpose", g.conv(x), perm=TO_NHWC))
    return g.rounded(g.node("Transpose", nhwc, perm=TO_NCHW), 0.02, 0)


def through_nhwc(g, x):
    """Two transpositions that cancel, and that keep two different quantizations apart."""
    return g.rounded(g.node("Transpose", g.rounded(g.node("Transpose", x, perm=TO_NHWC), 0.03), perm=TO_NCHW), 0.02, 9)


def reshaped_to_its_own_shape(g, x):
    y = g.conv(x)
    return g.node("Reshape", g.rounded(y), g.node("Shape", y))


def plain_conv(g, x):
    """A quantized Conv without a bias, which is folded at any input scale."""
    return g.rounded(g.node("Conv", x, g.weights(4, 4, 1, 1)), 0.006)


def blended(g, x):
    """A linear Resize of the stored integers, as the QOperator format has it."""
    stored = g.node("QuantizeLinear", x, *g.quant(0.007))
    resized = g.node("Resize", stored, "", "", int64(1, 4, 13, 19), mode="linear")
    return g.node("DequantizeLinear", resized, *g.quant(0.007))


def added_between_convs(g, x, shape):
    """The first operand is broadcast. The scales make many near ties, where the operands' order decides."""
    stored = g.rng.integers(0, 256, shape).astype(np.uint8)
    total = g.node("Add", g.node("DequantizeLinear", stored, *g.quant(0.0014)), plain_conv(g, x))
    return plain_conv(g, g.rounded(total, 0.004))


# By name: what follows the dequantized input, the integer layers that this has, and options of the graph.
PATTERNS = {
    "conv": (lambda g, x: g.rounded(g.conv(x, axis=0)), "QLinearConv"),
    "uint8 weights": (lambda g, x: g.rounded(g.conv(x, axis=0, dtype="uint8")), "QLinearConv"),
    "quantized float weights": (lambda g, x: g.rounded(g.conv(x, axis=0, from_floats=True)), "QLinearConv"),
    "uint8 weights for int8": (lambda g, x: g.rounded(g.conv(x, dtype="uint8")), "", SIGNED),
    "another output type": (lambda g, x: g.rounded(g.conv(x), dtype="int8"), ""),
    "16 bits": (lambda g, x: g.rounded(g.conv(x), 0.02, 30000), "", {"dtype": "uint16", "opset": 21}),
    "bias scale nearly right": (
        lambda g, x: g.rounded(conv_with(g, x, g.weights(*FILTERS), g.bias(4, 1.026))),
        "QLinearConv",
    ),
    "bias scale wrong": (lambda g, x: g.rounded(conv_with(g, x, g.weights(*FILTERS), g.bias(4, 1.027))), ""),
    "8-bit bias": (lambda g, x: g.rounded(conv_with(g, x, g.weights(*FILTERS), g.bias(4, dtype="int8"))), ""),
    "float bias": (lambda g, x: g.rounded(conv_with(g, x, g.weights(*FILTERS, axis=0), g.floats(4))), "QLinearConv"),
    "float weights": (lambda g, x: g.rounded(conv_with(g, x, g.floats(*FILTERS), g.floats(4))), "QLinearConv", SIGNED),
    "float weights and normalization": (
        lambda g, x: g.rounded(
            g.node("BatchNormalization", g.node("Conv", x, g.floats(*FILTERS)), *g.floats(3, 4), g.floats(4) + 1), 0.004
        ),
        "QLinearConv",
        SIGNED,
    ),
    "float weights, factor and shift": (
        lambda g, x: g.rounded(
            g.node("Add", g.node("Mul", g.node("Conv", x, g.floats(*FILTERS)), g.floats(4, 1, 1)), g.floats(4, 1, 1))
        ),
        "QLinearConv",
        SIGNED,
    ),
    "deconvolution's float constants": (
        lambda g, x: g.rounded(g.node("ConvTranspose", x, g.floats(*FILTERS), g.floats(4))),
        "",
        {"opset": 11},
    ),
    "transposed weights": (
        lambda g, x: g.rounded(
            g.node("Conv", x, g.node("Transpose", g.weights(3, 3, 4, 4, axis=3), perm=[3, 2, 0, 1]))
        ),
        "QLinearConv",
    ),
    "needless relu": (lambda g, x: g.rounded(g.node("Relu", g.conv(x)), 0.02, 0), "QLinearConv"),
    "needed relu": (lambda g, x: g.rounded(g.node("Relu", g.conv(x)), 0.02, 1), ""),
    "needless clip": (lambda g, x: g.rounded(g.node("Clip", g.conv(x), ZERO, SIX), 6.01 / 255, 0), "QLinearConv"),
    "needed clip": (lambda g, x: g.rounded(g.node("Clip", g.conv(x), ZERO, SIX), 6.02 / 255, 0), ""),
    "idle nodes": (
        lambda g, x: g.rounded(g.node("Mul", g.node("Cast", g.node("Dropout", g.conv(x)), to=1), np.float32(1))),
        "QLinearConv",
    ),
    "a float reader too": (lambda g, x: [g.rounded(y := g.conv(x)), g.node("Abs", y)], ""),
    "quantized twice alike": (lambda g, x: quantized_twice(g, x, 0.03), "QLinearConv"),
    "three pairs in a row": (
        lambda g, x: g.rounded(g.rounded(g.rounded(g.conv(x)), 0.03, 10), 0.011, 50),
        "QLinearConv",
    ),
    "three pairs before a float bias": (
        lambda g, x: g.rounded(conv_with(g, g.rounded(g.rounded(x, 0.03, 0), 0.011), g.weights(*FILTERS), g.floats(4))),
        "",
    ),
    "pairs between transpositions": (lambda g, x: through_nhwc(g, g.rounded(g.conv(x))), "QLinearConv"),
    "a relu after a transposition": (
        lambda g, x: g.rounded(g.node("Relu", g.node("Transpose", g.conv(x), perm=TO_NHWC)), 0.02, 0),
        "QLinearConv",
    ),
    "a clip with dequantized ends": (
        lambda g, x: g.rounded(g.node("Clip", g.conv(x), g.rounded(ZERO), g.rounded(SIX, 0.03, 0)), 0.02, 0),
        "QLinearConv",
    ),
    "a fixed shape is read": (reshaped_to_its_own_shape, "QLinearConv"),
    "an open shape is read": (reshaped_to_its_own_shape, "", {"shape": ("batch", 4, 8, 8)}),
    "constants that are inputs too": (
        lambda g, x: g.rounded(g.node("Relu", g.conv(g.rounded(g.node("Sigmoid", x)))), 0.02, 0),
        "QLinearSigmoid",
        {"lists_constants": True},
    ),
    "pairs of two types": (lambda g, x: g.rounded(g.rounded(g.conv(x)), 0.03, 10, "int8"), "QLinearConv"),
    "pairs around a relu": (lambda g, x: g.rounded(g.node("Relu", g.rounded(g.conv(x))), 0.011, 0), "QLinearConv"),
    "quantized after moving": (
        lambda g, x: g.rounded(g.node("Reshape", g.node("MaxPool", g.conv(x), kernel_shape=[2, 2]), int64(1, -1))),
        "QLinearConv",
    ),
    "quantized after flattening": (lambda g, x: g.rounded(g.node("Flatten", g.conv(x))), ""),
    "dequantized before moving": (
        lambda g, x: g.rounded(
            g.node("Sigmoid", g.node("Slice", g.node("Transpose", x), int64(1), int64(5))), 0.004, 0
        ),
        "QLinearSigmoid",
    ),
    "a relu between transpositions": (relu_in_nhwc, "QLinearConv"),
    "max pool of opset 11": (
        lambda g, x: g.rounded(g.node("Sigmoid", g.node("MaxPool", x, kernel_shape=[2, 2]))),
        "",
        {"opset": 11},
    ),
    "padding first": (
        lambda g, x: g.rounded(g.conv(g.node("Pad", x, int64(0, 0, 1, 2, 0, 0, 0, 1)))),
        "QLinearConv",
    ),
    "padded average": (
        lambda g, x: g.rounded(
            g.node("AveragePool", g.node("Pad", x, int64(0, 0, 1, 1, 0, 0, 1, 1)), kernel_shape=[2, 3])
        ),
        "QLinearAveragePool",
    ),
    "add": (lambda g, x: g.rounded(g.node("Add", g.weights(4, 1, 1, dtype="uint8"), x), 0.03), "QLinearAdd"),
    "add of two types": (lambda g, x: g.rounded(g.node("Add", x, g.weights(4, 1, 1))), ""),
    "multiply": (lambda g, x: g.rounded(g.node("Mul", x, x), 0.03), "QLinearMul"),
    "leaky relu": (lambda g, x: g.rounded(g.node("LeakyRelu", x, alpha=0.3), 0.013), "QLinearLeakyRelu"),
    "concatenation": (
        lambda g, x: g.rounded(g.node("Concat", x, g.rounded(g.conv(x), 0.05), axis=1), 0.03),
        "QLinearConv QLinearConcat",
    ),
    "where": (
        lambda g, x: g.rounded(g.node("Where", g.floats(8, 8) > 0, x, g.rounded(g.conv(x))), 0.03),
        "QLinearConv QLinearWhere",
    ),
    "global average": (lambda g, x: g.rounded(g.node("GlobalAveragePool", x), 0.007), "QLinearGlobalAveragePool"),
    "mean": (lambda g, x: g.rounded(g.node("ReduceMean", x, axes=[2, 3])), ""),
    "softmax of channels": (lambda g, x: g.rounded(g.node("Softmax", x, axis=1), 1 / 255, 0), "QLinearSoftmax"),
    "softmax of opset 11": (lambda g, x: g.rounded(g.node("Softmax", x), 1 / 4000, 0), "QLinearSoftmax", {"opset": 11}),
    "nearest resize": (lambda g, x: g.rounded(g.node("Resize", x, "", np.float32([1, 1, 2, 1.5]))), ""),
    "linear resize": (lambda g, x: g.rounded(g.node("Resize", x, "", np.float32([1, 1, 2, 2]), mode="linear")), ""),
    "linear resize of integers": (lambda g, x: blended(g, g.conv(x)), "QLinearConv"),
    "resize that stays in NCHW": (lambda g, x: blended(g, g.node("Abs", plain_conv(g, x))), "QLinearConv"),
    "resize between convolutions": (
        lambda g, x: plain_conv(g, blended(g, g.node("PRelu", plain_conv(g, x), g.floats(4, 1, 1)))),
        "QLinearConv QLinearConv",
    ),
    "add of channels in NHWC": (partial(added_between_convs, shape=(4, 1, 1)), CONV_ADD_CONV, LARGE),
    "add of pixels in NHWC": (partial(added_between_convs, shape=(64, 64)), CONV_ADD_CONV, LARGE),
    "gemm": (lambda g, x: g.rounded(dense(g, x, "Gemm", lambda: g.bias(5))), "QGemm", MATRIX),
    "gemm with alpha": (lambda g, x: g.rounded(dense(g, x, "Gemm", alpha=0.7)), "QGemm", MATRIX),
    "gemm with alpha and bias": (lambda g, x: g.rounded(dense(g, x, "Gemm", lambda: g.bias(5), alpha=0.5)), "", MATRIX),
    "gemm to floats": (lambda g, x: dense(g, x, "Gemm", lambda: g.bias(5)), "QGemm", MATRIX),
    "gemm and needed relu": (lambda g, x: g.rounded(g.node("Relu", dense(g, x, "Gemm"))), "", MATRIX),
    "matmul": (lambda g, x: g.rounded(dense(g, x, "MatMul")), "QLinearMatMul", MATRIX),
    "matmul to floats": (lambda g, x: dense(g, x, "MatMul"), "MatMulIntegerToFloat", MATRIX),
    "matmul with scales by row": (lambda g, x: g.rounded(g.node("MatMul", x, g.weights(8, 5, axis=0))), "", MATRIX),
    "matmul and bias": (lambda g, x: g.rounded(g.node("Add", dense(g, x, "MatMul"), g.floats(5))), "QGemm"),
    "matmul of two inputs": (
        lambda g, x: g.rounded(g.node("MatMul", x, g.node("Transpose", x, perm=[0, 1, 3, 2])), 0.1),
        "QLinearMatMul",
    ),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_layers_are_those_of_the_runtime(name, tmp_path):
    build, kinds, *options = PATTERNS[name]
    g = Graph(**dict(*options))
    model = acl.load_onnx(g.save(build(g, g.rounded("x")), tmp_path / "model.onnx"))
    ours = integer_kinds(layer.kind for layer in model.layers)
    assert ours == integer_kinds(kinds.split()) == runtime_integer_kinds(model)

    inputs, _ = assert_layers_match(model)
    for expected, output in zip(runtime_outputs(model, inputs), model.predict(*[x[None] for x in inputs]), strict=True):
        output = np.asarray(output).reshape(expected.shape)
        assert np.ptp(expected) > 0
        if kinds:
            np.testing.assert_array_equal(output, expected)
        else:  # the last bit of a float sum may move a tie
            assert np.isclose(output, expected, atol=1e-5).mean() > 0.97


def test_a_layer_that_is_folded_wrongly_shows_against_the_runtime(tmp_path, monkeypatch):
    """The runtime's dumps come from its own integer layers, and not from those that acl_ref believes in."""
    from acl_ref.models.onnx_format import fusing

    monkeypatch.setitem(fusing._BIAS_SCALE_TOLERANCE, "rtol", 1e3)
    g = Graph()
    y = conv_with(g, g.rounded("x"), g.weights(*FILTERS), g.bias(4, 100))
    model = acl.load_onnx(g.save(g.rounded(y), tmp_path / "model.onnx"))
    with pytest.raises(AssertionError, match=r"QLinearConv .* WRONG"):
        assert_layers_match(model)
