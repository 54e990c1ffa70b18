"""Every shortcut gives the bytes of the instructions that it stands in for, on each target's edge cases."""

from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.engine import loop, resize, shortcuts, tables
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS
from tests.engine.engine_helpers import without_shortcuts

CASES = 12


@pytest.fixture(params=["single values", "pairs of bytes"])
def every_shortcut_pays(request, monkeypatch):
    """Edge cases are too small to earn one."""
    monkeypatch.setattr(loop, "_SMALL", 0)
    monkeypatch.setattr(resize, "_WORTH_A_SHORTCUT", 0)
    monkeypatch.setattr(shortcuts, "_CALL_OVERHEAD", 1 << 21)
    if request.param == "pairs of bytes":
        monkeypatch.setattr(tables, "_WORTH_PAIRS", 0)


def canonical(output):
    """Its bytes, with one NaN for all."""
    data = np.asarray(output)
    return (np.where(np.isnan(data), np.nan, data) if data.dtype.kind == "f" else data).tobytes()


@pytest.mark.usefixtures("every_shortcut_pays")
@pytest.mark.parametrize(
    ("target", "operator"),
    [(target, name) for target in TARGETS for name in OPERATORS if dispatch.entries(target, name)],
)
def test_edge_cases(target, operator):
    for call in islice(acl.edge_cases(operator, target=target), CASES):
        with without_shortcuts():
            expected = call.plan().run()
        assert [*map(canonical, call.plan().run())] == [*map(canonical, expected)], call


def test_a_large_saturating_cast_takes_nan_to_0():
    x = np.tile(np.float32([-np.inf, -40000, -1.9, 32767.5, np.inf]), 2**16)
    x[7] = np.nan
    expected = np.tile([-32768, -32768, -1, 32767, 32767], 2**16)
    expected[7] = 0
    assert np.array_equal(acl.depth_convert(x, "S16"), expected)


def test_many_halves_widen():
    halves = np.tile(np.arange(2**16, dtype=np.uint16).view(np.float16), 4)
    assert canonical(acl.depth_convert(halves, "F32")) == canonical(halves.astype(np.float32))
