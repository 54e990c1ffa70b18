"""Faults from public bug reports and from other runtimes. Each must get a cause or a measurement."""

import re

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.targets import TARGETS, target_named

RNG = np.random.default_rng(0)
BYTES = np.arange(-128, 128)
NOT_ACL = [target for target in TARGETS if any(map(target_named(target).descends_from, ("litert", "onnxruntime")))]


def int8(scale=1, zero_point=0):
    return Quant("QASYMM8_SIGNED", scale, zero_point)


def s8(data, scale=1, zero_point=0):
    return QTensor(np.asarray(data), int8(scale, zero_point))


def image(rows):
    return np.atleast_2d(rows)[None, :, :, None]


def leaky_relu(x, out):
    return Call("activation", x, "leaky_relu", alpha=0.1, quant=out, target="litert")


def multiply(a, b):
    a, b = (QTensor(np.asarray(data), Quant("QASYMM8", 0.5, 128)) for data in (a, b))
    return Call("multiply", a, b, quant=Quant("QASYMM8", 0.1, 128), target="litert")


def add(a, b, target="tflite-micro"):
    return Call("add", s8(a, 0.03, 4), s8(b, 0.04, -7), quant=int8(0.06, 2), target=target)


OVERHANGING = Call(
    "pool2d", s8(image(np.full((4, 4), 90))), "avg", 3, stride=2, padding=1, exclude_padding=False, ceil_mode=True
)
EXAMPLES = {  # a cause that fits, the call, the right output and the back end's
    "ties-up": (
        Call("resize2d", s8(image([-3, -1])), (1, 4), "bilinear", target="litert"),
        image([-3, -3, -2, -1]),
        image([-3, -2, -1, -1]),
    ),
    "single-rounding": (leaky_relu(s8([-126], 0.0431, -7), int8(0.0251, -105)), [-126], [-125]),
    "offset-after-rounding": (
        Call("pool2d", s8(image([[-10, -10], [-11, -11]]), 1, -60), "avg", target="tflite-micro"),
        image([-11]),
        image([-10]),
    ),
    "int16-pair-saturation": (Call("matmul", s8([[127, 127]]), s8([[127], [127]])), [[32258]], [[255]]),
    "padding-counted": (
        OVERHANGING.replace(target="opencl"),
        image([[40, 60, 30], [60, 90, 45], [30, 45, 22]]),
        image([[40, 60, 20], [60, 90, 30], [20, 30, 10]]),
    ),
}


@pytest.mark.parametrize("cause", EXAMPLES)
def test_a_small_example_gets_its_cause(cause):
    call, right, theirs = EXAMPLES[cause]
    assert acl.diagnose(right, call)
    diagnosis = acl.diagnose(theirs, call)
    assert cause in diagnosis.causes + diagnosis.suspects
    assert cause in str(diagnosis)


@pytest.mark.parametrize("target", ["litert", "tflite-micro"])
def test_a_resize_with_ties_up(target):
    row = RNG.integers(-128, 128, 60)
    doubled = np.stack([3 * row + np.r_[row[0], row[:-1]], 3 * row + np.r_[row[1:], row[-1]]], 1).ravel()
    diagnosis = acl.diagnose(
        image((doubled + 2) >> 2), acl.resize2d, s8(image(row)), (1, 120), "bilinear", target=target
    )
    assert diagnosis.causes[0] == "ties-up"


def test_a_leaky_relu_with_multipliers_in_256ths():
    call, centred = leaky_relu(s8(BYTES, 0.0431, -7), int8(0.0251, -105)), BYTES + 7
    theirs = (((centred * np.where(centred < 0, 44, 440) + 128) >> 8) - 105).clip(-128, 127)
    assert acl.diagnose(theirs, call).causes == ["short-multiplier"]


