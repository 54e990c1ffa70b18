"""What the package promises about its own shape: its names, its types, and where each entry comes from."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.hooks import hooked
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS


def test_every_operator_is_exported():
    assert set(OPERATORS) <= set(acl.__all__)
    assert [name for name in acl.__all__ if not hasattr(acl, name)] == []


def test_an_argument_that_the_operator_lacks_is_an_error():
    call = acl.Call(acl.softmax, [1.0])
    with pytest.raises(
        KeyError, match="the argument is 'tagret', but must be one of x, beta, quant, target for softmax"
    ):
        call["tagret"]
    assert (call["target"], call.get("bias")) == ("neon", None)


def test_a_missing_entry_names_the_targets_that_have_it():
    with pytest.raises(TypeError, match="target is 'litert', but must be one of neon, opencl"):
        acl.output_stage([1], "QASYMM8", stage="quantize_down_float", multiplier=1.0, target="litert")


@pytest.mark.parametrize("target", TARGETS)
def test_every_entry_says_what_verified_it_and_what_its_kernel_mirrors(target):
    for operator in OPERATORS:
        if entries := dispatch.entries(target, operator):
            assert all(entry.verified.against and entry.verified.judge in (None, *TARGETS) for entry in entries)
            plan = next(acl.edge_cases(operator, target=target)).plan()
            assert ": " in plan.job_at((0,) * len(plan.output.shape))[0].kernel.source


@pytest.mark.parametrize("stage", ["quantize_down", "quantize_down_fixedpoint"])
def test_the_leftover_loop_of_a_stage_gives_the_last_columns(stage):
    def spoil_scalar_code(name, function, arguments):
        result = function(*arguments)
        return np.full_like(result, 77) if name == "saturate" else result

    with hooked(spoil_scalar_code):
        output = acl.output_stage(np.zeros((3, 35), int), "QASYMM8", stage=stage, multiplier=1)
    assert output.tolist() == [[0] * 32 + [77] * 3] * 3


USER_PROGRAM = """
from typing import assert_type

import numpy as np

import acl_ref as acl
from acl_ref.checks import Array

floats = np.zeros((1, 2, 2, 1), np.float32)
t = acl.quantize(floats, acl.Quant("QASYMM8", 0.5))
assert_type(t, acl.QTensor)
assert_type(acl.dequantize(t), Array)
assert_type(acl.conv2d(t, t, stride=2), acl.QTensor)
assert_type(acl.conv2d(floats, floats), Array)
assert_type(acl.add(a=t, b=t), acl.QTensor)
assert_type(acl.softmax([1.0, 2.0]), Array)
assert_type(acl.depth_convert([1.0], "QS8", fixed_point_position=3), acl.QTensor)
assert_type(acl.depth_convert([1.0], "U8"), Array)
acl.pool2d(t, "max", strides=2)  # type: ignore[call-overload]
"""


def test_a_user_s_type_checker_knows_a_qtensor_from_an_array(tmp_path):
    pytest.importorskip("mypy")
    (program := tmp_path / "program.py").write_text(USER_PROGRAM, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", program]
    checked = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, encoding="utf-8")
    assert checked.returncode == 0, checked.stdout
