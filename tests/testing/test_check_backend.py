"""`check_backend`, on independently written back ends."""

import subprocess
import sys

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.testing import Mismatch, check_backend
from tests.independent.faulty import Faulty

FIXED = "quantize_down_fixedpoint"
OPENCL_QUANTIZE = {"target": "opencl", "source_type": "F32", "data_type": "uint8"}


def my_quantize(x, quant):
    steps = np.rint(x.astype(np.float32) / quant.scale).astype(float) + quant.offset
    return steps.clip(quant.data_type.min, quant.data_type.max).astype(quant.data_type.dtype)


def test_check_backend_passes_a_right_one_and_shrinks_for_a_wrong_one():
    pins = {"source_type": "F32", "data_type": "QASYMM8"}
    assert check_backend(my_quantize, acl.quantize, target="opencl", examples=30, **pins) == 60
    with pytest.raises(Mismatch, match="Shrunk counterexample") as caught:
        check_backend(my_quantize, acl.quantize, examples=30, **pins)
    x = caught.value.call["x"]
    assert caught.value.causes[0] == "division"
    assert "opencl" in caught.value.targets
    assert x.size == 16 and np.count_nonzero(x) == 1


def test_check_backend_pins_what_the_function_has_no_parameter_for():
    def my_stage(acc, data_type, *, stage, multiplier, shift):
        acc[...] = (acc.astype(np.int64) * multiplier + 2 ** (30 + shift)) >> (31 + shift)  # in place, and rounded once
        return acc.clip(data_type.min, data_type.max).astype(data_type.dtype)

    with pytest.raises(Mismatch) as caught:
        check_backend(my_stage, "output_stage", stage=FIXED, shift=4, per_channel=False)
    assert caught.value.causes[0] == "single-rounding"


def test_check_backend_never_passes_by_skipping():
    def unsupported(*args, **kwargs):
        raise NotImplementedError

    with pytest.raises(ValueError, match="skipped every call"):
        check_backend(unsupported, acl.softmax, examples=5)
    with pytest.raises(ZeroDivisionError) as caught:
        check_backend(lambda x: 1 / 0, acl.softmax)
    assert "acl.Call(acl.softmax" in caught.value.__notes__[0]


class Skipping:
    """A back end that skips every other call, and counts them."""

    def __init__(self, backend):
        self.backend, self.calls = backend, []

    def run(self, call):
        self.calls.append(call)
        if len(self.calls) % 2:
            raise NotImplementedError
        return self.backend.run(call)


def test_skipped_calls_are_counted():
    right, wrong = Faulty("matmul"), Faulty("matmul", "narrow-sum")
    matched = check_backend(backend := Skipping(right), "matmul", examples=10, **right.pins)
    assert (matched, matched.skipped) == (len(backend.calls) // 2, -(-len(backend.calls) // 2))
    assert repr(matched).startswith("10 of 20 calls match, 10 skipped. Edges reached: leftover widths in")
    with pytest.raises(Mismatch, match="It skipped 10 of the calls") as caught:
        check_backend(Skipping(wrong), "matmul", examples=20, **wrong.pins)
    assert caught.value.skipped == 10


@pytest.mark.parametrize(
    "backend",
    [
        Faulty("fixed-point stage", "ties-up"),
        Faulty("average", "padding-counted"),
        Faulty("fully_connected", "narrow-difference/input"),
        Faulty("conv2d", "padding-side"),
    ],
    ids=str,
)
def test_the_counterexample_keeps_the_cause(backend):
    with pytest.raises(Mismatch) as caught:
        check_backend(backend, backend.operator, examples=20, **backend.pins)
    call = caught.value.call
    assert caught.value.causes[0] == caught.value.diagnosis.causes[0] == backend.cause
    assert not np.array_equal(backend.run(call), call.output())


def test_it_runs_the_calls_that_tell_causes_apart():
    backend = Faulty("fixed-point stage", "float32-rescale")
    for seed in range(50):
        joint = acl.diagnose_all(backend.cases(seed, 1))
        if {"single-rounding", "float32-rescale"} <= {*joint.causes, *joint.suspects}:
            break
    assert joint.diagnoses[0].separation is not None
    with pytest.raises(Mismatch) as caught:
        check_backend(backend, backend.operator, examples=1, seed=seed, **backend.pins)
    assert caught.value.causes == ["float32-rescale"]


def test_a_shrunk_case_suggests_no_cause_that_the_others_refute():
    backend = Faulty("fixed-point stage", "adds a quarter")
    with pytest.raises(Mismatch, match="No known cause") as caught:
        check_backend(backend, backend.operator, examples=20, **backend.pins)
    assert caught.value.causes == caught.value.diagnosis.causes == []


def test_accepted_causes_pass_and_others_do_not():
    backend = Faulty("quantize", "division")
    matched = check_backend(backend, "quantize", examples=30, accept=["division"], **backend.pins)
    assert matched.accepted > 0
    with pytest.raises(Mismatch):
        check_backend(backend, "quantize", examples=30, accept=["ties-away"], **backend.pins)


def test_skipping_most_calls_is_no_pass():
    def only_narrow(x, quant):
        if x.size > 3:
            raise NotImplementedError
        return my_quantize(x, quant)

    with pytest.raises(ValueError, match=r"skipped \d+ of 40 calls.*max_skipped"):
        check_backend(only_narrow, "quantize", examples=20, **OPENCL_QUANTIZE)
    matched = check_backend(only_narrow, "quantize", examples=20, max_skipped=1, **OPENCL_QUANTIZE)
    assert matched.coverage.calls == matched == 40 - matched.skipped


@pytest.mark.parametrize("output", [None, "right", {"y": 1}, iter([1]), True], ids=lambda output: type(output).__name__)
def test_an_output_that_is_no_array_is_an_error(output):
    with pytest.raises(TypeError, match="the back end's output is"):
        check_backend(lambda x, quant: output, "quantize", examples=2, **OPENCL_QUANTIZE)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: y.astype(np.float32), "dtype float32"),
        (lambda y: y.tolist(), "dtype int64"),
        (lambda y: y[:0], "has shape"),
        (lambda y: acl.QTensor(y, acl.Quant("uint8", 77)), "but should have Quant"),
    ],
)
def test_an_output_of_another_type_is_a_mismatch(spoil, message):
    with pytest.raises(Mismatch, match=message):
        check_backend(lambda x, quant: spoil(my_quantize(x, quant)), "quantize", examples=2, **OPENCL_QUANTIZE)


