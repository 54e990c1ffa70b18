"""Whole models from the folder in ACL_REF_TEST_DATA, beside LiteRT's reference kernels."""

import os
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from report import geometric_mean, heading, row
from timing import medians

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph

SECONDS_FOR_MANY = 1.0  # of LiteRT's time, which decides how many inputs "many" are


def _random_stack(info, count):
    limits = np.iinfo(info.dtype) if info.dtype.kind != "f" else None
    shape, rng = (count, *info.shape[1:]), np.random.default_rng(0)
    return rng.integers(limits.min, limits.max, shape, info.dtype) if limits else rng.random(shape, info.dtype)


def _on_litert(path):
    """A function from a stack of inputs to the stack of first outputs."""
    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF, num_threads=1)
    interpreter.allocate_tensors()
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def one(x):
        interpreter.set_tensor(source, x[None])
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return lambda xs: np.stack([one(x) for x in xs])


def _tiny_dense_model(folder):
    """Three fully connected layers, 1 to 16 to 16 to 1, like TFLite Micro's sine example."""
    graph, rng, quant = Graph(), np.random.default_rng(0), acl.Quant("QASYMM8_SIGNED", 0.05, -3)
    x = graph.input((1, 1), quant)
    for inputs, outputs in pairwise((1, 16, 16, 1)):
        weights = acl.QTensor(rng.integers(-127, 128, (outputs, inputs)), acl.Quant("QASYMM8_SIGNED", 0.004))
        bias = graph.constant(rng.integers(-999, 999, outputs, np.int32), 0.05 * 0.004)
        x = graph.operator("FULLY_CONNECTED", [x, graph.constant(weights), bias], (1, outputs), quant)
    path = Path(folder) / "tiny_fully_connected.tflite"
    path.write_bytes(graph.finish(x))
    return path


def _paths():
    yield from sorted(Path(os.environ.get("ACL_REF_TEST_DATA", ".")).rglob("*.tflite"))
    with TemporaryDirectory() as folder:
        yield _tiny_dense_model(folder)


def _times(path, target):
    """Whether it is a CNN; how many inputs "many" are; and three pairs of (ours, LiteRT's) seconds for each input.

    They are for one input soon after loading, for one input once the shortcuts are made, and for many.
    """
    model, theirs = acl.load_tflite(path), _on_litert(path)
    ours, one = partial(model.predict, target=target), _random_stack(model.inputs[0], 1)

    def beside(xs, rounds):
        seconds = medians({"ours": partial(ours, xs), "theirs": partial(theirs, xs)}, rounds=rounds)
        return seconds["ours"] / len(xs), seconds["theirs"] / len(xs)

    early = beside(one, rounds=5)
    many = _random_stack(model.inputs[0], int(np.clip(SECONDS_FOR_MANY / early[1], 32, 20_000)))
    stacked = beside(many, rounds=3)
    is_cnn = sum(layer.kind.endswith("CONV_2D") for layer in model.layers) > 1
    return is_cnn, len(many), early, beside(one, rounds=15), stacked


def models(only, target="litert"):
    """Whole models: LiteRT's ms for each input, and how many times faster acl_ref is."""
    heading("Model", "LiteRT", "One input, early", "One input, later", "Many inputs", "How many")
    of_cnns = []
    for path in _paths():
        if only not in path.name:
            continue
        try:
            is_cnn, count, *pairs = _times(path, target)
        except (ValueError, RuntimeError) as refusal:
            print(f"Left out {path.name}: {str(refusal).splitlines()[0][:80]}", file=sys.stderr)
            continue
        ratios = [theirs / ours for ours, theirs in pairs]
        of_cnns += [ratios] * is_cnn
        row(path.stem, 1e3 * pairs[-1][1], *ratios, count)
    row(f"Geometric mean of {len(of_cnns)} CNNs", "", *map(geometric_mean, zip(*of_cnns, strict=True)), "")
