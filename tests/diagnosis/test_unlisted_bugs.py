"""The two tools for bugs that have no known cause: what the failures share, and what the output implies."""

import json
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from tests.independent import library

RNG = np.random.default_rng(1)


def int8(scale, zero_point):
    return Quant("QASYMM8_SIGNED", scale, zero_point)


def tensor(shape, scale, zero_point):
    return QTensor(RNG.integers(-128, 128, shape), int8(scale, zero_point))


def stored(steps, zero_point):
    return (np.rint(steps) + zero_point).clip(-128, 127).astype(np.int8)


A, B, IMAGE = tensor((7, 19), 0.05, 3), tensor((7, 19), 0.07, -9), tensor((1, 8, 8, 8), 0.1, -5)
a, b = (A.data - 3.0) * 0.05, (B.data + 9.0) * 0.07
ADD = Call("add", A, B, quant=int8(0.1, 0), target="tflite-micro")
WINDOW_SUMS = np.lib.stride_tricks.sliding_window_view(IMAGE.data.astype(int), (3, 3), (1, 2)).sum((4, 5))
SHARES = np.exp(2 * a) / np.exp(2 * a).sum(-1, keepdims=True)

MEASURED = {  # a call, its back end's output, and the parameters that this implies
    "add": (ADD, stored((a + b * 0.8) / 0.1, 4), {"b's scale": 0.056, "the output's zero point": 4}),
    "multiply": (
        Call("multiply", A, B, quant=int8(0.4, 0), target="onnxruntime"),
        stored((a - 0.35) * b / 0.4, 0),
        {"a's zero point": 10},
    ),
    "leaky_relu": (
        Call("activation", A, "leaky_relu", alpha=0.15),
        stored(np.where(a < 0, 0.23 * a, a) / 0.05, 3),
        {"alpha": 0.23},
    ),
    "logistic": (Call("activation", A, "logistic"), stored(256 / (1 + np.exp(-1.2 * a)), -128), {"x's scale": 0.06}),
    "softmax": (Call("softmax", A, target="litert"), stored(256 * SHARES, -128), {"beta": 2}),
    "pool2d": (
        Call("pool2d", IMAGE, "avg", 3, target="litert"),
        stored(WINDOW_SUMS / 8, 0),
        {"the divisor of the stored values' sum": 8},
    ),
    "mean": (Call("mean", IMAGE, 1, target="litert"), stored((IMAGE.data + 5.0).sum(1) / 7, -5), {"the divisor": 7}),
    "concatenate": (
        Call("concatenate", [A, B], 1, quant=int8(0.08, 0)),
        stored(np.hstack([a, b * 1.1]) / 0.08, 0),
        {"tensors_1's scale": 0.077},
    ),
    "quantize": (Call("quantize", a, int8(0.06, 4)), stored(a / 0.06, 7), {"the output's zero point": 7}),
    "dequantize": (Call("dequantize", A), (A.data - 2.0) * 0.051, {"t's scale": 0.051, "t's zero point": 2}),
    "matmul": (
        Call("matmul", A, QTensor(B.data.T, B.quant)),
        (A.data.astype(int) - 4) @ (B.data.T.astype(int) + 9),
        {"a's zero point": 4},
    ),
    "depth_convert": (
        Call("depth_convert", np.uint8(range(200)), "S16", shift=2),
        np.arange(200) << 3,
        {"a factor on the output": 2},
    ),
    "floats": (Call("add", a, b), np.float32(a + 0.5 * b), {"a factor on b": 0.5}),
}


@pytest.mark.parametrize("name", MEASURED)
def test_a_wrong_parameter_is_measured(name):
    call, theirs, parameters = MEASURED[name]
    diagnosis = acl.diagnose(theirs, call)
    assert diagnosis.causes == [] and diagnosis.measurement.fault_in == "parameter"
    readings = [{found.name: found.value for found in reading} for reading in diagnosis.measurement.readings]
    assert pytest.approx(parameters, rel=0.02) in readings
    assert json.loads(json.dumps(diagnosis.as_dict()))["measurement"]["readings"]


def test_another_operator_s_result_is_recognised():
    assert acl.diagnose(stored(a * b / 0.1, 0), ADD).measurement.result_of == "multiply"
    assert acl.diagnose(stored(a / 0.1, 0), ADD).measurement.result_of == "a copy of a"


def test_right_values_in_wrong_places_are_recognised():
    assert acl.diagnose(np.roll(ADD.output(), 1), ADD).measurement.fault_in == "order"


def test_a_fault_in_the_last_columns_is_placed_and_measured_there():
    theirs = ADD.output()
    theirs[:, 16:] = stored((a + b * 5 / 7) / 0.1, 0)[:, 16:]
    diagnosis = acl.diagnose(theirs, ADD)
    assert "the column comes after the last whole group of 16" in diagnosis.shared.conditions
    assert "b's scale 0.05, not 0.07 (that is a's scale)" in str(diagnosis)


def test_a_range_of_inputs_and_a_border_are_found():
    theirs = np.where(A.data < -100, 5, ADD.output())
    assert acl.diagnose(theirs, ADD).shared.conditions[0] == f"a is at most {A.data[A.data < -100].max()}"
    call = Call("pool2d", IMAGE, "max", 3, padding=1)
    theirs = call.output()
    theirs[:, :, -1] //= 3
    assert "the window reaches into the right padding" in acl.diagnose(theirs, call).shared.conditions


def test_noise_implies_no_parameter_and_shares_nothing():
    rng, claims = np.random.default_rng(0), []
    for _ in range(12):
        theirs = np.where(rng.random(A.shape) < 0.1, rng.integers(-128, 128, A.shape), ADD.output())
        diagnosis = acl.diagnose(theirs, ADD)
        claims.append(diagnosis.measurement.is_definite or bool(diagnosis.shared.traits))
    assert sum(claims) <= 1


def test_cases_that_fail_at_random_share_nothing():
    rng = np.random.default_rng(0)
    cases = [
        (call.output() ^ np.uint8(rng.random() < 0.3) * 4, call)
        for call in islice(acl.edge_cases("add", source_type="QASYMM8"), 60)
    ]
    joint = acl.diagnose_all(cases)
    assert not joint and [shared for shared in joint.shared if shared.noun == "cases"] == []


QUICK = "the last of an odd number of channels", "add's multipliers swapped", "diff_min too tight"


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.live) for name in library.BUGS]
)
def test_a_library_s_bug_is_named(name):
    bug = library.BUGS[name]
    joint = acl.diagnose_all(bug.cases(0, 100 if name == "unequal dilations" else 40))
    assert bug.is_named_in(joint), joint
    json.dumps(joint.as_dict(), allow_nan=False)
