"""`acl-ref model`."""

import json
from pathlib import Path

import numpy as np
import pytest
from replay_model import faulty_run, small_input, small_model

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph
from acl_ref.models import groups
from tests.models.model_helpers import Q, assert_same, one_at_a_time, require
from tests.models.test_model_comparison import PARTIAL_DUMPS, PARTIAL_INPUT, partial_model

XS = np.random.RandomState(0).uniform(-2, 2, (23, 12, 12, 3)).astype(np.float32)


@pytest.fixture
def model(cli, monkeypatch):
    monkeypatch.setattr(groups, "GROUP_ELEMENTS", 1)  # so that a few inputs make several parts
    Path("m.tflite").write_bytes(small_model())
    small_input().tofile("x.bin")
    np.save("xs.npy", XS)
    return acl.load_tflite("m.tflite")


@pytest.mark.parametrize("form", ["npy", "hex", "c"])
def test_every_layer_exports(cli, model, form):
    assert "Largest values of the result, layer 11" in cli("model", "m.tflite", "--target", "neon", "x.bin")[1]
    assert cli("model", "m.tflite", "x.bin", "--export", "all", "--out", "cases", "--format", form)[0] == 0
    for index, output in enumerate(model.run(small_input())):
        np.asarray(output).tofile(f"cases/layer_{index:02}.bin")
    assert cli("explain", "cases/layer_02")[0] == 0
    status, printed = cli("check", "cases", "cases")
    assert status == 0 and printed.endswith("\nAll 12 cases match.\n")
    assert "12 of 12 layers were judged, and all match" in cli("model", "m.tflite", "x.bin", "--dumps", "cases")[1]
    assert sorted(file.stem for file in Path("cases/layer_01").iterdir()) == ["expected", "input", "layer"]
    assert cli("model", "m.tflite", "x.bin", "--export", 12, "--out", "cases")[0] == 2


def test_tolerance_and_accept_set_what_passes(cli, model):
    Path("dumps").mkdir()
    for index, dump in enumerate(faulty_run(model, small_input())):
        np.save(f"dumps/{index:02}.npy", dump)
    words = ("model", "m.tflite", "x.bin", "--dumps", "dumps")
    status, printed = cli(*words, "--json")
    report = json.loads(printed)
    assert (status, report["first_wrong"], report["worst_wrong"], report["causes"]) == (1, 3, 3, ["bias-dropped"])
    gap = report["layers"][3]["largest"]
    assert [cli(*words, "--tolerance", tolerance)[0] for tolerance in (gap - 1, gap)] == [1, 0]
    assert [cli(*words, "--accept", cause)[0] for cause in ("bias-dropped", "no-such-cause")] == [0, 2]


def test_a_partial_model(cli):
    Path("m.tflite").write_bytes(partial_model())
    np.save("x.npy", PARTIAL_INPUT)
    status, printed = cli("model", "m.tflite", "x.npy")
    assert status == 2 and "5 to 11" in printed and "not run" in printed and "SIN: layer 1, 3" in printed
    assert cli("model", "m.tflite", "x.npy", "--export", "all", "--out", "cases")[0] == 0
    assert [folder.name for folder in Path("cases").iterdir()] == ["layer_00"]
    assert cli("model", "m.tflite", "x.npy", "--export", 4, "--out", "cases")[0] == 2

    Path("dumps").mkdir()
    for index in (0, 1, 3, 4):
        np.save(f"dumps/{index}.npy", PARTIAL_DUMPS[index])
    np.save("dumps/layer_2_1.npy", PARTIAL_DUMPS[2][1])
    assert "needs a file for each, 02_0 to 02_1" in cli("model", "m.tflite", "x.npy", "--dumps", "dumps")[1]
    np.save("dumps/layer_2_0.npy", PARTIAL_DUMPS[2][0])
    status, printed = cli("model", "m.tflite", "x.npy", "--dumps", "dumps")
    assert status == 2 and "Not judged: layer 1, 3: no support for SIN" in printed
    status, printed = cli("model", "m.tflite", "x.npy", "--dumps", "dumps", "--allow-unjudged")
    assert status == 0 and printed.endswith("3 of 5 layers were judged, and those match.\n")


@pytest.mark.parametrize("runtime", ["litert", "tflite-micro"])
def test_against_an_installed_runtime(cli, model, runtime):
    require(runtime)
    status, printed = cli("model", "m.tflite", "--against", runtime, "--seed", 3)
    assert status == 0 and "12 of 12 layers were judged, and all match" in printed
    status, printed = cli("model", "m.tflite", "x.bin", "--against", runtime, "--target", "armv7", "--json")
    assert status == 1 and runtime in json.loads(printed)["targets"]


