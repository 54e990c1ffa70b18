"""depth_convert's shifts and fixed-point types, which ACL had up to 17.12, against what that release gave."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl

RECORDING = np.load(Path(__file__).parents[1] / "recordings" / "depth_convert_2017.npz")
CASES = json.loads(str(RECORDING["cases"]))


@pytest.mark.parametrize("target", ["neon", "opencl"])
def test_the_recordings_of_acl_17_12(target):
    numbers = [number for number, case in enumerate(CASES) if case["target"] == target]
    assert len(numbers) > 100
    for number in numbers:
        x, theirs, options = RECORDING[f"x{number}"], RECORDING[f"y{number}"], dict(CASES[number])
        source, out = options.pop("source"), options["data_type"]
        ours = np.asarray(acl.depth_convert(x, **options))
        widens_to_unsigned = (source[0], out[0]) == ("S", "U") and ours.itemsize > x.itemsize
        judged = x >= 0 if widens_to_unsigned else np.ones(x.shape, bool)  # the others meet defect 7
        assert ours.dtype == theirs.dtype
        assert np.array_equal(ours[judged], theirs[judged]), CASES[number]


def test_moving_the_fixed_point_gives_what_acl_17_12_gave():
    x = acl.QTensor([5, -5, 100], acl.Quant("QS8", 2**-3))
    assert acl.depth_convert(x, "QS8", fixed_point_position=2) == acl.QTensor([3, -2, 50], acl.Quant("QS8", 2**-2))


@pytest.mark.parametrize(("data_type", "bits"), [("QS8", 8), ("QS16", 16)])
@pytest.mark.parametrize("policy", ["saturate", "wrap"])
def test_moving_the_fixed_point_rounds_ties_up_and_saturates(data_type, bits, policy):
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    values = [low, low + 1, *range(-20, 21), high - 1, high]
    for before in range(bits):
        x = acl.QTensor(values, acl.Quant(data_type, 2.0**-before))
        for after in range(bits):
            rounded = (math.floor(value * Fraction(2) ** (after - before) + Fraction(1, 2)) for value in values)
            moved = acl.depth_convert(x, data_type, fixed_point_position=after, policy=policy)
            assert moved.data.tolist() == [min(max(value, low), high) for value in rounded]
