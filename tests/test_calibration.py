"""From floats to integers, against PyTorch's observers, ONNX Runtime's quantizer and arithmetic by hand."""

import math
import re
import warnings

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant

RANGES = [(-1, 3), (0.5, 6), (-7, -0.01), (-1e-3, 3e-4), *np.sort(np.random.default_rng(0).normal(0, 9, (200, 2)))]
WEIGHTS = (np.random.default_rng(1).normal(0, 1, (5, 3, 7)) * [[[1]], [[9]], [[0.01]], [[2]], [[3]]]).astype("f4")


@pytest.fixture
def observers():
    with warnings.catch_warnings(action="ignore"):
        yield pytest.importorskip("torch.ao.quantization.observer")


@pytest.mark.parametrize(("data_type", "symmetric"), [("uint8", False), ("int8", False), ("QSYMM8", True)])
def test_from_range_equals_onnx_runtime(data_type, symmetric):
    quantizer = pytest.importorskip("onnxruntime.quantization.quant_utils")
    lowest, highest = np.uint8([0, 255]) if data_type == "uint8" else np.int8([-128 + symmetric, 127])
    for low, high in np.float32([*RANGES, (0, 0)]):
        offset, scale = quantizer.compute_scale_zp(np.array(low), np.array(high), lowest, highest, symmetric)
        quant = Quant.from_range(low, high, data_type)
        assert (quant.scale, quant.offset) == (pytest.approx(scale, rel=2**-23), offset)


@pytest.mark.parametrize("data_type", ["uint8", "int8"])
def test_minmax_equals_pytorch(observers, data_type):
    torch = pytest.importorskip("torch")
    for x in np.float32(RANGES):
        observer = observers.MinMaxObserver(dtype=getattr(torch, f"q{data_type}"))
        observer(torch.from_numpy(x))
        scale, offset = observer.calculate_qparams()
        quant = acl.calibrate(x, data_type)
        assert (quant.scale, quant.offset) == (pytest.approx(scale.item(), rel=2**-23), offset.item())


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("data_type", ["QSYMM8", "QSYMM8_PER_CHANNEL", "QASYMM8_SIGNED"])
def test_a_scale_for_each_channel_equals_pytorch(observers, axis, data_type):
    torch = pytest.importorskip("torch")
    symmetric = {"qscheme": torch.per_channel_symmetric, "quant_min": -127, "quant_max": 127}
    observer = observers.PerChannelMinMaxObserver(axis, torch.qint8, **symmetric if "QSYMM" in data_type else {})
    observer(torch.from_numpy(WEIGHTS))
    scales, offsets = observer.calculate_qparams()
    quant = acl.calibrate(WEIGHTS, data_type, axis=axis)
    assert quant.axis == axis
    assert quant.scale == pytest.approx(scales.numpy(), rel=2**-23)
    assert (quant.offset == offsets.numpy()).all()


@pytest.mark.parametrize("axis", [None, 0])
def test_a_bias_equals_that_of_onnx_runtime_s_quantizer(tmp_path, axis):
    onnx, quantization = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime.quantization")
    rng = np.random.default_rng(2)
    x, bias = rng.normal(1, 2, (1, 3, 9)).astype("f4"), rng.normal(0, 1, 5).astype("f4")
    graph = onnx.parser.parse_graph("layer (float[1,3,9] x) => (float[1,5,3] y) { y = Conv(x, w, b) }")
    graph.initializer.extend([onnx.numpy_helper.from_array(WEIGHTS, "w"), onnx.numpy_helper.from_array(bias, "b")])
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=9)

    class OneInput(quantization.CalibrationDataReader):
        feeds = iter([{"x": x}])

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(model, tmp_path / "q.onnx", OneInput(), per_channel=axis == 0)
    theirs = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(tmp_path / "q.onnx").graph.initializer}
    x_quant, weights_quant = acl.calibrate(x, "int8"), acl.calibrate(WEIGHTS, "QSYMM8", axis=axis)
    assert (x_quant.scale, x_quant.offset) == (theirs["x_scale"], theirs["x_zero_point"])
    assert np.array_equal(weights_quant.scale, theirs["w_scale"])
    ours = acl.quantize_bias(bias, x_quant, weights_quant)
    assert (ours.dtype, ours.tolist()) == (np.int32, theirs["b_quantized"].tolist())


def test_a_bias_equals_pytorch_s():
    torch = pytest.importorskip("torch")
    bias = np.float32([0.125, 0.375, -0.625, 3.3, -1000.1])
    with warnings.catch_warnings(action="ignore"):
        theirs = torch.quantize_per_tensor(torch.from_numpy(bias), 0.5 * 0.5, 0, torch.qint32).int_repr()
    assert acl.quantize_bias(bias, Quant("int8", 0.5), Quant("QSYMM8", 0.5)).tolist() == theirs.tolist()


def test_the_bias_of_a_16_bit_layer_has_64_bits():
    bias = acl.quantize_bias([2.0**20], Quant("int16", 2**-10), Quant("QSYMM8", 2**-10))
    assert (bias.dtype, bias.tolist()) == (np.int64, [2**40])