@pytest.mark.parametrize("target", ["tflite-micro", "neon", "opencl"])
def test_an_average_that_is_centred_before_it_is_rounded(target):
    x = RNG.integers(-128, 128, (1, 8, 8, 32))
    centred = (x + 60).reshape(1, 4, 2, 4, 2, 32).sum((2, 4))
    theirs = np.sign(centred) * ((np.abs(centred) + 2) // 4) - 60
    assert (
        "offset-after-rounding"
        in acl.diagnose(theirs, acl.pool2d, s8(x, 1, -60), "avg", 2, stride=2, target=target).causes
    )


def measured(theirs, call):
    """Each parameter that the output may have wrong on its own, and its value."""
    readings = acl.diagnose(theirs, call).measurement.readings
    return {found.name: found.value for (found,) in readings}


def test_an_add_with_one_scale_halved():
    assert acl.diagnose([32], add([24], [23]))
    assert measured([22], add([24], [23]))["b's scale"] == pytest.approx(0.02)
    a, b = RNG.integers(-128, 128, (2, 200))
    theirs = np.rint(((a - 4) * 0.03 + (b + 7) * 0.02) / 0.06 + 2).astype(int)
    assert measured(theirs, add(a, b)) == {"b's scale": pytest.approx(0.02)}


def test_a_multiply_that_loses_its_left_shift():
    assert acl.diagnose([158], multiply([132], [131]))
    assert "2**-2 times" in str(acl.diagnose([136], multiply([132], [131])))
    a, b = RNG.integers(116, 140, (2, 200))
    theirs = np.floor((a - 128) * (b - 128) * 0.625 + 128.5).astype(int)
    assert "2**-2 times" in str(acl.diagnose(theirs, multiply(a, b)))


def test_a_slope_in_256ths():
    assert "short-multiplier" in acl.diagnose([-26], leaky_relu(s8([-126], 1 / 16), int8(1 / 32))).causes
    theirs = np.floor(np.where(BYTES < 0, BYTES * 26 / 128, BYTES * 2) + 0.5).clip(-128, 127).astype(int)
    diagnosis = acl.diagnose(theirs, leaky_relu(s8(BYTES, 1 / 16), int8(1 / 32)))
    assert diagnosis.causes[0] == "short-multiplier" and "alpha has" in str(diagnosis)


@pytest.mark.parametrize("x", [np.array([-32768]), np.arange(-32768, 32768, 7)], ids=["one", "many"])
def test_a_correctly_rounded_tanh(x):
    theirs = np.rint(np.tanh(x / 4096) * 32768).clip(-32768, 32767).astype(int)
    diagnosis = acl.diagnose(theirs, acl.activation, QTensor(x, Quant("QSYMM16", 2.0**-12)), "tanh", target="litert")
    assert "The output is the exact real result" in str(diagnosis)


@pytest.mark.parametrize("target", NOT_ACL)
def test_a_report_on_another_runtime_speaks_neither_of_acl_nor_of_leftovers(target):
    rng = np.random.default_rng(0)
    x, weights = s8(rng.integers(-128, 128, (1, 9, 9, 8)), 0.05, 3), s8(rng.integers(-127, 128, (19, 3, 3, 8)), 0.002)
    call = Call("conv2d", x, weights, quant=int8(0.1, -5), target=target)
    steps = acl.accumulators(call) * (0.05 * 0.002 / 0.1)
    for rounded in (np.floor(steps), np.rint(steps), np.rint(steps * 0.9), np.rint(steps) - 10):
        report = str(acl.diagnose((rounded - 5).clip(-128, 127).astype(int), call))
        assert not re.search("ACL|Neon|leftover", report), report
        print(report)
    assert report.count("Fix:") <= 3


@pytest.mark.parametrize("target", ["litert", "onnxruntime"])
def test_a_short_multiplier_in_a_layer_that_scales_in_floats(target):
    x, weights = np.random.default_rng(0).integers(-128, 128, (2, 300, 20))
    call = Call("fully_connected", s8(x, 0.0431), s8(weights, 0.0251), quant=int8(0.7), target=target)
    factor = 0.0431 * 0.0251 / 0.7  # which lies between 2**-10 and 2**-9
    theirs = np.rint(x @ weights.T * (int(factor * 2**24) / 2**24) * (1 + 1e-12)).clip(-128, 127).astype(int)
    assert acl.diagnose(theirs, call).causes[0] == "short-multiplier"
