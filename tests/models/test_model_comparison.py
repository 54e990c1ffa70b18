"""Judging another implementation's layers, and comparing two targets."""

from dataclasses import replace

import numpy as np
import pytest
from replay_model import faulty_run, small_input, small_model

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph
from acl_ref.models.dump_names import NamedDump, sort_by_layer

from .model_helpers import Q, load, one_at_a_time, require


def partial_model():
    """ADD, an unknown layer, SPLIT, the unknown one again on one part, and ADD on the other."""
    graph = Graph()
    x = graph.input((1, 4), Q)
    x = graph.operator("SIN", [graph.operator("ADD", [x, x], (1, 4), Q)], (1, 4), Q)
    parts = [graph.tensor((1, 2), Q), graph.tensor((1, 2), Q)]
    graph.connect("SPLIT", [graph.constant(np.int32(1)), x], parts, NumSplits=2)
    return graph.finish(graph.operator("SIN", parts[:1], (), "f4"), graph.operator("ADD", parts[1:] * 2, (1, 2), Q))


PARTIAL_INPUT = [[1, 2, 3, 4]]
PARTIAL_DUMPS = [[[5, 7, 9, 11]], [[10, 20, 30, 40]], ([[10, 20]], [[30, 40]]), [0.5, 0.25, 1.0], [[63, 83]]]


def test_a_partial_model_runs_as_far_as_it_can():
    model = load(partial_model())
    assert [layer.index for layer in model.unsupported] == [1, 3]
    for method in (model.run, model.predict):
        with pytest.raises(acl.BadFileError, match=r"unsupported operators:\n  SIN: layer 1, 3$"):
            method(PARTIAL_INPUT)
    outputs = model.run_partly(PARTIAL_INPUT)
    assert outputs[0].data.tolist() == PARTIAL_DUMPS[0] and outputs[1:] == [None] * 4
    assert [call is not None for call in model.calls(PARTIAL_INPUT)] == [True, False, False, False, False]


def test_a_comparison_goes_on_from_the_dump_of_an_unknown_layer():
    model, dumps = load(partial_model()), dict(enumerate(PARTIAL_DUMPS))
    comparison = acl.compare_layers(model, dumps, PARTIAL_INPUT)
    assert not comparison and [verdict.layer.index for verdict in comparison.not_judged] == [1, 3]
    assert "Not judged: layer 1, 3: no support for SIN\n" in str(comparison)
    waived = acl.compare_layers(model, dumps, PARTIAL_INPUT, allow_unjudged=True)
    assert waived and waived.summary == "3 of 5 layers were judged, and those match."
    assert acl.compare_layers(model, dumps | {4: [[63, 84]]}, PARTIAL_INPUT).first_wrong.layer.index == 4
    without_it = acl.compare_layers(model, dumps | {1: None}, PARTIAL_INPUT)
    assert [verdict.layer.index for verdict in without_it.not_judged] == [2, 3]
    with pytest.raises(ValueError, match="no dumped layer can be judged"):
        acl.compare_layers(model, {4: dumps[4]}, PARTIAL_INPUT)


def test_moved_data_must_be_exact_whatever_the_tolerance():
    dumps = {1: PARTIAL_DUMPS[1], 2: ([[10, 30]], [[20, 40]])}
    wrong = acl.compare_layers(load(partial_model()), dumps, PARTIAL_INPUT, tolerance=50).first_wrong
    assert (wrong.layer.kind, wrong.largest, wrong.summary) == (
        "SPLIT",
        10,
        "WRONG in 2: the right values in another order",
    )


def test_inherited_error_is_not_blamed_on_later_layers():
    model, x = load(small_model()), small_input()
    dumps = faulty_run(model, x)
    dumps[7] = dumps[7] + 1
    verdicts = acl.compare_layers(model, dumps, x).verdicts
    # The reshape after layer 7 no longer follows from layer 7's dump.
    assert [v.layer.index for v in verdicts if v.wrong] == [3, 7, 8]
    assert verdicts[3].diagnosis.causes == ["bias-dropped"] and verdicts[4].drift > 0
    first = acl.compare_layers(model, {1: dumps[1], 4: dumps[4]}, x).first_wrong
    assert (first.layer.index, first.undumped) == (4, [2, 3])


def test_the_full_diagnosis_goes_to_the_worst_layer():
    model, x = load(small_model()), small_input()
    dumps = dict(enumerate(faulty_run(model, x)))
    dumps[0].flat[0] += 1
    dumps[1][0, 1, 0, 0] += 1
    del dumps[2]
    comparison = acl.compare_layers(model, dumps, x)
    assert (comparison.first_wrong.layer.index, comparison.first_wrong.largest) == (0, 1)
    assert comparison.worst_wrong.layer.index == 3 and "Worst: layer 3 (DEPTHWISE_CONV_2D).\ndepthwise" in str(
        comparison
    )
    tolerant = acl.compare_layers(model, dumps, x, tolerance=1)
    assert tolerant.first_wrong.layer.index == 3 and tolerant.verdicts[0].summary == "within the tolerance"


def test_accepted_causes_pass():
    model, x = load(small_model()), small_input()
    dumps = faulty_run(model, x)
    assert not acl.compare_layers(model, dumps, x, accept=["device-division"]).passes
    accepted = acl.compare_layers(model, dumps, x, accept=["bias-dropped"])
    assert accepted.passes and accepted.verdicts[3].summary == "accepted: bias-dropped"


