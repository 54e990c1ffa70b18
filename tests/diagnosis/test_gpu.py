"""What OpenCL devices may do, and what an NVIDIA H100 did."""

from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.diagnosis.catalogue import defects_of
from tests.independent.h100 import more_recorded_cases, recorded_cases
from tests.sizes import quick_and_full

DEFECTS = "acl-defect-1-quantize-overflow", "acl-defect-3-average-padding"
DIVIDING = ("quantize", "pool2d", "add")


def test_the_h100_equals_the_reference_where_nothing_is_divided():
    cases = [(output, call) for output, call in recorded_cases() if call.operator not in DIVIDING]
    assert len(cases) == 400
    for output, call in cases:
        assert np.array_equal(output, call.output()) if output.dtype.kind != "f" else acl.diagnose(output, call).matches


def test_the_rest_is_the_device_s_division_or_a_listed_defect():
    cases = [(output, call) for output, call in recorded_cases() if call.operator in DIVIDING]
    joint = acl.diagnose_all(cases, accept=["device-division"])
    assert sum(diagnosis.accepted for diagnosis in joint.diagnoses) > 90 and not joint.passes
    assert acl.diagnose_all(cases, accept=["device-division", *DEFECTS]).passes


@pytest.mark.parametrize("operator", DIVIDING)
def test_the_verdict_says_that_it_is_no_bug(operator):
    joint = acl.diagnose_all([(output, call) for output, call in recorded_cases() if call.operator == operator][:150])
    assert joint.findings[0].fits[0].harmless and "no bug" in str(joint)


@quick_and_full("stride", 5, 1)
def test_every_output_of_the_other_operators_is_the_device_s_or_a_listed_defect(stride):
    cases = list(more_recorded_cases())
    allowed = ["device-division", *(defect.name for defect in defects_of("opencl"))]
    diagnoses = [acl.diagnose(output, call, accept=allowed) for output, call in cases[::stride]]
    assert len(cases) == 1010 and np.mean([diagnosis.passes for diagnosis in diagnoses]) >= 0.99
    kinds = {(found.call.operator, found.accepted_fit.name) for found in diagnoses if found.accepted}
    assert {("generate_proposals", "device-division"), ("activation", "device-division")} <= kinds


def test_a_device_may_clamp_nan_to_a_bound():
    call = acl.Call("activation", np.float32([np.nan, 7, 1]), "relu6", target="opencl")
    assert acl.diagnose([0, 6, 1], call).causes[0] == "device-division"
    assert not acl.diagnose([3, 6, 1], call, accept="device-division")


def test_what_a_device_may_give_is_no_bug_and_gets_no_advice_to_change_the_kernel():
    call = acl.Call("quantize", np.arange(100) + 0.5, acl.Quant("QASYMM8", 1), target="opencl")
    for verdict in (acl.diagnose(np.arange(100), call), acl.diagnose_all([(np.arange(100), call)] * 2)):
        assert verdict.causes[0] == "device-division" and "truncation" in verdict.causes
        assert "On a GPU this is no bug" in str(verdict) and str(verdict).count("Fix:") == 1


def worst_quotient(x, scale, direction):
    """The float32 furthest from x / scale that is within 2.5 ulp of it."""
    exact, quotient = Fraction(float(x)) / Fraction(float(scale)), x / scale
    limit = Fraction(5, 2) * Fraction(float(np.spacing(abs(quotient))))
    while abs(Fraction(float(further := np.nextafter(quotient, np.float32(direction * np.inf)))) - exact) <= limit:
        quotient = further
    return quotient


def test_any_quotient_within_the_specification_is_covered_and_none_beyond():
    rng, differing = np.random.default_rng(0), 0
    for call in islice(acl.edge_cases("quantize", target="opencl", source_type="F32", data_type="QASYMM16"), 20):
        quant = call["quant"]
        call = call.replace(x=call["x"].clip(-1e5 * quant.scale, 1e5 * quant.scale))
        steps = np.reshape(
            [worst_quotient(x, quant.scale, rng.choice([-1, 1])) for x in call["x"].flat], call["x"].shape
        )
        diagnosis = acl.diagnose(
            (np.rint(steps).astype(int) + quant.offset).clip(0, 65535), call, accept="device-division"
        )
        assert diagnosis.passes
        differing += diagnosis.accepted
    assert differing > 10

    near_ties = np.float32(np.arange(100) + 0.5) * np.float32(1 + 8 * 2.0**-23)
    call = acl.Call("quantize", near_ties, acl.Quant("QASYMM8", 1), target="opencl")
    assert not acl.diagnose(np.arange(100), call, accept="device-division").passes


def test_a_processor_has_no_such_freedom():
    call = acl.Call("quantize", np.arange(100) + 0.5, acl.Quant("QASYMM8", 1))
    assert acl.diagnose(np.arange(100), call, target="opencl", accept="device-division").passes
    assert not acl.diagnose(np.arange(100), call, accept="device-division").passes
