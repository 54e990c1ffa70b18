"""`acl-ref model` passes only if every dump was judged and is right."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from replay_model import small_input, small_model

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph
from tests.cli.test_check_verdicts import outcomes
from tests.models.test_model_comparison import PARTIAL_DUMPS, PARTIAL_INPUT, partial_model

JUDGE = ("model", "m.tflite", "x.npy", "--dumps", "dumps")


@pytest.fixture
def outputs(cli):
    """The small model's right layer outputs, which are also in the folder dumps."""
    Path("m.tflite").write_bytes(small_model())
    np.save("x.npy", small_input())
    Path("dumps").mkdir()
    outputs = [np.asarray(output) for output in acl.load_tflite("m.tflite").run(small_input())]
    for index, output in enumerate(outputs):
        np.save(f"dumps/{index:02}.npy", output)
    return outputs


def report_of(cli, *words):
    status, printed = cli(*words, "--json")
    return status, json.loads(printed)


@pytest.mark.parametrize("name", ["conv_03.npy", "99.npy", "conv_03.log", "logits", "inner/03.npy"])
def test_a_dump_with_an_unknown_name_is_no_pass(cli, outputs, name):
    Path("dumps", name).parent.mkdir(exist_ok=True)
    Path("dumps/03.npy").rename(f"dumps/{name}")
    status, report = report_of(cli, *JUDGE, "--allow-unjudged")
    assert (status, report["passes"], report["unrecognised"]) == (2, False, [str(Path("dumps", name))])
    assert name in cli(*JUDGE)[1]


def test_the_input_and_a_log_may_lie_among_the_dumps(cli, outputs):
    Path("x.npy").rename("dumps/input.npy")
    Path("dumps/run.log").write_text("text", "utf-8")
    status, printed = cli("model", "m.tflite", "dumps/input.npy", "--dumps", "dumps")
    assert status == 0 and "run.log: skipped" in printed


def test_a_log_that_is_named_as_a_dump_is_judged_unless_it_accompanies_one(cli, outputs):
    Path("dumps/09.log").write_text("[00:00:01] 0 0 0 0 0", "utf-8")
    assert cli(*JUDGE)[0] == 0
    Path("dumps/09.npy").unlink()
    assert report_of(cli, *JUDGE)[1]["first_wrong"] == 9


def test_an_unreadable_dump_hides_no_other_and_cannot_be_waived(cli, outputs):
    Path("dumps/02.npy").write_bytes(b"")
    np.save("dumps/04.npy", outputs[4].transpose(0, 3, 1, 2))
    outputs[6].tofile("dumps/06.bin")
    status, report = report_of(cli, *JUDGE, "--allow-unjudged", "--junit", "r.xml")
    assert (status, report["not_judged"], report["judged"]) == (2, [2, 4, 6], 9)
    assert list(outcomes("r.xml").values()).count("error") == 3
    np.save("dumps/11.npy", outputs[11] + 1)
    status, report = report_of(cli, *JUDGE)
    assert (status, report["first_wrong"]) == (1, 11)


def test_the_summary_says_how_many_of_how_many(cli, outputs):
    for index in range(1, 12):
        Path(f"dumps/{index:02}.npy").unlink()
    status, printed = cli(*JUDGE)
    assert status == 0 and printed.endswith("1 of 12 layers were judged, and those match.\n")


def test_dumps_may_be_named_by_tensor_and_be_in_one_npz(cli, outputs):
    names = [layer.output.name.replace(" ", "_") for layer in acl.load_tflite("m.tflite").layers]
    np.savez("all.npz", **dict(zip(names, outputs, strict=True)))
    for index, name in enumerate(names):
        Path(f"dumps/{index:02}.npy").rename(f"dumps/{name}.npy")
    for dumps in ("dumps", "all.npz"):
        status, report = report_of(cli, *JUDGE[:-1], dumps)
        assert (status, report["judged"]) == (0, 12)


def test_a_tolerance_counts_steps_after_dequantizing_too(cli, outputs):
    steps = int(outputs[10].max()) + 128  # the softmax's zero point is -128
    np.save("dumps/11.npy", np.zeros_like(outputs[11]))
    status, report = report_of(cli, *JUDGE, "--tolerance", 1)
    assert (status, report["layers"][11]["largest"]) == (1, steps)
    assert [cli(*JUDGE, "--tolerance", tolerance)[0] for tolerance in (steps - 1, steps, 255)] == [1, 0, 2]
    cli("model", "m.tflite", "x.npy", "--export", 11, "--out", "cases")
    check = ("check", "cases/layer_11", "dumps/11.npy", "--tolerance")
    assert [cli(*check, tolerance)[0] for tolerance in (1, steps - 1, steps)] == [1, 1, 0]


@pytest.mark.parametrize("case_format", ["npy", "hex"])
def test_exported_layers_that_only_move_data_are_judged(cli, outputs, case_format):
    cli("model", "m.tflite", "x.npy", "--export", "all", "--out", "cases", "--format", case_format)
    for index, output in enumerate(outputs):
        (output ^ 1 if index in (1, 8) else output).tofile(f"cases/layer_{index:02}/actual.bin")
    status, report = report_of(cli, "check", "cases", "cases", "--tolerance", 1)
    assert (status, report["failing"], report["judged"], report["targets"]) == (1, [1, 8], 12, [])
    assert "PAD: 676 of 676 elements differ" in cli("check", "cases/layer_01", "cases/layer_01/actual.bin")[1]


