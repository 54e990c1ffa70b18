"""Each of ONNX's operators, with its attributes and its older opsets, against ONNX Runtime."""

import numpy as np
import pytest

import acl_ref as acl

pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")

from acl_ref.models.onnx_format.layers import RULES

from .onnx_checks import assert_layers_match, runtime_outputs
from .onnx_graphs import Graph, int64

IMAGE, LINE = (1, 4, 7, 10), (1, 4, 11)
RNG = np.random.default_rng(0)
F32 = np.float32


def floats(*shape):
    return RNG.normal(0, 0.5, shape).astype(F32)


def case(kind, *constants, shape=IMAGE, opset=17, **attributes):
    """One node, whose first input is the model's."""
    return pytest.param(lambda g: g.node(kind, "x", *constants, **attributes), shape, opset, id=f"{kind}-{opset}")


def graph(name, build, shape=IMAGE, opset=17):
    return pytest.param(build, shape, opset, id=name)


def stored(g, dtype="uint8"):
    return g.node("QuantizeLinear", "x", *g.quant(0.01, dtype=dtype))


def positive(g):
    return g.node("Add", g.node("Abs", "x"), F32(0.01))


def reshaped_by_its_shape(g):
    lengths = g.node("Shape", "x")
    channels = g.node("Unsqueeze", g.node("Div", g.node("Gather", lengths, np.int64(1)), np.int64(2)), int64(0))
    return g.node("Reshape", "x", g.node("Concat", channels, int64(-1), g.node("Shape", "x", start=-1), axis=0))


def channel_zero_points(g):
    weights = RNG.integers(0, 256, (3, 4, 2, 2)).astype(np.uint8), F32([0.01, 0.002, 0]), np.uint8([3, 250, 128])
    return g.node("QLinearConv", stored(g), *g.quant(0.01), *weights, *g.quant(0.05), np.int32([5, -700, 90]))


def integer_sums(g, weights_shape, **attributes):
    weights = RNG.integers(0, 256, weights_shape).astype(np.uint8)
    return g.node("ConvInteger", stored(g), weights, np.uint8(100), np.uint8(131), **attributes)


def recurrent(kind, gates, direction, *first_state, **attributes):
    ways = 1 + (direction == "bidirectional")
    weights = floats(ways, 3 * gates, 5), floats(ways, 3 * gates, 3), floats(ways, 6 * gates)
    return case(kind, *weights, "", *first_state, shape=(6, 2, 5), direction=direction, hidden_size=3, **attributes)


