"""The reader runs a layer only if it has understood all of it. LiteRT says what a file means."""

from functools import partial

import numpy as np
import pytest
from replay_model import small_model

import acl_ref as acl
from acl_ref.backends.runtimes import RuntimeFailure
from acl_ref.backends.tflite_writer import SAME, VALID, Graph
from acl_ref.models.sample import random_inputs
from acl_ref.models.tflite_format.operators import OPERATORS

from .model_helpers import Q, arrays, assert_layer_as_runtime, assert_same, load, real_outputs
from .one_operator_models import MAKERS, one_operator_model
from .stateful_models import detection, lstm, svdf, two_variables
from .test_compressed import sparse_model

UNIT = acl.Quant("QASYMM8_SIGNED", 1.0)


def outputs_of(content, *inputs):
    return arrays(load(content).run(*inputs, target="litert")[-1])


def refusal(content):
    model = load(content)
    assert model.unsupported
    with pytest.raises(acl.BadFileError) as error:
        model.run(*[info.placeholder() for info in model.inputs], target="litert")
    assert "damaged" not in str(error.value)
    return str(error.value)


def test_every_operator_that_is_read_is_generated():
    with_tests_of_their_own = {"SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM", "DENSIFY", "CALL_ONCE", "VAR_HANDLE"}
    with_tests_of_their_own |= {name for name in OPERATORS if name.endswith("_VARIABLE") or name.startswith("CUSTOM")}
    assert MAKERS.keys() == OPERATORS.keys() - with_tests_of_their_own


@pytest.mark.parametrize("seeds", [4, pytest.param(40, marks=pytest.mark.live)])
@pytest.mark.parametrize("name", MAKERS)
def test_generated_models_give_what_litert_gives(name, seeds):
    compared = 0
    for seed in range(seeds):
        model = load(content := one_operator_model(name, seed))
        inputs = random_inputs(model, seed)
        try:
            theirs = real_outputs(content, inputs)
        except RuntimeFailure:
            continue
        compared += 1
        assert_layer_as_runtime(model, inputs, theirs, "litert", f"seed {seed}")
    assert compared >= seeds // 2


@pytest.mark.parametrize("code", [{"DeprecatedBuiltinCode": None}, {"BuiltinCode": None}, {"Version": None}])
def test_the_operator_code_may_be_in_either_field(code):
    graph = Graph()
    inputs, y = [graph.input((3,), UNIT), graph.input((3,), UNIT)], graph.tensor((3,), UNIT)
    graph.connect("MUL", inputs, [y], code=code)
    assert outputs_of(graph.finish(y), [2, 3, 4], [5, 6, 7])[0].tolist() == [10, 18, 28]


@pytest.mark.parametrize("target", ["neon", "litert"])
def test_quantize_from_int32_uses_its_scale(target):
    graph = Graph()
    y = graph.operator("QUANTIZE", [graph.input((3,), "i4", 0.001)], (3,), acl.Quant("QASYMM8_SIGNED", 0.05, 3))
    assert load(graph.finish(y)).run([100, -200, 3000], target=target)[0].data.tolist() == [5, -1, 63]


def test_pad_takes_a_third_input():
    graph = Graph()
    inputs = [graph.input((2,), Q), graph.constant(np.int32([[1, 1]])), graph.constant(acl.QTensor([77], Q))]
    assert outputs_of(graph.finish(graph.operator("PAD", inputs, (4,), Q)), [1, 2])[0].tolist() == [77, 1, 2, 77]


def test_a_shape_operand_outranks_the_stored_shape_in_later_layers_too():
    graph = Graph()
    x = graph.input((1, 18), Q, ShapeSignature=[-1, 18])
    x = graph.operator("RESHAPE", [x, graph.constant(np.int32([1, 3, -1, 2]))], (1, 1), Q)
    weights = graph.constant(acl.QTensor(np.arange(-9, 9).reshape(1, 3, 3, 2), acl.Quant("QASYMM8_SIGNED", 0.01)))
    inputs = [graph.constant(np.int32([1, 5, 6, 1])), weights, x]
    content = graph.finish(
        graph.operator("TRANSPOSE_CONV", inputs, (1, 6, 6, 1), Q, StrideH=2, StrideW=2, Padding=SAME)
    )
    x = np.arange(-54, 54, 6, np.int8).reshape(1, 18)
    assert load(content).outputs[0].shape == (1, 5, 6, 1)
    assert_same(outputs_of(content, x), real_outputs(content, [x]))


