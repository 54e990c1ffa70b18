"""Each defect of the library: its minimal case, the right value, and that a diagnosis recognises the wrong one."""

from typing import NamedTuple

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.oracle.defects import DEFECTS
from tests.real_acl.runner import Operand
from tests.tensors import u8


class Defect(NamedTuple):
    number: int
    call: Call
    right: list | None  # flat; None where the call is refused
    library: list  # in the library's own shape


def s8(values, scale=1.0, offset=0):
    return QTensor(values, Quant("QASYMM8_SIGNED", scale, offset))


def stage(acc, data_type, name, **parameters):
    return Call("output_stage", np.int32(acc), data_type, stage=name, **parameters)


def nchw_pool(x, *arguments, **options):
    return Call("pool2d", x, *arguments, layout="NCHW", **options)


HUGE = np.full(17, 2.0**32, np.float32)
ROW = np.arange(1, 11).reshape(1, 1, 1, 10)
GREY = u8(np.full((1, 1, 2, 2), 128), offset=128)
FIXED, FLOAT = "quantize_down_fixedpoint", "quantize_down_float"
CASES = [
    Defect(1, Call("quantize", HUGE, Quant("QASYMM8", 0.5, 1)), [255] * 17, [0] * 16 + [1]),
    Defect(1, Call("quantize", HUGE, Quant("QASYMM8", 0.5, 1), target="opencl"), [255] * 17, [0] * 17),
    Defect(1, Call("quantize", np.float32([np.nan]), Quant("QASYMM8", 0.5, 9), target="opencl"), [9], [0]),
    Defect(2, Call("quantize", np.full(17, 2.5, np.float32), Quant("QSYMM8", 1)), [3] * 17, [0] * 16 + [3]),
    Defect(3, nchw_pool(GREY, "avg", 3, padding=1, exclude_padding=False), [128] * 4, [[[[56, 56], [56, 56]]]]),
    Defect(4, nchw_pool(u8(ROW.repeat(2, 2)), "max", 2, stride=3), [2, 5, 8], [[[[2, 0, 0]]]]),
    Defect(
        5, nchw_pool(u8(ROW[..., :3]), "max", (1, 2), stride=2, padding=(0, 1), ceil_mode=True), [1, 3], [[[[1, 3, 0]]]]
    ),
    Defect(6, stage([-100], "QASYMM8_SIGNED", FLOAT, multiplier=1.0, min_bound=-5, target="opencl"), [-5], [-100]),
    Defect(7, Call("depth_convert", np.int8([-87]), "U32", target="opencl"), [0], [4294967209]),
    Defect(8, stage([200], "QASYMM8", FIXED, multiplier=2**30, min_bound=1, max_bound=300), None, [44]),
    Defect(9, stage([3] * 17, "QASYMM8", "quantize_down", multiplier=1, shift=-2), None, [12] * 16 + [0]),
    Defect(9, stage([12], "QASYMM8", "quantize_down", multiplier=1, shift=-2, target="opencl"), None, [3]),
    # 256 * exp(-2.55) / (1 + 15 * exp(-2.55)) is 9.2.
    Defect(10, Call("softmax", s8([127] + [-128] * 15, 0.01)), [-10] + [-119] * 15, [-79] + [-114] * 15),
    Defect(11, Call("add", u8([3], 16), u8([1] * 17, 2), quant=Quant("QASYMM8", 1)), [50] * 17, [8] * 16 + [50]),
    Defect(12, Call("matmul", u8([[1]]), s8([[-1, 2]])), [-1, 2], [[255, 2]]),
    Defect(13, Call("depthwise_conv2d", u8(ROW[..., :3]), u8([[[1]]]), layout="NCHW"), [1, 2, 3], [[[[1, 1, 1]]]]),
    Defect(
        14,
        nchw_pool(
            np.float32([[[[2, 4]]]]), "avg", (1, 2), padding=(0, 0, 0, 1), exclude_padding=False, target="opencl"
        ),
        [3, 2],
        [[[[3, 4]]]],
    ),
    Defect(15, nchw_pool(u8(ROW[..., :8]), "max", (1, 8), padding=(0, 0, 1, 0), target="opencl"), [7, 8], [[[[8, 8]]]]),
    Defect(
        16,
        Call("fully_connected", u8([[10]]), u8([[10]]), quant=Quant("QASYMM8", 2.0**33, 7), target="opencl"),
        [7],
        [[57]],
    ),
    # The second window reads into the next image, and the last reads whatever lies behind the input.
    Defect(
        17,
        Call(
            "pool2d", np.float32([[[[2], [4]]], [[[10], [20]]]]), "avg", (1, 2), padding=(0, 0, 0, 1), target="opencl"
        ),
        [3, 4, 15, 20],
        [[[[3], [14]]], [[[15], [20]]]],
    ),
]
each_defect = pytest.mark.parametrize("defect", CASES, ids=lambda defect: f"{defect.number}-{defect.call['target']}")


def test_every_defect_has_a_case():
    assert {defect.number for defect in CASES} == set(range(1, len(DEFECTS) + 1))


@each_defect
def test_right_value(defect):
    if defect.right is None:
        with pytest.raises(ValueError, match=r"max_bound is 300|shift is -2"):
            defect.call.run()
    else:
        assert defect.call.output().ravel().tolist() == defect.right


@each_defect
def test_diagnosis_recognises_the_library(defect):
    diagnosis = acl.diagnose(defect.library, defect.call)
    assert not diagnosis.matches
    assert DEFECTS[defect.number - 1].name in diagnosis.causes
    assert DEFECTS[defect.number - 1].fix in str(diagnosis)


@each_defect
def test_the_library_really_gives_that(library, defect):
    if defect.number == 2:  # the adapter goes round this defect, by way of the scalar function
        output = library.runners["neon"].run(
            "quantize", Operand("F32", defect.call["x"]), dst=Operand("QSYMM8", scale=1)
        )
    else:
        output = library.answer(defect.call)
    if defect.number == 17:
        assert output.ravel()[:3].tolist() == np.ravel(defect.library)[:3].tolist()
    else:
        assert output.tolist() == defect.library
