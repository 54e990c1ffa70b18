"""Fresh cases against the real library. ACL_REF_LIVE=NEON,OPENCL gives how many answers to get for each operator."""

import os
import secrets
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.dispatch import TARGETS
from acl_ref.kernels import exponentials
from acl_ref.oracle.calls import OPERATORS
from tests.real_acl.compare import ask, backend_for
from tests.real_acl.runner import NoAnswer

SEED = int(os.environ.get("ACL_REF_LIVE_SEED", secrets.randbits(32)))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("operator", OPERATORS)
def test_fresh_cases(library, operator, target):
    wanted, counts = int(os.environ["ACL_REF_LIVE"].split(",")[TARGETS.index(target)]), Counter()
    print(f"\nACL_REF_LIVE_SEED={SEED}", end=" ")
    for call in islice(acl.edge_cases(operator, seed=SEED, target=target), 50 * wanted):
        if counts["equal"] < wanted and backend_for(call) == target:
            with suppress(NoAnswer):
                counts["defect" if ask(library, call).defects else "equal"] += 1
    print(f"{operator} on {target}: {counts['equal']} equal, {counts['defect']} more with a listed defect", end=" ")
    assert counts["equal"] == wanted


def test_quantize_multiplier(library):
    reals = np.float32([0, 1, 0.5, *2.0 ** np.random.default_rng(SEED).uniform(-40, 30.9, 2000)])
    assert [acl.quantize_multiplier(real) for real in reals] == list(
        map(tuple, library.quantize_multiplier(reals).tolist())
    )


@pytest.mark.parametrize("target", TARGETS)
def test_softmax_sums_in_the_library_s_order(library, target):
    """The last bit of a sum changes about one row in 30,000, so this takes many rows."""
    rng = np.random.default_rng(SEED)
    for width in (3, 10, 37):
        x = acl.QTensor(rng.integers(0, 256, (50_000, width)), acl.Quant("QASYMM8", rng.uniform(0.01, 0.1), 77))
        assert not ask(library, acl.Call("softmax", x, beta=0.9, target=target)).defects


@pytest.mark.parametrize("target", TARGETS)
def test_inputs_large_enough_for_tables(library, target):
    rng, shape = np.random.default_rng(SEED), (1101, 1007)
    acc, bias = rng.integers(-30_000, 30_000, shape, np.int32), rng.integers(-999, 999, shape[1], np.int32)
    stage = acl.Call(
        "output_stage", acc, "QASYMM8", stage="quantize_down_fixedpoint", multiplier=0, bias=bias, offset=99
    )
    a, b, out = (acl.Quant("QASYMM8", rng.uniform(0.02, 0.2), rng.integers(256)) for _ in range(3))
    x, y = (acl.QTensor(rng.integers(0, 256, shape), quant) for quant in (a, b))
    for call in (
        stage.replace(multiplier=rng.integers(2**30, 2**31), shift=rng.integers(6, 8)),
        stage.replace(stage="quantize_down_float", multiplier=rng.uniform(0.004, 0.01)),
        acl.Call("quantize", x, out),
        acl.Call("add", x, y, quant=out),
    ):
        assert not ask(library, call.replace(target=target)).defects


@pytest.mark.parametrize(
    ("target", "vector", "single"),
    [("neon", exponentials.vexp, exponentials.expf), ("opencl", exponentials.exp, exponentials.scalar_exp)],
)
def test_exponentials(library, target, vector, single):
    """Beside a 0 these values add nothing to a row's sum, so float softmax gives their bare exponentials."""
    x = np.random.default_rng(SEED).uniform(-86, -25, (50_000, 7)).astype(np.float32)
    x[:, 0] = 0
    theirs = library.answer(acl.Call("softmax", x, target=target))
    assert np.array_equal(np.hstack([vector(x[:, :4]), single(x[:, 4:])]), theirs)


@pytest.mark.parametrize("name", ["mobilenet_v1_0.25_128_quant", "pretrainedResnet_quant", "person_detect"])
def test_real_models_on_fresh_inputs(library, data_folder, name):
    model, rng = acl.load_tflite(data_folder / f"{name}.tflite"), np.random.default_rng(SEED)
    photo = np.load(data_folder / f"{name}.neon.npz")["input"]
    noise = rng.integers(0, 256, photo.shape).astype(photo.dtype)
    for x in (
        noise,
        np.roll(photo[:, :, ::-1], rng.integers(1, 9), 1),
        np.where(rng.random(photo.shape) < 0.1, noise, photo),
    ):
        for call in model.calls(x):
            if call.operator == "depthwise_conv2d":
                call = call.replace(weights=acl.QTensor(call["weights"].data[0], _without_axis(call["weights"].quant)))
            theirs = library.answer(call)
            if call.operator == "add" and call["activation"]:
                theirs = np.maximum(theirs, call["quant"].offset)
            acl.testing.assert_matches(theirs, call)


def _without_axis(quant):
    return acl.Quant(quant.data_type, quant.scale, quant.offset)
