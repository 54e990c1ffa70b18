"""The litert and tflite-micro targets, where generated cases seldom reach. The values are the runtimes' own."""

from itertools import islice
from typing import NamedTuple

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from tests.judges.compare import ask
from tests.old_tflite import judge as old_tflite

TARGETS = ("litert", "tflite-micro")
INT8, INT16 = "QASYMM8_SIGNED", "QSYMM16"
LARGEST = float(np.finfo(np.float32).max)

each_target = pytest.mark.parametrize("target", TARGETS)


def tensor(values, scale=1.0, data_type=INT8, offset=0):
    return QTensor(values, Quant(data_type, scale, offset))


def layer(operator, sums, scales, data_type=INT8):
    """A layer whose sums are its bias. `scales` are the input's, the weights' and the output's."""
    ones = (1,) if operator == "fully_connected" else (1, 1, 1)
    x = tensor(np.zeros((1, *ones), int), scales[0], data_type)
    shape = (1, 1, len(sums)) if operator == "depthwise_conv2d" else (len(sums), *ones)
    return Call(operator, x, tensor(np.zeros(shape, int), scales[1]), sums, quant=Quant(data_type, scales[2]))


class Case(NamedTuple):
    call: Call
    litert: list
    micro: list | None = None  # where it is not LiteRT's

    def on(self, target):
        return self.call.replace(target=target), self.litert if target == "litert" else self.micro or self.litert


QUARTER = (1, 1, 4)
SIXTEEN_BIT_SHARES = Quant("QASYMM16_SIGNED", 2**-16, -32768)
CASES = {
    "a convolution rounds twice": Case(layer("conv2d", [1, 5, -2, -6], QUARTER), [1, 2, -1, -2]),
    "only LiteRT's fully connected rounds once": Case(
        layer("fully_connected", [1, 5, -2, -6], QUARTER), [0, 1, -1, -2], [1, 2, -1, -2]
    ),
    "the scale is a float64": Case(layer("conv2d", [1749999], (0.1, 1.1e-5, 0.07)), [28]),  # 27 from a float32
    "int64 sums round once, ties up": Case(layer("conv2d", [5, -6], QUARTER, INT16), [1, -1]),
    "int64 sums have a 15-bit multiplier": Case(layer("conv2d", [98000], (1, 1, 3), INT16), [32666]),  # of 32666.7
    "an int32 bias selects int32 sums": Case(layer("conv2d", np.int32([5, -6]), QUARTER, INT16), [2, -2]),
    "int16 fully connected": Case(layer("fully_connected", [5, -6], QUARTER, INT16), [1, -2], [1, -1]),
    "a sum beyond int32": Case(layer("depthwise_conv2d", [2**40, -(2**41)], (1, 2**-30, 1), INT16), [1024, -2048]),
    "a left shift wraps": Case(layer("conv2d", [2**30, 9], (4, 1, 1)), [0, 36]),
    "the int16 softmax tables": Case(Call("softmax", tensor([0, -1842], 3e-4, INT16)), [20798, 11970], [20799, 11970]),
    "the longest flat softmax row": Case(Call("softmax", tensor([0] * 511)), [-127] * 511),
    "an average's tie leaves stored 0": Case(Call("pool2d", tensor([[[[1, -1], [2, -2]]]], offset=50), "avg"), [2, -2]),
    "floats stay finite": Case(Call("add", np.float32([np.inf, -3e38]), np.float32([1, -3e38])), [LARGEST, -LARGEST]),
    "a maximum skips NaN": Case(Call("pool2d", np.float32([[[[np.nan] * 2, [1, np.nan]]]]), "max"), [1, -LARGEST]),
    "a cast of NaN": Case(Call("depth_convert", np.float32([np.nan, -1.5]), "S16"), [32767, -1], [0, -1]),
    "prelu": Case(Call("elementwise", tensor([6, -6]), tensor([3], 0.25), "prelu"), [6, -5]),
    "a quotient": Case(Call("elementwise", tensor([100, -92]), tensor([-3], 4), "divide"), [-8, 8]),
    "a squared difference": Case(Call("elementwise", tensor([3, -9]), tensor([1], 2), "squared_difference"), [1, 121]),
    "a sum": Case(Call("reduce_sum", tensor([[9, 4], [100, 100]], offset=2), 1), [11, 127]),
    "a product's factors may be transposed": Case(
        Call("batch_matmul", tensor([[1], [2]]), tensor([[3, 4], [5, 6]]), transpose_a=True, transpose_b=True), [11, 17]
    ),
    "rsqrt of 0 is the highest value": Case(
        Call("activation", tensor([0, 1, 16]), "rsqrt", quant=Quant(INT8, 0.01)), [127, 100, 25]
    ),
    "softmax to int16": Case(Call("softmax", tensor([0] * 4), quant=SIXTEEN_BIT_SHARES), [-16384] * 4),
    "quantize to int32": Case(
        Call("quantize", QTensor([0, 32767], SIXTEEN_BIT_SHARES), Quant("QASYMM32_SIGNED", 2**-18)), [131072, 262140]
    ),
    "a broken scale's left shift counts modulo 32": Case(layer("conv2d", [3, -5], (2.0**97, 1, 1)), [6, -10]),
    "and that of an int64 sum modulo 64": Case(layer("conv2d", [3, -5], (2.0**65, 1, 1), INT16), [6, -10]),
    "a vanishing factor gives 0": Case(
        Call("multiply", tensor([99], 1e-35), tensor([99]), quant=Quant(INT8, 1e36)), [0]
    ),
    "a mean at a broken scale": Case(Call("mean", tensor([[-128, -120]], 1e36), 1), [-124]),
}


