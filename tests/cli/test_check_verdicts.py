"""`acl-ref check` passes only if everything that it was given was judged and is right."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.files.layer_case import LayerCase, write_layer_case


@pytest.fixture
def vectors(cli):
    """Six cases in v, and the right output for each in out."""
    cli("vectors", "add", "--out", "v", "--count", 6, "--set", "source_type=QASYMM8", "--format", "hex")
    Path("out").mkdir()
    for case in Path("v").iterdir():
        shutil.copy(case / "expected.hex", f"out/{case.name}.hex")


def report_of(cli, *words):
    status, printed = cli("check", *words, "--json")
    return status, json.loads(printed)


def spoil(path):
    """Flip every bit of a hex dump of bytes."""
    words = Path(path).read_text("utf-8").split()
    Path(path).write_text("\n".join(f"{int(word, 16) ^ 255:02x}" for word in words), "utf-8")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda: Path("out/case_002.hex").unlink(), "but has none"),
        (lambda: Path("out/case_002.hex").write_bytes(b""), "has 0 values"),
        (lambda: shutil.copy("out/case_002.hex", "out/case_002.mem"), "case_002.hex and case_002.mem"),
        (lambda: Path("v/case_002/case.json").unlink(), "case.json: no such file"),
        (lambda: Path("v/case_002/case.json").write_bytes(b"{"), "not valid JSON"),
    ],
)
def test_one_bad_case_is_no_pass_and_hides_no_other(cli, vectors, damage, reason):
    damage()
    status, report = report_of(cli, "v", "out")
    assert (status, report["passes"], report["not_judged"], report["unrecognised"]) == (2, False, ["case_002"], [])
    assert [case["passes"] for case in report["cases"]] == [True, True, False, True, True, True]
    spoil("out/case_004.hex")
    status, printed = cli("check", "v", "out")
    assert status == 1 and "case_002: not judged: " in printed and reason in printed and "case_004: " in printed
    assert printed.endswith("Not a pass: 5 of 6 cases were judged; 4 pass and 1 differ.\n")
    assert report_of(cli, "v", "out")[1]["failing"] == [4]


def test_an_output_without_a_case_is_no_pass_but_a_log_is_no_output(cli, vectors):
    for name in ("run.log", "case_001.log", "bench.v", ".DS_Store"):
        Path("out", name).write_text("text", "utf-8")
    assert cli("check", "v", "out")[0] == 0
    shutil.rmtree("v/case_005")
    status, report = report_of(cli, "v", "out")
    assert (status, report["passes"], report["unrecognised"]) == (2, False, [str(Path("out/case_005.hex"))])


def test_a_case_file_beside_the_folders_is_judged_too_and_the_outputs_may_lie_among_them(cli, vectors):
    arguments = {"x": {"data_type": "S32", "values": [300]}, "data_type": "U8", "policy": "saturate"}
    case = {"format": 1, "operator": "depth_convert", "arguments": arguments}
    Path("v/mine.json").write_text(json.dumps(case), "utf-16")
    Path("out").rename("v/out")
    for value, status in (("44", 1), ("255", 0)):
        Path("v/out/mine.dec").write_text(value, "utf-8")
        assert cli("check", "v", "v/out")[0] == status


@pytest.mark.parametrize(("name", "text"), [("y.hex", "00 xx 0Z 03"), ("y.txt", "00 xx zz 03"), ("y.dec", "0 x X 3")])
def test_a_simulator_s_unknown_values_are_mismatches_under_any_tolerance(cli, name, text):
    acl.write_case(acl.Call("depth_convert", np.int32([0, 0, 2, 3]), "U8"), "case")
    Path(name).write_text(text, "utf-8")
    status, report = report_of(cli, "case", name, "--tolerance", 254)
    assert (status, report["count"], [found["at"] for found in report["first"]]) == (1, 2, [[1], [2]])
    assert "2 of 4 elements differ: 2 unknown (x or z)" in cli("check", "case", name)[1]


def test_an_unknown_float_does_not_match_nan(cli):
    acl.write_case(acl.Call("depth_convert", np.float16([np.nan, 1]), "F32"), "case")
    Path("y.hex").write_text("xxxxxxxx 40000000", "utf-8")
    status, report = report_of(cli, "case", "y.hex")
    assert (status, report["count"], report["unknown"]) == (1, 2, 1)


def test_a_big_endian_dump_is_named(cli):
    values = np.arange(-3000, 3000, 37, dtype=np.int32)
    acl.write_case(acl.Call("depth_convert", values, "S16"), "case")
    values.astype(">i2").tofile("y.bin")
    status, report = report_of(cli, "case", "y.bin")
    assert status == 1 and "byte-order" in report["causes"]


def test_a_run_says_which_edges_it_reached(cli):
    quant = acl.Quant("QASYMM8", 1)
    for name, values in (("tie", [0.5] * 16), ("plain", [1.0] * 16)):
        acl.write_case(acl.Call("quantize", np.float32(values), quant), f"v/{name}")
        shutil.copy(f"v/{name}/expected.npy", f"v/{name}/actual.npy")
    coverage = report_of(cli, "v", "v")[1]["coverage"]
    assert (coverage["calls"], coverage["reached"]["ties"]) == (2, 1) and "saturation" in coverage["missed"]
    assert "Edges reached: ties in 1." in cli("check", "v", "v")[1]


def outcomes(path):
    suite = ElementTree.parse(path).find("testsuite")
    found = {case.get("name"): next((child.tag for child in case), "passed") for case in suite.iter("testcase")}
    counted = [str(list(found.values()).count(outcome)) for outcome in ("failure", "error", "skipped")]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == [str(len(found)), *counted]
    return found


def test_a_junit_report_has_every_case_and_never_keeps_an_old_pass(cli, vectors):
    words = ("check", "v", "out", "--junit", "out/report.xml")
    assert cli(*words)[0] == 0 and list(outcomes("out/report.xml").values()) == ["passed"] * 6
    spoil("out/case_001.hex")
    Path("out/case_003.hex").unlink()
    assert cli(*words)[0] == 1
    assert list(outcomes("out/report.xml").values()) == ["passed", "failure", "passed", "error", "passed", "passed"]
    assert cli("check", "v/case_001", "out/case_001.hex", *words[3:])[0] == 1
    assert outcomes("out/report.xml") == {"case_001": "failure"}
    shutil.rmtree("v")
    assert cli(*words)[0] == 2 and outcomes("out/report.xml") == {"run": "error"}


def test_a_junit_report_replaces_no_other_file_unasked(cli, vectors):
    Path("pom.xml").write_text("mine", "utf-8")
    assert cli("check", "v", "out", "--junit", "pom.xml")[0] == 2
    assert cli("check", "v", "out", "--junit", "v/case_000/a.hex", "--force")[0] == 2
    assert Path("pom.xml").read_text("utf-8") == "mine" and cli("check", "v", "out")[0] == 0


def test_odd_names_stay_text(cli, vectors):
    Path("v/case_000").rename("v/a\x1b[2J\n<b>&")
    status, printed = cli("check", "v", "out", "--junit", "report.xml")
    assert status == 2 and "\x1b" not in printed and "\n<b>" not in printed
    assert outcomes("report.xml")["a\\x1b[2J\\n<b>&"] == "error"
    assert "no\\nsuch: no such file" in cli("run", "no\nsuch")[1]


def test_a_folder_of_outputs_without_a_case_is_no_pass(cli, vectors):
    Path("out/case_006").mkdir()
    shutil.copy("out/case_005.hex", "out/case_006/y.hex")
    status, report = report_of(cli, "v", "out")
    assert (status, report["unrecognised"]) == (2, [str(Path("out/case_006/y.hex"))])


def test_an_unset_shell_variable_is_not_the_current_folder(cli):
    status, printed = cli("vectors", "add", "--out", "")
    assert status == 2 and "out is empty" in printed and not Path("case_000").exists()


def test_reading_a_case_leaves_no_file_open(cli):
    resource = pytest.importorskip("resource")
    cli("vectors", "add", "--out", "v", "--count", 60, "--set", "source_type=F32")
    for case in Path("v").iterdir():
        shutil.copy(case / "expected.npy", case / "actual.npy")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, limits[1]))
    try:
        assert cli("check", "v", "v")[0] == 0
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_an_exported_detection_layer_leaves_unwritten_places_out(cli):
    scores, is_written = np.float32([0.5, 0, 0]), np.array([True, False, False])
    case = LayerCase("DETECTION", None, [scores], is_rounded=[True], bounds=[], written=[is_written])
    write_layer_case(case, [], Path("layer"), "hex", force=False)
    np.save("right.npy", np.float32([0.5, np.nan, 7]))
    np.save("wrong.npy", np.float32([0.25, 0, 0]))
    assert [cli("check", "layer", name)[0] for name in ("right.npy", "wrong.npy")] == [0, 1]
    assert "not one operator's call" in cli("run", "layer")[1]
