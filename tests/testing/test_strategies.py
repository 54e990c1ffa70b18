"""What the strategies reach, and how far their failures shrink."""

import math
from random import Random

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, find, given, settings

import acl_ref as acl
from acl_ref import strategies

QUICK = settings(database=None, deadline=None, suppress_health_check=list(HealthCheck))


def examples(strategy, count=100):
    drawn = []

    @settings(QUICK, max_examples=count, derandomize=True, phases=[Phase.generate])
    @given(strategy)
    def collect(value):
        drawn.append(value)

    collect()
    return drawn


def smallest(strategy, condition, seed=0):
    return find(strategy, condition, settings=settings(QUICK, max_examples=1000), random=Random(seed))


@pytest.mark.parametrize(
    ("strategy", "is_bad", "expected"),
    [
        (strategies.tensors(strategies.quants("uint8")), lambda values: (values > 200) & (values < 250), 201),
        (strategies.accumulators(), lambda values: (values > 1000) & (values < 10**6), None),
        (strategies.near_ties(acl.Quant("int8", 0.5)), lambda values: (values > 30) & (values < 40), None),
        (strategies.calls("dequantize").map(lambda call: call.source), lambda values: values % 32 == 13, None),
    ],
    ids=["tensors", "accumulators", "near_ties", "calls"],
)
def test_a_failure_on_one_value_shrinks_to_one_element(strategy, is_bad, expected):
    values = np.asarray(smallest(strategy, lambda tensor: is_bad(np.asarray(tensor)).any()))
    assert values.size == 1
    assert expected in (None, values.item())


def test_quants_reach_real_scales_and_keep_to_a_range():
    scales = [quant.scale for quant in examples(strategies.quants())]
    assert min(scales) < 2**-20 and max(scales) > 1
    for data_type in ("int8", "QSYMM8_PER_CHANNEL", "QASYMM8_PER_CHANNEL", "QS16"):
        quants = examples(strategies.quants(data_type, channels=3, scales=(1e-4, 3e-4)), 20)
        scales = np.ravel([quant.scale for quant in quants])
        assert np.float32(1e-4) <= scales.min() < scales.max() <= np.float32(3e-4)


def test_shapes_have_the_rank_and_size_asked_for():
    shapes = examples(strategies.shapes(rank=range(2, 5), size=range(10, 200)))
    assert {len(shape) for shape in shapes} == {2, 3, 4}
    assert all(10 <= math.prod(shape) < 200 for shape in shapes)
    assert {math.prod(shape) for shape in examples(strategies.shapes(size=12), 20)} == {12}
    assert {15, 16, 17, 33} <= {shape[-1] for shape in examples(strategies.shapes())}


def test_multipliers_are_normalised():
    multipliers, shifts = zip(*examples(strategies.multipliers(shift=range(-1, 3))), strict=True)
    assert min(multipliers) == 2**30 and max(multipliers) == 2**31 - 1
    assert set(shifts) == {-1, 0, 1, 2}


def test_accumulators_reach_where_one_rounding_and_two_differ():
    multiplier, shift = 1583594044, 12  # random sums differ once in 8,000
    acc = np.concatenate([sums.ravel() for sums in examples(strategies.accumulators(multiplier, shift), 30)])
    twice = acl.output_stage(acc, "int16", stage="quantize_down_fixedpoint", multiplier=multiplier, shift=shift)
    once = ((acc.astype(np.int64) * multiplier + 2 ** (30 + shift)) >> (31 + shift)).clip(-32768, 32767)
    assert acc.dtype == np.int32 and np.mean(once != twice) > 0.02


def test_tensors_take_zero_points_for_each_channel_and_any_shape():
    for tensor in examples(strategies.tensors(strategies.quants("QASYMM8_PER_CHANNEL", channels=4)), 10):
        assert tensor.shape[-1] == tensor.quant.offset.size == 4
    for shape in ((), (0, 3)):
        assert examples(strategies.tensors(shape=shape), 1)[0].shape == shape
        assert examples(strategies.near_ties(None, shape=shape), 1)[0].shape == shape


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: strategies.shapes(rank=0), "rank is 0"),
        (lambda: strategies.shapes(size=range(5, 5)), "size is range"),
        (lambda: strategies.quants(scales=(1, 0.5)), "scales is"),
        (lambda: strategies.quants("QS8", scales=(2, 4)), "power of two"),
        (lambda: strategies.multipliers(shift=40), "shift is 40"),
        (lambda: strategies.accumulators(0), "multiplier is 0"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(acl.AclRefError, match=message):
        make()