@each_target
@pytest.mark.parametrize("name", CASES)
def test_values(name, target):
    call, expected = CASES[name].on(target)
    assert call.output().ravel().tolist() == expected


@each_target
@pytest.mark.parametrize("name", CASES)
def test_the_values_are_the_runtime_s(judge_of, name, target):
    call, expected = CASES[name].on(target)
    assert judge_of(target).run(call).ravel().tolist() == expected


@each_target
@pytest.mark.parametrize("name", CASES)
def test_a_trace_ends_in_the_value(name, target):
    call, expected = CASES[name].on(target)
    assert acl.explain(call, at=(0,) * call.output().ndim).result == expected[0]


class Defect(NamedTuple):
    name: str
    call: Call
    right: list
    runtime: list
    targets: tuple = TARGETS


OUT_OF_RANGE = np.float32([np.inf, 3e9, np.nan])
DEFECTS = [
    Defect("conversion-overflow", Call("quantize", OUT_OF_RANGE, Quant(INT8, 1, 5)), [127, 127, 5], [-128] * 3),
    Defect("conversion-overflow", layer("fully_connected", [2**30], (4, 1, 1)), [127], [-128], ("litert",)),
    Defect(
        "average-overflow", Call("pool2d", tensor(np.full((1, 300, 300, 1), 32767), 1, INT16), "avg"), [32767], [-14955]
    ),
    Defect(
        "fused-bound-overflow", Call("pool2d", tensor([[[[99]]]], 2**-31), "max", activation="relu_n1_to_1"), [99], [0]
    ),
    Defect("softmax-sum", Call("softmax", tensor([0] * 8200)), [-128] * 8200, [-96] * 8200),
    Defect("softmax-sum", Call("softmax", tensor([0] * 140_000, 1, INT16)), [0] * 140_000, [4] * 140_000),
    # The table ends at exp(-10), which is 2 steps.
    Defect("softmax-distance", Call("softmax", tensor([30000, -30000], 6, INT16)), [32766, 2], [16384, 16384]),
    Defect("shift-range", Call("elementwise", tensor([0]), tensor([100]), "divide"), [0], [1], ("tflite-micro",)),
    Defect("sum-sign", Call("reduce_sum", tensor([[127, 127]]), 1), [127], [-2], ("litert-2.3",)),
]
each_defect = pytest.mark.parametrize(
    ("defect", "target"),
    [pytest.param(defect, target, id=f"{defect.name}-{target}") for defect in DEFECTS for target in defect.targets],
)


@each_defect
def test_a_defect_is_corrected_and_recognised(defect, target):
    call = defect.call.replace(target=target)
    right = call.output()
    assert right.ravel().tolist() == defect.right
    theirs = np.reshape(defect.runtime, right.shape).astype(right.dtype)
    assert f"tflite-defect-{defect.name}" in acl.diagnose(theirs, call).causes


@each_defect
def test_the_runtime_has_the_defect(judge_of, defect, target):
    if target in old_tflite.RUNTIMES and not old_tflite.is_set_up():
        pytest.skip("run tests/old_tflite/setup.sh")
    assert judge_of(target).run(defect.call.replace(target=target)).ravel().tolist() == defect.runtime


def test_tflite_micro_s_transposed_convolution_takes_an_int32_bias_as_it_does_an_int64_one():
    narrow, wide = (layer("deconv2d", np.array([5, -6], dtype), QUARTER, INT16) for dtype in (np.int32, np.int64))
    for call in (narrow, wide):
        assert call.replace(target="tflite-micro").output().ravel().tolist() == [1, -1]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("elementwise", tensor([5, -5, 0]), tensor([0]), "divide"), [127, -128, 0]),
        (Call("activation", tensor([-4, 4]), "sqrt"), [0, 2]),
        (Call("activation", tensor([-4, 1]), "rsqrt"), [127, 1]),
    ],
)
def test_where_the_runtime_stops_the_result_is_the_documented_one(call, expected):
    assert call.replace(target="litert").output().tolist() == expected


