"""Replays what the real library answered."""

from itertools import product

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch, support
from acl_ref.kernels import exponentials
from acl_ref.oracle.calls import OPERATORS
from acl_ref.oracle.exact import exact_value
from acl_ref.oracle.variants import job_of
from tests.real_acl import recordings
from tests.real_acl.compare import defects_behind, dispatch_row


@pytest.mark.parametrize("operator", OPERATORS)
def test_outputs_equal_the_library(operator):
    for call, _, output, defects in recordings.load(operator):
        assert defects_behind(call, output) == defects, repr(call)


@pytest.mark.parametrize("operator", OPERATORS)
def test_every_row_is_recorded_at_every_width_on_the_back_end_that_the_support_table_names(operator):
    clean = [answer for answer in recordings.load(operator) if not answer.defects]
    seen = {(dispatch_row(a.call), a.call["target"], a.output.shape[-1], a.backend) for a in clean}
    for row, target, width in product(recordings.recordable_rows(operator), dispatch.TARGETS, recordings.WIDTHS):
        backend = {support.OPENCL_ONLY: "opencl", support.SCALAR_FUNCTION: "neon"}.get(
            support.verified_against(*row), target
        )
        assert (row, target, width, backend) in seen


@pytest.mark.parametrize("operator", ["output_stage", "quantize", "pool2d", "add"])
def test_recordings_hold_ties_and_both_type_limits(operator):
    answers = [answer for answer in recordings.load(operator) if answer.output.dtype == np.int8 and not answer.defects]
    exacts = [exact_value(a.call, index) for a in answers for index in list(np.ndindex(a.output.shape))[:20]]
    assert sum(exact % 1 == 0.5 for exact in exacts) >= 20
    assert {-128, 127} <= {int(value) for answer in answers for value in answer.output.flat}


def test_a_softmax_row_is_summed_alike_on_its_own():
    for call, _, output, _ in recordings.load("softmax")[-28:]:
        rows = [call.replace(x=acl.QTensor(row, call["x"].quant)).output() for row in call["x"].data]
        assert np.array_equal(rows, output)


def test_the_exponentials_are_the_library_s_to_the_bit():
    neon, opencl = (answer for answer in recordings.load("softmax") if answer.output.shape == (100, 31))
    x = neon.call["x"]
    lanes, leftover = x[:, :28], x[:, 28:]  # a vector holds four floats
    assert np.array_equal(np.hstack([exponentials.vexp(lanes), exponentials.expf(leftover)]), neon.output)
    assert np.array_equal(np.hstack([exponentials.exp(lanes), exponentials.scalar_exp(leftover)]), opencl.output)


def test_every_pooling_kernel_is_recorded():
    names = {job_of(answer.call, {}).kernel.name for answer in recordings.load("pool2d") if not answer.defects}
    neon = {"NHWC assembly", "NHWC general", "NCHW 2x2", "NCHW 3x3", "NCHW general"}
    assert names == neon | {"OpenCL NHWC", "OpenCL NCHW", "float pooling"}


@pytest.mark.parametrize("name", ["mobilenet_pointwise", "mobilenet_logits"])
@pytest.mark.parametrize("block", [None, 1000])
def test_real_mobilenet_accumulators(data_folder, name, block):
    layer = np.load(data_folder / f"{name}.npz")
    parameters = {key: layer[key] for key in ("bias", "multiplier", "shift", "offset")}
    with acl.tuning(block=block):
        output = acl.output_stage(layer["acc"], "QASYMM8", stage="quantize_down_fixedpoint", **parameters)
    assert output.tobytes() == layer["expected"].tobytes()
