"""What is particular to ONNX Runtime: zero points for each channel, its defects, and cases that chance seldom draws."""

from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.targets import TARGETS
from tests.real_onnxruntime.emulated import AVX2_PROCESSOR

OWN_TARGETS = ("onnxruntime", "onnxruntime-arm")
UINT8, INT8 = Quant("uint8", 1), Quant("int8", 1)
WEIGHTS = QTensor([[10, 250], [0, 7], [128, 129]], Quant("uint8", [0.5, 1, 2], [200, 3, 128], axis=0))
LAYER = Call("fully_connected", QTensor([[3, 5]], UINT8), WEIGHTS, quant=Quant("uint8", 4, 100), target="onnxruntime")


def test_each_channel_has_its_own_zero_point():
    assert acl.dequantize(WEIGHTS, target="onnxruntime").tolist() == [[-95, 25], [-3, 4], [0, 2]]
    assert acl.quantize([[-95.0, 25], [-3, 4], [0, 2]], WEIGHTS.quant, target="onnxruntime") == WEIGHTS
    assert acl.accumulators(LAYER).tolist() == [[3 * -190 + 5 * 50, 3 * -3 + 5 * 4, 5]]
    assert LAYER.output().tolist() == [[60, 103, 102]]  # -40, 2.75 and 2.5 steps
    assert [LAYER.definition.exact(LAYER.plan(), (0, channel)) for channel in range(3)] == [60, 102.75, 102.5]
    assert WEIGHTS[1].quant == Quant("uint8", 1, 3)
    assert WEIGHTS[1:].quant == Quant("uint8", [1, 2], [3, 128], axis=0)


@pytest.mark.parametrize(
    ("scale", "offset", "message"),
    [
        ([1, 2], [0, 1, 2], r"offset.shape is \(3,\), but must be \(2,\)"),
        ([1, 2], [0, 256], "an element of offset is 256"),
        ([1, 2], 5, "QSYMM8_PER_CHANNEL, or give a zero point for each channel"),
        (1, [0, 1], "offset is"),
    ],
)
def test_bad_zero_points(scale, offset, message):
    with pytest.raises(acl.AclRefError, match=message):
        Quant("uint8", scale, offset)


@pytest.mark.parametrize("target", [name for name in TARGETS if name not in OWN_TARGETS])
def test_other_targets_name_those_that_take_channel_zero_points(target):
    weights = QTensor([[1], [2]], Quant("int8", [1, 2], [3, 4], axis=0))
    layer = Call("fully_connected", QTensor([[1]], INT8), weights)
    for call in (layer, Call("dequantize", WEIGHTS), Call("quantize", np.zeros((3, 2)), WEIGHTS.quant)):
        with pytest.raises(TypeError, match="must be one of onnxruntime, onnxruntime-arm"):
            call.replace(target=target).run()


