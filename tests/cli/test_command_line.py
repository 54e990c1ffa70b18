import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.cli.main import main
from acl_ref.files import write_case
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS

BY_HAND = Path(__file__).parents[1] / "files" / "stored_cases" / "by_hand"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_vectors_are_reproducible_and_a_longer_run_extends_a_shorter(cli):
    for out, count, seed in (("a", 3, 7), ("b", 5, 7), ("c", 3, 8)):
        assert cli("vectors", "Conv2D", "--out", out, "--count", count, "--seed", seed)[0] == 0
    assert contents("a").items() < contents("b").items()
    assert contents("a") != contents("c")


def test_vectors_keep_to_their_pins(cli):
    pins = ["size=3x3", "stride=2", "padding=SAME", "layout=nchw", "bias=false", "channels=4", "activation=None"]
    pins += ["source_quant=QASYMM8,0.5,7", 'quant={"data_type": "QASYMM8", "scale": 9}']
    options = [word for pin in pins for word in ("--set", pin)]
    assert cli("vectors", "conv2d", "--out", "v", "--shape", "1,2,5,5", "--target", "OpenCL", *options)[0] == 0
    for case in Path("v").iterdir():
        call = acl.read_case(case)
        assert (call["x"].shape, call["weights"].shape, call.output().shape) == (
            (1, 2, 5, 5),
            (4, 2, 3, 3),
            (1, 4, 3, 3),
        )
        assert (call["x"].quant, call["quant"].scale) == (acl.Quant("QASYMM8", 0.5, 7), 9)
        assert (call["bias"], call["activation"], call["target"]) == (None, None, "opencl")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("vectors relu --out v", "operator is 'relu'"),
        ("vectors quantize --out v --count 0", "--count is 0"),
        ("vectors quantize --out v --set colour=red", "a pinned name is 'colour'"),
        ("vectors quantize --out v --set shift", "NAME=VALUE"),
        ("vectors quantize --out v --set source_type=S32", "must be one of F32"),
        ("vectors output_stage --out v --set shift=99", "shift is 99"),
        ("vectors conv2d --out v --set size=1|", "NAME=VALUE|VALUE"),
        ("vectors conv2d --out v --set size=1 --set size=3", "write 'size=A|B'"),
        ("vectors conv2d --out v --shape 3,3", "four-dimensional"),
        ("run nowhere", "nowhere: no such file"),
        (f"check {BY_HAND} nowhere.hex", "nowhere.hex: no such file"),
        ("check . .", "holds neither"),
        ("explain conv2d --x 1", "a case file for this operator"),
        ("explain quantize --x 1", "needs --scale"),
        ("explain quantize --x 1 --scale 1 --shift 2", "takes no --shift"),
        ("explain quantize --x 1,2 --scale 1 --at 2", "whose shape is (2,)"),
        (f"model {BY_HAND}/case.json x.npy", "not a TFLite model"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, words, message):
    status, printed = cli(*words.split())
    assert (status, os.listdir()) == (2, [])
    assert message in printed


@pytest.mark.parametrize("suffix", ["npy", "bin", "hex", "txt"])
@pytest.mark.parametrize("operator", ["output_stage", "dequantize", "pool2d"])
def test_check_accepts_what_run_writes(cli, operator, suffix):
    cli("vectors", operator, "--out", "v", "--count", 6)
    for case in Path("v").iterdir():
        assert cli("run", case, "--out", f"out/{case.name}.{suffix}")[0] == 0
    status, printed = cli("check", "v", "out")
    assert status == 0 and printed.endswith("\nAll 6 cases match.\n")


def test_run_prints_the_output(cli):
    assert cli("run", BY_HAND) == (0, "-25\n")
    assert cli("run", BY_HAND, "--format", "hex") == (0, "e7\n")


def test_check_exits_0_1_or_2_and_speaks_json(cli):
    for text, status, key, value in (("-25", 0, "matches", True), ("-31", 1, "causes", ["bias-dropped"])):
        Path("y.txt").write_text(text, "utf-8")
        exit_status, printed = cli("check", BY_HAND, "y.txt", "--json")
        assert (exit_status, json.loads(printed)[key]) == (status, value)
    assert cli("check", BY_HAND, "y.txt", "--tolerance", 6)[0] == 0
    Path("y.txt").write_text("1 2", "utf-8")
    status, printed = cli("check", BY_HAND, "y.txt", "--json")
    assert status == 2 and '"error": "y.txt, line 1, column 3' in printed