@each_target
def test_kernel_parameters_are_enough_to_compute_a_prelu(target):
    x, slope = tensor(np.arange(-128, 128), 0.03, offset=9), tensor([70], 0.004, offset=-20)
    call = Call("elementwise", x, slope, "prelu", quant=Quant(INT8, 0.041, -30), target=target)
    p, centred = acl.kernel_parameters(call), x.data.astype(int) - 9

    def rescale(values, multiplier, shift):
        high_half = (values * multiplier + 2**30) >> 31
        return np.sign(high_half) * ((np.abs(high_half) + (1 << shift >> 1)) >> shift)

    above = rescale(centred, p["multiplier"], p["shift"])
    below = rescale(centred * (70 - p["b_offset"]), p["alpha_multiplier"], p["alpha_shift"])
    assert np.array_equal(np.where(centred >= 0, above, below) + p["output_offset"], call.output())


@each_target
def test_a_softmax_row_that_aborts_the_runtime_has_shares_of_0(target):
    assert set(acl.softmax(tensor([7] * 1001), target=target).data) == {-128}


PIXEL = tensor([[[[5]]]])
REFUSALS = {
    "do not requantize": Call("pool2d", PIXEL, "max", quant=Quant(INT8, 2)),
    "do not subtract": Call("conv2d", PIXEL, tensor([[[[1]]]], offset=3)),
    "bias.dtype is 'int32', but must be int64": layer("depthwise_conv2d", np.int32([1]), QUARTER, INT16),
    r"more than 2\*\*-19": Call("add", PIXEL, PIXEL, quant=Quant(INT8, 2**-19)),
    r"more than 2\*\*-26": Call("softmax", PIXEL, beta=0),
    "only divide can have one": Call("elementwise", PIXEL, PIXEL, "prelu", activation="relu"),
    "slopes of a QSYMM16 prelu": Call("elementwise", tensor([1], 1, INT16), tensor([1], 1, INT16), "prelu"),
    "the data type of b": Call("batch_matmul", PIXEL, tensor([[1]], 1, "QASYMM8")),
    "scale=0.00390625": Call("softmax", PIXEL, quant=Quant(INT8, 0.1)),
    "CAST has no shift": Call("depth_convert", np.int16([1]), "S8", shift=1),
    "must be one of neon": Call("output_stage", [1], INT8, stage="quantize_down", multiplier=1),
}


@each_target
@pytest.mark.parametrize("reason", REFUSALS)
def test_what_the_runtime_would_ignore_or_abort_on_is_refused(reason, target):
    with pytest.raises(acl.AclRefError, match=reason):
        REFUSALS[reason].replace(target=target).run()


def test_only_litert_computes_in_uint8_and_with_uint8_weights():
    x = tensor([[[[5]]]], 1, "QASYMM8")
    with pytest.raises(TypeError, match=r"litert, .* for conv2d of QASYMM8"):
        acl.conv2d(x, x, target="tflite-micro")
    with pytest.raises(TypeError, match="must be QASYMM8 for QASYMM8 input"):
        acl.conv2d(x, PIXEL, target="litert")


@each_target
def test_edge_cases_obey_tflite_s_rules_for_int8_weights(target):
    for call in islice(acl.edge_cases("fully_connected", source_type=INT8, target=target), 40):
        assert call["weights"].quant.offset == 0
        assert call["weights"].data.min() > -128


def _ignoring_model(name):
    """A layer with something that a runtime may ignore: a pool's output quantization, or else a weight's."""
    graph = pytest.importorskip("acl_ref.backends.tflite_writer").Graph()
    shape, unit, steps = (1, 1, 1, 2), Quant(INT8, 1), {"StrideH": 1, "StrideW": 1}
    if name == "DEQUANTIZE":
        weights = graph.constant(QTensor([5, 50], Quant("QSYMM8_PER_CHANNEL", [1, 2])))
        real = graph.operator(name, [weights], (2,), "f4")
        x = graph.operator(name, [graph.input(shape, unit)], shape, "f4")
        return graph.finish(graph.operator("ADD", [x, real], shape, "f4"))
    x = graph.input(shape, unit)
    if name == "MAX_POOL_2D":
        relu6 = {"FusedActivationFunction": 3, "FilterHeight": 1, "FilterWidth": 1}
        return graph.finish(graph.operator(name, [x], shape, Quant(INT8, 0.5, 3), **steps, **relu6))
    values = np.full(shape, 4) if name == "DEPTHWISE_CONV_2D" else 4 * np.eye(2, dtype=int).reshape(2, 1, 1, 2)
    weights, bias = graph.constant(tensor(values, 0.25, offset=2)), graph.constant(np.int32([0, 0]), 0.25)
    inputs = [graph.constant(np.int32(shape)), weights, x, bias] if name == "TRANSPOSE_CONV" else [x, weights, bias]
    options = {"DepthMultiplier": 1} if name == "DEPTHWISE_CONV_2D" else {}
    return graph.finish(graph.operator(name, inputs, shape, unit, **steps, **options))


