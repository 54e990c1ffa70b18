"""The formula for TOSA's RESCALE in docs/conventions.md, in Python's integers, against the targets that it names."""

import numpy as np
import pytest

import acl_ref as acl


def rescale(total, multiplier, shift, double_rounding):
    nudge = 2 ** (shift - 1)
    if double_rounding and shift > 31:
        nudge += 2**30 if total >= 0 else -(2**30)
    return min(max(((total * multiplier + nudge) >> shift) + 5, -128), 127)


@pytest.mark.parametrize("target", ["neon", "opencl", "litert", "tflite-micro", "tflite-micro-single"])
@pytest.mark.parametrize(("multiplier", "shift"), [(2**30, 0), (2**30, 1), (1583594044, 3), (2**31 - 1, 2)])
def test_rescale_is_the_fixed_point_stage(target, multiplier, shift):
    sums = np.arange(-1500, 1500)
    stage = {"stage": "quantize_down_fixedpoint", "multiplier": multiplier, "shift": shift, "offset": 5}
    expected = [rescale(total, multiplier, shift + 31, target != "tflite-micro-single") for total in sums.tolist()]
    assert acl.output_stage(sums, "int8", **stage, target=target).tolist() == expected
