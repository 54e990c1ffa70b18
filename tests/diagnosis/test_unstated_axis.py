"""Per-channel weights need not state their axis, even where several axes are as long as the output has channels."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.diagnosis.shrink import simplified, size_of

RNG = np.random.default_rng(0)
X = QTensor(RNG.integers(0, 256, (1, 6, 6, 5)), Quant("uint8", 0.05, 120))
WEIGHTS = QTensor(
    RNG.integers(0, 256, (5, 3, 3, 5)),
    Quant("QASYMM8_PER_CHANNEL", RNG.uniform(0.002, 0.004, 5), [3, 90, 128, 200, 77]),
)
CALL = Call("conv2d", X, WEIGHTS, RNG.integers(-5000, 5000, 5), quant=Quant("uint8", 0.5, 128), target="onnxruntime")


def without_the_last_channel():
    data = X.data.copy()
    data[..., 4] = 120
    return CALL.replace(x=QTensor(data, X.quant))


@pytest.mark.parametrize(
    ("cause", "their_call"),
    [("bias-dropped", CALL.replace(bias=None)), ("channel-tail-dropped", without_the_last_channel())],
)
def test_a_cause_is_found(cause, their_call):
    assert acl.diagnose(their_call.output(), CALL).causes == [cause]


def test_a_wrong_zero_point_is_measured():
    theirs = CALL.replace(x=QTensor(X.data, Quant("uint8", 0.05, 100)), padding="same").output()
    report = str(acl.diagnose(theirs, CALL.replace(padding="same")))
    assert "x's zero point 100, not 120" in report


def test_a_call_is_simplified():
    simplest = simplified(CALL, lambda call: size_of(call) == size_of(CALL))
    assert (simplest["weights"].data == np.reshape([3, 90, 128, 200, 77], (5, 1, 1, 1))).all()
