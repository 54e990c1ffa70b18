"""Recording and replaying, and the tables and casts that stand in for a kernel's loops."""

from dataclasses import replace

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant
from acl_ref.engine import loop
from acl_ref.engine.job import by_rows
from acl_ref.engine.replay import Replay, Shelf
from acl_ref.engine.workspace import DIRECT
from acl_ref.hooks import hookable
from acl_ref.kernel import Kernel

INT32, UINT8 = np.dtype(np.int32), np.dtype(np.uint8)


class Doubling:
    """A computation that doubles each row, and notes the workspace of each time that it is really called."""

    def __init__(self, threads=1):
        self.threads, self.workspaces, self.is_outdated = threads, [], False

    def __call__(self, work, x):
        self.workspaces.append(work)
        work.outdated_when(lambda: self.is_outdated)
        out = work.empty(x.shape, x.dtype)
        work.for_each(lambda own, row: own.do(np.add, x[row], x[row], out[row]), range(len(x)), self.threads)
        return [out]


@pytest.mark.parametrize("threads", [1, 2, 3, 9])
def test_a_computation_is_recorded_once_and_runs_on_any_values(threads):
    replay = Replay(doubling := Doubling(threads), 1 << 20, 0)
    for x in np.arange(60).reshape(4, 5, 3):
        assert np.array_equal(replay.run([x])[0], 2 * x)
    assert len(doubling.workspaces) == 1 and doubling.workspaces[0] is not DIRECT


def test_an_outdated_recording_is_made_anew_after_its_least_runs():
    replay, recordings = Replay(doubling := Doubling(), 1 << 20, 3), []
    doubling.is_outdated = True
    for _ in range(7):
        replay.run([np.ones((1, 1))])
        recordings.append(len(doubling.workspaces))
    assert recordings == [1, 1, 1, 2, 2, 2, 3]


def test_a_recording_that_would_take_too_much_memory_is_not_kept():
    replay, x = Replay(doubling := Doubling(), 15_000, 0), np.ones((1, 1000))
    assert [replay.run([x])[0].sum() for _ in range(2)] == [2000, 2000]
    assert doubling.workspaces[1:] == [DIRECT, DIRECT]


def test_a_shelf_keeps_the_newest():
    shelf = Shelf(2)
    for key in "abc":
        shelf.put_back(key, key.upper())
    assert [shelf.take(key) for key in "abcc"] == [None, "B", "C", None]


@pytest.mark.parametrize("source", [np.arange(6000, dtype=np.int32).reshape(-1, 3), np.ones((2000, 1), np.float32)])
def test_a_large_copy_converts_and_broadcasts(source):
    DIRECT.copy(destination := np.empty((2000, 3), np.float32), source)
    assert (destination == source).all()


def by_kernel(kernel, x, dtype):
    return loop.run(by_rows(kernel, np.dtype(dtype), x.dtype, x.shape, x))


def test_each_loop_gets_a_table_of_its_own():
    plus = hookable(lambda v, addend: v.astype(INT32) + addend)  # not an instruction, so a table is worth making
    kernel = Kernel("", "", lambda v: plus(v, 1), lambda v: plus(v, 3), lanes=8, half=lambda v: plus(v, 2))
    x = np.arange(15_000).astype(UINT8).reshape(-1, 15)
    assert (by_kernel(kernel, x, INT32) - x == [1] * 8 + [2] * 4 + [3] * 3).all()


def test_a_table_is_replaced_by_a_product_only_if_every_loop_is_one():
    halves = Kernel("", "", lambda v: v * np.float32(0.5), lanes=2)
    x = np.arange(15_000).astype(UINT8).reshape(-1, 3)
    result = by_kernel(replace(halves, leftover=lambda v: np.float32(v) ** 2), x, np.float32)
    assert np.array_equal(result, np.where([True, True, False], x / 2, np.float32(x) ** 2))


def test_a_scale_for_each_channel_rules_a_table_out():
    x = QTensor(np.full((3000, 2), 3), Quant("QSYMM8_PER_CHANNEL", [1, 2]))
    assert (acl.dequantize(x, "F16") == [3, 6]).all()


def test_a_large_saturating_cast_of_integers():
    x = np.arange(-3000, 3000, dtype=np.int32)
    assert np.array_equal(acl.depth_convert(x, "U8"), x.clip(0, 255))
