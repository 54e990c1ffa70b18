"""Models with state, over consecutive frames, against the real runtimes."""

from functools import partial

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends import runtimes
from acl_ref.backends.tflite_writer import Graph
from acl_ref.models import groups
from acl_ref.models.sample import random_inputs
from acl_ref.targets import target_named

from .model_helpers import Q, arrays, assert_same, load, one_at_a_time, require
from .stateful_models import INT8, INT16, handle, lstm, svdf, two_variables

MICRO = "tflite-micro"
LSTM_OPTIONS = ("cifg", "peephole", "projection", "layer_norm")
STATEFUL = {
    "lstm": (lstm, ["litert", MICRO]),
    "int16 lstm": (partial(lstm, kind=INT16), [MICRO]),
    **{option: (partial(lstm, **{option: True}), ["litert"]) for option in LSTM_OPTIONS},
    "every option": (partial(lstm, **dict.fromkeys(LSTM_OPTIONS, True)), ["litert"]),
    "svdf": (partial(svdf, memory_kind=INT16), ["litert", MICRO]),
    "int8 svdf": (partial(svdf, memory_kind=INT8), [MICRO]),
    "variables": (two_variables, ["litert", MICRO]),
}
CASES = [
    pytest.param(make, runtime, id=f"{name}-{runtime}") for name, (make, own) in STATEFUL.items() for runtime in own
]


def frames_for(model, count):
    return np.stack([random_inputs(model, seed)[0] for seed in range(count)])


@pytest.mark.parametrize("seeds", [pytest.param([4, 5], id="few"), pytest.param(range(20), marks=pytest.mark.live)])
@pytest.mark.parametrize(("make", "runtime"), CASES)
def test_a_stream_gives_what_the_runtime_gives(make, runtime, seeds):
    require(runtime)
    for seed in seeds:
        model = load(content := make(seed))
        frames = frames_for(model, 12)
        theirs = map(np.stack, zip(*runtimes.run_frames(content, frames[:, np.newaxis], runtime), strict=True))
        for own, other in zip(model.predict(frames, target=runtime, stream=True), theirs, strict=True):
            assert_same([np.asarray(own).reshape(other.shape)], [other], f"seed {seed}")


@pytest.mark.parametrize(("make", "runtime"), CASES)
def test_every_layer_of_every_frame_equals_the_runtime_s(make, runtime):
    require(runtime)
    model = load(make(1))
    frames, stream = frames_for(model, 4), model.stream(target=runtime)
    for frame, dumps in zip(frames, acl.runtime_dumps(model, frames, runtime=runtime, stream=True), strict=True):
        outputs = stream.run(frame)
        assert [index for index, output in enumerate(outputs) if arrays(output)] == list(dumps)
        assert_same([outputs[index] for index in dumps], dumps.values())


def test_an_svdf_multiplies_its_scales_as_the_installed_runtime_does():
    """That shows only in the 16-bit state, and there only rarely."""
    require("litert")
    model = load(content := svdf(1019, INT16))
    frames, differs_on_the_older = frames_for(model, 8), False
    theirs = runtimes.run_frames(content, frames[:, np.newaxis], "litert", [model.state[0].start.number])
    streams = [model.stream(target=target) for target in ("litert", "litert-2.3")]
    for frame, (state,) in zip(frames, theirs, strict=True):
        latest, older = ({part.name: part.output for part in s.parts(0, frame)}["memory"].data for s in streams)
        assert_same([latest.reshape(state.shape)], [state])
        differs_on_the_older |= not np.array_equal(latest, older)
        for stream in streams:
            stream.run(frame)
    assert differs_on_the_older


@pytest.mark.parametrize("make", [partial(lstm, 4), partial(two_variables, 4), partial(svdf, 1019, INT16)])
def test_without_a_stream_every_input_starts_from_the_initial_state(make):
    model = load(make())
    frames = frames_for(model, 5)
    apart = model.predict(frames, target="litert")
    assert_same(apart, one_at_a_time(model, [frames], "litert"))
    assert not np.array_equal(apart[0], model.predict(frames, target="litert", stream=True)[0])


def test_a_stream_carries_on_across_calls_and_groups_until_it_is_reset(monkeypatch):
    model = load(two_variables(3))
    frames, stream = frames_for(model, 9), model.stream(target="litert")
    whole = [np.asarray(output) for output in model.predict(frames, target="litert", stream=True)]
    monkeypatch.setattr(groups, "largest_group", lambda size: 2)
    assert_same(stream.predict(frames[:3]), [output[:3] for output in whole])
    for output in stream.run(frames[3]):
        for array in arrays(output):
            array[...] = 0  # which must not reach the state
    with pytest.raises(acl.BadValueError, match="shape"):
        stream.run(frames)
    stream.calls(frames[0])
    assert_same(stream.predict(frames[4:]), [output[4:] for output in whole])
    stream.reset()
    assert_same(stream.predict(frames), whole)
    assert [len(output) for output in stream.predict(frames[:0])] == [0, 0]


