"""What a diagnosis works out from the accumulators, when no cause fits."""

import shutil
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from tests.independent import c_convolution
from tests.independent.ordinary import ordinary_calls

RNG = np.random.default_rng(0)
ACC, BIAS = RNG.integers(-9000, 9000, (400, 6)), RNG.integers(-900, 900, 6)
REAL = 0.75 / 64
CALL = acl.Call(
    "output_stage",
    ACC,
    "QASYMM8_SIGNED",
    stage="quantize_down_fixedpoint",
    multiplier=3 << 29,
    shift=6,
    offset=5,
    bias=BIAS,
)


def measured(multiplier=REAL, offset=5, bias=BIAS, bounds=(-128, 127), channels=slice(None)):
    """Of a stage that has these parameters in `channels`, and is right in the others."""
    theirs = CALL.output()
    theirs[:, channels] = np.rint((ACC + bias) * multiplier + offset).clip(*bounds)[:, channels]
    diagnosis = acl.diagnose(theirs, CALL)
    assert diagnosis.causes == [] and diagnosis.measurement.fault_in == "stage"
    return diagnosis.measurement.implied, str(diagnosis)


def test_a_multiplier_in_one_channel():
    (found,), report = measured(multiplier=REAL * 0.9, channels=4)
    assert found == (4, pytest.approx(REAL * 0.9, rel=0.002), None, None, None, None)
    assert "channel 4: multiplier 0.0105" in report


def test_an_offset_in_every_channel():
    implied, report = measured(offset=8)
    assert [(found.multiplier, found.offset) for found in implied] == [(None, 8)] * 6
    assert "offset 8, not 5" in report and "the same for 5 more" in report


def test_a_bias_in_two_channels():
    implied, _ = measured(bias=BIAS[::-1] + 2000, channels=[1, 2])
    assert [(found.channel, found.multiplier) for found in implied] == [(1, None), (2, None)]
    assert [found.bias for found in implied] == pytest.approx(BIAS[[4, 3]] + 2000, abs=10)


def test_a_multiplier_an_offset_and_bounds_at_once():
    found = measured(multiplier=REAL * 1.3, offset=-9, bounds=(-100, 90))[0][0]
    assert (found.multiplier, found.offset) == (pytest.approx(REAL * 1.3, rel=0.002), pytest.approx(-9, abs=0.1))
    assert (found.min_bound, found.max_bound) == (-100, 90)


def test_channels_of_one_sum_each_are_judged_together():
    call = CALL.replace(acc=ACC.ravel()[:100], bias=None)
    found = acl.diagnose(np.rint(call["acc"] * REAL * 0.8 + 5).astype(int), call).measurement
    assert found.fault_in == "stage" and found.implied[0].multiplier == pytest.approx(REAL * 0.8, rel=0.01)


def test_too_few_outputs_blame_nothing():
    call = CALL.replace(acc=ACC[:3])
    theirs = call.output()
    theirs[1, 1] += 2
    assert acl.diagnose(theirs, call).measurement.fault_in is None


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("bug", "part"),
    [
        pytest.param(bug, part, marks=[] if bug in ("rows run on", "bias added twice") else pytest.mark.live)
        for bug, part in c_convolution.UNKNOWN_BUGS.items()
    ],
)
def test_a_wrong_sum_is_told_from_a_wrong_stage(bug, part):
    calls = (call for call in ordinary_calls("conv2d", 0, "QASYMM8_SIGNED") if call["weights"].shape[1] == 3)
    for call in islice(calls, 2):
        call = call.replace(dilation=2, padding="same")
        assert acl.diagnose(c_convolution.convolve(call, bug), call).measurement.fault_in == part
