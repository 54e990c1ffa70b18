"""Generated cases and real models against the real runtimes. The seed is fixed unless ACL_REF_LIVE_SEED gives another.

ACL_REF_LIVE=MOST,OPENCL gives how many equal answers to get for each operator: on most targets, and on the slow one.
"""

import os

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.models.sample import random_inputs
from acl_ref.targets.common import exponentials
from tests.judges.compare import ask
from tests.judges.entries import judged_pairs
from tests.judges.judge import OTHER_PROCESSORS
from tests.judges.live import SEED, Tally, sweep
from tests.old_tflite.judge import RUNTIMES as OLD_TFLITE
from tests.real_acl.runner import BUILDS

pytestmark = pytest.mark.usefixtures("judge_of")

NEON_BUILDS = ("neon", "neon-53", "armv7")
PUBLIC_MODELS = [  # those with 8-bit activations, and layers that can be reached
    "atu_arcface_mobilefacenet_quant",
    "atu_shufflenet_quant",
    "atu_v3-small_224_1.0_uint8",
    "cfu_model_mobilenetv2_160_035",
    "coral_deeplabv3_mnv2_dm05_pascal_quant",
    "coral_tf2_mobilenet_v2_1.0_224_ptq",
    "coralmicro_yamnet_spectra_in",
    "emza_yolo-fastest_192_face_v4",
    "mlperf_str_ww_ref_model",
    "tflm_micro_speech_quantized",
    "tflsupport_coco_ssd_mobilenet_v1_1.0_quant_2018_06_29",
    "tinymaix_mbnet96_0.25_q",
]
SWEEPS = [
    pytest.param(target, processor, operator, id="-".join(filter(None, (target, processor, operator))))
    for target, operator in judged_pairs()
    if target not in OLD_TFLITE  # test_tflite_builds.py has their sweeps
    for processor in (None, *OTHER_PROCESSORS.get(target, ()))
]


@pytest.mark.parametrize(("target", "processor", "operator"), SWEEPS)
def test_generated_cases(target, processor, operator, capsys):
    most, on_opencl = map(int, os.environ.get("ACL_REF_LIVE", "100,4").split(","))
    wanted = on_opencl if target == "opencl" else most
    tally = sweep(target, operator, wanted, SEED, processor)
    with capsys.disabled():
        print(f"\n{operator} on {target}{f' ({processor})' if processor else ''}, seed {SEED}: {tally}", end=" ")
    tally.check()
    assert tally.equal == wanted


def test_quantize_multiplier(judge_of):
    reals = np.float32([0, 1, 0.5, *2.0 ** np.random.default_rng(SEED).uniform(-40, 30.9, 2000)])
    assert [acl.quantize_multiplier(real) for real in reals] == list(
        map(tuple, judge_of("neon").quantize_multiplier(reals).tolist())
    )


@pytest.mark.parametrize("target", BUILDS)
def test_softmax_sums_in_the_library_s_order(target):
    """The last bit of a sum changes about one row in 30,000, so this takes many rows."""
    rng = np.random.default_rng(SEED)
    for width in (3, 10, 37):
        x = acl.QTensor(rng.integers(0, 256, (50_000, width)), acl.Quant("QASYMM8", rng.uniform(0.01, 0.1), 77))
        assert not ask(acl.Call("softmax", x, beta=0.9, target=target)).defects


@pytest.mark.parametrize("target", BUILDS)
def test_inputs_large_enough_for_tables(target):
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
        if call.get("stage") != "quantize_down_float" or target == "opencl":  # which alone has that stage
            assert not ask(call.replace(target=target)).defects


@pytest.mark.parametrize(
    ("target", "vector", "single"),
    [
        ("neon", exponentials.vexp, exponentials.expf),
        ("opencl", exponentials.exp, exponentials.scalar_exp),
    ],
)
def test_exponentials(judge_of, target, vector, single):
    """Beside a 0 these values add nothing to a row's sum, so float softmax gives their bare exponentials."""
    x = np.random.default_rng(SEED).uniform(-86, -25, (50_000, 7)).astype(np.float32)
    x[:, 0] = 0
    theirs = judge_of(target).run(acl.Call("softmax", x, target=target))
    assert np.array_equal(np.hstack([vector(x[:, :4]), single(x[:, 4:])]), theirs)


@pytest.mark.parametrize("target", NEON_BUILDS)
@pytest.mark.parametrize("name", ["mobilenet_v1_0.25_128_quant", "pretrainedResnet_quant", "person_detect"])
def test_real_models_on_fresh_inputs(data_folder, name, target):
    model, rng = acl.load_tflite(data_folder / f"{name}.tflite"), np.random.default_rng(SEED)
    photo = np.load(data_folder / f"{name}.neon.npz")["input"]
    noise = rng.integers(0, 256, photo.shape).astype(photo.dtype)
    for x in (
        noise,
        np.roll(photo[:, :, ::-1], rng.integers(1, 9), 1),
        np.where(rng.random(photo.shape) < 0.1, noise, photo),
    ):
        for call in filter(None, model.calls(x, target=target)):
            assert not ask(call).defects


@pytest.mark.parametrize("target", NEON_BUILDS)
@pytest.mark.parametrize("name", PUBLIC_MODELS)
def test_every_layer_of_the_public_models(data_folder, name, target, capsys):
    model, tally = acl.load_tflite(data_folder / "models" / f"{name}.tflite"), Tally()
    for call in filter(None, model.calls(*random_inputs(model, SEED), target=target)):
        tally.judge(call)
    with capsys.disabled():
        print(f"\n{name} on {target}: {tally}", end=" ")
    tally.check()
    assert tally.equal > tally.refused + tally.crashed