def test_a_folder_needs_exactly_one_output_for_each_case(cli):
    cli("vectors", "matmul", "--out", "v", "--count", 2)
    shutil.copy("v/case_000/expected.npy", "v/case_000/actual.npy")
    assert "case_001/actual.*, but has none" in cli("check", "v", "v")[1]
    np.save("v/case_001.npy", np.load("v/case_001/expected.npy") + 1)
    status, printed = cli("check", "v", "v", "--json")
    assert (status, [case["matches"] for case in json.loads(printed)["cases"]]) == (1, [True, False])


def test_nothing_is_overwritten_unasked_and_force_keeps_other_files(cli):
    Path("v/case_001").mkdir(parents=True)
    Path("v/case_001/actual.hex").write_text("mine", "utf-8")
    Path("y.txt").write_text("mine", "utf-8")
    before = contents(".")
    for words in (("vectors", "add", "--out", "v"), ("run", BY_HAND, "--out", "y.txt")):
        status, printed = cli(*words)
        assert (status, contents(".")) == (2, before) and "--force" in printed
    assert cli("vectors", "add", "--out", "v", "--force")[0] == 0
    assert Path("v/case_001/actual.hex").read_text("utf-8") == "mine"
    assert acl.read_case("v/case_001").operator == "add"


def test_force_leaves_nothing_of_the_old_case(cli):
    cli("vectors", "conv2d", "--out", "v", "--count", 2, "--format", "c", "--set", "bias=true")
    mine = {Path("actual.npy"): b"mine", Path("expected.txt"): b"mine", Path("t.npy"): b"mine"}
    for name, content in mine.items():
        Path("v/case_000", name).write_bytes(content)
    words = ("vectors", "add", "--count", 1, "--format", "hex", "--seed", 1)
    assert "also holds 1 from before, such as case_001" in cli(*words, "--out", "v", "--force")[1]
    cli(*words, "--out", "fresh")
    assert contents("v/case_000") == contents("fresh/case_000") | mine


def test_force_keeps_the_user_s_files_that_an_old_case_only_refers_to(cli):
    shutil.copytree(BY_HAND, "case_000")
    Path("case_000/weights.hex").rename("case_000/trained.hex")
    Path("case_000/case.json").write_text(
        (BY_HAND / "case.json").read_text("utf-8").replace("weights.hex", "trained.hex"), "utf-8"
    )
    Path("case_000/case.h").write_text("/* mine */", "utf-8")
    assert cli("vectors", "add", "--count", 1, "--out", ".", "--force")[0] == 0
    assert {"trained.hex", "case.h"} < set(os.listdir("case_000"))


@pytest.mark.parametrize("failure", [RuntimeError("can't start new thread"), KeyError("x"), MemoryError()])
def test_no_error_has_the_status_of_a_mismatch(cli, monkeypatch, failure):
    def fail(*arguments):
        raise failure

    monkeypatch.setattr("acl_ref.cli.check.run", fail)
    status, printed = cli("check", BY_HAND, "y.txt", "--json")
    assert status == 2 and '"error": ' in printed


def test_force_does_not_replace_a_pipe(cli):
    os.mkfifo("pipe")
    assert cli("run", BY_HAND, "--out", "pipe", "--force")[0] == 2
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError("disk full")])
def test_a_failed_export_leaves_the_old_cases_whole(cli, monkeypatch, failure):
    cli("vectors", "add", "--out", "v", "--count", 2)
    before = contents("v")

    def fail(*arguments):
        raise failure

    monkeypatch.setattr(write_case, "c_header", fail)  # the last file of a case
    assert cli("vectors", "conv2d", "--out", "v", "--format", "c", "--force")[0] in (2, 130)
    assert (contents("v"), sorted(os.listdir("v"))) == (before, ["case_000", "case_001"])


def test_a_long_export_shows_progress_and_can_be_terminated(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "acl_ref", "vectors", "conv2d", "--count", "100000", "--out", tmp_path]
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 100)
        time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    os.close(ours)
    assert b"\rwriting " in shown and process.returncode == 130
    assert all(acl.read_case(case).operator == "conv2d" for case in tmp_path.iterdir())


