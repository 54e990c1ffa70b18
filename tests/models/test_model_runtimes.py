"""Where LiteRT and TFLite Micro read one file differently, and forms that converters write."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends.runtimes import RuntimeFailure
from acl_ref.backends.tflite_writer import VALID, Graph
from acl_ref.models.sample import random_inputs

from .model_helpers import Q, arrays, assert_same, load, real_outputs, require
from .one_operator_models import MAKERS, with_true_shapes

MICRO = "tflite-micro"
STRIDES = {"StrideH": 1, "StrideW": 1, "Padding": VALID}
WEIGHTS = np.arange(-12, 12, dtype=np.int8) * 5


def integers(graph, *values):
    return graph.constant(np.int32(values))


def assert_as_runtime(content, runtime, *inputs):
    model = load(content)
    inputs = inputs or random_inputs(model)
    outputs = model.predict(*[x[np.newaxis] for x in inputs], target=runtime)
    ours = [np.asarray(y).reshape(info.shape) for y, info in zip(outputs, model.outputs, strict=True)]
    assert_same(ours, real_outputs(content, inputs, runtime))


@pytest.mark.parametrize("name", [name for name in MAKERS if name != "RELU_N1_TO_1"])
def test_generated_models_give_what_micro_gives(name):
    compared = 0
    for seed in range(200):
        model = load(content := with_true_shapes(name, seed))
        # Micro crashes on a depthwise layer whose bias is given as -1, and a new child process is slow.
        if model.program(MICRO).refusals or (
            name == "DEPTHWISE_CONV_2D" and model.layers[0].work.options["bias"] is None
        ):
            continue
        inputs = random_inputs(model, seed)
        try:
            theirs = real_outputs(content, inputs, MICRO)
        except RuntimeFailure:
            continue
        for own, other in zip(arrays(model.run(*inputs, target=MICRO)[0]), theirs, strict=True):
            slack = 1e-4 if own.dtype.kind == "f" and model.layers[0].operator else 0
            np.testing.assert_allclose(own, other, slack, slack, err_msg=f"seed {seed}", strict=True)
        if (compared := compared + 1) == 10:
            break
    assert compared == 10


WITH_NAN = np.float32([[-1.5, 300.7, -300, 3e9, np.nan, 1e20], [np.nan, 1, 2, -np.inf, np.inf, 0]])


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(("runtime", "dtypes"), [("litert", "u1 i1 i2 i4 i8"), (MICRO, "i1 i2 i4")])
def test_nan_and_large_floats_in_casts_and_arg_max(runtime, dtypes, is_constant):
    graph = Graph()
    x = graph.input(WITH_NAN.shape, "f4")
    x = graph.constant(WITH_NAN) if is_constant else x
    outputs = [graph.operator("CAST", [x], WITH_NAN.shape, dtype) for dtype in dtypes.split()]
    for axis, length in ((0, 6), (1, 2)):
        outputs.append(graph.operator("ARG_MAX", [x, integers(graph, axis)], (length,), "i4", OutputType=2))
    assert_as_runtime(graph.finish(*outputs), runtime, WITH_NAN)


def test_two_targets_can_part_at_a_cast():
    graph = Graph()
    model = load(graph.finish(graph.operator("CAST", [graph.input((1, 6), "f4")], (1, 6), "i4")))
    assert acl.compare_targets(model, WITH_NAN, targets=["litert", MICRO]).partings == {0: 2}


def _slice_with_a_new_axis(graph):
    operands = [integers(graph, *values) for values in ((0, 1), (1, 3), (1, 1))]
    return graph.operator("STRIDED_SLICE", [graph.input((4, 3), Q), *operands], (1, 2, 3), Q, NewAxisMask=1)


def _slice_with_an_ellipsis(graph):
    operands = [integers(graph, *values) for values in ((-1, 0), (-9, 2), (-1, 1))]
    return graph.operator("STRIDED_SLICE", [graph.input((4, 3), Q), *operands], (4, 2), Q, EllipsisMask=1)


def _stale_shape(graph):
    return graph.operator("TRANSPOSE", [graph.input((4, 3), Q), integers(graph, 1, 0)], (4, 3), Q)


def _stale_depth_multiplier(graph):
    weights = graph.constant(acl.QTensor(WEIGHTS.reshape(1, 2, 2, 6), acl.Quant("QASYMM8_SIGNED", 0.002)))
    inputs = [graph.input((1, 3, 3, 3), Q), weights, graph.constant(np.zeros(6, np.int32), 0.0002)]
    return graph.operator("DEPTHWISE_CONV_2D", inputs, (1, 2, 2, 6), Q, DepthMultiplier=1, **STRIDES)


@pytest.mark.parametrize(
    ("layer", "named"),
    [
        (_slice_with_a_new_axis, "STRIDED_SLICE with .*a new axis"),
        (_slice_with_an_ellipsis, "STRIDED_SLICE with an ellipsis"),
        (_stale_shape, "TRANSPOSE with a stored output shape"),
        (_stale_depth_multiplier, "DEPTHWISE_CONV_2D with a depth_multiplier"),
    ],
)
def test_what_micro_misreads_is_refused_there_only(layer, named):
    graph = Graph()
    model = load(content := graph.finish(layer(graph)))
    assert_as_runtime(content, "litert")
    with pytest.raises(acl.BadFileError, match=f"{named}.*, which tflite-micro misreads: layer 0"):
        model.run(*random_inputs(model), target=MICRO)


def _with_dequantized_weights(quant):
    graph = Graph()
    weights = graph.constant(acl.QTensor(WEIGHTS.reshape(3, 8), quant))
    inputs = [graph.input((1, 8), "f4"), graph.operator("DEQUANTIZE", [weights], (3, 8), "f4"), -1]
    return graph.finish(graph.operator("FULLY_CONNECTED", inputs, (1, 3), "f4"))


@pytest.mark.parametrize("runtime", ["litert", MICRO])
def test_dequantized_weights(runtime):
    content = _with_dequantized_weights(acl.Quant("QASYMM8_SIGNED", 0.25, 3))
    assert_as_runtime(content, runtime, np.arange(8, dtype=np.float32).reshape(1, 8))  # whose sums are exact


def test_weights_that_a_target_computes_differently_are_refused_there():
    """TFLite Micro dequantizes every channel with the first scale."""
    content = _with_dequantized_weights(acl.Quant("QSYMM8_PER_CHANNEL", [0.25, 0.5, 1], axis=0))
    x = np.arange(8, dtype=np.float32).reshape(1, 8)
    assert_as_runtime(content, "litert", x)
    with pytest.raises(acl.BadFileError, match=r"FULLY_CONNECTED with weights .* tflite-micro does not compute"):
        load(content).run(x, target=MICRO)


@pytest.mark.parametrize("runtime", ["litert", MICRO])
def test_weights_that_the_model_quantizes(runtime):
    graph, quant = Graph(), acl.Quant("QASYMM8_SIGNED", 0.002)
    weights = graph.operator("QUANTIZE", [graph.constant(np.float32(WEIGHTS / 333).reshape(3, 8))], (3, 8), quant)
    y = graph.operator("FULLY_CONNECTED", [graph.input((2, 8), Q), weights, -1], (2, 3), Q)
    assert_as_runtime(graph.finish(y), runtime)


def test_an_image_without_a_scale_resized_by_a_float_factor():
    graph = Graph()
    x = graph.input((1, 4, 6, 3), "u1")
    shape = graph.operator("SHAPE", [x], (4,), "i4", OutType=2)
    size = graph.operator("SLICE", [shape, integers(graph, 1), integers(graph, 2)], (2,), "i4")
    size = graph.operator("CAST", [size], (2,), "f4")
    size = graph.operator("MUL", [size, graph.constant(np.float32(1.5))], (2,), "f4")
    size = graph.operator("CAST", [size], (2,), "i4")
    kinds = ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
    assert_as_runtime(graph.finish(*[graph.operator(kind, [x, size], (1, 1, 1, 3), "u1") for kind in kinds]), "litert")


@pytest.mark.parametrize(
    ("runtime", "out", "runs"),
    [
        ("litert", acl.Quant("QASYMM8", 1 / 255, 5), True),
        ("litert", acl.Quant("QASYMM8_SIGNED", 0.003906, -128), True),
        ("litert", acl.Quant("QASYMM8_SIGNED", 1 / 255, -128), False),
        ("litert", acl.Quant("QSYMM16", 1 / 32767), True),
        (MICRO, acl.Quant("QASYMM8_SIGNED", 0.003906, -128), False),
        (MICRO, acl.Quant("QSYMM16", 1 / 32767), True),
        (MICRO, acl.Quant("QSYMM16", 1 / 32000), False),
    ],
)
def test_a_softmax_with_another_output_scale(runtime, out, runs):
    graph = Graph()
    x = graph.input((3, 9), acl.Quant(out.data_type, 5 / out.data_type.max))
    model = load(content := graph.finish(graph.operator("SOFTMAX", [x], (3, 9), out, Beta=1.0)))
    if runs:
        assert_as_runtime(content, runtime)
        return
    with pytest.raises(RuntimeFailure):
        real_outputs(content, random_inputs(model), runtime)
    with pytest.raises(acl.BadFileError, match="the output's quantization"):
        model.run(*random_inputs(model), target=runtime)


def test_channels_may_share_one_zero_point():
    graph, scales = Graph(), np.float32([0.001, 0.002, 0.003])
    quantization = graph.table("QuantizationParameters", Scale=scales, ZeroPoint=np.int64([0]))
    weights = graph.constant(WEIGHTS.reshape(3, 2, 2, 2), Quantization=quantization)
    y = graph.operator("CONV_2D", [graph.input((1, 3, 3, 2), Q), weights, -1], (1, 2, 2, 3), Q, **STRIDES)
    assert_as_runtime(graph.finish(y), MICRO)


def test_layers_behind_an_unknown_one_with_a_stale_shape_are_not_judged():
    graph = Graph()
    x = graph.operator("RELU", [graph.input((2, 3), Q)], (2, 3), Q)
    x = graph.operator("TILE", [x, integers(graph, 2, 2)], (1, 1), Q)
    model = load(graph.finish(graph.operator("RELU", [x], (1, 1), Q)))
    inputs = random_inputs(model)
    require("litert")
    comparison = acl.compare_layers(
        model, acl.runtime_dumps(model, *inputs, runtime="litert"), *inputs, target="litert"
    )
    assert [verdict.judged for verdict in comparison.verdicts] == [True, False, False]


@pytest.mark.parametrize("runtime", ["litert", MICRO])
def test_a_streaming_model_lists_every_layer_that_was_not_judged(runtime):
    graph = Graph()
    x, handle, state = graph.input((1, 4), Q), graph.tensor((), "i4", Type=13), graph.tensor((1, 4), Q)
    graph.connect("VAR_HANDLE", [], [handle], table="VarHandleOptions", SharedName="state", Container="")
    graph.connect("ASSIGN_VARIABLE", [handle, x], [])
    graph.connect("READ_VARIABLE", [handle], [state])
    model = load(graph.finish(graph.operator("ADD", [state, x], (1, 4), Q)))
    inputs = random_inputs(model)
    require(runtime)
    comparison = acl.compare_layers(model, acl.runtime_dumps(model, *inputs, runtime=runtime), *inputs, target=runtime)
    assert str(comparison).endswith("All 1 judged layers match.\nNot judged: layer 0, 1, 2.")
    assert comparison.as_dict()["not_judged"] == [0, 1, 2]
