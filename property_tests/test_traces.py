"""A trace is the real kernel's, so it ends in the bulk result."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import acl_ref as acl
from acl_ref import dispatch, strategies


@pytest.mark.parametrize("target", dispatch.TARGETS)
@pytest.mark.parametrize("row", dispatch.rows(), ids="-".join)
@settings(max_examples=settings().max_examples // 12)
@given(data=st.data())
def test_a_trace_ends_in_the_bulk_result(row, target, data):
    name, source, out = row
    operator, pins = ("output_stage", {"stage": name}) if name in dispatch.STAGES else (name, {})
    call = data.draw(strategies.calls(operator, source_type=source, data_type=out, target=target, **pins))
    output = call.output()
    for flat in {0, output.size - 1, data.draw(st.integers(0, output.size - 1))}:
        index = np.unravel_index(flat, output.shape)
        explanation = acl.explain(call, at=index)
        assert explanation.result.tobytes() == output[index].tobytes()
        if explanation.steps:
            assert explanation.steps[-1].result.tobytes() == output[index].tobytes()
        assert f"result {output[index]!s};" in str(explanation)
        assert all(
            step.name in explanation.registers() and step.name in explanation.html() for step in explanation.steps
        )
