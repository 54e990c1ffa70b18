"""Real runtimes get their true cause first."""

from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.testing import Mismatch, check_backend
from tests.independent import runtimes
from tests.independent.ordinary import ordinary_calls

MODULES = {runtimes.xnnpack: "ai_edge_litert", runtimes.onnx_runtime: "onnxruntime", runtimes.pytorch: "torch"}


def needs(runtime):
    extra = "judges" if runtime is runtimes.pytorch else "peers"
    pytest.importorskip(MODULES[runtime], reason=f"needs the {extra} extra")
    if not runtimes.ON_X86:
        pytest.skip("the runtimes have other kernels on this processor")


@pytest.mark.parametrize(
    ("runtime", "operator"), runtimes.TRUE_CAUSES, ids=lambda value: getattr(value, "__name__", value)
)
def test_the_true_cause_comes_first(runtime, operator):
    needs(runtime)
    # On ordinary data, all these runtimes may add alike.
    joint = acl.diagnose_all(runtimes.runtime_cases(runtime, operator, 0, 20, edge=operator == "add"))
    if joint.matches and operator == "matmul":
        pytest.skip("this processor has VNNI, which does not saturate")
    assert joint.causes[0] in runtimes.TRUE_CAUSES[runtime, operator]


def test_one_convolution_of_xnnpack_is_a_float32_rescale():
    needs(runtimes.xnnpack)
    diagnoses = [acl.diagnose(runtimes.xnnpack(call), call) for call in islice(ordinary_calls("conv2d", 1), 6)]
    assert {diagnosis.causes[0] for diagnosis in diagnoses if not diagnosis.matches} == {"float32-rescale"}


def test_one_addition_of_litert_is_recognised():
    pytest.importorskip("ai_edge_litert", reason="needs the peers extra")
    from acl_ref.backends import litert

    for call in islice(ordinary_calls("add", 0), 4):
        diagnosis = acl.diagnose(litert.prepare(call)(), call)
        assert diagnosis.causes[0] == "per-input-rescale" and "litert" in diagnosis.targets


def test_the_shrunk_average_of_onnx_runtime_keeps_its_cause():
    needs(runtimes.onnx_runtime)

    class OnnxRuntime:
        run = staticmethod(runtimes.onnx_runtime)

    with pytest.raises(Mismatch) as caught:
        check_backend(OnnxRuntime(), "pool2d", examples=16, source_type="QASYMM8", **runtimes.PINS["pool2d"])
    assert caught.value.causes[0] == caught.value.diagnosis.causes[0] == "float32-rescale"
    assert "onnxruntime" in caught.value.targets


@pytest.mark.parametrize(("size", "cause"), [((14, 40), "ties-up"), ((23, 17), "fixed-point-position")])
@pytest.mark.parametrize("target", ["neon", "litert"])
def test_a_bilinear_resize_of_xnnpack(target, size, cause):
    needs(runtimes.xnnpack)
    image = acl.QTensor(np.random.default_rng(0).integers(-128, 128, (1, 7, 10, 8)), acl.Quant("int8", 0.1, 3))
    call = acl.Call("resize2d", image, size, "bilinear", target="litert")
    assert acl.diagnose(runtimes.xnnpack(call), call.replace(target=target)).causes[0] == cause
