"""Whole ONNX models, beside onnx.reference: those in ACL_REF_TEST_DATA, and two that ONNX Runtime quantizes here."""

import logging
import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from report import heading, row
from timing import medians

import acl_ref as acl
from acl_ref.models.sample import random_inputs

sys.path.append(str(Path(__file__).parent.parent))
from tests.models.onnx_graphs import mobilenet_v2, quantized_network, resnet18

MANY = 16
OPSET = 21  # onnx.reference has no DequantizeLinear for the older ones


def _paths():
    yield from sorted(Path(os.environ.get("ACL_REF_TEST_DATA", ".")).rglob("*.onnx"))
    logging.disable(logging.WARNING)  # the quantizer's advice
    with TemporaryDirectory() as folder:
        for network in (resnet18, mobilenet_v2):
            yield quantized_network(network, Path(folder) / f"{network.__name__}.onnx", 224, "QDQ", "int8", True)


def onnx_models(only):
    """Whole ONNX models: onnx.reference's ms for each input, and how many times faster `predict` is."""
    heading("Model", "onnx.reference", "One input", f"{MANY} inputs")
    for path in _paths():
        if only not in path.name:
            continue
        model = acl.load_onnx(path)
        (x,) = random_inputs(model)
        try:
            reference = ReferenceEvaluator(onnx.version_converter.convert_version(onnx.load(path), OPSET))
        except (NotImplementedError, RuntimeError) as refusal:
            print(f"Left out {path.name}: {str(refusal)[:80]}", file=sys.stderr)
            continue
        contenders = {
            "theirs": partial(reference.run, None, {model.inputs[0].name: x}),
            "one": partial(model.predict, x),
            "many": partial(model.predict, np.concatenate([x] * MANY)),
        }
        seconds = medians(contenders, rounds=5)
        theirs = seconds["theirs"]
        row(path.stem, 1e3 * theirs, theirs / seconds["one"], theirs / seconds["many"] * MANY)
