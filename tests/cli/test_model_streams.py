"""Judging a model with state over consecutive frames."""

import json
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph
from tests.models.model_helpers import require
from tests.models.stateful_models import handle

UNIT = acl.Quant("QASYMM8_SIGNED", 1)
FRAMES = np.int8([[1, 2], [3, 5], [7, 11], [13, 17]])
SUMS = np.cumsum(FRAMES, axis=0, dtype=np.int8)
READ, ADD = 2, 3  # the layers that have outputs
JUDGE = ("model", "m.tflite", "xs.npy", "--stream", "--dumps", "dumps")


@pytest.fixture
def model(cli):
    """A running sum of the frames."""
    graph = Graph()
    graph.connect("ASSIGN_VARIABLE", [handle(graph, "sum"), graph.constant(acl.QTensor([[0, 0]], UNIT))], [])
    graph.connect("CALL_ONCE", [], [], InitSubgraphIndex=graph.finish_other_graph())
    variable = handle(graph, "sum")
    before = graph.operator("READ_VARIABLE", [variable], (1, 2), UNIT)
    total = graph.operator("ADD", [graph.input((1, 2), UNIT), before], (1, 2), UNIT)
    graph.connect("ASSIGN_VARIABLE", [variable, total], [])
    Path("m.tflite").write_bytes(graph.finish(total))
    np.save("xs.npy", FRAMES)
    Path("dumps").mkdir()
    return acl.load_tflite("m.tflite")


def test_the_state_carries_on_only_in_a_stream(cli, model):
    FRAMES.tofile("xs.bin")
    for source in ("xs.npy", "xs.bin"):
        assert cli("model", "m.tflite", source, "--stream", "--out", "y.npy", "--force")[0] == 0
        assert np.array_equal(np.load("y.npy"), SUMS)
    assert "only --stream" in cli("model", "m.tflite", "xs.npy", "--out", "y.npy", "--force")[1]
    assert np.array_equal(np.load("y.npy"), FRAMES)


@pytest.mark.parametrize("layout", ["stack", "text", "folders"])
def test_a_comparison_names_the_first_frame_and_layer_that_go_wrong(cli, model, layout):
    def report_on(dumps):
        for index, frames in dumps.items():
            if layout == "folders":
                for number, frame in enumerate(frames):
                    Path(f"dumps/frame_{number + 8}").mkdir(exist_ok=True)
                    frame.tofile(f"dumps/frame_{number + 8}/{index}.bin")
            elif layout == "text":
                np.savetxt(f"dumps/{index}.csv", frames, "%d", ",")
            else:
                np.save(f"dumps/{index}.npy", frames)
        status, printed = cli(*JUDGE, "--json")
        return status, json.loads(printed)

    status, report = report_on({READ: SUMS - FRAMES, ADD: SUMS})
    assert (status, report["frames"], report["judged"], report["layer_count"]) == (0, 4, 2, 2)
    # This runtime adds wrongly in frame 1, goes on from that sum, and loses its state in frame 3.
    before, after = np.int8([[0, 0], [1, 2], [4, 8], [0, 0]]), np.int8([[1, 2], [4, 8], [11, 19], [13, 17]])
    status, report = report_on({READ: before, ADD: after})
    assert (status, report["first_wrong_frame"], report["first_wrong"]) == (1, 1, ADD)
    assert [layer["frame"] for layer in report["layers"]] == [3, 1]
    assert "First divergence: frame 1, layer 3 (ADD)." in cli(*JUDGE)[1]


def test_dumps_of_too_few_frames_are_no_pass(cli, model):
    np.save(f"dumps/{READ}.npy", SUMS - FRAMES)
    SUMS[:3].tofile(f"dumps/{ADD}.bin")
    assert cli(*JUDGE)[0] == 2
    assert not acl.compare_layers(model, {READ: SUMS - FRAMES, ADD: SUMS[:3]}, FRAMES, stream=True)
    with pytest.raises(acl.BadValueError, match="number of frames"):
        acl.compare_layers(model, [{ADD: SUMS[:1]}], FRAMES, stream=True)


def test_frames_from_python(model):
    assert acl.compare_layers(model, {ADD: SUMS}, FRAMES, stream=True)
    stateless = [{ADD: frame[np.newaxis]} for frame in FRAMES]
    wrong = acl.compare_layers(model, stateless, FRAMES, stream=True).first_wrong
    assert (wrong.frame, wrong.layer.index, wrong.undumped) == (1, ADD, [READ])


def test_against_a_runtime_over_random_frames(cli, model):
    require("litert")
    status, printed = cli("model", "m.tflite", "--against", "litert", "--stream")
    assert status == 0 and "2 of 2 layers were judged over 10 frames" in printed
    assert "only --stream" in cli("model", "m.tflite", "--against", "litert")[1]


def test_a_layer_that_is_missing_from_a_frame_is_no_pass(model):
    frames = [{READ: [before], ADD: [after]} for before, after in zip(SUMS - FRAMES, SUMS, strict=True)]
    assert acl.compare_layers(model, frames, FRAMES, stream=True)
    del frames[3][ADD]
    comparison = acl.compare_layers(model, frames, FRAMES, stream=True)
    assert not comparison and "layer 3: there is a dump in only 3 of 4 frames" in str(comparison)
