"""A cause is not named, or suspected, where it gives the output only by chance."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant

ROUND_FLOATS = np.arange(1, 65, dtype=np.float32).reshape(8, 8)  # each is tiny with its bytes reversed
FLOAT_CALLS = [
    Call("add", ROUND_FLOATS, ROUND_FLOATS),
    Call("multiply", ROUND_FLOATS, ROUND_FLOATS),
    Call("fully_connected", ROUND_FLOATS, ROUND_FLOATS),
    Call("fully_connected", ROUND_FLOATS[:1, :3], ROUND_FLOATS[:1, :3]),
]


@pytest.mark.parametrize("tolerance", [None, 1e-3])
@pytest.mark.parametrize("call", FLOAT_CALLS, ids=lambda call: call.operator)
def test_byte_order_explains_reversed_bytes_but_not_zeros(call, tolerance):
    zeros = np.zeros_like(call.output())
    assert acl.diagnose(zeros, call, tolerance=tolerance).summary == "no known cause"
    assert not acl.diagnose(zeros, call, tolerance=tolerance, accept="byte-order")
    assert acl.diagnose(call.output().byteswap(), call, tolerance=tolerance).causes == ["byte-order"]


def test_errors_that_two_causes_undo_between_them_are_no_evidence():
    """Truncation would lower every 0.75 to 0, and a lower bound of 1 would raise it again. One value really differs."""
    x = np.float32([*[0.75] * 12, *range(2, 14), 7.75])
    call = Call("quantize", x, Quant("int8", 1.0, 0))
    mine = np.rint(x).astype(np.int8)
    mine[-1] -= 1
    assert np.array_equal(mine, np.maximum(np.floor(x), 1))
    assert acl.diagnose(mine, call).causes == []


def test_a_few_outputs_that_are_stuck_at_one_value_name_no_cause():
    """The bias is subtracted. Dropping it would saturate all three outputs too."""
    unit = Quant("int8", 1.0, 0)
    weights, bias = np.int8([[100], [110], [120]]), np.int32([-150, -160, -170])
    call = Call("fully_connected", QTensor([[2]], unit), QTensor(weights, unit), bias, quant=unit)
    mine = (2 * weights.T.astype(int) - bias).clip(-128, 127)
    diagnosis = acl.diagnose(mine, call)
    assert diagnosis.causes == [] and "bias-dropped" in diagnosis.suspects
