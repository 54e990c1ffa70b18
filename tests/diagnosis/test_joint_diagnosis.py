"""One verdict on many cases: `diagnose_all`, `check` on a folder, and accepted causes."""

import json
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call
from acl_ref.testing import Mismatch, assert_matches
from tests.independent import layers
from tests.independent.faulty import Faulty


def halving(acc):
    return Call("output_stage", acc, "QASYMM8_SIGNED", stage="quantize_down_fixedpoint", multiplier=2**30)


def flooring(acc):
    return (np.asarray(acc) // 2).astype(np.int8), halving(acc)


def written(cases):
    """Case folders in `cases`, and their outputs in `out`."""
    Path("out").mkdir()
    for number, (output, call) in enumerate(cases):
        acl.write_case(call, f"cases/case_{number:02}")
        np.save(f"out/case_{number:02}.npy", output)
    return "check", "cases", "out"


def test_a_passing_case_rules_a_cause_out():
    failing = flooring([*range(1, 200, 4), *range(0, 200, 2)])  # each tie has an even floor
    assert {"ties-to-even", "truncation"} <= set(acl.diagnose(*failing).causes)
    passing = np.int8([2, 4]), halving([3, 7])
    joint = acl.diagnose_all([failing, passing])
    assert joint.causes[0] == "ties-to-even" and "truncation" not in joint.causes + joint.diagnoses[0].causes
    assert (joint.matches, joint.passes, joint.failing) == (False, False, [0])


def test_evidence_adds_up_over_cases():
    cases = [flooring([2, 4, 6, 8, 10, odd]) for odd in (3, 9, -7, 21, 35)]
    assert all(acl.diagnose(*case).causes == [] for case in cases)
    assert acl.diagnose_all(cases).causes[0] == "truncation"


def test_a_cause_that_fits_three_of_31_cases_is_not_the_verdict(cli):
    """The back end is one too low at every odd sum, and at every sum that 10 divides."""
    sums = [np.setdiff1d(np.arange(99) + n, range(0, 200, 10)) for n in range(3)] + [
        np.arange(99) + n for n in range(28)
    ]
    cases = [(((acc + 1) // 2 - (acc % 2 | (acc % 10 == 0))).astype(np.int8), halving(acc)) for acc in sums]
    assert ["truncation" in acl.diagnose(*case).causes for case in cases[2:4]] == [True, False]
    status, printed = cli(*written(cases))
    assert status == 1 and "31 of 31 cases differ" in printed
    assert "truncation" not in printed and "No known cause reproduces all" in printed


def test_one_odd_case_leaves_the_others_their_cause_but_not_the_verdict():
    cases = [flooring(np.arange(-60, 60) + n) for n in range(5)]
    cases[3][0][:9] = 77, -3, 15, 99, 4, -100, 8, 61, 0
    joint = acl.diagnose_all(cases)
    assert joint.causes == [] and "truncation reproduces 4 of them, but not the rest" in str(joint)
    assert [diagnosis.causes for diagnosis in joint.diagnoses] == [["truncation"]] * 3 + [[], ["truncation"]]


def test_each_operator_gets_its_own_cause():
    backends = Faulty("fully_connected", "narrow-sum"), Faulty("max", "padding-side"), Faulty("add")
    joint = acl.diagnose_all(case for backend in backends for case in backend.cases(0, 12))
    assert sorted(joint.causes[:2]) == ["narrow-sum", "padding-side"]


def test_two_causes_that_show_in_different_cases():
    calls = [call for _, call in Faulty("conv2d").cases(0, 20)]
    joint = acl.diagnose_all(
        (layers.conv2d(call, ["padding-not-zero-point", "bounds-ignored"]), call) for call in calls
    )
    assert sorted(joint.causes) == ["bounds-ignored", "padding-not-zero-point"]


def test_a_target_must_give_every_output():
    cases = list(Faulty("quantize", "division").cases(0, 20))
    joint = acl.diagnose_all(cases)
    assert "opencl" in joint.targets and "neon" not in joint.targets and "exactly those of opencl" in str(joint)
    assert acl.diagnose_all([*cases, (np.uint8([9]), Call("quantize", [1.0], acl.Quant("QASYMM8", 1)))]).targets == []


def test_only_accepted_causes_pass(cli):
    cases = [flooring(np.arange(-60, 60)), flooring([2, 4, 6, 8, 10, 3])]
    joint = acl.diagnose_all(cases, accept=["truncation"])
    assert (joint.matches, joint.passes) == (False, True)
    assert str(joint).startswith("All 2 cases pass.\n2 are accepted as truncation.")
    assert not acl.diagnose_all(cases, accept="ties-away, ties-to-even").passes
    assert_matches(*cases[0], accept=["truncation"])
    with pytest.raises(Mismatch):
        assert_matches(cases[0][0] + 1, cases[0][1], accept=["truncation"])

    command = written(cases)
    assert [cli(*command, *accept)[0] for accept in ([], ["--accept", "truncation"], ["--accept", "division"])] == [
        1,
        0,
        1,
    ]
    assert cli("check", "cases/case_00", "out/case_00.npy", "--accept", "truncation")[0] == 0
    report = json.loads(cli(*command, "--json")[1])
    assert (report["passes"], report["causes"]["truncation"], len(report["cases"])) == (False, 2, 2)


def test_accepting_a_cause_does_not_pass_a_dead_output():
    call = halving(np.arange(2, 14))
    assert not acl.diagnose(np.zeros(12, np.int8), call, accept=["wrong-bounds", "leftover-skipped"]).passes


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"a cause in accept is 'truncate'.*truncation"):
        acl.diagnose_all([flooring([1])], accept=["truncate"])
    with pytest.raises(TypeError, match="accept is 3"):
        acl.diagnose(*flooring([1]), accept=3)
    with pytest.raises(ValueError, match="at least one"):
        acl.diagnose_all([])
    with pytest.raises(TypeError, match=r"cases\[0\]"):
        acl.diagnose_all([flooring([1])[::-1]])
