"""`vectors --format tflite` and `onnx`, judged by running the written files."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.operators import OPERATORS
from tests.sizes import quick_and_full

tflite = pytest.importorskip("tflite", reason="needs the tflite extra")
RUNTIMES = {"litert": "ai_edge_litert", "tflite-micro": "tflite_micro"}
PAIRS = [(target, operator) for target in RUNTIMES for operator in OPERATORS if dispatch.entries(target, operator)]


def operator_count(case):
    return tflite.Model.GetRootAs((case / "model.tflite").read_bytes()).Subgraphs(0).OperatorsLength()


def output_on(runtime, case):
    pytest.importorskip(RUNTIMES[runtime], reason="needs the peers extra")
    from acl_ref.backends import runtimes

    model = json.loads((case / "case.json").read_text("utf-8"))["derived"]["model"]
    inputs = [np.load(case / name) for name in model["inputs"]]
    return runtimes.run((case / model["file"]).read_bytes(), inputs, runtime)[0]


@pytest.mark.parametrize(("target", "operator"), PAIRS)
@quick_and_full("count", 3, 8)
def test_the_runtime_gives_the_expected_output(cli, target, operator, count):
    pytest.importorskip(RUNTIMES[target], reason="needs the peers extra")
    assert cli("vectors", operator, "--out", "v", "--format", "tflite", "--target", target, "--count", count)[0] == 0
    for case in Path("v").iterdir():
        theirs, expected = output_on(target, case), np.load(case / "expected.npy")
        if not np.array_equal(theirs, expected, equal_nan=True):
            diagnosis = acl.diagnose(theirs, acl.read_case(case))
            is_float_sum = expected.dtype.kind == "f" and diagnosis.matches
            assert is_float_sum or any("defect" in cause for cause in diagnosis.causes), diagnosis


def test_cases_are_for_litert_and_of_one_operator_unless_pinned(cli):
    cli("vectors", "conv2d", "--out", "v", "--format", "tflite", "--count", 10)
    assert {(operator_count(case), acl.read_case(case)["target"]) for case in Path("v").iterdir()} == {(1, "litert")}
    pins = ["--set", "padding=2,0,0,0", "--set", "size=3", "--set", "source_type=QASYMM8_SIGNED", "--shape", "1,5,5,2"]
    cli("vectors", "conv2d", "--out", "padded", "--format", "tflite", "--count", 1, *pins)
    case = Path("padded/case_000")
    assert operator_count(case) > 1
    assert np.array_equal(output_on("litert", case), np.load(case / "expected.npy"))


def test_another_target_keeps_its_own_expected_output(cli):
    cli("vectors", "add", "--out", "v", "--format", "tflite", "--target", "neon", "--set", "source_type=QASYMM8_SIGNED")
    gaps = [
        np.abs(output_on("litert", case) - np.load(case / "expected.npy").astype(int)).max()
        for case in Path("v").iterdir()
    ]
    assert max(gaps) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("conv2d --set layout=NCHW", "must be NHWC in a .tflite model"),
        ("generate_proposals", "must be one of neon, opencl"),
        ("generate_proposals --target neon --shape 1,1,1", "TFLite has no operator for generate_proposals"),
        ("output_stage --target neon --set stage=quantize_down", "cannot be a .tflite model"),
    ],
)
def test_what_tflite_cannot_express_is_refused(cli, words, message):
    status, printed = cli("vectors", *words.split(), "--out", "v", "--format", "tflite")
    assert (status, os.listdir()) == (2, []) and message in printed


def test_force_removes_an_old_model(cli):
    cli("vectors", "conv2d", "--out", "v", "--count", 1, "--format", "tflite")
    cli("vectors", "add", "--out", "v", "--count", 1, "--force")
    assert sorted(os.listdir("v/case_000")) == ["a.npy", "b.npy", "case.json", "expected.npy"]


def test_an_onnx_case_runs_on_onnx_runtime_and_force_removes_its_data_set(cli):
    onnxruntime = pytest.importorskip("onnxruntime", reason="needs the peers extra")
    pins = ("--set", "source_type=QASYMM8")
    assert cli("vectors", "add", "--out", "v", "--format", "onnx", "--count", 3, *pins)[0] == 0
    for case in Path("v").iterdir():
        session = onnxruntime.InferenceSession(case / "model.onnx")
        files = json.loads((case / "case.json").read_text("utf-8"))["derived"]["model"]["inputs"]
        feeds = {given.name: np.load(case / file) for given, file in zip(session.get_inputs(), files, strict=True)}
        assert np.array_equal(session.run(None, feeds)[0], np.load(case / "expected.npy"))
        assert cli("check", case, case / "test_data_set_0" / "output_0.pb")[0] == 0
    cli("vectors", "add", "--out", "v", "--count", 1, "--force")
    assert sorted(os.listdir("v/case_000")) == ["a.npy", "b.npy", "case.json", "expected.npy"]
