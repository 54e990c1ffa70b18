"""Every shortcut and every replay gives the bytes of the instructions themselves, on each target's edge cases."""

from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.engine import earning, loop, resize, tables
from acl_ref.formats import with_data
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS
from tests.engine.engine_helpers import canonical, without_shortcuts

CASES = 10


def first_with_each_kernel():
    """Each (target, operator), but for a target that merely inherits an earlier one's entries."""
    seen = set()
    for target in TARGETS:
        for operator in OPERATORS:
            builders = frozenset(repr(entry.build) for entry in dispatch.entries(target, operator))
            if builders and (operator, builders) not in seen:
                seen.add((operator, builders))
                yield target, operator


each_operator = pytest.mark.parametrize(("target", "operator"), list(first_with_each_kernel()))


@pytest.fixture
def every_shortcut_pays(monkeypatch):
    """Edge cases are too small to earn one."""
    monkeypatch.setattr(loop, "_SMALL", 0)
    monkeypatch.setattr(resize, "_WORTH_A_SHORTCUT", 0)
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)


@each_operator
@pytest.mark.usefixtures("every_shortcut_pays")
def test_shortcuts_on_edge_cases(target, operator, monkeypatch):
    for number, call in enumerate(islice(acl.edge_cases(operator, target=target), CASES)):
        monkeypatch.setattr(tables, "_WORTH_PAIRS", number % 2 << 30)
        with without_shortcuts():
            expected = call.plan().run()
        assert canonical(call.plan().run()) == canonical(expected), call


def outcome(call):
    """The results of the public function, or its refusal."""
    try:
        return canonical(call.run())
    except acl.AclRefError as error:
        return str(error)


def with_other_values(call, names, rng):
    """The same call with these tensors shuffled, and with one element of each inverted bit by bit."""
    changes = {}
    for name in names:
        data = np.array(call.tensors[name], order="C")
        rng.shuffle(data.reshape(-1))
        if data.dtype.kind != "f":
            data.reshape(-1)[:1] = ~data.reshape(-1)[:1]
        changes[name] = with_data(call.tensors[name], data)
    return call.with_tensors(changes)


@each_operator
@pytest.mark.parametrize("block", [None, 50])
def test_calls_that_reuse_a_plan(target, operator, block, monkeypatch):
    """The third call is recorded. Later ones have new inputs, and the last has new weights too."""
    rng = np.random.default_rng(0)
    monkeypatch.setattr(resize, "_WORTH_A_SHORTCUT", 0)
    for number, call in enumerate(islice(acl.edge_cases(operator, target=target, seed=block or 1), CASES // 2)):
        monkeypatch.setattr(earning, "_CALL_OVERHEAD", number % 2 << 21)
        call = with_other_values(call, call.tensors, rng)
        inputs = call.tensors.keys() - {"weights", "bias"}
        later = [with_other_values(call, sorted(names), rng) for names in (inputs, call.tensors)]
        with acl.tuning(block=block and max(block, np.size(call.source) // 5)):
            with without_shortcuts():
                expected = [outcome(each) for each in later]
            outcome(call), outcome(call), outcome(call)
            assert [outcome(each) for each in later] == expected, call


def test_a_large_saturating_cast_takes_nan_to_0():
    x = np.tile(np.float32([-np.inf, -40000, -1.9, 32767.5, np.inf]), 2**16)
    x[7] = np.nan
    expected = np.tile([-32768, -32768, -1, 32767, 32767], 2**16)
    expected[7] = 0
    assert np.array_equal(acl.depth_convert(x, "S16"), expected)


def test_many_halves_widen():
    halves = np.tile(np.arange(2**16, dtype=np.uint16).view(np.float16), 4)
    assert canonical(acl.depth_convert(halves, "F32")) == canonical(halves.astype(np.float32))
