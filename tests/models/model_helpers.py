"""What the tests of models share."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends import runtimes

Q = acl.Quant("QASYMM8_SIGNED", 0.1, -3)


def load(content, shapes=None):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "model.tflite").write_bytes(content)
        return acl.load_tflite(Path(folder) / "model.tflite", shapes)


def require(runtime):
    pytest.importorskip(
        "tflite_micro" if runtime == "tflite-micro" else "ai_edge_litert", reason="needs the peers extra"
    )


def real_outputs(content, inputs, runtime="litert"):
    require(runtime)
    return runtimes.run(content, inputs, runtime)


def arrays(output):
    """A layer's output or outputs, as a list of arrays."""
    return [np.asarray(part) for part in (output if isinstance(output, tuple) else [output])]


def assert_same(ours, theirs, label=""):
    for own, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(np.asarray(own), other, label, strict=True)


def one_at_a_time(model, stacks, target):
    """What `predict` must give, from `run`."""
    results = []
    for inputs in zip(*stacks, strict=True):
        inputs = [x.reshape(info.shape) for x, info in zip(inputs, model.inputs, strict=True)]
        outputs = zip(model.layers, model.run(*inputs, target=target), strict=True)
        values = {i.number: a for layer, own in outputs for i, a in zip(layer.outputs, arrays(own), strict=True)}
        results.append([values[info.number].reshape(info.shape_in_batch) for info in model.outputs])
    return [np.stack(column) for column in zip(*results, strict=True)]


def assert_layer_as_runtime(model, inputs, theirs, target, label):
    """Check a model of one layer. Floats that a runtime may round in its own way need only be near."""
    (layer,) = model.layers
    has_slack = layer.operator or getattr(layer.work, "bound", None)
    for own, other in zip(arrays(model.run(*inputs, target=target)[0]), theirs, strict=True):
        slack = 1e-4 if own.dtype.kind == "f" and has_slack else 0
        np.testing.assert_allclose(own, other, slack, slack, err_msg=label, strict=True)
    if not layer.operator:
        assert acl.compare_layers(model, {0: tuple(theirs)}, *inputs, target=target).passes, label