def test_a_float_dump_is_not_rounded_before_it_is_judged():
    model, x = load(small_model()), small_input()
    last = model.run(x)[-1].astype(np.float64)
    assert acl.compare_layers(model, {11: last}, x).passes
    assert not acl.compare_layers(model, {11: last + 1e-4}, x).passes


def test_a_correct_runtime_is_recognised(data_folder):
    require("litert")
    model = acl.load_tflite(data_folder / "pretrainedResnet_quant.tflite")
    x = np.load(data_folder / "pretrainedResnet_quant.neon.npz")["input"]
    dumps = acl.runtime_dumps(model, x, runtime="litert")
    assert acl.compare_layers(model, dumps, x)  # by that runtime's own target
    assert acl.compare_layers(model, [dumps], x, stream=True)
    comparison = acl.compare_layers(model, dumps, x, target="neon")
    assert (comparison.first_wrong.layer.index, comparison.first_wrong.diagnosis.count) == (3, 263)
    assert "litert" in comparison.targets and "neon" not in comparison.targets
    assert not comparison.verdicts[4].wrong and comparison.verdicts[4].drift > 0


def test_two_targets_are_compared_over_many_inputs():
    model, targets = load(small_model()), ("neon", "neon-53")
    xs = np.random.RandomState(0).uniform(-2, 2, (120, 12, 12, 3)).astype(np.float32)
    comparison = acl.compare_targets(model, xs, targets=targets)
    (first,), (second,) = (one_at_a_time(model, [xs], target) for target in targets)
    (change,) = comparison.changes
    assert change.elements == np.count_nonzero(first != second) > 0
    assert change.inputs == np.count_nonzero((first != second).any(axis=1))
    assert change.largest == np.abs(first - second).max()
    assert change.top_class == np.count_nonzero(first.argmax(axis=1) != second.argmax(axis=1))
    runs = [zip(*[model.run(x[None], target=target) for target in targets], strict=True) for x in xs]
    partings = [next((i for i, (a, b) in enumerate(run) if not np.array_equal(a, b)), None) for run in runs]
    assert comparison.partings == {index: partings.count(index) for index in set(partings) - {None}}
    assert comparison.first_parting.kind == "CONV_2D"


def test_every_kind_of_verdict_is_true_only_if_it_passes():
    model, x = load(small_model()), small_input()
    wrong = acl.compare_layers(model, faulty_run(model, x), x)
    assert not wrong and [bool(verdict) for verdict in wrong.verdicts] == [index != 3 for index in range(12)]
    assert acl.compare_layers(model, model.run(x), x)
    moved = acl.compare_layers(model, {1: np.zeros((1, 13, 13, 4), np.int8)}, x).verdicts[0]
    assert moved.judged and not moved.diagnosis
    xs = np.concatenate([small_input(seed) for seed in range(20)])
    assert not acl.compare_targets(model, xs, targets=["neon", "armv7"])
    for inputs, targets in ((xs[:0], ["neon", "armv7"]), (xs, ["neon", "NEON"])):  # these could never fail
        with pytest.raises(acl.BadValueError):
            acl.compare_targets(model, inputs, targets=targets)


def test_a_misnamed_or_misshapen_dump_is_no_pass_and_hides_no_other():
    model, x = load(small_model()), small_input()
    outputs = model.run(x)
    named = {model.layers[0].output.name: outputs[0]}
    assert acl.compare_layers(model, named, x)
    comparison = acl.compare_layers(model, named | {"conv": outputs[2], 3: [1, 2]}, x, allow_unjudged=True)
    assert not comparison and comparison.unrecognised == ["conv"] and comparison.verdicts[0].passes
    assert "shape is (2,)" in comparison.not_judged[0].summary


def test_a_tolerance_cannot_swallow_a_float_layer():
    graph = Graph()
    model = load(graph.finish(graph.operator("LOGISTIC", [graph.input((1, 4), "f4")], (1, 4), "f4")))
    x = np.float32([[-1, 0, 1, 2]])
    right = 1 / (1 + np.exp(-x.astype(np.float64)))
    assert acl.compare_layers(model, [right], x, tolerance=1)
    assert not acl.compare_layers(model, [right * 0.999], x, tolerance=1)


def test_numbers_are_tensor_names_if_more_of_them_fit_that_way():
    layers = load(small_model()).layers
    layers = [replace(layer, outputs=(layer.output._replace(name=f"{layer.index + 5}"),)) for layer in layers]
    for names, indices in ((["5", "16"], [0, 11]), (["0", "5"], [0, 5])):
        assert list(sort_by_layer(layers, [NamedDump(name, name, None) for name in names]).by_layer) == indices


def test_two_targets_part_in_the_first_frame_in_which_a_layer_differs():
    model, targets = load(small_model()), ("neon", "litert")
    xs = np.concatenate([small_input(seed) for seed in range(40)])
    runs = [zip(*[model.run(x[None], target=target) for target in targets], strict=True) for x in xs]
    places = [(n, i) for n, run in enumerate(runs) for i, (a, b) in enumerate(run) if not np.array_equal(a, b)]
    comparison = acl.compare_targets(model, xs, targets=targets, stream=True)
    assert (comparison.first_frame, comparison.first_parting.index) == min(places)
