"""A verdict passes only if everything was checked and is right, and a cause is named only if it has acted."""

import json

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.diagnosis.joint import judged_jointly
from tests.tensors import u8

RNG = np.random.default_rng(0)
SUMS = np.arange(-300, 300)


def stage(acc, multiplier=2**30, shift=2, data_type="QASYMM8_SIGNED"):
    return Call("output_stage", acc, data_type, stage="quantize_down_fixedpoint", multiplier=multiplier, shift=shift)


def test_a_verdict_is_true_only_if_it_passes():
    call, floored = stage(SUMS), SUMS // 8
    assert acl.diagnose(call.output(), call) and acl.diagnose_all([(call.output(), call)])
    assert not acl.diagnose(floored, call) and not acl.diagnose(floored[1:], call)
    assert not acl.diagnose_all([(call.output(), call), (floored, call)])
    assert acl.diagnose(floored, call, accept="truncation") and acl.diagnose_all([(floored, call)], accept="truncation")


def test_no_cases_are_no_pass():
    assert not judged_jointly([], ()) and not judged_jointly([], ()).matches
    with pytest.raises(ValueError, match="at least one"):
        acl.diagnose_all(iter([]))


@pytest.mark.parametrize("tolerance", [np.nan, np.inf, -1, 255, 1e9])
def test_a_tolerance_under_which_nothing_could_fail_is_refused(tolerance):
    with pytest.raises(ValueError, match="tolerance is"):
        acl.diagnose(SUMS * 0, stage(SUMS), tolerance=tolerance)
    with pytest.raises(ValueError, match="tolerance is"):
        acl.diagnose_all([(SUMS * 0, stage(SUMS))], tolerance=tolerance)


def test_a_wrong_quantization_does_not_pass():
    call = Call("quantize", [1.0, 2.0], Quant("QASYMM8", 1))
    assert acl.diagnose(u8([1, 2]), call)
    assert "scale=2.0" in acl.diagnose(u8([1, 2], 2), call).problem


def test_a_case_that_cannot_be_judged_neither_passes_nor_hides_the_others():
    call = stage(SUMS)
    joint = acl.diagnose_all([(call.output(), call), (None, call), (SUMS / 8, call)])
    assert not joint and joint.failing == list(joint.unjudged) == [1, 2] and joint.diagnoses[0]
    assert "Case 1 could not be judged: actual is" in str(joint)
    assert json.loads(json.dumps(joint.as_dict()))["unjudged"][1]["case"] == 2
    assert acl.diagnose_all([(None, call), (SUMS // 8, call), (SUMS // 8, call)]).causes[0] == "truncation"


def test_a_reused_output_buffer_is_judged_as_it_was():
    buffer, call = np.empty(SUMS.size, np.int8), stage(SUMS)

    def cases():
        for output in (SUMS % 50, SUMS // 8):
            buffer[:] = output
            yield buffer, call

    assert acl.diagnose_all(cases(), accept="truncation").failing == [0]


def test_a_logical_shift_needs_a_negative_value():
    x = RNG.integers(0, 256, (1, 8, 8, 16))
    floored = x.reshape(1, 4, 2, 4, 2, 16).sum((2, 4)) // 4
    call = Call("pool2d", u8(x), "avg", 2, stride=2)
    diagnosis = acl.diagnose(floored, call)
    assert diagnosis.causes[0] == "truncation" and "logical-shift" not in diagnosis.causes + diagnosis.suspects
    assert "logical-shift" not in acl.diagnose_all([(floored, call)] * 2).causes
    assert not acl.diagnose(floored, call, accept="logical-shift")


def test_a_tie_rule_needs_a_tie():
    once = np.rint(SUMS * (1583594044 / 2**34)).astype(int)  # this multiplier gives no exact half
    causes = acl.diagnose(once, stage(SUMS, 1583594044, 3)).causes
    assert causes[0] == "single-rounding" and not [cause for cause in causes if cause.startswith("ties")]


def test_an_accepted_cause_that_acts_in_one_case_covers_the_others_that_it_reproduces():
    without_ties, with_ties = (
        (np.rint(SUMS * (multiplier / 2**34)).astype(int), stage(SUMS, multiplier, 3))
        for multiplier in (1583594044, 2**30)
    )
    assert not acl.diagnose_all([without_ties], accept="ties-to-even")
    assert acl.diagnose_all([without_ties, with_ties], accept="ties-to-even")


def test_a_case_gets_only_the_causes_that_act_in_it():
    bias = np.full(SUMS.size, 400)
    cases = [(SUMS // 8, stage(SUMS).replace(bias=given)) for given in (bias, bias * 0)]
    joint = acl.diagnose_all(cases)
    assert set(joint.causes[:2]) == {"bias-dropped", "truncation"}
    assert "bias-dropped" not in joint.diagnoses[1].causes


def test_zeros_are_no_half_precision_sum():
    x = RNG.normal(size=(1, 64, 64, 16)).astype(np.float16)
    call = Call("pool2d", x, "avg")
    assert not acl.diagnose(np.zeros_like(call.output()), call, accept="half-precision-sum")


INT16 = Quant("QSYMM16", 2.0**-10)
FLOATS = RNG.normal(size=(4, 300)).astype(np.float32)
WIDE_CALLS = {
    "int16 layer": Call(
        "fully_connected",
        QTensor(RNG.integers(-3000, 3000, (4, 30)), INT16),
        QTensor(RNG.integers(-127, 128, (8, 30)), Quant("QSYMM8", 0.003)),
        quant=INT16,
        target="litert",
    ),
    "int32 sums": Call("matmul", u8(RNG.integers(0, 256, (4, 9))), u8(RNG.integers(0, 256, (9, 5)))),
    "floats": Call("add", FLOATS, FLOATS[::-1]),
}


@pytest.mark.parametrize("call", WIDE_CALLS.values(), ids=WIDE_CALLS)
def test_a_big_endian_dump_is_named(call):
    right = call.output()
    dump = np.frombuffer(right.astype(right.dtype.newbyteorder(">")).tobytes(), right.dtype).reshape(right.shape)
    assert acl.diagnose(dump, call).causes == ["byte-order"]


def test_a_big_endian_dump_of_float_sums_in_another_order_is_named():
    sums = np.cumsum(FLOATS[:, None] * FLOATS, -1, np.float32)[..., -1]
    assert acl.diagnose(sums.byteswap(), acl.fully_connected, FLOATS, FLOATS).causes == ["byte-order"]