def test_explain_from_numbers_and_from_a_case(cli):
    printed = cli(
        "explain",
        "quantize",
        "--x",
        "-5e0",
        "--repeat",
        17,
        "--scale",
        0.039215686,
        "--offset",
        23,
        "--data-type",
        "qasymm8_signed",
        "--at",
        -1,
    )[1]
    assert "leftover loop" in printed and "result -104;" in printed
    assert (
        "result 44;"
        in cli("explain", "depth_convert", "--x", 300, "--source-type", "S16", "--data-type", "U8", "--policy", "wrap")[
            1
        ]
    )
    assert "result 8;" in cli("explain", "output_stage", "--acc", "-4,9", "--multiplier", "0x40000000", "--bias", 20)[1]
    assert "<table" in cli("explain", BY_HAND, "--at", "0,0", "--html", "--registers")[1]


def test_ops_lists_every_row(cli):
    listed = {(row["target"], row["operator"], row["from"], row["to"]) for row in json.loads(cli("ops", "--json")[1])}
    assert {("neon", "quantize", "F32", "QASYMM16"), ("litert", "conv2d", "QSYMM16", "QSYMM16")} < listed


def test_pins_may_be_sets_and_zero_points(cli):
    pins = ["size=1|3x2", "source_offset=-5|7", "offset=3", "source_type=QASYMM8_SIGNED", "layout=NHWC"]
    assert cli("vectors", "conv2d", "--out", "v", *(word for pin in pins for word in ("--set", pin)))[0] == 0
    calls = [acl.read_case(case) for case in Path("v").iterdir()]
    assert {call["weights"].shape[1:3] for call in calls} == {(1, 1), (3, 2)}
    assert {(call["x"].quant.offset, call["quant"].offset) for call in calls} == {(-5, 3), (7, 3)}
    assert len({float(call["x"].quant.scale) for call in calls}) > 5


def test_a_set_of_quantizations(cli):
    cli("vectors", "quantize", "--out", "v", "--set", "quant=QASYMM8,0.5,7 | QSYMM16,2")
    quants = {acl.read_case(case)["quant"] for case in Path("v").iterdir()}
    assert quants == {acl.Quant("QASYMM8", 0.5, 7), acl.Quant("QSYMM16", 2)}


def test_explain_on_every_target(cli):
    printed = cli(
        "explain", "output_stage", "--acc", 7984, "--multiplier", 1583594044, "--shift", 9, "--target", "all"
    )[1]
    first_rows = (re.search(rf"^{title} +(.*)", printed, re.MULTILINE)[1] for title in ("target", "result"))
    targets, results = (re.split(r" {3,}", row) for row in first_rows)
    by_target = {target: result for names, result in zip(targets, results, strict=True) for target in names.split(", ")}
    assert (by_target["neon"], by_target["opencl"]) == ("12", "12")
    assert "<table" in cli("explain", BY_HAND, "--target", "all", "--html", "--registers")[1]


def test_explain_two_inputs_from_numbers(cli):
    words = "explain add --x 10 --y 7 --scale 0.5 --offset 2 --y-quant QASYMM8,2,1 --quant QASYMM8,4,100"
    assert "result 104;" in cli(*words.split())[1]  # (4 + 12) / 4 + 100


def test_a_report_says_which_lines_were_skipped(cli):
    Path("y.csv").write_text("acc\n-25\n", "utf-8")
    status, printed = cli("check", BY_HAND, "y.csv")
    assert status == 0 and "y.csv: skipped line 1: 'acc'" in printed
    assert json.loads(cli("check", BY_HAND, "y.csv", "--json")[1])["skipped"] == ["y.csv: skipped line 1: 'acc'"]


def test_unconverted_numbers_do_not_match_their_conversion(cli):
    acl.write_case(acl.Call("depth_convert", np.float32([1.0001, 2049, 1e5]), "F16"), "case")
    for text, status in (("1.0001 2049 1e5", 1), ("1 2049 inf", 1), ("1 2048 inf", 0)):
        Path("y.txt").write_text(text, "utf-8")
        assert cli("check", "case", "y.txt")[0] == status


# The other targets are derived from these, and differ only in arithmetic, which the commands do not see.
BASE_TARGETS = ("neon", "opencl", "litert", "onnxruntime")