@pytest.mark.parametrize("target", ["litert", MICRO])
def test_the_gates_of_an_lstm_can_be_diagnosed(target):
    model = load(lstm(4))
    (x,), (layer,) = random_inputs(model), model.layers
    parts = model.parts(0, x, target=target)
    hidden = np.stack([part.output for part in parts if part.name == "hidden state"], layer.work.time_axis)
    assert_same([hidden], [np.asarray(model.run(x, target=target)[0])])
    gate = next(part for part in parts if (part.name, part.time_step) == ("forget gate from input", 1))
    assert acl.diagnose(gate.output, gate.call).matches
    assert acl.diagnose(gate.call.replace(bias=0 * gate.call["bias"]).output(), gate.call).causes[0] == "bias-dropped"


@pytest.mark.parametrize("target", ["litert", MICRO])
def test_the_functions_and_the_cell_update_of_an_lstm_are_calls(target):
    model = load(lstm(4))
    parts = {part.name: part for part in model.parts(0, *random_inputs(model), target=target)}
    gates = [f"{name} gate" for name in ("input", "forget", "cell", "output")]
    for name in (*gates, "kept cell state", "cell update", "cell state", "tanh of cell state", "hidden state"):
        call, output = parts[name].call, np.asarray(parts[name].output)
        assert acl.diagnose(output, call).matches
        assert not acl.diagnose(output ^ 16, call).passes
        assert str(acl.explain(call))


@pytest.mark.parametrize(
    ("function", "real"), [("lstm_logistic", lambda x: 1 / (1 + np.exp(-x))), ("lstm_tanh", np.tanh)]
)
def test_the_functions_of_litert_s_lstm_are_near_the_real_ones(function, real):
    stored = np.arange(-(2**15), 2**15)
    result = acl.activation(acl.QTensor(stored, acl.Quant(INT16, 2**-12)), function, target="litert")
    assert np.abs(result.data - real(stored / 2**12) * 2**15).max() < 13
    with pytest.raises(acl.BadValueError, match="a power of two"):
        acl.activation(acl.QTensor(stored, acl.Quant(INT16, 0.001)), function, target="litert")


@pytest.mark.parametrize(
    ("content", "target", "named"),
    [
        (partial(lstm, 0), "neon", "it runs on litert and tflite-micro"),
        (partial(lstm, 0, kind=INT16), "litert", "only TFLite Micro takes"),
        *[(partial(lstm, 0, **{option: True}), MICRO, "TFLite Micro does not have") for option in LSTM_OPTIONS],
    ],
)
def test_an_lstm_is_refused_where_the_runtime_lacks_it(content, target, named):
    with pytest.raises(acl.BadFileError, match=named):
        load(content()).stream(target=target)


def test_only_a_recurrent_layer_has_parts():
    model = load(two_variables(0))
    with pytest.raises(acl.BadValueError, match="index is 3, but must be that of a recurrent layer"):
        model.parts(3, *random_inputs(model))


def test_a_variable_is_not_read_before_it_has_a_value_or_after_an_unknown_layer_had_it():
    graph = Graph()
    x, variable = graph.input((2,), Q), handle(graph, "v")
    graph.operator("READ_VARIABLE", [variable], (2,), Q)
    graph.connect("ASSIGN_VARIABLE", [variable, x], [])
    graph.operator("READ_VARIABLE", [variable], (2,), Q)
    graph.connect("CUSTOM", [variable], [], code={"CustomCode": "Mine"})
    model = load(graph.finish(graph.operator("READ_VARIABLE", [variable], (2,), Q)))
    assert [output is not None for output in model.run_partly([1, 2])] == [True, False, True, True, False, False]
    assert "has not been given a value" in model.layers[1].work.reason


def test_a_graph_cannot_call_itself():
    graph = Graph()
    graph.connect("CALL_ONCE", [], [], InitSubgraphIndex=1)
    graph.connect("CALL_ONCE", [], [], InitSubgraphIndex=graph.finish_other_graph())
    assert "called from within itself" in load(graph.finish(graph.input((2,), Q))).layers[0].work.reason


@pytest.mark.parametrize("target", ["litert-2.3", "tflite-micro-2026.09", "tflite-micro-single"])
@pytest.mark.parametrize("make", [lstm, partial(svdf, memory_kind=INT16)])
def test_another_build_of_a_runtime_stays_within_a_step_of_its_parent(make, target):
    model = load(make(1))
    ours, parents = (
        model.run(*random_inputs(model), target=name)[0] for name in (target, target_named(target).parent.name)
    )
    assert np.abs(ours.data.astype(int) - parents.data).max() <= 1
