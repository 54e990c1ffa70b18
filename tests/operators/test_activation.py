"""activation, beyond what the recordings hold: values worked by hand, float bounds, errors, causes and defects."""

import math
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.testing import assert_matches
from tests.tensors import u8

TARGETS = ("neon", "opencl", "neon-53", "armv7", "litert", "tflite-micro")  # the other builds have tests of their own
FUNCTIONS = {
    "logistic": lambda x: 0.5 + np.tanh(x / 2) / 2,
    "tanh": np.tanh,
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "leaky_relu": lambda x: np.where(x > 0, x, x / 4),
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "relu_n1_to_1": lambda x: np.clip(x, -1, 1),
}
EVERY_PAIR = [(f, t) for f in FUNCTIONS for t in TARGETS if (f, t) != ("relu_n1_to_1", "tflite-micro")]


def s8(values, scale=1.0, offset=0):
    return QTensor(values, Quant("QASYMM8_SIGNED", scale, offset))


def call_of(x, function, **options):
    return Call("activation", x, function, **{"alpha": 0.25} if function == "leaky_relu" else {}, **options)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("logistic", [-123, -59, 0, 31, 59, 127]),  # 256 / (1 + exp(-x)): 4.60, 68.85, 128, 159.35, 187.15, 255.77
        ("tanh", [-128, -97, 0, 59, 97, 127]),  # 128 tanh(x): -127.91, -97.48, 0, 59.15, 97.48, 128
        ("hard_swish", [10, 5, 10, 15, 21, 122]),  # in sixteenths: 0, -5.33, 0, 4.67, 10.67, 112
        ("relu6", [10, 10, 10, 18, 26, 106]),
    ],
)
@pytest.mark.parametrize("target", ["neon", "opencl", "litert", "tflite-micro"])
def test_values_by_hand(function, expected, target):
    x = s8([-54, -6, 10, 18, 26, 122], 1 / 16, 10)  # -4, -1, 0, 0.5, 1 and 7
    assert acl.activation(x, function, target=target).data.tolist() == expected


@pytest.mark.parametrize(("function", "target"), EVERY_PAIR)
def test_every_byte_is_near_the_definition(function, target):
    x = s8(np.arange(-128, 128), 1 / 16, 5)
    result = call_of(x, function, target=target).run()
    exact = FUNCTIONS[function]((x.data - 5.0) / 16) / float(result.quant.scale) + result.quant.offset
    # Armv7 truncates, and TFLite rounds twice.
    allowed = {"armv7": 1.001, "litert": 0.76, "tflite-micro": 0.76}.get(target, 0.501)
    assert np.abs(result.data - exact.clip(-128, 127)).max() <= allowed


@pytest.mark.parametrize("function", ["logistic", "tanh"])
@pytest.mark.parametrize("target", TARGETS)
def test_every_int16_is_near_the_definition(function, target):
    x = QTensor(np.arange(-32768, 32768), Quant("QSYMM16", 2**-12))
    result = acl.activation(x, function, target=target)
    assert result.quant == Quant("QSYMM16", 2**-15)
    exact = FUNCTIONS[function](x.data / 4096) * 32768
    assert np.abs(result.data - exact.clip(max=32767)).max() <= (0.51 if target[:4] in ("neon", "open") else 1.6)


@pytest.mark.parametrize(
    ("function", "definition", "out_scale", "most_error"),
    [
        ("exp", np.exp, 0.2, 0.501),
        ("sqrt", np.sqrt, 0.01, 1),  # it truncates
        ("rsqrt", lambda x: x**-0.5, 0.02, 0.51),
        ("abs", np.abs, 0.02, 0.76),
    ],
)
def test_the_functions_of_tflite_alone_are_near_their_definitions(function, definition, out_scale, most_error):
    x = s8(np.arange(-127, 128), 1 / 64, -128 if "sqrt" in function else 5)
    result = acl.activation(x, function, quant=Quant("QASYMM8_SIGNED", out_scale, -128), target="litert")
    exact = definition((x.data.astype(float) - x.quant.offset) / 64) / out_scale - 128
    assert np.abs(result.data - exact.clip(-128, 127)).max() <= most_error
    assert acl.explain(acl.activation, x, function, quant=result.quant, target="litert", at=200).exact == pytest.approx(
        exact[200], abs=1e-4
    )
    with pytest.raises(TypeError, match="litert"):
        acl.activation(x, function)