@pytest.mark.parametrize(
    "target", [pytest.param(target, marks=() if target in BASE_TARGETS else pytest.mark.live) for target in TARGETS]
)
@pytest.mark.parametrize("operator", OPERATORS)
def test_every_command_on_every_operator_and_target(cli, operator, target):
    status, printed = cli("vectors", operator, "--out", "v", "--count", 3, "--target", target, "--format", "c")
    if not dispatch.entries(target, operator):
        assert status == 2 and f"target is '{target}', but must be one of" in printed
        return
    for case in sorted(Path("v").iterdir()):
        assert cli("run", case, "--out", case / "actual.txt")[0] == 0
        assert cli("explain", case, "--registers")[0] == 0
    assert cli("explain", case, "--target", "all")[0] == 0
    status, printed = cli("check", "v", "v")
    assert status == 0 and "All 3 cases match" in printed


def test_a_bad_number_is_blamed_on_its_option(cli):
    status, printed = cli("explain", "multiply", "--x", 1, "--y", 300, "--scale", 1)
    assert status == 2 and "--y is 300" in printed
    status, printed = cli("vectors", "activation", "--set", "alpha=nan", "--out", "v")
    assert status == 2 and "alpha is nan" in printed


def test_version(capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["--version"])
    assert (stopped.value.code, capsys.readouterr().out) == (0, f"acl-ref {acl.__version__}\n")


@pytest.mark.parametrize("out", ["v/case_000/a.npy", "v/case_000/case.json", "link.npy"])
def test_run_never_overwrites_an_input(cli, out):
    cli("vectors", "add", "--out", "v", "--count", 1)
    Path("link.npy").symlink_to("v/case_000/b.npy")
    before = contents("v")
    status, printed = cli("run", "v/case_000", "--out", out, "--force")
    assert (status, contents("v")) == (2, before) and "would replace the input" in printed


def test_force_keeps_files_that_only_have_our_names_or_that_were_edited(cli):
    shutil.copytree(BY_HAND, "v/case_000")
    acl.write_case(acl.Call("depth_convert", np.int32([7]), "U8"), "v/case_001")
    np.save("v/case_001/x.npy", np.int32([8]))
    assert cli("vectors", "add", "--out", "v", "--count", 2, "--force")[0] == 0
    assert Path("v/case_000/weights.hex").exists() and np.load("v/case_001/x.npy").tolist() == [8]


def test_force_does_not_replace_a_folder_with_a_file(cli):
    Path("v/case_000/a.npy").mkdir(parents=True)
    Path("v/case_000/a.npy/mine").touch()
    assert cli("vectors", "add", "--out", "v", "--count", 1, "--force")[0] == 2
    assert list(contents("v")) == [Path("case_000/a.npy/mine")]


def test_pins_may_be_ranges_and_presets(cli):
    pins = ("--shape", "1,5,5,2..4", "--set", "channels=7..8|20", "--preset", "CMSIS-NN")
    assert cli("vectors", "conv2d", "--out", "v", "--count", 30, *pins)[0] == 0
    calls = [acl.read_case(case) for case in Path("v").iterdir()]
    assert {call["x"].shape[3] for call in calls} == {2, 3, 4}
    assert {call.output().shape[3] for call in calls} == {7, 8, 20}
    assert {(call["target"], call["x"].dtype.name) for call in calls} == {("tflite-micro", "int8")}
    assert "from low to high" in cli("vectors", "conv2d", "--out", "w", "--set", "channels=8..1")[1]


def test_a_case_holds_its_kernel_s_parameters_and_its_origin(cli):
    pins = ("--target", "tflite-micro", "--set", "source_type=QASYMM8_SIGNED")
    cli("vectors", "add", "--out", "v", "--count", 2, "--seed", 7, "--format", "c", *pins)
    derived = json.loads(Path("v/case_001/case.json").read_text("utf-8"))["derived"]
    assert (derived["version"], derived["seed"], derived["number"]) == (acl.__version__, 7, 1)
    assert derived["left_shift"] == 20  # as TFLite shifts 8-bit operands
    header = Path("v/case_001/case.h").read_text("utf-8")
    assert f'case_001_version[] = "{acl.__version__}";' in header and "case_001_seed = 7;" in header
    for name, value in acl.kernel_parameters(acl.read_case("v/case_001")).items():
        assert np.array_equal(derived[name], value)
        assert f"case_001_{name} = {value};" in header or not isinstance(value, int)
