"""Nothing that one call does can change the result of another."""

import copy
import dataclasses
import gc
import pickle
import threading
import weakref
from contextlib import suppress

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant
from acl_ref.caching import remembered
from acl_ref.engine import workers
from tests.tensors import u8

COPIES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


def layer(weights):
    return acl.fully_connected(u8([10]), weights).data.tolist()


@pytest.mark.parametrize("copied", COPIES)
def test_a_copy_of_a_quant_cannot_spoil_a_cache(copied):
    scales = np.random.default_rng().uniform(0.99, 1.01, 2)  # that no earlier call has had
    twin = copied(Quant("QSYMM8_PER_CHANNEL", scales))
    with pytest.raises(ValueError, match="read-only"):
        twin.scale[...] *= 4
    with pytest.raises(ValueError, match="WRITEABLE"):
        twin.scale.flags.writeable = True
    assert layer(QTensor([[1], [2]], twin)) == [10, 20]
    assert layer(QTensor([[1], [2]], dataclasses.replace(twin, scale=4 * scales))) != [10, 20]
    assert layer(QTensor([[1], [2]], Quant("QSYMM8_PER_CHANNEL", scales))) == [10, 20]


@pytest.mark.parametrize("copied", COPIES)
def test_a_copy_of_prepared_weights_shares_nothing_that_was_made_of_them(copied):
    prepared = u8([[1], [2]]).prepared()
    assert layer(prepared) == [10, 20]
    twin = copied(prepared)
    assert layer(twin) == [10, 20]
    with suppress(ValueError):  # a shallow copy is read-only too
        twin.data[...] = 5
    assert layer(twin) == (10 * twin.data.ravel()).tolist()
    assert layer(prepared) == [10, 20]


def test_running_changes_no_frozen_object():
    weights = u8([[1], [2]]).prepared()
    layer(weights), layer(weights)
    assert vars(weights).keys() == {"data", "quant"}


def test_what_was_made_of_prepared_weights_goes_with_them():
    for value in range(1, 20):  # each is likely to get the address of the one before
        weights = u8([[value]]).prepared()
        assert layer(weights) == [10 * value]
        data = weakref.ref(weights.data)
        del weights
        gc.collect(0)
        assert data() is None


def test_a_plan_runs_on_other_inputs_and_keeps_nothing_of_them():
    width = 2**18 + 5  # a row of several blocks
    plan = acl.Call("softmax", u8(np.zeros(width, np.uint8))).plan()
    x = np.zeros(width, np.uint8)
    for place in (0, width - 1):
        x[...] = 0
        x[place] = 200
        assert np.flatnonzero(plan.run(x)[0]).tolist() == [place]


def test_where_no_thread_can_be_started_one_does_the_work(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    x = np.arange(2**21, dtype=np.int32)
    workers._pool.cache_clear()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    with acl.tuning(threads=4):
        for _ in range(2):
            assert np.array_equal(acl.depth_convert(x, "U8", policy="wrap"), x % 256)


@pytest.mark.parametrize("zeros", [(-0.0, 0.0), (0.0, -0.0)])
def test_no_cache_takes_one_zero_for_the_other(zeros):
    x = np.full(20, -1, np.float32)
    for zero in zeros * 3:
        assert (np.signbit(acl.add(x, x, min_bound=zero)) == np.signbit(zero)).all()
        assert not np.signbit(acl.add(x, x, activation="relu")).any()
        assert (np.signbit(acl.activation(x, "leaky_relu", alpha=zero)) != np.signbit(zero)).all()


def test_a_cache_tells_apart_all_arguments_that_merely_compare_equal():
    ones = [1, True, 1.0, np.True_, np.int8(1), np.int32(1), np.float32(1), np.float64(1)]
    zeros = [0.0, -0.0, np.float32(0), np.float32(-0.0)]
    values = [*ones, *zeros, *[(value,) for value in ones + zeros]]
    calls = []
    described = remembered(100)(lambda value: calls.append(value) or repr(value))
    assert [described(value) for value in values * 2] == [repr(value) for value in values * 2]
    assert len(calls) == len(values)
