"""The runtimes' defects in multiply, subtract, concatenate and mean, each with the call that its advice leads to."""

from typing import NamedTuple

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant

UINT8, INT8, INT16 = "QASYMM8", "QASYMM8_SIGNED", "QSYMM16"
ON_NEON = ("neon", "neon-53", "armv7")


def tensor(values, scale=1.0, offset=0, data_type=UINT8):
    return QTensor(values, Quant(data_type, scale, offset))


class Defect(NamedTuple):
    name: str
    targets: tuple
    call: Call
    right: list
    theirs: list
    advised: Call
    advised_result: list | None = None  # if it is not `right`


HALVES, TWOS = Quant(UINT8, 0.5), Quant(UINT8, 2)
BATCH, SIGNED_ROW = tensor(np.full((1, 1, 1, 32), 8)), tensor([[-8]], data_type=INT8)
BRIGHT = np.full((300, 300), 32000)

DEFECTS = [
    Defect(
        "acl-defect-33-mean-saturates",
        ON_NEON,
        Call("mean", tensor([[200, 200], [0, 0]]), (0, 1), quant=HALVES),
        [200],
        [128],
        Call("mean", tensor([200, 200, 0, 0]), 0, quant=HALVES),
    ),
    Defect(
        "acl-defect-34-concatenate-batch-lanes",
        ON_NEON,
        Call("concatenate", [BATCH, BATCH], 0, quant=TWOS),
        [4] * 64,
        ([4] * 16 + [0] * 16) * 2,
        Call("concatenate", [tensor(BATCH.data[0])] * 2, 0, quant=TWOS),
    ),
    Defect(
        "acl-defect-35-multiply-wraps",
        ON_NEON,
        Call("multiply", tensor([127, 0] * 8, 1, -128, INT8), tensor([-128], 1, 127, INT8), quant=Quant(INT8, 8, -128)),
        [-128] * 16,
        [127, -128] * 8,
        Call("multiply", tensor([255, 128] * 8), tensor([0], 1, 255), quant=Quant(UINT8, 8)),
        [0] * 16,
    ),
    Defect(
        "acl-defect-36-opencl-concatenate-sign",
        ("opencl",),
        Call("concatenate", [SIGNED_ROW] * 2, 0, quant=Quant(INT8, 2)),
        [-4, -4],
        [124, 124],
        Call("concatenate", [tensor([[[-8]]], data_type=INT8)] * 2, 0, quant=Quant(INT8, 2)),
    ),
    Defect(
        "acl-defect-11-add-broadcast-scale",
        ON_NEON,
        Call("subtract", tensor([3], 16), tensor([1] * 16, 2), quant=Quant(UINT8, 1, 100)),
        [146] * 16,
        [92] * 16,
        Call("subtract", tensor([3] * 16, 16), tensor([1] * 16, 2), quant=Quant(UINT8, 1, 100)),
    ),
    Defect(
        "acl-defect-1-quantize-overflow",
        ON_NEON,
        Call("multiply", tensor([255] * 16), tensor([255]), quant=Quant(UINT8, 1e-6, 1)),
        [255] * 16,
        [0] * 16,
        Call("multiply", tensor([16] * 16), tensor([16]), quant=Quant(UINT8, 1e-6, 1)),
    ),
    Defect(
        "tflite-defect-mean-overflow",
        ("litert", "tflite-micro"),
        Call("mean", tensor(BRIGHT, data_type=INT16), (0, 1)),
        [32000],
        [-15722],
        Call("mean", tensor(BRIGHT, data_type=INT16), 1),
        [32000] * 300,
    ),
]
each_defect = pytest.mark.parametrize(
    ("defect", "target"),
    [pytest.param(defect, target, id=f"{defect.name} {target}") for defect in DEFECTS for target in defect.targets],
)


def their_output(defect, target):
    right = defect.call.replace(target=target).output()
    truncates_the_tie = (defect.name, target) == ("acl-defect-33-mean-saturates", "armv7")
    return np.reshape([127] if truncates_the_tie else defect.theirs, right.shape).astype(right.dtype)


@each_defect
def test_acl_ref_is_right_and_names_the_defect(defect, target):
    call = defect.call.replace(target=target)
    assert call.output().ravel().tolist() == defect.right
    assert defect.name in acl.diagnose(their_output(defect, target), call).causes


@each_defect
def test_the_runtime_has_the_defect_and_the_advice_works(defect, target, judge_of):
    judge = judge_of(target)
    assert np.array_equal(judge.run(defect.call.replace(target=target)), their_output(defect, target))
    assert judge.run(defect.advised.replace(target=target)).ravel().tolist() == (defect.advised_result or defect.right)