IGNORED = [  # for the input 5, 50; None where the runtime refuses the model
    ("MAX_POOL_2D", "litert", [5, 15]),
    ("MAX_POOL_2D", "tflite-micro", None),
    ("CONV_2D", "litert", None),
    ("CONV_2D", "tflite-micro", [5, 50]),
    *((name, target, [5, 50]) for name in ("DEPTHWISE_CONV_2D", "TRANSPOSE_CONV") for target in TARGETS),
    ("DEQUANTIZE", "litert", [10, 150]),
    ("DEQUANTIZE", "tflite-micro", [10, 100]),
]
IGNORED_INPUT = np.int8([[[[5, 50]]]])


@pytest.mark.parametrize(("name", "target", "expected"), IGNORED)
def test_a_model_s_layer_ignores_what_the_runtime_does(tmp_path, name, target, expected):
    (tmp_path / "model.tflite").write_bytes(_ignoring_model(name))
    model = acl.load_tflite(tmp_path / "model.tflite")
    if expected is None:
        with pytest.raises(acl.AclRefError, match="quant"):
            model.run(IGNORED_INPUT, target=target)
    else:
        assert np.ravel(model.run(IGNORED_INPUT, target=target)[-1]).tolist() == expected


@pytest.mark.usefixtures("judge_of")
@pytest.mark.parametrize(("name", "target", "expected"), IGNORED)
def test_the_runtime_ignores_that(name, target, expected):
    from acl_ref.backends import runtimes

    if expected is None:
        with pytest.raises(runtimes.RuntimeFailure, match=r"zero_point|scale"):
            runtimes.run(_ignoring_model(name), [IGNORED_INPUT], target)
    else:
        assert runtimes.run(_ignoring_model(name), [IGNORED_INPUT], target)[0].ravel().tolist() == expected


@pytest.mark.usefixtures("judge_of")
@each_target
@pytest.mark.parametrize("data_type", [INT8, INT16])
def test_inputs_large_enough_for_tables(target, data_type):
    rng, limits = np.random.default_rng(0), acl.DataType(data_type)
    a, b, out = (Quant(data_type, rng.uniform(5, 20) / limits.max) for _ in range(3))
    x, y = (QTensor(rng.integers(limits.min, limits.max + 1, (1, 160, 150, 24)), quant) for quant in (a, b))
    scales = rng.uniform(0.001, 0.002, 24)
    calls = [Call("add", x, y, quant=out), Call("quantize", x, out), Call("softmax", x), Call("pool2d", x, "avg", 3)]
    for quant in (Quant(INT8, scales[0]), Quant("QSYMM8_PER_CHANNEL", scales)):
        weights, bias = rng.integers(-127, 128, (24, 24)), rng.integers(-9999, 9999, 24)
        calls.append(Call("fully_connected", x, QTensor(weights, quant), bias, quant=out))
        calls.append(Call("conv2d", x, QTensor(weights[:, None, None], quant), bias, quant=out, activation="relu6"))
    for call in calls:
        assert not ask(call.replace(target=target)).defects


def test_micro_s_transposed_convolution_does_not_wrap_with_an_int32_bias():
    x = acl.QTensor(np.full((1, 1, 1, 1024), 32767), acl.Quant("int16", 1))
    weights = acl.QTensor(np.full((1, 1, 1, 1024), 127), acl.Quant("QSYMM8", 1))
    result = acl.deconv2d(x, weights, np.int32([5]), quant=acl.Quant("int16", 2**18), target="tflite-micro")
    assert result.data.item() == round((32767 * 127 * 1024 + 5) / 2**18)


@pytest.mark.usefixtures("judge_of")
@each_target
@pytest.mark.parametrize(("data_type", "offset"), [(INT8, -7), (INT8, 20), (INT16, 0)])
def test_activations_at_extreme_scales_are_right_or_a_listed_defect(target, data_type, offset):
    limits, explained = acl.DataType(data_type), set()
    values = [limits.min, -9, -7, -1, 0, 1, 20, 33, limits.max]
    for exponent in (-60, -45, -32, -29, -28, 3, 20, 40):
        x, out = tensor(values, 1.3 * 2.0**exponent, data_type, offset), Quant(data_type, 0.05, offset)
        calls = [Call("activation", x, "relu6"), Call("activation", x, "relu", quant=out)]
        if data_type == INT8 or exponent < 0:
            calls += [Call("activation", x, "logistic"), Call("activation", x, "tanh")]
        for call in calls:
            explained.update(ask(call.replace(target=target)).defects)
    assert "tflite-defect-activation-overflow" in explained
