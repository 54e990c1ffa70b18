"""Whole networks against ONNX Runtime: every layer, and the outputs from end to end."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.models.sample import random_inputs
from tests.real_onnxruntime.emulated import ARM_PROCESSOR, is_set_up

pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")

from . import onnx_zoo
from .onnx_checks import PAIR_SATURATION, assert_layers_match, integer_kinds, runtime_integer_kinds, runtime_outputs
from .onnx_graphs import mobilenet_v2, quantized_network, resnet18

pytestmark = pytest.mark.live

# Layers whose last bit depends on the order of a sum, or on a maths library.
FLOAT_SUMS = ("Conv", "ConvTranspose", "Gemm", "InstanceNormalization", "LSTM")


def assert_equal_to_the_runtime(model, tolerance=0):
    assert integer_kinds(layer.kind for layer in model.layers) == runtime_integer_kinds(model)
    inputs, comparison = assert_layers_match(model, seed=1, accept=PAIR_SATURATION)
    has_float_sums = any(layer.kind in FLOAT_SUMS for layer in model.layers)
    saturated = not all(verdict.diagnosis.matches for verdict in comparison.verdicts)  # on AVX2 without VNNI
    if not (has_float_sums or saturated):
        for output, expected in zip(model.predict(*inputs), runtime_outputs(model, inputs), strict=True):
            assert len(np.unique(expected)) > 3
            np.testing.assert_allclose(output, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", ["ppocr_v3_qdq", "retinaface_qdq", "yolox_nano_qoperator"])
def test_public_model(name, data_folder):
    assert_equal_to_the_runtime(acl.load_onnx(data_folder / "onnx" / f"{name}.onnx"))


@pytest.mark.parametrize(
    ("network", "file_format", "dtype", "per_channel"),
    [
        (resnet18, "QDQ", "int8", True),
        (resnet18, "QOperator", "uint8", False),
        (mobilenet_v2, "QDQ", "uint8", True),
        (mobilenet_v2, "QDQ", "int8", False),
        (mobilenet_v2, "QOperator", "int8", True),
        (mobilenet_v2, "QOperator", "uint8", True),
    ],
)
def test_network_that_the_runtime_quantized(network, file_format, dtype, per_channel, tmp_path):
    path = quantized_network(network, tmp_path / "model.onnx", 64, file_format, dtype, per_channel)
    assert_equal_to_the_runtime(acl.load_onnx(path))


@pytest.mark.parametrize("network", onnx_zoo.NETWORKS)
@pytest.mark.parametrize(
    ("file_format", "dtype", "per_channel", "options"),
    [
        ("QOperator", "uint8", True, {"opset": 12}),
        ("QDQ", "uint8", False, {"opset": 11}),
        ("QDQ", "int8", False, {"opset": 13, "ActivationSymmetric": True}),
        (
            "QDQ",
            "uint8",
            False,
            {"opset": 13, "QuantizeBias": False, "AddQDQPairToWeight": True, "DedicatedQDQPair": True},
        ),
    ],
)
def test_network_like_a_public_one(network, file_format, dtype, per_channel, options, tmp_path):
    path = tmp_path / "model.onnx"
    quantized_network(network, path, 32, file_format, dtype, per_channel, batch="batch", **options)
    assert_equal_to_the_runtime(acl.load_onnx(path), tolerance=1e-6)  # for a last layer in float; far below one step


def test_network_on_arm(judge_of, tmp_path):
    if not is_set_up(ARM_PROCESSOR):
        pytest.skip("run tests/real_onnxruntime/setup.sh")
    model = acl.load_onnx(quantized_network(mobilenet_v2, tmp_path / "model.onnx", 64, "QDQ", "int8", True))
    (x,) = random_inputs(model)
    (expected,) = judge_of("onnxruntime-arm").run_model(model.content, {"x": x}, optimize=True)
    np.testing.assert_array_equal(model.predict(x, target="onnxruntime-arm")[0], expected)
