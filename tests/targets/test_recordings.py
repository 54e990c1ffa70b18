"""Replays what each target's real runtime answered."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.diagnosis.mismatches import exact_value
from acl_ref.targets.common import exponentials
from tests.judges import recordings
from tests.judges.compare import arrays, equals, listed_defects
from tests.judges.entries import claim_of, claims, judged_pairs
from tests.judges.operators import special
from tests.old_tflite.judge import RUNTIMES as OLD_TFLITE  # only their differences are recorded
from tests.sizes import quick_and_full

each_file = pytest.mark.parametrize(
    "file",
    recordings.files(),
    ids=lambda file: file.relative_to(recordings.FOLDER).as_posix().removesuffix(recordings.SUFFIX),
)


def neon_and_opencl(operator):
    return recordings.load(recordings.FOLDER / f"{operator}{recordings.SUFFIX}")


@each_file
def test_outputs_equal_the_runtime_s(file):
    clean = [answer for answer in recordings.load(file) if not answer.defects]
    assert clean
    for call, _, output, *_ in clean:
        assert equals(call, output), repr(call)


@each_file
@quick_and_full("most", 2, math.inf)
def test_the_other_outputs_are_the_listed_defects(file, most):
    """A diagnosis is slow, so only the first `most` outputs that show each defect get one."""
    seen = Counter()
    for call, runtime, output, defects, _ in recordings.load(file):
        if defects:
            assert not equals(call, output), repr(call)
            seen[runtime, *defects] += 1
            if seen[runtime, *defects] <= most:
                assert defects[0] in listed_defects(call, output), repr(call)


@each_file
def test_the_comparison_can_fail(file):
    """One step in an integer output, or a tenth of the largest in a float32 one, does not pass as equal."""
    for call, _, output, defects, _ in recordings.load(file)[::10]:
        spoilt = [array.copy() for array in arrays(output)]
        first = spoilt[0].reshape(-1)
        if defects or not first.size or first.dtype == np.float16 or not np.isfinite(first).all():
            continue
        if first.dtype.kind == "f":
            first[np.abs(first).argmax()] *= 0.9
        else:
            first[-1] ^= 1
        if first.any():
            assert not equals(call, tuple(spoilt)), repr(call)


@pytest.mark.parametrize(("target", "operator"), [pair for pair in judged_pairs() if pair[0] not in OLD_TFLITE])
def test_every_entry_that_claims_a_runtime_is_recorded_from_it(target, operator):
    clean = [answer for answer in recordings.answers_of(target, operator) if not answer.defects]
    seen = {(claim_of(a.call)._replace(runtime=a.runtime), recordings.width_of(a.output)) for a in clean}
    missing = set(claims(target, operator)) - {claim for claim, _ in seen}
    assert not missing, f"run python -m tests.judges.recordings {target} {operator}"
    if special(operator, "pins_for_width"):
        assert not set(product(claims(target, operator), recordings.WIDTHS)) - seen


@pytest.mark.parametrize("operator", ["output_stage", "quantize", "pool2d", "add"])
def test_recordings_hold_ties_and_both_type_limits(operator):
    answers = [answer for answer in neon_and_opencl(operator) if answer.output.dtype == np.int8 and not answer.defects]
    exacts = [exact_value(a.call, index) for a in answers for index in list(np.ndindex(a.output.shape))[:20]]
    assert sum(exact % 1 == 0.5 for exact in exacts) >= 20
    assert {-128, 127} <= {int(value) for answer in answers for value in answer.output.flat}


def test_a_softmax_row_is_summed_alike_on_its_own():
    for call, _, output, *_ in neon_and_opencl("softmax")[-28:]:
        rows = [call.replace(x=acl.QTensor(row, call["x"].quant)).output() for row in call["x"].data]
        assert np.array_equal(rows, output)


def test_the_exponentials_are_the_library_s_to_the_bit():
    neon, opencl = (answer for answer in neon_and_opencl("softmax") if answer.output.shape == (100, 31))
    x = neon.call["x"]
    lanes, leftover = x[:, :28], x[:, 28:]  # a vector holds four floats
    assert np.array_equal(np.hstack([exponentials.vexp(lanes), exponentials.expf(leftover)]), neon.output)
    assert np.array_equal(np.hstack([exponentials.exp(lanes), exponentials.scalar_exp(leftover)]), opencl.output)


def test_every_pooling_kernel_is_recorded():
    names = {answer.call.plan().work.kernel.name for answer in neon_and_opencl("pool2d") if not answer.defects}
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
