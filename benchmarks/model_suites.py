"""Whole models from the folder in ACL_REF_TEST_DATA, each beside its runtime's reference implementation."""

import math
import os
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx.reference import ReferenceEvaluator
from report import geometric_mean, heading, row
from timing import medians

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph
from acl_ref.models.sample import random_inputs

SECONDS_FOR_MANY = 1.0  # of LiteRT's time, which decides how many inputs "many" are
FRAMES = 1000  # of a recording


def _random_stack(info, count):
    """So many random values of a model's input, each in the input's own shape."""
    limits = np.iinfo(info.dtype) if info.dtype.kind != "f" else None
    shape, rng = (count, *info.shape), np.random.default_rng(0)
    return rng.integers(limits.min, limits.max, shape, info.dtype) if limits else rng.random(shape, info.dtype)


def _files(pattern, only):
    return [path for path in sorted(Path(os.environ.get("ACL_REF_TEST_DATA", ".")).rglob(pattern)) if only in path.name]


def _leave_out(path, refusal):
    print(f"Left out {path.name}: {str(refusal).splitlines()[0][:80]}", file=sys.stderr)


def _on_litert(path):
    """A function from a stack of inputs to the list of first outputs."""
    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF, num_threads=1)
    interpreter.allocate_tensors()
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def one(x):
        interpreter.set_tensor(source, x)
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return lambda xs: [one(x) for x in xs]


def _on_tflite_micro(path):
    """A function from consecutive frames to the list of first outputs."""
    from tflite_micro.python.tflite_micro import runtime  # its wheel exists only for Linux on x86-64

    interpreter = runtime.Interpreter.from_file(str(path), arena_size=1 << 24)

    def one(x):
        interpreter.set_input(x, 0)
        interpreter.invoke()
        return interpreter.get_output(0)

    return lambda xs: [one(x) for x in xs]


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


def _beside(ours, theirs, xs, rounds, most_for_them=None):
    """Our seconds for each input of a stack, and theirs. They take inputs one by one, so a few may stand for all."""
    theirs_xs = xs[:most_for_them]
    seconds = medians({"ours": partial(ours, xs), "theirs": partial(theirs, theirs_xs)}, rounds=rounds)
    return seconds["ours"] / len(xs), seconds["theirs"] / len(theirs_xs)


def _times(model, path):
    """How many inputs "many" are, and three pairs of (our, LiteRT's) seconds for each input.

    The pairs are for one input soon after loading, for one input once the shortcuts are made, and for many.
    """
    beside = partial(_beside, partial(model.predict, target="litert"), _on_litert(path))
    one = _random_stack(model.inputs[0], 1)
    early = beside(one, rounds=5)
    many = _random_stack(model.inputs[0], int(np.clip(SECONDS_FOR_MANY / early[1], 32, 20_000)))
    stacked = beside(many, rounds=3, most_for_them=math.ceil(SECONDS_FOR_MANY / early[1]))
    return len(many), early, beside(one, rounds=15), stacked


def models(only):
    """Whole .tflite models without state: LiteRT's ms for each input, and how many times faster acl_ref is."""
    heading("Model", "LiteRT", "One input, early", "One input, warm", "Many inputs", "How many")
    of_cnns = []
    with TemporaryDirectory() as folder:
        tiny = _tiny_dense_model(folder)
        for path in _files("*.tflite", only) + [tiny] * (only in tiny.name):
            try:
                if (model := acl.load_tflite(path)).state:
                    continue
                count, *pairs = _times(model, path)
            except (ValueError, TypeError, RuntimeError) as refusal:
                _leave_out(path, refusal)
                continue
            ratios = [theirs / ours for ours, theirs in pairs]
            if sum(layer.kind.endswith("CONV_2D") for layer in model.layers) > 1:
                of_cnns.append(ratios)
            row(path.stem, 1e3 * pairs[-1][1], *ratios, count)
    row(f"Geometric mean of {len(of_cnns)} CNNs", "", *map(geometric_mean, zip(*of_cnns, strict=True)), "")


def streams(only):
    """Models with state: TFLite Micro's microseconds for each frame, and how many times faster acl_ref is."""
    heading("Model", "TFLite Micro", "A whole recording", "Frame by frame")
    ratios = []
    for path in _files("*.tflite", only):
        try:
            if not (model := acl.load_tflite(path)).state:
                continue
            stream, theirs = model.stream(target="tflite-micro"), _on_tflite_micro(path)
            frames = _random_stack(model.inputs[0], FRAMES)
            whole = _beside(stream.predict, theirs, frames, rounds=3)
            singly = _beside(lambda xs, stream=stream: [stream.run(x) for x in xs], theirs, frames[:50], rounds=3)
        except (ValueError, TypeError, RuntimeError) as refusal:
            _leave_out(path, refusal)
            continue
        ratios.append([theirs / ours for ours, theirs in (whole, singly)])
        row(path.stem, 1e6 * whole[1], *ratios[-1])
    row("Geometric mean", "", *map(geometric_mean, zip(*ratios, strict=True)))


def onnx_models(only):
    """Whole .onnx models, on one input: onnx.reference's ms, and how many times faster acl_ref is once warm."""
    heading("Model", "onnx.reference", "Ratio")
    ratios = []
    for path in _files("*.onnx", only):
        try:
            model = acl.load_onnx(path)
            inputs = random_inputs(model)
            feeds = {info.name: x for info, x in zip(model.inputs, inputs, strict=True)}
            # The reference implements the quantized operators only from version 19 of the operator set.
            evaluator = ReferenceEvaluator(onnx.version_converter.convert_version(onnx.load(path), 21))
            for _ in range(10):
                model.predict(*inputs)
            seconds = medians(
                {"ours": partial(model.predict, *inputs), "theirs": partial(evaluator.run, None, feeds)}, 5
            )
        except (ValueError, TypeError, RuntimeError) as refusal:
            _leave_out(path, refusal)
            continue
        ratios.append(seconds["theirs"] / seconds["ours"])
        row(path.stem, 1e3 * seconds["theirs"], ratios[-1])
    row("Geometric mean", "", geometric_mean(ratios))