RESIZES = [
    case("Resize", "", F32([1, 1, *scales]), coordinate_transformation_mode=coordinates, **mode)
    for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    for scales in ((2, 1.7), (0.2, 0.5))
    for mode in [{"mode": "linear"}, {}, *({"nearest_mode": name} for name in ("round_prefer_ceil", "floor", "ceil"))]
]
CASES = [
    *RESIZES,
    graph("ConvInteger", lambda g: integer_sums(g, (6, 2, 2, 3), group=2, pads=[1, 0, 2, 1], strides=[2, 1])),
    graph("ConvInteger-line", lambda g: integer_sums(g, (3, 4, 3), dilations=[2], pads=[0, 3]), LINE),
    recurrent("LSTM", 4, "bidirectional", floats(2, 2, 3), floats(2, 2, 3)),
    recurrent("GRU", 3, "reverse", floats(1, 2, 3)),
    recurrent("GRU", 3, "forward", linear_before_reset=1),
    case("Resize", F32([]), F32([]), int64(1, 4, 9, 3), opset=11, mode="linear"),
    case("Resize", F32([1, 1, 0.6, 2.5]), opset=10),
    case("Resize", "", "", int64(20), opset=18, axes=[-1], mode="linear", shape=LINE),
    case("Upsample", F32([1, 1, 2, 3]), opset=9, mode="linear"),
    case("Upsample", opset=7, scales=[1.0, 1.0, 2.0, 3.0]),
    graph("Resize-int8", lambda g: g.node("Resize", stored(g, "int8"), "", "", int64(1, 4, 9, 23), mode="linear")),
    case("Conv", floats(6, 2, 2, 3), floats(6), group=2, pads=[0, 1, 2, 0], strides=[2, 1], dilations=[1, 2]),
    case("Conv", floats(8, 1, 2, 2), group=4, auto_pad="SAME_LOWER"),
    case("Conv", floats(3, 4, 4, 3), auto_pad="SAME_UPPER", strides=[2, 2]),
    case("Conv", floats(4, 1, 3), group=4, pads=[2, 1], strides=[2], shape=LINE),
    case("ConvTranspose", floats(4, 3, 3, 2), floats(6), group=2, strides=[2, 3], pads=[1, 0, 0, 1], dilations=[1, 2]),
    case("ConvTranspose", floats(4, 2, 3, 3), strides=[2, 2], output_padding=[1, 0]),
    case("ConvTranspose", floats(4, 2, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER"),
    case("ConvTranspose", floats(4, 2, 3, 3), strides=[2, 2], output_shape=[14, 20]),
    case("ConvTranspose", floats(4, 2, 4), strides=[2], pads=[1, 1], shape=LINE),
    case("Gemm", floats(5, 8), floats(1, 5), transB=1, alpha=0.5, beta=2.0, shape=(3, 8)),
    case("MatMul", floats(10, 3)),
    case("MatMul", floats(4, 10, 3)),
    graph("QLinearConv", channel_zero_points),
    graph("MatMulInteger", lambda g: g.node("MatMulInteger", stored(g), np.uint8(floats(10, 3) > 0), np.uint8(7))),
    graph("per-axis", lambda g: g.node("QuantizeLinear", "x", F32([0.01, 0.02, 0.1, 1]), np.int8([1, -9, 0, 5]))),
    graph("int16", lambda g: g.node("QuantizeLinear", "x", F32(1e-4), output_dtype=5), opset=21),
    graph("int32", lambda g: g.node("DequantizeLinear", g.node("Cast", stored(g), to=6), F32(0.3))),
    case("MaxPool", kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 0, 1], ceil_mode=1),
    case("MaxPool", kernel_shape=[2], strides=[2], auto_pad="SAME_UPPER", shape=LINE),
    case("AveragePool", kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1),
    case("AveragePool", kernel_shape=[2], strides=[2], ceil_mode=1, shape=LINE),
    case("GlobalAveragePool", shape=LINE),
    case("GlobalMaxPool"),
    *(case(kind, axes=[0, -1], keepdims=0, opset=11) for kind in ("ReduceMean", "ReduceSum", "ReduceL2", "ReduceMax")),
    *(case(kind, int64(1), opset=18) for kind in ("ReduceMean", "ReduceMin")),
    *(case(kind, axis=1, opset=opset) for kind in ("Softmax", "LogSoftmax") for opset in (11, 13)),
    *(case(kind, floats(4, 1, 1)) for kind in ("Add", "Sub", "Mul", "Div", "PRelu", "Max", "Min", "Sum")),
    *(case(kind, floats(10)) for kind in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")),
    *map(case, ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Elu", "Softplus", "Erf", "Exp")),
    *map(case, ("Sin", "Cos", "Reciprocal", "Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Identity", "Dropout")),
    *(graph(kind, lambda g, kind=kind: g.node(kind, positive(g))) for kind in ("Log", "Sqrt")),
    *(case("Gelu", approximate=mode, opset=20) for mode in ("none", "tanh")),
    case("Pow", F32(3)),
    case("BatchNormalization", floats(4), floats(4), floats(4), floats(4) ** 2, epsilon=0.01),
    case("InstanceNormalization", floats(4), floats(4)),
    case("LayerNormalization", floats(7, 10), floats(7, 10), axis=2),
    case("LRN", size=3, alpha=0.5),
    case("Clip", "", F32(0.3)),
    case("Clip", min=-0.1, opset=10),
    graph("Clip-int8", lambda g: g.node("Relu", g.node("Clip", stored(g, "int8"), np.int8(-5), np.int8(9)))),
    case("Cast", to=9),
    case("Reshape", int64(0, -1, 5)),
    case("Flatten", axis=-1),
    case("Squeeze"),
    case("Squeeze", axes=[0], opset=11),
    case("Unsqueeze", axes=[-1, 1], opset=11),
    case("Transpose"),
    case("Slice", int64(-2, -99), int64(-99, 2**62), int64(-1, 2), int64(-3, 2)),
    case("Slice", starts=[1], ends=[-1], axes=[3], opset=9),
    case("Split", int64(1, 3), axis=1, outputs=2),
    case("Split", axis=2, num_outputs=3, outputs=3, opset=18),
    case("Concat", floats(1, 4, 7, 2), axis=-1),
    case("Gather", int64(-1, 0, 2, 2).reshape(2, 2), axis=2),
    graph("Gather-by-input", lambda g: g.node("Gather", floats(4, 3), g.node("ArgMax", "x", axis=1))),
    case("ArgMin", axis=-1, keepdims=0, select_last_index=1),
    *(case("Pad", int64(0, 0, 2, -1, 0, 1, 1, 3), mode=mode) for mode in ("reflect", "edge")),
    case("Pad", int64(1, 2), F32(0.5), int64(-1), opset=18),
    case("Pad", pads=[0, 1, 0, 0, 0, 0, 0, 2], value=1.5, opset=10),
    case("SpaceToDepth", blocksize=2, shape=(1, 3, 4, 6)),
    *(case("DepthToSpace", blocksize=2, mode=mode, shape=(1, 8, 2, 3)) for mode in ("DCR", "CRD")),
    case("Expand", int64(2, 3, 1, 1, 1)),
    case("Tile", int64(1, 2, 1, 3)),
    graph("Shape", reshaped_by_its_shape),
    graph("Size", lambda g: g.node("Div", "x", g.node("Cast", g.node("Size", "x"), to=1))),
    graph("Range", lambda g: g.node("Add", "x", g.node("Range", F32(0.5), F32(1.45), F32(0.1)))),
    graph("ConstantOfShape", lambda g: g.node("Max", "x", g.node("ConstantOfShape", int64(7, 1)))),
    graph("Constant", lambda g: g.node("Mul", "x", g.node("Constant", value_float=0.3))),
    graph(
        "Where",
        lambda g: g.node(
            "Where",
            g.node("Or", g.node("And", g.node("Not", g.node("Less", "x", F32(0))), floats(10) > 0), floats(7, 1) > 0),
            "x",
            F32(2),
        ),
    ),
]


@pytest.mark.parametrize(("build", "shape", "opset"), CASES)
def test_operator(build, shape, opset, tmp_path):
    g = Graph(shape, opset)
    model = acl.load_onnx(g.save(build(g), tmp_path / "model.onnx"))
    (x,), _ = assert_layers_match(model)
    xs = np.stack([x, -x / 2, x[..., ::-1]])
    for position, outputs in enumerate(model.predict(xs)):
        expected = np.stack([runtime_outputs(model, [np.ascontiguousarray(one)])[position] for one in xs])
        assert np.asarray(outputs).dtype == expected.dtype
        assert model.outputs[position].shape == expected.shape[1:]
        np.testing.assert_allclose(np.reshape(outputs, expected.shape), expected, rtol=1e-5, atol=1e-5)


def test_every_float_and_moving_operator_has_a_case():
    """Those that ONNX Runtime fuses have theirs in the test of folding."""
    kinds = set()
    for build, shape, opset in (param.values for param in CASES):
        build(g := Graph(shape, opset))
        kinds |= {node.op_type for node in g.nodes}
    assert not {kind for kind in RULES.keys() - kinds if not kind.startswith(("QLinear", "QGemm", "MatMulInteger"))}


@pytest.mark.parametrize("kind", ["HardSigmoid", "Erf", "HardSwish"])
def test_a_float_bound_is_tight(kind, tmp_path):
    g = Graph()
    model = acl.load_onnx(g.save(g.node(kind, "x"), tmp_path / "model.onnx"))
    x = floats(*g.shape)
    (y,) = model.run(x)
    assert acl.compare_layers(model, [np.nextafter(y, F32(9))], x).passes
    assert not acl.compare_layers(model, [y + F32(1e-5)], x).passes
