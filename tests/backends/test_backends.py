"""The TFLite back ends: a call keeps its meaning as a model. Expected values are worked by hand."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.testing import check_backend

pytest.importorskip("ai_edge_litert", reason="needs the peers extra")
pytest.importorskip("tflite_micro", reason="needs the peers extra")
one_layer = pytest.importorskip("acl_ref.backends.one_layer", reason="needs the tflite extra")

from acl_ref.backends import litert, tflite_micro  # noqa: E402

UNIT, SHIFTED = Quant("QASYMM8_SIGNED", 1), Quant("QASYMM8_SIGNED", 1, 10)
STAGE = {"stage": "quantize_down_fixedpoint"}


def row(values, quant=UNIT):
    """An image, or a filter, of one row and one channel."""
    return QTensor(np.reshape(values, (1, 1, -1, 1)), quant)


BY_HAND = {
    "padding at the left": (
        Call("conv2d", row([11, 12, 13], SHIFTED), row([1, 10]), padding=(0, 0, 2, 0)),
        [10, 20, 31, 42],
    ),
    "a maximum never takes padding": (Call("pool2d", row([-5, -7]), "max", (1, 2), padding=(0, 1)), [-5, -5, -7]),
    "padding counts as real 0": (
        Call("pool2d", row([14, 18], SHIFTED), "avg", (1, 2), padding=(0, 1), exclude_padding=False),
        [12, 16, 14],
    ),
    "padding left out, at a stride": (
        Call("pool2d", row([2, 4, 9, 5]), "avg", (1, 3), stride=2, padding=(0, 1)),
        [3, 6],
    ),
    "a partial window": (Call("pool2d", row([2, 4, 9]), "avg", (1, 2), stride=2, ceil_mode=True), [3, 9]),
    "a cut deconvolution": (
        Call("deconv2d", row([1, 2]), row([1, 10, 20]), stride=(1, 2), padding=(0, 0, 1, 0)),
        [10, 22, 20, 40],
    ),
    "a grown deconvolution": (
        Call("deconv2d", row([1, 2]), row([10]), [3], stride=(1, 2), output_padding=(0, 0, 1, 1)),
        [3, 13, 3, 23, 3],
    ),
    "a stage with all 31 bits": (
        Call("output_stage", [2**30, 2**29], "QSYMM16", multiplier=1_500_000_001, shift=15, **STAGE),
        [22888, 11444],
    ),
    "a uint8 stage with bias and bounds": (
        Call(
            "output_stage", [-80, 6, 900], "QASYMM8", multiplier=2**30, offset=9, bias=[0, 2, 0], min_bound=4, **STAGE
        ),
        [4, 13, 255],
    ),
    "a saturating cast": (Call("depth_convert", np.int16([300, -300, 5]), "S8"), [127, -128, 5]),
    "a wrapping cast": (Call("depth_convert", np.int16([300, -300, 5]), "S8", policy="wrap"), [44, -44, 5]),
}


@pytest.mark.parametrize("backend", [litert, tflite_micro])
@pytest.mark.parametrize("name", BY_HAND)
def test_what_no_option_says_is_still_exact(backend, name):
    call, expected = BY_HAND[name]
    assert backend.run(call).ravel().tolist() == expected


def test_matmul_keeps_the_zero_points_that_litert_would_ignore():
    a, b = QTensor([[10, 4]], Quant("QASYMM8_SIGNED", 2, 3)), QTensor([[20], [6]], Quant("QASYMM8_SIGNED", 3, 5))
    assert litert.matmul(a, b).tolist() == [[7 * 15 + 1 * 1]]


def test_nchw_goes_in_and_comes_out():
    x = np.arange(12, dtype=np.float32).reshape(1, 2, 2, 3)
    call = Call("pool2d", x, "max", (2, 1), layout="NCHW")
    model = one_layer.model_of(call)
    assert model.inputs[0].shape == (1, 2, 3, 2)
    assert litert.run(call).tolist() == [[[[3, 4, 5]], [[9, 10, 11]]]]
    assert model.in_model_layout(x[:, :, 1:]).tolist() == [[[[3, 9], [4, 10], [5, 11]]]]


@pytest.mark.parametrize("xnnpack", [False, True])
def test_a_prepared_call_runs_again_and_again(xnnpack):
    compute = litert.prepare(Call("add", row([1, 2]), row([10, 20])), xnnpack=xnnpack)
    assert compute().ravel().tolist() == compute().ravel().tolist() == [11, 22]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (Call("conv2d", row([1]), row([1], SHIFTED)), "no zero point for int8 weights"),
        (Call("pool2d", row([1, 2]), "avg", (1, 2), padding=(0, 1)), "SAME padding"),
        (Call("output_stage", [1], "QSYMM16", multiplier=5, **STAGE), r"at least 2\*\*30"),
        (Call("softmax", QTensor([1], Quant("QASYMM8", 1))), "tflite-micro refused"),
    ],
)
def test_what_cannot_be_asked_says_why(call, reason):
    with pytest.raises(NotImplementedError, match=reason):
        tflite_micro.run(call)


@pytest.mark.parametrize("ask", [litert.run, litert.prepare, tflite_micro.run])
def test_a_runtime_that_aborts_takes_nothing_with_it(ask):
    with pytest.raises(NotImplementedError, match="crashed"):
        ask(Call("softmax", QTensor(np.zeros(600, int), UNIT)))
    assert litert.softmax(QTensor([0, 0], UNIT)).tolist() == [0, 0]


def test_litert_is_a_back_end_for_check_backend():
    assert check_backend(litert.dequantize, acl.dequantize, examples=20, source_type="QASYMM8", data_type="F32") >= 20
