"""`acl-ref model` on an ONNX file."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl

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


def save_graph(text, x):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {text}')
    Path("g.onnx").write_bytes(model.SerializeToString())
    np.save("x.npy", np.float32(x))


@pytest.fixture
def every_tensor():
    """Saves a QDQ addition, which is one layer between two conversions, and gives the value of each of its tensors."""
    text = """g (float[4] x) => (float[4] y) <float s = {0.5}, uint8 z = {10}, uint8[4] c = {11, 12, 13, 14}> {
        q = QuantizeLinear(x, s, z)
        real = DequantizeLinear(q, s, z)
        addend = DequantizeLinear(c, s, z)
        total = Add(real, addend)
        stored = QuantizeLinear(total, s, z)
        y = DequantizeLinear(stored, s, z)
    }"""
    x, addend = np.float32([-1, 0, 1, 2]), np.float32([0.5, 1, 1.5, 2])
    save_graph(text, x)
    floats = {"x": x, "real": x, "addend": addend, "total": x + addend, "y": x + addend}
    return floats | {"q": np.uint8([8, 10, 12, 14]), "stored": np.uint8([9, 12, 15, 18])}


def test_every_tensor_of_a_folded_group_is_judged(cli, every_tensor):
    model = acl.load_onnx("g.onnx")
    assert len(model.layers) == 3
    comparison = acl.compare_layers(model, every_tensor, every_tensor["x"])
    assert comparison and comparison.judged_count == 5 and comparison.right_copies == ["x", "addend"]
    for name, values in every_tensor.items():
        np.savez("dumps.npz", **every_tensor | {name: values + 1})
        assert cli("model", "g.onnx", "x.npy", "--dumps", "dumps.npz")[0] == 1
        wrong = acl.compare_layers(model, every_tensor | {name: values + 1}, every_tensor["x"]).first_wrong
        assert wrong.layer.output.name == name


def test_a_right_input_alone_is_no_pass(cli, every_tensor):
    np.savez("dumps.npz", x=every_tensor["x"])
    status, printed = cli("model", "g.onnx", "x.npy", "--dumps", "dumps.npz")
    assert status == 2 and printed.endswith("Not a pass: 0 of 3 layers were judged.\n")


def test_a_dump_by_index_keeps_the_layers_folded(every_tensor):
    dumps = {1: every_tensor["stored"], "total": every_tensor["total"]}
    comparison = acl.compare_layers(acl.load_onnx("g.onnx"), dumps, every_tensor["x"])
    assert comparison.verdicts[0].passes and comparison.unrecognised == ["total"] and not comparison


@pytest.mark.parametrize("case_format", ["npy", "hex"])
def test_an_exported_float_layer_keeps_its_bound(cli, case_format):
    save_graph("g (float[3] x) => (float[3] y) { y = Erf(x) }", [0.1, 0.5, 1])
    assert cli("model", "g.onnx", "x.npy", "--export", 0, "--out", "cases", "--format", case_format)[0] == 0
    right = np.float32([math.erf(0.1), math.erf(0.5), math.erf(1)])
    np.save("near.npy", np.nextafter(right, np.float32([2, 2, 0])))
    np.save("far.npy", right * np.float32(1.001))
    assert [cli("check", "cases/layer_00", name)[0] for name in ("near.npy", "far.npy")] == [0, 1]
    assert cli("check", "cases/layer_00", "near.npy", "--tolerance", 0)[0] == 1