def test_a_shape_that_is_computed_from_another_is_known_at_load():
    graph = Graph()
    x = graph.input((2, 3, 4), Q)
    shape = graph.operator("SHAPE", [x], (3,), "i4", OutType=2)

    def length(axis):
        operands = [graph.constant(np.int32([n])) for n in (axis, axis + 1, 1)]
        return graph.operator("STRIDED_SLICE", [shape, *operands], (), "i4", ShrinkAxisMask=1)

    rows = graph.operator("MUL", [length(0), length(2)], (), "i4")
    rows = graph.operator(
        "PACK", [graph.operator("SUB", [rows, graph.constant(np.int32(2))], (), "i4")], (1,), "i4", ValuesCount=1
    )
    new = graph.operator("CONCATENATION", [rows, graph.constant(np.int32([-1]))], (2,), "i4", Axis=0)
    content = graph.finish(graph.operator("RESHAPE", [x, new], (1, 1), Q), new)
    model, x = load(content), np.arange(24, dtype=np.int8).reshape(2, 3, 4)
    assert [info.shape for info in model.outputs] == [(6, 4), (2,)]
    assert_same([np.asarray(y)[1] for y in model.predict(np.stack([-x, x]))], real_outputs(content, [x]))


def test_float16_weights_are_constants():
    graph, weights = Graph(), np.float16([[0.5, 1.5], [-2, 3]])
    inputs = [graph.input((1, 2), "f4"), graph.operator("DEQUANTIZE", [graph.constant(weights)], (2, 2), "f4"), -1]
    content = graph.finish(graph.operator("FULLY_CONNECTED", inputs, (1, 2), "f4"))
    assert outputs_of(content, [[2.0, 4.0]])[0].tolist() == [[7, 8]]


@pytest.mark.parametrize("bias_type", [None, 2, 4])
@pytest.mark.parametrize("runtime", ["litert", "tflite-micro"])
def test_without_a_bias_an_option_gives_the_type_of_int16_sums(runtime, bias_type):
    graph, shape, out = Graph(), (1, 1, 16, 1), acl.Quant("QSYMM16", 4.0)
    x, options = graph.input(shape, acl.Quant("QSYMM16", 1.0)), {"QuantizedBiasType": bias_type}
    y = graph.operator("FULLY_CONNECTED", [x, weights(graph, 1, 1), -1], (16, 1), out, **options)
    if runtime == "litert":
        inputs = [integers(graph, *shape), weights(graph, 1, 1, 1, 1), x]
        outputs = [y, graph.operator("TRANSPOSE_CONV", inputs, shape, out, **options, **STRIDES)]
    else:
        inputs = [x, weights(graph, 1, 1, 1, 1), -1]
        outputs = [y, graph.operator("CONV_2D", inputs, shape, out, **options, **STRIDES)]
    content = graph.finish(*outputs)
    x = np.arange(-8, 8, dtype=np.int16).reshape(shape)
    assert_same(load(content).run(x, target=runtime), real_outputs(content, [x], runtime))


def test_a_channel_may_have_a_scale_of_zero():
    graph, scales = Graph(), np.float32([0, 1e-40, 0.5])
    filters = graph.constant(np.full((3, 1, 1, 2), 9, np.int8), Quantization=graph.quantization(scales))
    inputs = [graph.input((1, 2, 2, 2), Q), filters, graph.constant(np.int32([-(2**30), 2**30, 5]), scales * Q.scale)]
    content = graph.finish(graph.operator("CONV_2D", inputs, (1, 2, 2, 3), Q, **STRIDES))
    x = np.arange(-4, 4, dtype=np.int8).reshape(1, 2, 2, 2)
    assert_same(outputs_of(content, x), real_outputs(content, [x]))


def test_an_output_may_be_an_input_or_a_constant():
    graph = Graph()
    x = graph.input((1, 2), Q)
    model = load(graph.finish(x, graph.constant(np.int32([7]))))
    assert model.run([[1, 2]]) == []
    assert [np.asarray(y).tolist() for y in model.predict([[1, 2], [3, 4]])] == [[[1, 2], [3, 4]], [7, 7]]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        (lambda graph: {"Type": 5}, "type STRING"),
        (lambda graph: {"Type": 17}, "type INT4"),
        (lambda graph: {"Type": 19}, "type INT2"),
        (lambda graph: {"Type": 22}, "type FLOAT8_E5M2"),
        (lambda graph: {"Type": 99}, "type number 99"),
        (lambda graph: {"IsVariable": True, "Type": 17}, "that is also a variable tensor"),
        (lambda graph: {"Sparsity": graph.table("SparsityParameters")}, "a sparse tensor"),
        (lambda graph: {"Shape": [1, -1]}, "shape (1, -1)"),
        (lambda graph: {"Shape": [2**15, 2**15]}, "the limits are"),
        (lambda graph: {"Quantization": None}, "int8 without a scale"),
        (lambda graph: {"Quantization": graph.quantization(-1)}, "scale is -1"),
        (lambda graph: {"Quantization": graph.quantization(1, 200)}, "offset is 200"),
        (lambda graph: {"Quantization": graph.quantization([1] * 4, 1, 1)}, "per-channel"),
        (lambda graph: {"Quantization": graph.quantization([1] * 3, 0, 1)}, "number of scales"),
        (lambda graph: {"Quantization": graph.quantization([1] * 4, 0, 1)}, "QSYMM8_PER_CHANNEL"),
        (lambda graph: {"Quantization": graph.table("QuantizationParameters", DetailsType=2)}, "blockwise"),
    ],
)
def test_a_tensor_that_is_not_understood_is_named(fields, named):
    graph = Graph()
    x, odd = graph.input((1, 4), Q), graph.tensor((1, 4), Q, **fields(graph))
    graph.connect("SIN", [x], [odd])
    assert named in refusal(graph.finish(graph.operator("ADD", [x, odd], (1, 4), Q)))


