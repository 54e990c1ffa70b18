"""Where LiteRT and TFLite Micro read one file differently, and forms that converters write."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends.runtimes import RuntimeFailure
from acl_ref.backends.tflite_writer import VALID, Graph
from acl_ref.models.sample import random_inputs

from .model_helpers import Q, assert_layer_as_runtime, assert_same, load, real_outputs, require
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


NOT_IN_MICRO = {"RELU_N1_TO_1", "TILE", "RANGE", "TOPK_V2", "SELECT", "REDUCE_PROD", "REDUCE_ANY"}
NOT_IN_MICRO |= {"GELU", "RELU_0_TO_1", "POW", "RANK", "SCATTER_ND", "ONE_HOT", "SIGN"}


@pytest.mark.parametrize("count", [1, pytest.param(10, marks=pytest.mark.live)])
@pytest.mark.parametrize("name", [name for name in MAKERS if name not in NOT_IN_MICRO])
def test_generated_models_give_what_micro_gives(name, count):
    compared = 0
    for seed in range(200):
        model = load(content := with_true_shapes(name, seed))
        # Micro crashes on a depthwise layer whose bias is given as -1, and a new child process is slow.
        if model.program(MICRO).refusals or (
            name == "DEPTHWISE_CONV_2D" and model.layers[0].work.options["bias"] is None
        ):
            continue
        if name == "SPACE_TO_BATCH_ND" and model.outputs[0].size != model.inputs[0].size:
            continue  # Micro never sets the value that it pads with, so that is 0 only in fresh memory
        inputs = random_inputs(model, seed)
        try:
            theirs = real_outputs(content, inputs, MICRO)
        except RuntimeFailure:
            continue
        assert_layer_as_runtime(model, inputs, theirs, MICRO, f"seed {seed}")
        if (compared := compared + 1) == count:
            break
    assert compared == count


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


def test_xnnpack_has_no_dump_for_the_weights_that_it_folds():
    require("xnnpack")
    graph = Graph()
    weights = graph.operator("DEQUANTIZE", [graph.constant(np.float16([[1, 2]]))], (1, 2), "f4")
    model = load(
        graph.finish(graph.operator("FULLY_CONNECTED", [graph.input((1, 2), "f4"), weights, -1], (1, 1), "f4"))
    )
    assert acl.runtime_dumps(model, [[3.0, 4.0]], runtime="xnnpack") == {1: 11}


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
    with pytest.raises(acl.BadFileError, match=r"SOFTMAX .* but must be Quant"):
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
    x = graph.operator("LOG_SOFTMAX", [x], (1, 1), acl.Quant("QASYMM8_SIGNED", 1 / 16, 127))
    model = load(graph.finish(graph.operator("RELU", [x], (1, 1), Q)))
    inputs = random_inputs(model)
    require("litert")
    comparison = acl.compare_layers(
        model, acl.runtime_dumps(model, *inputs, runtime="litert"), *inputs, target="litert"
    )
    assert [verdict.judged for verdict in comparison.verdicts] == [True, False, False]


@pytest.mark.parametrize("name", ["ADD", "SUB"])
def test_only_micro_runs_the_int16_addition_that_litert_does_by_shifting(name):
    graph, (coarse, fine) = Graph(), (acl.Quant("QSYMM16", 2.0**-n) for n in (8, 10))
    inputs = [graph.input((500,), coarse), graph.input((500,), fine)]
    model = load(content := graph.finish(graph.operator(name, inputs, (500,), coarse, PotScaleInt16=True)))
    assert_as_runtime(content, MICRO)
    with pytest.raises(acl.BadFileError, match="pot_scale_int16"):
        model.run(*random_inputs(model), target="litert")


@pytest.mark.parametrize("runtime", ["litert", MICRO])
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
def test_weights_and_a_bias_that_arrive_at_run_time(name, runtime):
    graph, is_flat = Graph(), name == "FULLY_CONNECTED"
    shapes = {"CONV_2D": (3, 2, 2, 3), "DEPTHWISE_CONV_2D": (1, 2, 2, 3), "FULLY_CONNECTED": (3, 12)}
    options = {} if is_flat else STRIDES | ({} if name == "CONV_2D" else {"DepthMultiplier": 1})
    inputs = [
        graph.input((1, 2, 2, 3), Q),
        graph.input(shapes[name], acl.Quant("QASYMM8_SIGNED", 0.002)),
        graph.input((3,), "i4", 0.0002),
    ]
    model = load(
        content := graph.finish(graph.operator(name, inputs, (1, 3) if is_flat else (1, 1, 1, 3), Q, **options))
    )
    frames = [random_inputs(model, seed) for seed in range(3)]
    (outputs,) = model.predict(*map(np.stack, zip(*frames, strict=True)), target=runtime)
    assert_same(np.asarray(outputs), [real_outputs(content, inputs, runtime)[0][0] for inputs in frames])
    assert np.array_equal(model.calls(*frames[1], target=runtime)[0]["weights"], frames[1][1])


@pytest.mark.parametrize(
    ("name", "runtime"),  # TFLite Micro refuses the others
    [(name, "litert") for name in ("ADD", "SUB", "MUL", "DIV")] + [("MUL", MICRO), ("SQUARED_DIFFERENCE", MICRO)],
)
def test_the_scales_of_int32_operands_are_ignored(name, runtime):
    graph = Graph()
    inputs = [graph.input((40,), "i4", scale) for scale in (0.5, 0.25)]
    assert_as_runtime(graph.finish(graph.operator(name, inputs, (40,), "i4", 2.0)), runtime)


def _with_shape_as_input():
    graph = Graph()
    weights = graph.constant(acl.QTensor(WEIGHTS.reshape(1, 3, 4, 2), acl.Quant("QASYMM8_SIGNED", 0.002)))
    inputs = [graph.input((4,), "i4"), weights, graph.input((1, 2, 2, 2), Q)]
    return graph.finish(graph.operator("TRANSPOSE_CONV", inputs, (1, 4, 4, 1), Q, StrideH=2, StrideW=2))


@pytest.mark.parametrize("shape", [(1, 4, 4, 1), (1, 3, 4, 1)])
@pytest.mark.parametrize("runtime", ["litert", MICRO])
def test_an_output_shape_that_is_an_input(runtime, shape):
    """LiteRT gives the shape that is asked for, and TFLite Micro the stored one."""
    model = load(content := _with_shape_as_input())
    inputs = np.int32(shape), random_inputs(model)[1]
    assert_same(model.run(*inputs, target=runtime), real_outputs(content, inputs, runtime))
    assert_same(model.predict(*[x[np.newaxis] for x in inputs], target=runtime), real_outputs(content, inputs, runtime))


def test_one_batch_cannot_ask_for_two_shapes():
    model = load(_with_shape_as_input())
    with pytest.raises(acl.BadValueError, match="must ask for the same shape"):
        model.predict([[1, 4, 4, 1], [1, 3, 4, 1]], np.zeros((2, 2, 2, 2), np.int8), target="litert")


@pytest.mark.parametrize(
    ("name", "message"), [("GATHER", "gathers at is 4, but must be from 0 to 3"), ("FLOOR_DIV", "divisor")]
)
def test_values_that_stop_litert_are_errors(name, message):
    graph = Graph()
    content = graph.finish(graph.operator(name, [graph.input((4,), "i4"), graph.input((4,), "i4")], (4,), "i4"))
    inputs = np.int32([1, 2, 3, 4]), np.int32([0, 1, 4, 2])
    with pytest.raises(RuntimeFailure):
        real_outputs(content, inputs)
    with pytest.raises(acl.BadValueError, match=message):
        load(content).run(*inputs)


@pytest.mark.parametrize("runtime", ["litert", MICRO])
def test_a_broken_calibration_runs_as_in_the_runtime_and_is_named(runtime):
    graph, huge = Graph(), acl.Quant("QASYMM8_SIGNED", 1.33e36, 127)
    weights = graph.constant(acl.QTensor(WEIGHTS.reshape(6, 1, 1, 4), acl.Quant("QASYMM8_SIGNED", 0.008)))
    inputs = [graph.input((1, 5, 5, 4), huge), weights, graph.constant(np.arange(6, dtype=np.int32), 1.33e36 * 0.008)]
    content = graph.finish(graph.operator("CONV_2D", inputs, (1, 5, 5, 6), Q, **STRIDES))
    assert_as_runtime(content, runtime)
    (sentence,) = load(content).broken_calibration
    assert "calibration is broken: input 0 of the model has a scale of 1.33e+36" in sentence
    assert load(_with_shape_as_input()).broken_calibration == []


@pytest.mark.parametrize(("padding", "size", "stride"), [(1, 2, 2), (2, 3, 2), (1, 3, 1)])
def test_the_transposed_convolution_of_mediapipe_gives_what_xnnpack_gives(padding, size, stride):
    graph, rng = Graph(), np.random.default_rng(0)
    x, weights, bias = (rng.integers(-9, 9, shape).astype("f4") for shape in ((1, 4, 4, 3), (2, size, size, 3), 2))
    length = 4 * stride if padding == 1 else 3 * stride + size
    inputs = [graph.input(x.shape, "f4"), graph.constant(weights), graph.constant(bias)]
    y = graph.tensor((1, length, length, 2), "f4")
    fields = {"CustomOptions": np.int32([padding, stride, stride]).view(np.uint8)}
    graph.connect("CUSTOM", inputs, [y], code={"CustomCode": "Convolution2DTransposeBias"}, fields=fields)
    content = graph.finish(y)
    assert_same(load(content).run(x, target="litert"), real_outputs(content, [x], "xnnpack"))
