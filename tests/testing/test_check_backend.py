"""`check_backend`, on independently written back ends."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.testing import Mismatch, check_backend
from tests.independent.faulty import Faulty

FIXED = "quantize_down_fixedpoint"


def my_quantize(x, quant):
    steps = np.rint(x.astype(np.float32) / quant.scale).astype(float) + quant.offset
    return steps.clip(quant.data_type.min, quant.data_type.max).astype(quant.data_type.dtype)


def test_check_backend_passes_a_right_one_and_shrinks_for_a_wrong_one():
    pins = {"source_type": "F32", "data_type": "QASYMM8"}
    assert check_backend(my_quantize, acl.quantize, target="opencl", **pins) >= 150
    with pytest.raises(Mismatch, match="Shrunk counterexample") as caught:
        check_backend(my_quantize, acl.quantize, **pins)
    x = caught.value.call["x"]
    assert (caught.value.causes, caught.value.targets) == (["division", "other-target"], ["opencl"])
    assert x.size <= 17 and np.count_nonzero(x) == 1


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
        Faulty("average", "ties-away"),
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
