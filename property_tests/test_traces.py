"""A trace is the real kernel's, so it ends in the bulk result."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import acl_ref as acl
from acl_ref import dispatch, strategies
from acl_ref.operators import OPERATORS, operator_named
from acl_ref.targets import TARGETS
from tests.inherited import is_inherited

ENTRIES = [
    pytest.param(
        target,
        operator,
        entry,
        id=f"{target}-{operator}-{entry.mode}-{entry.source}-{entry.out}",
        marks=[pytest.mark.live] if is_inherited(target, operator, entry) else [],
    )
    for target in TARGETS
    for operator in OPERATORS
    for entry in dispatch.entries(target, operator)
]


@pytest.mark.parametrize(("target", "operator", "entry"), ENTRIES)
@settings(max_examples=settings().max_examples // 25)
@given(data=st.data())
def test_a_trace_ends_in_the_bulk_result(target, operator, entry, data):
    pins = {argument: entry.mode for argument, names in operator_named(operator).choices.items() if entry.mode in names}
    call = data.draw(strategies.calls(operator, source_type=entry.source, data_type=entry.out, target=target, **pins))
    output = call.output()
    for flat in {0, output.size - 1, data.draw(st.integers(0, output.size - 1))}:
        index = np.unravel_index(flat, output.shape)
        explanation = acl.explain(call, at=index)
        assert explanation.result.tobytes() == output[index].tobytes()
        if explanation.steps:
            # NumPy's clamp of -0.0 at 0 gives either zero.
            np.testing.assert_array_equal(explanation.steps[-1].result, output[index], strict=True)
        assert f"result {output[index]!s};" in str(explanation)
        registers, html = explanation.registers(), explanation.html()
        assert all(step.name in registers and step.name in html for step in explanation.steps)
