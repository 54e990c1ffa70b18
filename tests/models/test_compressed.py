"""int4 weights and sparse tensors."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends.tflite_writer import SAME, Graph
from acl_ref.models.sample import random_inputs
from acl_ref.models.tflite_format.compressed import unpacked_int4
from tests.backends.cmsis_cases import layer_call, stored_cases

from .model_helpers import Q, assert_same, load, real_outputs

INT4 = 17  # as the schema numbers it


def int4_constant(graph, values, quant):
    nibbles = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.uint8) & 15
    return graph.tensor(values.shape, quant, data=nibbles[::2] | nibbles[1::2] << 4, Type=INT4)


@pytest.mark.parametrize(("runtime", "per_channel"), [("litert", False), ("litert", True), ("tflite-micro", True)])
@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [("CONV_2D", (5, 3, 3, 5), 0), ("DEPTHWISE_CONV_2D", (1, 3, 3, 5), 3), ("FULLY_CONNECTED", (5, 5), 0)],
)
def test_int4_weights_give_what_the_runtime_gives(name, shape, axis, runtime, per_channel):
    graph, rng = Graph(), np.random.default_rng(0)
    per_channel &= (name, runtime) != ("FULLY_CONNECTED", "tflite-micro")  # which refuses that
    scale = rng.uniform(0.01, 0.03, 5) if per_channel else 0.02
    quant = acl.Quant("QSYMM8_PER_CHANNEL", scale, axis=axis) if per_channel else acl.Quant("QASYMM8_SIGNED", scale)
    weights = int4_constant(graph, rng.integers(-8, 8, shape), quant)
    inputs = [graph.input((1, 30, 30, 5), Q), weights, graph.constant(np.int32([9, -70, 0, 55, 3]), Q.scale * scale)]
    options = {"KeepNumDims": True} if len(shape) == 2 else {"StrideH": 1, "StrideW": 1, "Padding": SAME}
    options |= {"DepthMultiplier": 1} if axis else {}
    model = load(content := graph.finish(graph.operator(name, inputs, (1, 30, 30, 5), Q, **options)))
    x = random_inputs(model)
    assert_same(model.run(*x, target=runtime), real_outputs(content, x, runtime))


@pytest.mark.parametrize(("layer", "count"), [("conv", 26), ("depthwise", 10), ("fc", 5)])
def test_int4_weights_give_what_cmsis_nn_expects(data_folder, layer, count):
    cases = {name: case for name, case in stored_cases(data_folder, layer).items() if "int4" in name}
    cases.pop("fully_connected_int4_6", None)  # whose output has the zero point 128, which no int8 tensor can have
    for name, (meta, arrays) in cases.items():
        assert_same([layer_call(layer, meta, arrays, unpacked_int4).output().ravel()], [arrays["output"]], name)
    assert len(cases) == count


def _indices(graph, field, values):
    table = graph.table("Uint8Vector", Values=np.uint8(values))
    return {field: table, f"{field}Type": 3}


def sparse_model(block):
    """A fully connected layer with sparse weights, and those weights."""
    graph, width = Graph(), block or 1
    dense = np.float16([[0, 0, 1, 2, 0, 0], [0] * 6, [3, 4, 0, 0, 5, 6]])
    blocks = dense.reshape(3, -1, width)
    is_stored = blocks.any(axis=2)
    segments = _indices(graph, "ArraySegments", [0, *is_stored.sum(axis=1).cumsum()])
    columns = _indices(graph, "ArrayIndices", is_stored.nonzero()[1])
    levels = [
        graph.table("DimensionMetadata", DenseSize=3),
        graph.table("DimensionMetadata", Format=1, **segments, **columns),
    ]
    levels += [graph.table("DimensionMetadata", DenseSize=block)] if block else []
    order = {"TraversalOrder": [*range(len(levels))], "BlockMap": [1] if block else None}
    sparsity = graph.table("SparsityParameters", DimMetadata=graph.vector(levels), **order)
    sparse = graph.tensor(dense.shape, "f2", data=blocks[is_stored], Sparsity=sparsity)
    weights = graph.operator("DEQUANTIZE", [graph.operator("DENSIFY", [sparse], dense.shape, "f2")], dense.shape, "f4")
    content = graph.finish(graph.operator("FULLY_CONNECTED", [graph.input((6, 6), "f4"), weights, -1], (6, 3), "f4"))
    return content, dense


@pytest.mark.parametrize("block", [None, 2])
def test_a_sparse_tensor_is_densified_as_litert_does(block):
    content, dense = sparse_model(block)
    x = np.eye(6, dtype=np.float32)
    assert_same(load(content).run(x)[-1:] * 2, [dense.T.astype("f4"), *real_outputs(content, [x])])