@pytest.mark.parametrize("method", ["minmax", "percentile", "mse"])
@pytest.mark.parametrize("data_type", ["uint8", "int8", "QSYMM8", "int16", "QASYMM16"])
@pytest.mark.parametrize("value", [0.0, 2.5, -1e-42, -3e30])
def test_constant_data_are_stored_within_half_a_step(method, data_type, value):
    quant = acl.calibrate(np.full(7, value), data_type, method=method)
    stored = round(value / float(quant.scale)) + quant.offset
    assert quant.data_type.min <= stored <= quant.data_type.max


def test_percentile_gives_up_an_outlier_and_keeps_sparse_data():
    x = np.append(np.random.default_rng(3).uniform(-1, 1, 100_000), 1000)
    assert acl.calibrate(x, "int8", method="percentile").scale == pytest.approx(2 / 255, rel=0.01)
    sparse = np.append(np.zeros(100_000), 1000)
    assert acl.calibrate(sparse, "QSYMM8", method="percentile").scale == np.float32(1000 / 127)


@pytest.mark.parametrize("data_type", ["int8", "QSYMM8"])
def test_mse_is_near_the_best_of_a_fine_search(data_type):
    x = np.random.default_rng(4).laplace(0, 1, 50_000)

    def error(scale, offset):
        return np.mean(((np.clip(np.rint(x / scale) + offset, -128, 127) - offset) * scale - x) ** 2)

    chosen, covering = acl.calibrate(x, data_type, method="mse"), acl.calibrate(x, data_type)
    best = min(error(scale, 0) for scale in np.linspace(0.03, 0.12, 100))
    assert error(chosen.scale, chosen.offset) <= min(1.03 * best, error(covering.scale, covering.offset))


def test_sqnr():
    assert acl.sqnr([3.0, 4.0], [3.0, 4.5]) == pytest.approx(20)
    assert acl.sqnr([3.0, 4.0], QTensor([16, 19], Quant("uint8", 0.5, 10))) == pytest.approx(20)
    assert (acl.sqnr([1.0], [1.0]), acl.sqnr([0.0], [1.0])) == (math.inf, -math.inf)
    x = np.random.default_rng(5).uniform(-1, 1, 100_000)
    assert acl.sqnr(x, acl.quantize(x, acl.calibrate(x, "int8"))) == pytest.approx(20 * math.log10(255), abs=0.1)


UNIT, PER_CHANNEL = Quant("int8", 1), Quant("QSYMM8_PER_CHANNEL", [1, 2, 3], axis=0)
REFUSALS = {
    "x.shape is (0,), but must be that of at least one value": lambda: acl.calibrate([], "int8"),
    "an element of x is nan, but must be finite": lambda: acl.calibrate([1, np.nan], "int8"),
    "an element of x is -inf, but must be finite": lambda: acl.calibrate([1, -np.inf], "int8", method="mse"),
    "method is 'kl', but must be one of minmax, percentile, mse": lambda: acl.calibrate([1], "int8", method="kl"),
    "axis is 1, but must be an integer from -1 to 0": lambda: acl.calibrate([1], "QSYMM8", axis=1),
    "axis is None, but must be the axis of the channels": lambda: acl.calibrate([1], "QSYMM8_PER_CHANNEL"),
    "data_type is 'F32', but must be one of QASYMM8": lambda: acl.calibrate([1], "F32"),
    "low is 2, but must be at most high": lambda: Quant.from_range(2, 1, "int8"),
    "high is inf": lambda: Quant.from_range(0, np.inf, "int8"),
    "bias[1] is 3000000000.0, but must be within 2.15e+09 of 0": lambda: acl.quantize_bias([0, 3e9], UNIT, UNIT),
    "bias.shape is (2,), but must be (3,)": lambda: acl.quantize_bias([0, 1], UNIT, PER_CHANNEL),
    "x_quant is 0.5, but must be a Quant": lambda: acl.quantize_bias([0], 0.5, UNIT),
    "acl.quantize_bias makes them": lambda: acl.fully_connected(QTensor([1], UNIT), QTensor([[1]], UNIT), [0.5]),
    "quantized.shape is (1,), but must be that of real, (2,)": lambda: acl.sqnr([1.0, 2.0], [1.0]),
    "or a QTensor that says how to read these integers": lambda: acl.sqnr([1.0], np.int8([1])),
    "must be one that leaves the channels": lambda: QTensor([[1, 2]] * 3, PER_CHANNEL).reshape(2, 3),
    "shape is 5, but must be a shape of 2 elements": lambda: QTensor([1, 2], UNIT).reshape(5),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(acl.AclRefError, match=re.escape(message)):
        REFUSALS[message]()


@pytest.mark.parametrize(
    "move",
    [
        lambda t: t[1],
        lambda t: t[::-1, 1:],
        lambda t: t[..., 0],
        lambda t: t[None, [2, 0]],
        lambda t: t[2, 1],
        lambda t: t.reshape(1, 3, 2, 2),
        lambda t: t.reshape((-1,)),
    ],
)
@pytest.mark.parametrize("quant", [Quant("int8", 0.5, 3), PER_CHANNEL])
def test_indexing_and_reshaping_keep_the_real_values(quant, move):
    t = QTensor(np.arange(12).reshape(3, 4), quant)
    assert (len(t), t.ndim, [row.shape for row in t]) == (3, 2, [(4,)] * 3)
    assert np.array_equal(acl.dequantize(move(t)), move(acl.dequantize(t)))
