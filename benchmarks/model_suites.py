"""Whole models from the folder in ACL_REF_TEST_DATA, beside LiteRT's reference kernels."""

import os
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from report import geometric_mean, heading, row
from timing import medians

import acl_ref as acl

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


def _times(path, target):
    """The count of many inputs, and (ours, LiteRT's) seconds for each input, on one and on many."""
    model, theirs = acl.load_tflite(path), _on_litert(path)
    one = _random_stack(model.inputs[0], 1)
    single = medians({"ours": lambda: model.predict(one, target=target), "theirs": lambda: theirs(one)}, rounds=15)
    many = _random_stack(model.inputs[0], int(np.clip(SECONDS_FOR_MANY / single["theirs"], 16, 20_000)))
    stacked = medians({"ours": lambda: model.predict(many, target=target), "theirs": lambda: theirs(many)}, rounds=3)
    is_cnn = sum(layer.kind.endswith("CONV_2D") for layer in model.layers) > 1
    return is_cnn, len(many), tuple(single.values()), tuple(seconds / len(many) for seconds in stacked.values())


def models(only, target="litert"):
    """Whole models, in ms for each input."""
    heading("Model", "LiteRT", "One input", "Ratio", "Inputs", "Many", "Ratio")
    ratios = []
    for path in sorted(Path(os.environ.get("ACL_REF_TEST_DATA", ".")).rglob("*.tflite")):
        if only not in path.name:
            continue
        try:
            is_cnn, count, single, stacked = _times(path, target)
        except (ValueError, RuntimeError) as refusal:
            print(f"Left out {path.name}: {str(refusal).splitlines()[0][:80]}", file=sys.stderr)
            continue
        for_one, for_many = single[1] / single[0], stacked[1] / stacked[0]
        ratios += [(for_one, for_many)] * is_cnn
        row(path.stem, 1e3 * stacked[1], 1e3 * single[0], for_one, count, 1e3 * stacked[0], for_many)
    for_one, for_many = (geometric_mean(pair[i] for pair in ratios) for i in (0, 1))
    row(f"Geometric mean of {len(ratios)} CNNs", "", "", for_one, "", "", for_many)