def weights(graph, *shape):
    return graph.constant(acl.QTensor(np.ones(shape, np.int8), UNIT))


def integers(graph, *values):
    return graph.constant(np.int32(values))


STRIDES = {"StrideH": 1, "StrideW": 1, "Padding": VALID}
REFUSED = [
    ("ADD", lambda g, x: [x, x], {"table": "MulOptions", "FusedActivationFunction": 1}, "table of options, MulOptions"),
    ("ADD", lambda g, x: [x, x], {"FusedActivationFunction": 4}, "not a clamp"),
    ("ADD", lambda g, x: [x, x, x], {}, "3 inputs"),
    ("ADD", lambda g, x: [x, -1], {}, "no input 1"),
    ("ADD", lambda g, x: [x, g.tensor((2,), Q)], {}, "no earlier layer writes"),
    ("ADD", lambda g, x: [x, g.tensor((2,), Q, data=np.int8([1]))], {}, "1 bytes for 2 values"),
    ("ADD", lambda g, x: [x, integers(g, 1)], {}, "int32 without a scale"),
    ("TRANSPOSE", lambda g, x: [x, g.input((4,), "i4")], {}, "a permutation computed at run time"),
    ("GATHER", lambda g, x: [x, integers(g, 0, 1)], {"Axis": 1, "BatchDims": 1}, "batch_dims 1 and axis 1"),
    ("GATHER_ND", lambda g, x: [x, integers(g, *[0] * 5)], {}, "indices of shape (5,)"),
    ("TILE", lambda g, x: [x, integers(g, *[2**20] * 4)], {}, "the limits are"),
    ("MIRROR_PAD", lambda g, x: [x, integers(g, *[1] * 8)], {}, "more than an input of shape"),
    ("REDUCE_MAX", lambda g, x: [g.input((2,), UNIT), integers(g, 0)], {}, "would have to be rescaled"),
    ("MAXIMUM", lambda g, x: [x, integers(g, 1)], {}, "type int8 and int32"),
    ("READ_VARIABLE", lambda g, x: [x], {}, "a handle that no VAR_HANDLE gives"),
    ("CONV_2D", lambda g, x: [x, weights(g, 2, 1, 1, 2)], {"table": ""}, "stride"),
    ("CONV_2D", lambda g, x: [x, weights(g, 2, 1, 1, 2)], STRIDES | {"Padding": 2}, "padding number 2"),
    ("CONV_2D", lambda g, x: [x, weights(g, 2, 1, 1, 2), g.constant(np.float32([1, 2]))], STRIDES, "bias of type"),
    (
        "FULLY_CONNECTED",
        lambda g, x: [x, weights(g, 1, 2), g.constant(np.int32([1]), Quantization=g.quantization(0.1, 5))],
        {},
        "a bias with a zero point",
    ),
    ("FULLY_CONNECTED", lambda g, x: [x, weights(g, 1, 2)], {"WeightsFormat": 1}, "shuffled weights"),
    ("FULLY_CONNECTED", lambda g, x: [x, weights(g, 1, 3)], {}, "weights of shape (1, 3)"),
    ("FULLY_CONNECTED", lambda g, x: [g.input((1, 2), "f4"), weights(g, 1, 2)], {}, "quantized weights on float"),
    ("CONCATENATION", lambda g, x: [x, x], {"FusedActivationFunction": 1}, "a fused activation"),
    ("RESHAPE", lambda g, x: [x, g.input((2,), "i4")], {}, "a shape computed at run time"),
    ("RESHAPE", lambda g, x: [x, integers(g, 3, -1)], {}, "a new shape of (3, -1)"),
    ("RESHAPE", lambda g, x: [g.input((2,), "f4"), integers(g, 2)], {}, "type int8, where its inputs give float32"),
    ("PAD", lambda g, x: [x, integers(g, *[-1] * 8)], {}, "negative padding"),
    ("PAD", lambda g, x: [x, integers(g, *[2**30] * 8)], {}, "PAD with"),
    ("PADV2", lambda g, x: [x, integers(g, *[1] * 8), weights(g, 1)], {}, "a padding value"),
    ("PAD", lambda g, x: [g.input((2,), "i1"), integers(g, 1, 1)], {}, "no scale on its input"),
    ("SOFTMAX", lambda g, x: [g.input((2,), acl.Quant("QSYMM16", 1.0))], {}, "no target takes"),
    ("TRANSPOSE", lambda g, x: [x, integers(g, 0, 1, 1, 2)], {}, "a permutation of [0, 1, 1, 2]"),
    ("SLICE", lambda g, x: [x, integers(g, 0, 0, 0, 1), integers(g, 1, 1, 1, 2)], {}, "a start of"),
    ("STRIDED_SLICE", lambda g, x: [x, *[integers(g, 1)] * 3], {"Offset": True}, "the offset option"),
    ("STRIDED_SLICE", lambda g, x: [x, *[integers(g, 1)] * 3], {"ShrinkAxisMask": 1}, "an index of 1"),
    ("SPLIT", lambda g, x: [integers(g, 3), x], {"NumSplits": 2}, "1 outputs, where its options say 2"),
    ("PACK", lambda g, x: [x, weights(g, 1, 2, 2, 2)], {"ValuesCount": 2}, "inputs that differ"),
    ("MEAN", lambda g, x: [x, integers(g, 4)], {}, "axis 4 of 4 axes"),
    ("DEPTH_TO_SPACE", lambda g, x: [x], {"BlockSize": 2}, "a block size of 2"),
    ("CUSTOM", lambda g, x: [x], {"code": {"CustomCode": "Mine\n"}}, r"CUSTOM (Mine\n): layer 0"),
    ("ADD", lambda g, x: [x, x], {"code": {"BuiltinCode": 999}}, "operator number 999: layer 0"),
]