@pytest.mark.parametrize("operator", ["conv2d", "depthwise_conv2d", "fully_connected", "quantize", "dequantize"])
def test_tools_take_channel_zero_points(operator, tmp_path):
    def has_channel_offsets(call):
        quants = [getattr(tensor, "quant", None) for tensor in call.tensors.values()]
        return any(quant and quant.has_channel_offsets for quant in (*quants, call.get("quant")))

    for number, call in enumerate(
        islice(filter(has_channel_offsets, acl.edge_cases(operator, target="onnxruntime")), 3)
    ):
        acl.write_case(call, tmp_path / str(number))
        np.testing.assert_array_equal(acl.read_case(tmp_path / str(number)).output(), call.output())
        assert "exact" in str(acl.explain(call))
        assert acl.kernel_parameters(call)
        assert not acl.diagnose(call.output() // 2 + 1, call).matches


def test_diagnosis_finds_an_ignored_channel_zero_point():
    rng, quant = np.random.default_rng(0), Quant("uint8", [0.5, 1, 2], [100, 120, 140], axis=0)
    x, weights = rng.integers(0, 9, (40, 6)), rng.integers(0, 256, (3, 6))
    call = LAYER.replace(x=QTensor(x, UINT8), weights=QTensor(weights, quant), quant=Quant("uint8", 64, 100))
    ignoring = np.rint(x @ weights.T * quant.scale / 64 + 100).clip(0, 255).astype(np.uint8)
    assert "zero-point-ignored" in acl.diagnose(ignoring, call).causes


def _last_window(**options):
    x = QTensor(np.full((1, 1, 3, 1), 100), UINT8)
    return Call("pool2d", x, "avg", (1, 2), stride=2, ceil_mode=True, target="onnxruntime", **options)


def _products(b):
    return Call("matmul", QTensor([[255, 255]], UINT8), b, target="onnxruntime")


def _sum(scale):
    hundred = QTensor([100], UINT8)
    return Call("add", hundred, hundred, quant=Quant("uint8", scale), target="onnxruntime")


# The call, the right output, the runtime's, and the call that the defect's advice leads to.
DEFECTS = {
    "onnxruntime-defect-60-pair-saturation": (
        _products(QTensor([[127], [127]], INT8)),
        [64770],
        [32767],
        _products(QTensor([[255], [255]], Quant("uint8", 1, 128))),
    ),
    "onnxruntime-defect-61-ceil-mode-divisor": (
        _last_window(exclude_padding=False),
        [100, 100],
        [100, 50],
        _last_window(exclude_padding=True),
    ),
    "onnxruntime-defect-62-conversion-overflow": (_sum(1e-8), [255], [0], _sum(1e-3)),
}


@pytest.mark.parametrize("name", DEFECTS)
def test_defect_is_recognised(name):
    call, right, wrong, _ = DEFECTS[name]
    output = call.output()
    assert output.ravel().tolist() == right
    wrong = np.array(wrong, output.dtype).reshape(output.shape)
    assert name in acl.diagnose(wrong, call).causes
    assert name not in acl.diagnose(wrong + 3, call).causes


@pytest.mark.parametrize("name", DEFECTS)
def test_the_runtime_has_the_defect_and_the_advice_helps(name, judge_of):
    call, right, wrong, advised = DEFECTS[name]
    runtime = judge_of("onnxruntime", AVX2_PROCESSOR)
    assert runtime.run(call).ravel().tolist() == wrong
    assert runtime.run(advised).ravel().tolist() == right


@pytest.mark.parametrize("target", OWN_TARGETS)
def test_softmax_at_ties(target, judge_of):
    """Chance finds a wrong last bit in one of two million outputs, so each row's scale is solved to give a tie."""
    rng = np.random.default_rng(0)
    for width in [2, 3, 10, 37] * 10:
        x = rng.integers(0, 256, (1, width))
        scales = np.linspace(0.003, 0.05, 20001)
        shares = 256 / np.exp((x - x.max()) * scales[:, None]).sum(1)
        scale = np.interp(np.floor(shares.mean()) + 0.5, shares, scales)
        call = Call("softmax", QTensor(x, Quant("uint8", scale)), target=target)
        np.testing.assert_array_equal(call.output(), judge_of(target).run(call))


@pytest.mark.parametrize("target", OWN_TARGETS)
@pytest.mark.parametrize("operator", ["add", "multiply"])
@pytest.mark.parametrize("b_scale", [0.3, 1e-6, 200])  # Arm adds in fixed point only at the first
def test_every_pair_of_values(target, operator, b_scale, judge_of):
    """Round scales make many ties. Which input is broadcast, and along what, decides the order of the sum."""
    values = np.arange(256)
    a_quant, b_quant = Quant("uint8", 0.1, 7), Quant("uint8", b_scale, 100)
    for a, b in [(values[:, None], values), (values, values[:, None]), (values[:, None, None], values[:, None])]:
        call = Call(operator, QTensor(a, a_quant), QTensor(b, b_quant), quant=Quant("uint8", 0.6, 31), target=target)
        np.testing.assert_array_equal(call.output(), judge_of(target).run(call))
