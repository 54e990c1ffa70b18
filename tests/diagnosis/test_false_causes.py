"""Outputs that a cause fits only by chance or by construction."""

import shutil
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call
from tests.independent import unlisted
from tests.independent.corruptions import CORRUPTIONS, corrupted
from tests.independent.faulty import UNKNOWN, Faulty
from tests.sizes import quick_and_full


def halving(acc, **more):
    return Call("output_stage", acc, "QASYMM8", stage="quantize_down_fixedpoint", multiplier=2**30, **more)


@pytest.mark.parametrize("shape", [(17,), (40, 17), (16 * 64 + 1,)])
def test_a_wrong_leftover_was_still_written(shape):
    right = np.broadcast_to(np.arange(shape[-1]) % 200 + 3, shape)
    theirs = right + 5 * (np.arange(shape[-1]) == shape[-1] - 1)
    diagnosis = acl.diagnose(theirs, halving(2 * right))
    assert diagnosis.causes == diagnosis.suspects == []


@pytest.mark.parametrize("theirs", [[7] * 12, [0] * 12, [255] * 12, [50] * 12])
def test_a_constant_short_row_has_no_cause(theirs):
    assert acl.diagnose(theirs, halving(np.arange(12) * 20)).causes == []


def test_a_clamped_short_row_was_written():
    right = np.arange(12) * 10
    assert "leftover-skipped" not in acl.diagnose(right.clip(0, 50), halving(2 * right)).causes


@pytest.mark.parametrize("acc", [np.arange(16) * 1000 + 500, np.full(16, 5000)])
def test_all_zeros_have_no_cause(acc):
    assert acl.diagnose(np.zeros(16, int), halving(acc, shift=7)).causes == []


def test_a_dead_back_end_has_no_cause_however_many_cases_it_fails():
    calls = [call for _, call in Faulty("fixed-point stage").cases(0, 20)]
    assert acl.diagnose_all([(np.zeros_like(call.output()), call) for call in calls]).causes == []


def test_rounding_in_the_place_of_a_floor_is_no_tie_rule():
    acc = np.arange(0, 4000, 7)
    call = Call("output_stage", acc, "QASYMM8", stage="quantize_down", multiplier=3, shift=6)
    assert acl.diagnose((acc * 3 + 32) >> 6, call).causes == ["rounds-instead-of-truncating"]


def test_one_step_in_a_small_output_is_only_a_suspicion_and_comes_with_a_call_that_decides():
    acc = np.array([*range(0, 40, 2), 81])
    diagnosis = acl.diagnose(acc // 2, halving(acc))
    assert diagnosis.causes == []
    assert {"ties-to-even", "truncation"} <= set(diagnosis.suspects)
    assert "cannot decide" in str(diagnosis)
    call = diagnosis.separation.call
    flooring = ((call["acc"].astype(int) * call["multiplier"] >> 31 + call["shift"]) + call["offset"]).clip(0, 255)
    answer = [flooring[index] for index in diagnosis.separation.indices]
    assert [name for name, values in diagnosis.separation.by_cause.items() if values == answer] == ["truncation"]


ONE_FOR_EACH_FAULT = list({backend.fault: backend for backend in reversed(UNKNOWN)}.values())
ONE_FOR_EACH_KERNEL = list({backend.kernel: backend for backend in ONE_FOR_EACH_FAULT}.values())


@pytest.mark.parametrize(
    "backend",
    [pytest.param(each, marks=[] if each in ONE_FOR_EACH_KERNEL else pytest.mark.live) for each in ONE_FOR_EACH_FAULT],
    ids=str,
)
def test_a_bug_outside_the_catalogue_gets_no_cause(backend):
    if backend.kernel == "C convolution" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    joint = acl.diagnose_all(backend.cases(0, 20))
    # On OpenCL, any tie rule after a division is within what a device may do.
    assert not joint.matches and set(joint.causes) <= ({"device-division"} if "ties" in backend.fault else set())


@pytest.mark.live
@pytest.mark.parametrize("bug", unlisted.BUGS, ids=str)
def test_a_typical_unlisted_bug_gets_no_cause(bug):
    joint = acl.diagnose_all(bug.cases(0, 20))
    assert not joint.matches and joint.causes == []


@quick_and_full("count", 3, 8)
def test_random_corruptions_hardly_ever_get_a_cause(count):
    rng, named = np.random.default_rng(0), []
    for operator in ("output_stage", "quantize", "add"):
        for call in islice(acl.edge_cases(operator, data_type="QASYMM8"), count):
            for corruption in CORRUPTIONS:
                named.append(bool(acl.diagnose(corrupted(call.output(), corruption, rng), call).causes))
    assert np.mean(named) < 0.01