@pytest.mark.parametrize(("name", "inputs", "options", "named"), REFUSED)
def test_a_layer_that_is_not_understood_is_named(name, inputs, options, named):
    graph = Graph()
    x, y = graph.input((1, 2, 2, 2), Q), graph.tensor((1, 2, 2, 2), Q)
    graph.connect(name, inputs(graph, x), [y], **options)
    assert named in refusal(graph.finish(y))


def test_an_option_from_a_newer_schema_is_refused(monkeypatch):
    import tflite

    monkeypatch.setattr(tflite, "MulOptionsStart", lambda builder: builder.StartObject(2))
    monkeypatch.setattr(tflite, "MulOptionsAddNewer", lambda builder, n: builder.PrependInt32Slot(1, n, 0), False)
    graph = Graph()
    x = graph.input((2,), Q)
    assert "newer than this reader" in refusal(graph.finish(graph.operator("MUL", [x, x], (2,), Q, Newer=1)))


def test_damaged_files():
    content = small_model()
    with pytest.raises(acl.BadFileError, match="truncated or damaged"):
        load(content[: len(content) // 2])
    with pytest.raises(acl.BadFileError, match="not a TFLite model"):
        load(b"PK\3\4" + content)


DAMAGEABLE = {
    "lstm": lambda: lstm(3, peephole=True, projection=True, layer_norm=True),
    "svdf": lambda: svdf(0, "QASYMM8_SIGNED"),
    "variables": lambda: two_variables(0),
    "detection": lambda: detection(1, "QASYMM8", True)[0],
    "sparse": lambda: sparse_model(2)[0],
    **{name: partial(one_operator_model, name, 1) for name in ("GATHER", "BATCH_MATMUL", "SPACE_TO_BATCH_ND", "RANGE")},
}


@pytest.mark.parametrize("count", [15, pytest.param(300, marks=pytest.mark.live)])
@pytest.mark.parametrize("name", DAMAGEABLE)
def test_a_damaged_layer_runs_or_gives_one_of_our_errors(name, count):
    content, rng, refused = DAMAGEABLE[name](), np.random.default_rng(0), 0
    for _ in range(count):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(8, len(content), 3)] = rng.choice([0, 1, 2, 7, 128, 255], 3)
        try:
            model = load(damaged.tobytes())
            if all(info.size < 2**16 for layer in model.layers for info in layer.inputs + layer.results):
                for target in ("litert", "tflite-micro"):
                    model.run_partly(*random_inputs(model), target=target)
        except acl.AclRefError:
            refused += 1
    assert refused < count
