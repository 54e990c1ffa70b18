"""`acl-ref model` on an ONNX file."""

import json
from pathlib import Path

import numpy as np
import pytest

onnx = pytest.importorskip("onnx", reason="needs the onnx extra")

RUN = ("model", "m.ONNX", "x.npy", "--shape", "in:0=1,3")


@pytest.fixture(autouse=True)
def model(cli):
    """Quantizes to halves and back, for a row of any length."""
    text = """<ir_version: 8, opset_import: ["": 13]>
    halves (float[1, n] x) => (float[1, n] y) <float scale = {0.5}, uint8 zero = {10}> {
        q = QuantizeLinear(x, scale, zero)
        y = DequantizeLinear(q, scale, zero)
    }"""
    model = onnx.parser.parse_model(text)
    quantize, dequantize = model.graph.node
    model.graph.input[0].name = quantize.input[0] = "in:0"
    quantize.output[0] = dequantize.input[0] = "/net/q.0:0"
    Path("m.ONNX").write_bytes(model.SerializeToString())
    np.save("x.npy", np.float32([[-1.1, 0.25, 3]]))


def test_an_open_dimension_needs_a_shape(cli):
    assert cli(*RUN[:3])[0] == 2 and cli(*RUN[:4], "1,3")[0] == 2
    assert json.loads(cli(*RUN, "--json")[1])["outputs"] == [[[-1, 0, 3]]]


def test_dumps_are_named_by_tensor(cli):
    Path("dumps").mkdir()
    onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([[-1, 0, 3]])), "dumps/y.pb")
    np.save("dumps/_net_q.0_0.npy", np.uint8([[8, 10, 16]]))
    status, printed = cli(*RUN, "--dumps", "dumps", "--json")
    assert (status, json.loads(printed)["target"], json.loads(printed)["judged"]) == (0, "onnxruntime", 2)
    np.savez("dumps.npz", **{"/net/q.0:0": np.uint8([[8, 11, 16]])})
    assert cli(*RUN, "--dumps", "dumps.npz")[0] == 1


def test_against_onnx_runtime(cli):
    pytest.importorskip("onnxruntime", reason="needs the peers extra")
    status, printed = cli(*RUN, "--against", "onnxruntime")
    assert status == 0 and "2 of 2 layers were judged" in printed
    assert cli(*RUN, "--against", "litert")[0] == 2