def test_a_function_that_cannot_take_the_arguments_is_refused():
    with pytest.raises(TypeError, match=r"cannot stand for quantize.*'zero_point'"):
        check_backend(lambda x, scale, zero_point: x, "quantize")


def test_a_back_end_that_is_not_repeatable():
    noise = np.random.default_rng(0)

    def racy(x, quant):
        return my_quantize(x, quant) ^ np.uint8(noise.random() < 0.3)

    with pytest.raises(Mismatch, match="not repeatable") as caught:
        check_backend(racy, "quantize", examples=20, **OPENCL_QUANTIZE)
    assert (caught.value.repeatable, caught.value.causes, caught.value.call["x"].size) == (False, [], 1)


def test_an_error_comes_with_a_shrunk_call():
    def fragile(x, quant):
        if (x > 3).any():
            raise OverflowError("too bright")
        return my_quantize(x, quant)

    with pytest.raises(OverflowError, match="too bright") as caught:
        check_backend(fragile, "quantize", examples=10, **OPENCL_QUANTIZE)
    assert caught.value.call["x"].size == 1
    assert caught.value.__notes__ == [f"The back end raised this on {caught.value.call!r}"]


def test_shrinking_keeps_to_the_pins():
    def whole_vectors_only(x, quant):
        assert x.shape[-1] % 16 == 0
        return my_quantize(x, quant) | 1

    with pytest.raises(Mismatch) as caught:
        check_backend(whole_vectors_only, "quantize", examples=5, shape=range(16, 65, 16), **OPENCL_QUANTIZE)
    assert caught.value.call["x"].shape == (16,)


def test_a_back_end_may_reuse_its_output_buffer():
    buffer = np.empty(17, np.uint8)

    def in_place(x, quant):
        buffer[:] = my_quantize(x, quant)
        return buffer

    with pytest.raises(Mismatch) as caught:
        check_backend(in_place, "quantize", examples=30, shape=17, source_type="F32", data_type="uint8")
    assert caught.value.causes[0] == "division"


def test_a_back_end_gets_the_kernel_s_parameters_if_it_asks():
    strides = set()

    def convolve(x, weights, bias, kernel_parameters):
        p = kernel_parameters
        strides.add(p["stride"])
        names = ("stride", "padding", "dilation", "multiplier", "shift", "min_bound", "max_bound")
        quant = acl.Quant("int8", 1, p["output_offset"])
        return acl.conv2d(
            x, weights, bias, quant=quant, target="tflite-micro", **{name: p[name] for name in names}
        ).data

    matched = check_backend(convolve, "conv2d", preset="cmsis-nn", examples=15)
    assert (matched, matched.coverage.missed) == (30, [])
    assert len(strides) > 2


def test_help_and_assert_matches_need_no_extra():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['hypothesis', 'tflite', 'matplotlib', 'onnx']))\n"
        "import acl_ref, acl_ref.testing; help(acl_ref); help(acl_ref.testing)\n"
        "from acl_ref import *\n"
        "acl_ref.testing.assert_matches(acl_ref.softmax([1.0]), 'softmax', [1.0])"
    )
    assert "check_laws" in subprocess.check_output([sys.executable, "-c", program], encoding="utf-8")


def test_a_cause_that_acted_in_one_call_is_accepted_in_the_others():
    def to_even(acc, *, multiplier, shift):
        return np.rint(acc * float(multiplier) / 2.0 ** (31 + shift)).clip(-128, 127).astype(np.int8)

    pins = {"stage": FIXED, "data_type": "int8", "shift": range(1, 9), "per_channel": False}
    assert check_backend(to_even, "output_stage", accept=["ties-to-even"], examples=15, **pins).accepted