def test_armv7_truncates_in_lanes_and_rounds_in_the_leftover():
    result = acl.activation(u8([7] * 17), "relu", quant=Quant("QASYMM8", 4), target="armv7")  # 1.75
    assert result.data.tolist() == [1] * 16 + [2]


def test_the_leftover_is_that_of_the_whole_tensor():
    result = acl.activation(u8(np.full((3, 7), 7)), "relu", quant=Quant("QASYMM8", 4), target="armv7")
    assert result.data.ravel().tolist() == [1] * 16 + [2] * 5


def test_tflite_rounds_twice_where_acl_rounds_once():
    """5 / 4 is first 2.5, which goes up to 3, and then 1.5, which goes to 2."""
    quarter = Quant("QASYMM8_SIGNED", 4)
    assert [acl.activation(s8([5]), "relu", quant=quarter, target=t).data[0] for t in ("neon", "litert")] == [1, 2]


def test_tflite_takes_the_exponential_for_a_very_low_logistic():
    assert acl.activation(-10.0, "logistic", target="litert") == np.float32(math.exp(-10))


def test_a_neon_clamp_keeps_nan_only_in_lanes():
    result = acl.activation(np.full(5, np.nan), "relu6")
    assert np.isnan(result[:4]).all() and result[4] == 0


@pytest.mark.parametrize(("function", "target"), EVERY_PAIR)
def test_the_float_bound_admits_the_true_value_and_little_else(function, target):
    sizes = np.geomspace(1e-6, 80, 2001, dtype=np.float32)
    x = np.concatenate([sizes, -sizes[sizes < 9] if target in ("litert", "tflite-micro") else -sizes])
    definition = (lambda v: 1 / (1 + np.exp(-v))) if function == "logistic" else FUNCTIONS[function]
    call, true = call_of(x, function, target=target), definition(x.astype(float)).astype(np.float32)
    assert_matches(true, call, tolerance=None)
    for factor in (1 + 2**-17, 1 - 2**-17):
        at_two = np.where(np.abs(x - 2) < 0.1, true * np.float32(factor), true)
        with pytest.raises(AssertionError):
            assert_matches(at_two, call, tolerance=None)


@pytest.mark.parametrize("target", TARGETS)
def test_tables_for_large_inputs_change_nothing(target):
    small = np.arange(-128, 128)
    for function in ("logistic", "hard_swish", "relu"):
        expected = acl.activation(s8(small, 0.05, 3), function, target=target).data
        large = acl.activation(s8(np.tile(small, 1024), 0.05, 3), function, target=target)
        assert np.array_equal(large.data, np.tile(expected, 1024))


@pytest.mark.parametrize("target", TARGETS)
def test_traces_end_in_the_result(target):
    for call in islice(acl.edge_cases("activation", target=target), 40):
        output = call.output()
        for flat in (0, output.size - 1):
            trace = acl.explain(call, at=np.unravel_index(flat, output.shape))
            assert np.array_equal(trace.result, output.flat[flat], equal_nan=True) and str(trace)


def test_exact_values():
    assert acl.explain(acl.activation, s8([3], 0.5), "hard_swish").exact == 2.25  # 1.5 * 4.5 / 6, in halves
    assert acl.explain(acl.activation, s8([-1]), "logistic").exact == pytest.approx(256 / (1 + math.e) - 128)


def test_empty_and_scalar_inputs():
    assert acl.activation(np.zeros((0, 3)), "tanh").shape == (0, 3)
    assert acl.activation(-2.0, "LEAKY_RELU", alpha=0.5) == -1


