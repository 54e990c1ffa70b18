"""Calls that reuse the plan of an earlier call are checked as strictly, and share nothing with it."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant, dispatch
from tests.tensors import u8

from .engine_helpers import without_shortcuts

Q = Quant("QASYMM8", 1)
STAGE = {"stage": "quantize_down", "multiplier": 1, "shift": 0}


def warmed(function, *args, **kwargs):
    """The result of a call that has been made often enough for its plan to be kept."""
    return [function(*args, **kwargs) for _ in range(4)][-1]


@pytest.fixture
def plannings(monkeypatch):
    """A list that grows each time that a call is planned."""
    seen, entry = [], dispatch.entry
    monkeypatch.setattr(dispatch, "entry", lambda *args: seen.append(args) or entry(*args))
    return seen


def test_like_calls_are_planned_only_a_few_times_unless_shortcuts_are_off(plannings):
    for value in range(50):
        assert acl.add(u8([value] * 7), u8([1] * 7)).data.tolist() == [value + 1] * 7
    assert len(plannings) <= 3
    plannings.clear()
    with without_shortcuts():
        warmed(acl.add, u8([1] * 7), u8([1] * 7))
    assert len(plannings) == 4


def test_a_result_never_changes_and_changing_one_harms_nothing():
    results = [acl.add(u8([value]), u8([1])) for value in range(8)]
    assert [result.data[0] for result in results] == list(range(1, 9))
    results[-1].data[0] = 99
    assert acl.add(u8([7]), u8([1])).data[0] == 8


def test_one_array_as_both_operands_does_not_tie_them_together():
    x = u8([3, 4, 5])
    warmed(acl.subtract, x, x)
    assert acl.subtract(u8([9, 9, 9]), x).data.tolist() == [6, 5, 4]
    assert acl.subtract(x, u8([1, 1, 1])).data.tolist() == [2, 3, 4]


def test_weights_and_a_bias_that_change_in_place_are_seen():
    x, weights, bias = u8([[2]]), u8([[3]]), np.array([1], np.int32)
    assert warmed(acl.fully_connected, x, weights, bias).data[0, 0] == 7
    weights.data[0, 0] = 5
    assert acl.fully_connected(x, weights, bias).data[0, 0] == 11
    assert warmed(acl.fully_connected, x, weights, bias).data[0, 0] == 11
    bias[0] = 4
    assert acl.fully_connected(x, weights, bias).data[0, 0] == 14


def test_large_inputs_reuse_a_plan_and_large_weights_are_read_each_time(plannings):
    for value in range(6):
        assert (acl.add(u8(np.full(200_000, value)), u8([1])).data == value + 1).all()
    assert len(plannings) <= 3
    weights = u8(np.zeros((200_000, 1), np.uint8))
    for value in range(6):
        weights.data[:] = value
        assert (acl.fully_connected(u8([2]), weights).data == 2 * value).all()


def test_a_list_that_changes_in_place_is_seen():
    x, stride = u8(np.arange(4).reshape(1, 1, 4, 1)), [1, 1]
    assert warmed(acl.pool2d, x, "max", 1, stride=stride).data.size == 4
    stride[1] = 2
    assert acl.pool2d(x, "max", 1, stride=stride).data.size == 2


def test_an_object_that_only_looks_like_an_array_is_read_each_time():
    class Weights:
        value = 3.0

        def __array__(self, dtype=None, copy=None):
            return np.array([[self.value]], np.float32)

    x, weights = np.ones((1, 1), np.float32), Weights()
    warmed(acl.fully_connected, x, weights)
    weights.value = 5.0
    assert acl.fully_connected(x, weights)[0, 0] == 5


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"acc": np.array([1, 2])}, {"acc": np.array([1, 2**31])}),
        ({"acc": np.array([1, 2], np.uint32)}, {"acc": np.array([1, 2**31], np.uint32)}),
        ({"bias": np.array([1, 2])}, {"bias": np.array([1, 2**31])}),
        ({"offset": 1}, {"offset": True}),
        ({"offset": 1}, {"offset": 1.0}),
        ({"offset": np.int32(1)}, {"offset": np.float32(1)}),
        ({"min_bound": 5}, {"min_bound": 500}),
    ],
)
def test_a_bad_call_is_refused_after_many_good_ones_like_it(good, bad):
    usual = {"acc": np.array([1, 2], np.int32), "data_type": "QASYMM8", **STAGE}
    warmed(acl.output_stage, **usual | good)
    with pytest.raises(acl.AclRefError, match=next(iter(bad))):
        acl.output_stage(**usual | bad)


def test_keywords_are_told_apart_by_name():
    x = np.array([50], np.int32)
    assert warmed(acl.output_stage, x, "QASYMM8", **STAGE, min_bound=60)[0] == 60
    assert acl.output_stage(x, "QASYMM8", **STAGE, max_bound=60)[0] == 50


def test_a_kept_plan_goes_with_its_prepared_weights():
    for value in range(1, 12):  # each is likely to get the address of the one before
        weights = u8([[value]]).prepared()
        assert warmed(acl.fully_connected, u8([10]), weights).data[0] == 10 * value
        data = weakref.ref(weights.data)
        del weights
        gc.collect(1)
        assert data() is None


def test_threads_that_make_like_calls_get_their_own_results():
    def total(value):
        x = QTensor(np.full(20_000, value, np.uint8), Q)
        return {int(acl.add(x, x).data.sum()) for _ in range(30)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(8))) == [{40_000 * value} for value in range(8)]
