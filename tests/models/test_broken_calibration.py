"""At the absurd scales of a broken calibration, a model's layer gives what the runtime gives."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph
from acl_ref.models.sample import random_inputs

from .model_helpers import assert_same, load, real_outputs

INT8, INT16, MICRO = "QASYMM8_SIGNED", "QSYMM16", "tflite-micro"
HUGE, TINY, SHAPE = (1.33e36, 5.2e33, 1e25), (1.1e-35, 3e-22), (3, 165)
FIXED_OUTPUTS = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}
OPTIONS = {"SOFTMAX": {"Beta": 1.0}, "LEAKY_RELU": {"Alpha": 0.1}}
ANY_SCALES = [pair for scale in (*HUGE, *TINY) for pair in ((scale, 0.05), (scale, scale), (0.05, scale))]


def quant(kind, scale):
    return acl.Quant(kind, scale, 0 if kind == INT16 else acl.DataType(kind).min + 121)


def assert_as_runtime(graph, outputs, runtime):
    model = load(content := graph.finish(*outputs))
    inputs = random_inputs(model)
    assert model.broken_calibration
    assert_same(model.run(*inputs, target=runtime), real_outputs(content, inputs, runtime))


@pytest.mark.parametrize("runtime", ["litert", MICRO])
@pytest.mark.parametrize("kind", [INT8, INT16])
@pytest.mark.parametrize("name", FIXED_OUTPUTS)
def test_functions_with_a_fixed_output_scale(name, kind, runtime):
    graph, out = Graph(), acl.Quant(kind, *FIXED_OUTPUTS[name]) if kind == INT8 else acl.Quant(kind, 2**-15)
    scales = HUGE if (name, kind) == ("SOFTMAX", INT8) else HUGE + TINY  # the runtimes abort on the others
    inputs = [graph.input(SHAPE, quant(kind, scale)) for scale in scales]
    assert_as_runtime(graph, [graph.operator(name, [x], SHAPE, out, **OPTIONS.get(name, {})) for x in inputs], runtime)


@pytest.mark.parametrize("runtime", ["litert", MICRO])
@pytest.mark.parametrize("kind", [INT8, INT16])
@pytest.mark.parametrize("name", ["RELU", "RELU6", "LEAKY_RELU", "ABS", "FULLY_CONNECTED"])
def test_layers_that_rescale(name, kind, runtime):
    graph, outputs = Graph(), []
    weights = acl.QTensor(np.eye(SHAPE[1], dtype=int) * 77, acl.Quant(INT8, 0.004))
    constants = [graph.constant(weights), -1] if name == "FULLY_CONNECTED" else []
    for source, out in ANY_SCALES:
        inputs = [graph.input(SHAPE, quant(kind, source)), *constants]
        outputs.append(graph.operator(name, inputs, SHAPE, quant(kind, out), **OPTIONS.get(name, {})))
    assert_as_runtime(graph, outputs, runtime)


@pytest.mark.parametrize("runtime", ["litert", MICRO])
def test_hard_swish_and_quantize(runtime):
    graph, outputs = Graph(), []
    for element in (quant(INT8, scale) for scale in HUGE + TINY):
        outputs.append(graph.operator("HARD_SWISH", [graph.input(SHAPE, element)], SHAPE, element))
        outputs.append(graph.operator("QUANTIZE", [graph.constant(np.float32([-2, 0, 3]))], (3,), element))
    assert_as_runtime(graph, outputs, runtime)


@pytest.mark.parametrize("second_shape", [SHAPE, SHAPE[1:]])
@pytest.mark.parametrize("kind", ["QASYMM8", INT8, INT16])
def test_a_subtraction_that_only_litert_runs(kind, second_shape):
    graph, outputs = Graph(), []
    for source, out in ANY_SCALES:
        inputs = [graph.input(SHAPE, quant(kind, source)), graph.input(second_shape, quant(kind, 0.02))]
        outputs.append(graph.operator("SUB", inputs, SHAPE, quant(kind, out), PotScaleInt16=False))
    assert_as_runtime(graph, outputs, "litert")