def test_xnnpack_really_runs(cli, model):
    require("xnnpack")
    assert cli("model", "m.tflite", "--against", "xnnpack")[0] == 1
    assert cli("model", "m.tflite", "--against", "xnnpack", "--tolerance", 1)[0] == 0


def test_a_runtime_s_crash_is_an_error_and_the_next_run_works(cli, model):
    require("litert")
    graph = Graph()
    x, tiny = graph.input((1, 4), Q), acl.Quant("QASYMM8_SIGNED", 1e-20)
    Path("bad.tflite").write_bytes(graph.finish(graph.operator("ADD", [x, x], (1, 4), tiny)))
    status, printed = cli("model", "bad.tflite", "--against", "litert")
    assert status == 2 and "bad.tflite: litert crashed on the model" in printed
    assert cli("model", "m.tflite", "--against", "litert", "--target", "litert")[0] == 0


def test_a_stack_and_a_folder_give_the_same_outputs(cli, model):
    Path("folder").mkdir()
    for index, x in enumerate(XS):
        np.save(f"folder/image{index}.npy", x) if index % 2 else x.tofile(f"folder/image{index}.bin")
    expected = one_at_a_time(model, [XS], "litert")
    for source, out, file in (("xs.npy", "y.npy", "y.npy"), ("folder", "out", "out/output_0.npy")):
        assert cli("model", "m.tflite", source, "--target", "litert", "--out", out)[0] == 0
        assert_same([np.load(file)], expected)
    assert Path("out/inputs.txt").read_text("utf-8").split()[9:11] == ["image9.npy", "image10.bin"]
    report = json.loads(cli("model", "m.tflite", "xs.npy", "--target", "litert", "--json")[1])
    assert report["top"] == expected[0].argmax(axis=1, keepdims=True).tolist()

    assert cli("model", "m.tflite", "xs.npy", "--out", "out")[0] == 2
    assert cli("model", "m.tflite", "xs.npy", "--out", "out", "--force", "--target", "armv7,litert")[0] == 1
    assert sorted(file.name for file in Path("out").glob("[!.]*")) == ["output_0.armv7.npy", "output_0.litert.npy"]
    assert_same([np.load("out/output_0.litert.npy")], expected)

    Path("folder/image99.bin").write_bytes(b"short")
    status, printed = cli("model", "m.tflite", "folder", "--out", "failed")
    assert status == 2 and "image99.bin" in printed and not [*Path().glob("failed"), *Path().glob(".partial*")]


def test_two_targets(cli, model):
    status, printed = cli("model", "m.tflite", "xs.npy", "--target", "neon", "--target", "armv7", "--json")
    whole = acl.compare_targets(model, XS, targets=["neon", "armv7"]).as_dict()
    assert status == 1 and whole.items() <= json.loads(printed).items()
    assert "They part at layer 2 (CONV_2D)" in cli("model", "m.tflite", "xs.npy", "--target", "neon,neon-53")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("x.bin --tolerance 1", "need --dumps or --against"),
        ("x.bin --seed 1", "--seed makes a random input"),
        ("--dumps .", "needs the input"),
        ("x.bin --export 1", "needs --out"),
        ("xs.npy --out ./xs.npy --force", "must not be the model or an input"),
        ("xs.npy --against litert", "take one input"),
        ("x.bin --target neon,neon", "two different ones"),
        ("x.bin --target arm", "target is 'arm'"),
        ("x.bin x.bin", "2 input files"),
    ],
)
def test_options_that_do_not_go_together(cli, model, words, message):
    status, printed = cli("model", "m.tflite", *words.split())
    assert status == 2 and message in printed


def test_outputs_replace_neither_inputs_nor_the_users_files(cli, model):
    Path("results").mkdir()
    for name in ("output_0.npy", "output_1_board.npy"):
        np.save(f"results/{name}", XS)
    status, printed = cli("model", "m.tflite", "results/output_0.npy", "--out", "results", "--force")
    assert status == 2 and "would replace the input results/output_0.npy" in printed
    status, printed = cli("model", "m.tflite", "results", "--out", "results/y.npy")
    assert status == 2 and "inside a folder of inputs" in printed
    assert np.array_equal(np.load("results/output_0.npy"), XS)

    assert cli("model", "m.tflite", "xs.npy", "--out", "results", "--force")[0] == 0
    assert np.load("results/output_0.npy").shape == (23, 5)
    assert np.array_equal(np.load("results/output_1_board.npy"), XS)


@pytest.mark.parametrize("name", ["y.csv", "y.bin"])
def test_a_files_name_does_not_become_a_folder(cli, model, name):
    status, printed = cli("model", "m.tflite", "x.bin", "--out", name)
    assert status == 2 and "a folder or an .npy file" in printed and not Path(name).exists()