def test_unknown_values_in_a_layer_are_wrong_there(cli, outputs):
    Path("dumps/09.npy").unlink()
    words = [f"{value:02x}" for value in outputs[9].view(np.uint8).flat]
    Path("dumps/09.hex").write_text(" ".join(["xx", *words[1:]]), "utf-8")
    status, report = report_of(cli, *JUDGE, "--tolerance", 254)
    assert status == 1 and [(layer["layer"], layer["count"]) for layer in report["layers"] if layer["wrong"]] == [
        (9, 1)
    ]


def test_layers_that_cannot_run_are_errors_unless_waived_and_some_layer_must_be_judged(cli):
    Path("m.tflite").write_bytes(partial_model())
    np.save("x.npy", PARTIAL_INPUT)
    np.savez("dumps.npz", **{"0": PARTIAL_DUMPS[0], "1": PARTIAL_DUMPS[1]})
    words = (*JUDGE[:-1], "dumps.npz", "--junit", "r.xml")
    assert (cli(*words)[0], list(outcomes("r.xml").values())) == (2, ["passed", "error"])
    assert (cli(*words, "--allow-unjudged")[0], list(outcomes("r.xml").values())) == (0, ["passed", "skipped"])
    np.savez("dumps.npz", **{"1": PARTIAL_DUMPS[1]})
    assert (cli(*words, "--allow-unjudged")[0], list(outcomes("r.xml").values())) == (2, ["skipped", "error"])


def test_zeros_do_not_pass_on_a_target_that_cannot_run_the_model(cli, data_folder):
    shutil.copy(data_folder / "mobilenet_v1_0.25_128_quant.tflite", "m.tflite")
    model = acl.load_tflite("m.tflite")
    np.save("x.npy", np.ones(model.inputs[0].shape, np.uint8))
    Path("dumps").mkdir()
    for layer in model.layers:
        np.save(f"dumps/{layer.index}.npy", np.zeros(layer.output.shape, np.uint8))
    status, report = report_of(cli, *JUDGE, "--target", "tflite-micro")
    assert (status, report["passes"], len(report["not_judged"])) == (2, False, 30)


def test_garbage_does_not_pass_for_an_int16_model_when_no_target_is_named(cli):
    graph, quant, shape = Graph(), acl.Quant("int16", 0.01), (1, 4, 4, 2)
    window = {"FilterHeight": 1, "FilterWidth": 1, "StrideH": 1, "StrideW": 1}
    pooled = graph.operator("AVERAGE_POOL_2D", [graph.input(shape, quant)], shape, quant, **window)
    Path("m.tflite").write_bytes(graph.finish(graph.operator("RESHAPE", [pooled], (32,), quant, NewShape=[32])))
    np.save("x.npy", np.ones(shape, np.int16))
    garbage = np.arange(32, dtype=np.int16)
    np.savez("dumps.npz", **{"0": garbage.reshape(shape), "1": garbage})  # the RESHAPE alone is right
    status, report = report_of(cli, *JUDGE[:-1], "dumps.npz")
    assert (status, report["passes"], report["not_judged"]) == (2, False, [0])
    assert cli(*JUDGE[:-1], "dumps.npz", "--target", "litert")[0] == 1


def test_force_removes_only_unchanged_outputs_of_an_earlier_run(cli, outputs):
    words = ("model", "m.tflite", "x.npy", "--out", "o", "--force")
    cli(*words, "--target", "neon,litert")
    mine = ["inputs.txt", "output_0.litert.npy", "output_3.npy"]
    for name in mine:
        Path("o", name).write_text("mine", "utf-8")
    assert cli(*words)[0] == 0
    assert sorted(file.name for file in Path("o").glob("[!.]*")) == sorted([*mine, "output_0.npy"])
    assert all(Path("o", name).read_text("utf-8") == "mine" for name in mine)


def test_an_export_does_not_replace_its_own_input(cli, outputs):
    cli("model", "m.tflite", "x.npy", "--export", 0, "--out", "cases")
    status, printed = cli("model", "m.tflite", "cases/layer_00/x.npy", "--export", "all", "--out", "cases", "--force")
    assert status == 2 and "replace the input" in printed and not Path("cases/layer_01").exists()


def test_odd_names_of_inputs_stay_text(cli, outputs):
    Path("in").mkdir()
    shutil.copy("x.npy", "in/a\x1b[31m\nb.npy")
    assert "a\\x1b[31m\\nb.npy  " in cli("model", "m.tflite", "in")[1]
    cli("model", "m.tflite", "in", "--out", "o")
    assert Path("o/inputs.txt").read_text("utf-8") == "a\\x1b[31m\\nb.npy\n"


def test_an_exported_layer_takes_a_dump_with_the_models_own_name_and_shape(cli):
    graph, unit = Graph(), acl.Quant("int8", 1.0)
    inputs = [graph.input((2, 2, 2), unit), graph.constant(acl.QTensor([[1, 1], [1, -1]], unit))]
    Path("m.tflite").write_bytes(
        graph.finish(graph.operator("FULLY_CONNECTED", inputs, (2, 2, 2), unit, KeepNumDims=1))
    )
    np.save("x.npy", np.arange(8, dtype=np.int8).reshape(2, 2, 2))
    assert cli("model", "m.tflite", "x.npy", "--export", "all", "--out", "cases")[0] == 0
    Path("mine").mkdir()
    np.save("mine/00.npy", np.int8([[[1, -1], [5, -1]], [[9, -1], [13, -1]]]))
    assert cli("check", "cases", "mine")[0] == 0
