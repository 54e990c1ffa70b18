"""Comparing a loaded ONNX model with what ONNX Runtime makes of the same file."""

from collections import Counter

import onnx
import onnxruntime

import acl_ref as acl
from acl_ref.backends.onnx_sessions import optimized
from acl_ref.models.sample import random_inputs

PAIR_SATURATION = "onnxruntime-defect-60-pair-saturation"


def integer_kinds(kinds):
    return Counter(kind for kind in kinds if kind.startswith(("QLinear", "QGemm", "MatMulInteger")))


def runtime_integer_kinds(model):
    """How many integer layers of each kind the runtime makes of a model's file."""
    return integer_kinds(node.op_type for node in onnx.load_from_string(optimized(model.content)).graph.node)


def runtime_outputs(model, inputs):
    """The outputs of the untouched file, in a session as a user would make it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    session = onnxruntime.InferenceSession(model.content, options)
    return session.run(None, {info.name: x for info, x in zip(model.inputs, inputs, strict=True)})


def assert_layers_match(model, seed=0, accept=()):
    """Judge the runtime's output of every layer. Returns the inputs, and the comparison."""
    assert not [(layer.kind, layer.work.reason) for layer in model.unsupported]
    inputs = random_inputs(model, seed)
    dumps = acl.runtime_dumps(model, *inputs, runtime="onnxruntime")
    comparison = acl.compare_layers(model, dumps, *inputs, accept=accept)
    assert comparison.passes, str(comparison)
    assert len(comparison.verdicts) == len(model.layers)
    return inputs, comparison
