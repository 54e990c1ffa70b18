"""The sums of means and averages, along any axes and at the limits of their types."""

import threading
import time
from itertools import combinations

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant
from acl_ref.engine import earning, mean
from acl_ref.engine.integer_sums import integer_sums
from acl_ref.engine.ordered_pooling import ordered_sums
from acl_ref.engine.workspace import DIRECT
from acl_ref.geometry import sliding

from .engine_helpers import without_shortcuts

EVERY_SET_OF_AXES = [axes for count in range(1, 5) for axes in combinations(range(4), count)]


@pytest.mark.parametrize("shape", [(3, 17, 19, 2), (17, 3, 2, 130), (2, 130, 3, 1)])
def test_integer_sums_over_any_axes(shape):
    values = np.random.default_rng(0).integers(-128, 128, shape, np.int8)
    for axes in EVERY_SET_OF_AXES:
        assert np.array_equal(integer_sums(DIRECT, values, axes, np.dtype(np.int32)), values.sum(axes, keepdims=True))


@pytest.mark.parametrize(
    ("value", "count"), [(np.uint8(255), 65_795), (np.int16(32767), 513), (np.int32(2**24 + 1), 1)]
)
def test_integer_sums_that_float32_cannot_hold(value, count):
    assert integer_sums(DIRECT, np.full((1, count), value), (1,), np.dtype(np.int64)) == int(value) * count


@pytest.mark.parametrize("target", ["neon", "litert"])
@pytest.mark.parametrize("quant", [Quant("QASYMM8", 1, 7), None])
def test_a_mean_that_is_summed_in_pieces(target, quant, monkeypatch):
    values = np.random.default_rng(0).integers(0, 256, (2, 5, 3, 7))
    x = QTensor(values, quant) if quant else values.astype(np.float32)
    for axes in EVERY_SET_OF_AXES[::2]:
        with without_shortcuts():
            whole = acl.mean(x, axes, target=target)
        assert np.abs(np.asarray(whole) - values.mean(axes)).max() <= (len(axes) if quant else 1e-3)
        with monkeypatch.context() as patch:
            patch.setattr(mean, "_MOST_TERMS", 110 if len(axes) == 4 else 12)
            for _ in range(3):
                assert np.array_equal(acl.mean(x, axes, target=target), whole)


def test_the_pieces_of_one_sum_are_never_added_by_two_threads(monkeypatch):
    threads = set()

    def slow_sums(*arguments):
        threads.add(threading.get_ident())
        time.sleep(0.002)
        return integer_sums(*arguments)

    monkeypatch.setattr(mean, "integer_sums", slow_sums)
    monkeypatch.setattr(mean, "_MOST_TERMS", 4)
    with acl.tuning(threads=4):
        assert acl.mean(QTensor(np.full(40, 9), Quant("QASYMM8", 1)), None, target="litert").data == 9
    assert len(threads) == 1


@pytest.mark.parametrize("value", [-32768, 32767])
def test_an_average_whose_sum_needs_more_than_int32(value):
    x = QTensor(np.full((1, 300, 300, 1), value), Quant("QSYMM16", 1))
    assert acl.pool2d(x, "avg", target="litert").data.item() == value


@pytest.mark.parametrize("padding", [(2, 0, 0, 0), (0, 2, 0, 0), (0, 1, 0, 2), (1, 0, 2, 1)])
def test_a_table_of_averages_has_the_windows_at_either_edge(padding, monkeypatch):
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)
    x = QTensor(np.random.default_rng(0).integers(0, 256, (1, 9, 9, 100)), Quant("QASYMM8", 1, 7))
    with without_shortcuts():
        expected = acl.pool2d(x, "avg", 3, padding=padding, exclude_padding=True)
    assert acl.pool2d(x, "avg", 3, padding=padding, exclude_padding=True) == expected


@pytest.mark.parametrize("size", [(2, 3), (6, 5)])
def test_ordered_sums_add_row_by_row(size):
    terms = np.random.default_rng(0).normal(0, 100, (1, 6, 6, 2)).astype(np.float32)
    sums = ordered_sums(terms, sliding((6, 6), size, 1, 0))
    for _, row, column, channel in np.ndindex(sums.shape):
        window = terms[0, row : row + size[0], column : column + size[1], channel]
        assert sums[0, row, column, channel] == sum(window.flat, np.float32(0))
