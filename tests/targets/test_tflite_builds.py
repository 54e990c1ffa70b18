"""The targets for the other builds of TFLite: two older versions, and the one that rounds once."""

import os
from importlib import metadata
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends import installed_target
from tests.judges import recordings, stored
from tests.judges.entries import judged_pairs
from tests.judges.live import SEED, sweep
from tests.old_tflite import judge as old_tflite
from tests.old_tflite.record import DIFFERING, differs_from_parent, file_of

# CMSIS-NN 99f736a6 in plain C, built with CMSIS_NN_USE_SINGLE_ROUNDING. Its calls say "tflite-micro".
CMSIS_ANSWERS = Path(__file__).with_name("cmsis_single_rounding.jsonl.xz")
ROUNDING_ONCE = ["add", "conv2d", "depthwise_conv2d", "fully_connected", "mean", "multiply", "quantize", "subtract"]


def test_single_rounding_equals_cmsis_nn_built_so():
    answers = stored.read(CMSIS_ANSWERS)
    unlike_the_default_build = 0
    for call, _, output, *_ in answers:
        assert np.array_equal(call.replace(target="tflite-micro-single").output(), output), repr(call)
        unlike_the_default_build += not np.array_equal(call.output(), output)
    assert (len(answers), unlike_the_default_build) == (900, 323)


def test_single_rounding_takes_ties_up():
    """A quarter of 5 is 1.25, which two roundings take to 2. A quarter of -6 is a tie."""
    arguments = {"stage": "quantize_down_fixedpoint", "multiplier": 2**30, "shift": 1}
    assert acl.output_stage([5, -6, 6], "int8", **arguments, target="tflite-micro").tolist() == [2, -2, 2]
    assert acl.output_stage([5, -6, 6], "int8", **arguments, target="tflite-micro-single").tolist() == [1, -1, 2]


@pytest.mark.parametrize(
    ("older", "latest", "data_type", "zero"),
    [("litert-2.3", "litert", "QASYMM8", 128), ("tflite-micro-2026.09", "tflite-micro", "QASYMM8_SIGNED", 0)],
)
def test_the_older_runtimes_round_the_product_of_two_scales(older, latest, data_type, zero):
    """The exact result is 8.49997, which the latest runtimes round twice, to 9."""
    shape, operator = ((1, 1, 1, 1), acl.conv2d) if latest == "litert" else ((1, 1), acl.fully_connected)
    x, weights = (acl.QTensor(np.full(shape, zero), acl.Quant(data_type, scale, zero)) for scale in (0.011, 0.0013))
    quant = acl.Quant(data_type, 0.29)
    results = [operator(x, weights, [172377], quant=quant, target=target).data.item() for target in (older, latest)]
    assert results == [8, 9]


@pytest.mark.parametrize("target", DIFFERING)
def test_every_difference_is_recorded(target):
    """test_recordings.py replays these."""
    clean = [answer.call for answer in recordings.load(file_of(target)) if not answer.defects]
    assert {call.operator for call in clean if differs_from_parent(call)} == set(DIFFERING[target])


@pytest.mark.parametrize(
    ("target", "operator"),
    [(target, name) for target, names in {**DIFFERING, "tflite-micro-single": ROUNDING_ONCE}.items() for name in names],
)
def test_edge_cases_tell_a_build_from_its_parent(target, operator):
    assert any(map(differs_from_parent, islice(acl.edge_cases(operator, target=target), 200)))


@pytest.mark.parametrize(
    ("runtime", "version", "target"),
    [
        ("litert", "2.1.0", "litert-2.3"),
        ("xnnpack", "2.3.0", "litert-2.3"),
        ("litert", "2.4.1", "litert"),
        ("litert", "2.10.0rc1", "litert"),
        ("tflite-micro", "0.dev20261012203412", "tflite-micro-2026.09"),
        ("tflite-micro", "0.dev20261013214400", "tflite-micro"),
    ],
)
def test_the_installed_version_chooses_the_target(monkeypatch, runtime, version, target):
    monkeypatch.setattr(metadata, "version", lambda package: version)
    assert installed_target(runtime) == target


@pytest.mark.live
@pytest.mark.skipif(not old_tflite.is_set_up(), reason="run tests/old_tflite/setup.sh")
@pytest.mark.parametrize(("target", "operator"), [pair for pair in judged_pairs() if pair[0] in old_tflite.RUNTIMES])
def test_generated_cases_on_the_older_runtimes(target, operator):
    """An operator that is the parent's gets fewer cases than one that differs."""
    wanted = int(os.environ.get("ACL_REF_LIVE", "100").split(",")[0]) // (2 if operator in DIFFERING[target] else 10)
    tally = sweep(target, operator, wanted, SEED)
    tally.check()
    assert tally.equal == wanted