@pytest.mark.parametrize(
    ("x", "function", "options", "message"),
    [
        (u8([1]), "gelu", {}, "function is 'gelu', but must be one of logistic, tanh"),
        (u8([1]), "leaky_relu", {}, "alpha is None, but must be the slope"),
        (u8([1]), "leaky_relu", {"alpha": math.nan}, "alpha is nan"),
        (u8([1]), "relu", {"alpha": 0.1}, "only leaky_relu has one"),
        (u8([1]), "tanh", {"quant": Quant("QASYMM8", 0.5)}, r"must be None or Quant\('QASYMM8', scale=0.0078125"),
        (u8([1]), "logistic", {"quant": Quant("QASYMM8", 0.5), "target": "litert"}, "must be 1/256"),
        (u8([1]), "relu", {"quant": Quant("QASYMM8_SIGNED", 1)}, "a Quant of the input's type"),
        ([1.0], "relu", {"quant": Quant("QASYMM8", 1)}, "None for F32 input"),
        (u8([1]), "relu", {"target": "tflite-micro"}, "must be one of neon, opencl"),
        (s8([1]), "relu_n1_to_1", {"target": "tflite-micro"}, "must be one of neon, opencl"),
        (s8([1]), "relu6", {"quant": Quant("QASYMM8_SIGNED", 2), "target": "tflite-micro"}, "does not requantize"),
        (s8([1]), "hard_swish", {"quant": Quant("QASYMM8_SIGNED", 1 / 128), "target": "litert"}, "more than 1/128"),
        (QTensor([1], Quant("QSYMM16", 3)), "tanh", {"target": "litert"}, "x.quant.scale is 3.0, but must be at most"),
    ],
)
def test_errors(x, function, options, message):
    with pytest.raises(acl.AclRefError, match=message):
        acl.activation(x, function, **options)


def test_causes():
    x = s8(np.arange(-128, 128), 0.1)
    real = x.data.astype(int)
    leaky = Call("activation", x, "leaky_relu", alpha=0.125)
    assert (
        acl.diagnose(np.where(real > 0, real, np.rint(real * 0.2)).astype(np.int8), leaky).causes[0] == "default-slope"
    )
    assert acl.diagnose(np.maximum(x.data, 0), Call("activation", x, "relu6")).causes[0] == "wrong-function"
    from_lowest = np.clip(real, 0, 60).astype(np.int8)
    assert (
        acl.diagnose(from_lowest[x.data.view(np.uint8)], Call("activation", x, "relu6")).causes[0] == "table-index-sign"
    )


def _tiny_output(target, scale=2.0**-25):
    return Call("activation", s8([-3, 0, 100]), "leaky_relu", alpha=0.5, quant=s8([], scale).quant, target=target)


def _relu6(scale, target):
    return Call("activation", s8([-3, 0, 100], scale, 0), "relu6", target=target)


def _micro_logistic(x):
    return Call("activation", x, "logistic", target="tflite-micro")


# A call, the right output, the runtime's, and a call that follows the advice and has the same right output.
DEFECTS = [
    *[
        (
            "acl-defect-38-tiny-scale-overflow",
            _tiny_output(t),
            [-128, 0, 127],
            [-128, 0, -128],
            _tiny_output(t, 2.0**-14),
        )
        for t in ("neon", "neon-53")
    ],
    (
        "acl-defect-38-tiny-scale-overflow",
        _relu6(2.0**-32, "opencl"),
        [0, 0, 100],
        [0, 0, 0],
        _relu6(2.0**-27, "opencl"),
    ),
    *[
        (
            "tflite-defect-activation-overflow",
            _tiny_output(t),
            [-128, 0, 127],
            [-128, 0, -128],
            _tiny_output(t, 2.0**-14),
        )
        for t in ("litert", "tflite-micro")
    ],
    (
        "tflite-defect-activation-overflow",
        _relu6(2.0**-32, "litert"),
        [0, 0, 100],
        [0, 0, 0],
        _relu6(2.0**-27, "litert"),
    ),
    (
        "tflite-defect-sigmoid-radius",
        _micro_logistic(s8([-1, 0, 1], 8)),
        [-128, 0, 127],
        [-128, -128, 127],
        _micro_logistic(s8([-2, 0, 2], 4)),
    ),
]


@pytest.mark.parametrize(("name", "call", "right", "wrong", "advised"), DEFECTS)
def test_defects_are_recognised(name, call, right, wrong, advised):
    assert call.output().tolist() == advised.output().tolist() == right
    assert name in acl.diagnose(np.int8(wrong), call).causes


@pytest.mark.parametrize(("name", "call", "right", "wrong", "advised"), DEFECTS)
def test_the_runtimes_have_the_defects_and_the_advice_works(judge_of, name, call, right, wrong, advised):
    judge = judge_of(call["target"])
    assert (judge.run(call).tolist(), judge.run(advised).tolist()) == (wrong, right)
