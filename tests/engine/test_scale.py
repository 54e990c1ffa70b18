"""Large inputs, threads, forks and limits."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.engine.workers import for_each

from .engine_helpers import working_memory

Q = Quant("QASYMM8", 0.05, 120)
COARSE = Quant("QASYMM8", 2.5, 120)


def noise(*shape):
    return QTensor(np.random.default_rng(0).integers(0, 256, shape, np.uint8), Q)


def spread(*shape, value=131):
    """A large tensor that takes no memory, and is not contiguous."""
    return QTensor(np.broadcast_to(np.uint8(value), shape), Q)


def zeros(*shape):
    """Contiguous, and never touched."""
    return QTensor(np.zeros(shape, np.uint8), Q)


def transposed(count, height, width, channels):
    return QTensor(np.zeros((count, channels, height, width), np.uint8).transpose(0, 2, 3, 1), Q)


LARGE = {
    "int64 stage": lambda: Call(
        "output_stage", np.broadcast_to(7, (20_000, 1007)), "QASYMM8", stage="quantize_down_float", multiplier=0.1
    ),
    "stage by its largest table": lambda: Call(
        "output_stage", np.broadcast_to(7, (20_000, 1007)), "QASYMM8", stage="quantize_down_float", multiplier=0.00055
    ),
    "upsampled planes": lambda: Call("upsample2d", np.broadcast_to(0.5, (1, 3, 1500, 1500)), (1, 2), layout="NCHW"),
    "float64 quantize": lambda: Call("quantize", np.broadcast_to(0.3, (3, 3000, 3001)), Q),
    "add": lambda: Call("add", spread(5000, 4001), spread(5000, 1), quant=Quant("QASYMM8", 0.001)),
    "softmax of one row": lambda: Call("softmax", spread(20_000_001)),
    "softmax on OpenCL": lambda: Call("softmax", spread(10_000, 1001), target="opencl"),
    "pool": lambda: Call("pool2d", spread(1, 1500, 1500, 16), "avg", 3, padding=1, quant=COARSE),
    "global float pool": lambda: Call("pool2d", np.broadcast_to(0.5, (1, 2800, 2800, 4)), "l2"),
    "conv": lambda: Call("conv2d", spread(1, 400, 400, 64), noise(4, 3, 3, 64), padding=1),
    "conv with large weights": lambda: Call("conv2d", spread(1, 3, 3, 1024), spread(2500, 3, 3, 1024)),
    "dilated conv": lambda: Call("conv2d", spread(1, 300, 300, 8), noise(2, 3, 3, 8), padding=5000, dilation=5000),
    "depthwise": lambda: Call("depthwise_conv2d", spread(1, 900, 900, 8), noise(5, 5, 16), stride=(3, 1)),
    "deconv": lambda: Call("deconv2d", spread(1, 300, 300, 32), noise(64, 4, 4, 32), stride=2),
    "fully connected": lambda: Call("fully_connected", spread(3, 6000), spread(6000, 6000)),
    "deconv with large weights": lambda: Call("deconv2d", spread(1, 1, 1, 2048), zeros(1024, 7, 7, 2048)),
    "conv with transposed weights": lambda: Call("conv2d", spread(1, 7, 7, 2048), transposed(1024, 7, 7, 2048)),
    "fully connected on a transposed batch": lambda: Call(
        "fully_connected", transposed(4000, 7, 7, 512), noise(3, 7 * 7 * 512)
    ),
    "depthwise with large weights": lambda: Call("depthwise_conv2d", spread(1, 70, 70, 8192), zeros(70, 70, 8192)),
    "batched matmul": lambda: Call("matmul", spread(600, 2, 300), spread(600, 300, 200)),
    "deep matmul": lambda: Call("matmul", spread(700, 30_000), spread(30_000, 3)),
}


@pytest.mark.parametrize("name", LARGE)
def test_working_memory_stays_under_64_mib(name):
    assert working_memory(LARGE[name]()) < 64 * 2**20


def medium_calls():
    """Large enough for several blocks, long rows and look-up tables."""
    rng, image, planes = np.random.default_rng(1), noise(2, 90, 83, 37), noise(1, 5, 200, 190)
    acc, bias = rng.integers(-9999, 9999, (30_001, 19)), rng.integers(-999, 999, 19)
    scaling = {"multiplier": rng.integers(2**30, 2**31, 19), "shift": rng.integers(-1, 8, 19)}
    signed = QTensor(image.data.view(np.int8), Quant("QASYMM8_SIGNED", 1, 5))
    return [
        Call("output_stage", acc, "QSYMM16", stage="quantize_down_fixedpoint", bias=bias, **scaling),
        Call("quantize", rng.normal(0, 3, 600_011).astype("f2"), Q),
        Call("dequantize", signed, "F16"),
        Call("dequantize", QTensor(rng.integers(-9999, 9999, 70_000), Quant("QSYMM16", 0.3)), "F16"),
        Call("dequantize", QTensor(signed.data, Quant("QSYMM8_PER_CHANNEL", rng.uniform(1, 2, 37))), "F16"),
        Call("pool2d", signed, "avg", (3, 2)),
        Call("add", image, noise(37), quant=COARSE),
        Call("softmax", noise(1000, 600)),
        Call("softmax", noise(9000, 19), target="opencl"),
        Call("pool2d", image, "avg", 3, padding=1),
        Call("pool2d", signed, "avg", (2, 3), stride=(1, 2), padding="same"),
        Call("pool2d", image, "max", 3, stride=2, quant=COARSE),
        Call("pool2d", noise(1, 20, 20, 300), "avg", 3, stride=2, padding=1),
        Call("pool2d", noise(1, 9, 700, 200), "max", 3, stride=2, layout="NCHW"),
        Call("pool2d", planes, "avg", 3, stride=2, padding=1, layout="NCHW"),
        Call("upsample2d", image, 3, padding=1),
        Call("conv2d", image, noise(19, 3, 3, 37), bias, quant=COARSE, padding="same"),
        Call("conv2d", noise(1, 2, 3, 4), noise(1100, 2, 2, 4), quant=COARSE),
        Call("depthwise_conv2d", noise(1, 30, 30, 100), noise(3, 3, 200), quant=COARSE, stride=(2, 1)),
        Call("deconv2d", planes, noise(3, 5, 3, 5), quant=COARSE, stride=2, padding=1, layout="NCHW"),
        Call("deconv2d", noise(1, 40, 40, 4), noise(19, 4, 4, 4), bias, quant=COARSE, stride=2),
    ]


@pytest.mark.parametrize("call", medium_calls(), ids=lambda call: call.operator)
def test_large_blocks_give_what_small_ones_do(call):
    """Blocks this small take none of the shortcuts for large ones, and are what the recordings check."""
    with acl.tuning(threads=1, block=1500):
        expected = call.output()
    assert len(np.unique(expected)) > 2
    assert np.array_equal(call.output(), expected)


def test_calls_from_several_threads_at_once():
    calls = medium_calls()
    expected = [call.output().tobytes() for call in calls]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda call: call.output().tobytes(), calls * 4)) == expected * 4


def test_a_diagnosis_does_not_leak_its_swaps_into_other_threads():
    call = medium_calls()[0]
    right = call.output()
    with ThreadPoolExecutor(2) as pool:
        diagnoses = pool.map(lambda _: acl.diagnose(right + 1, call).count, range(3))
        assert all(np.array_equal(call.output(), right) for _ in range(20))
        assert list(diagnoses) == [right.size] * 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_after_a_fork():
    calls = medium_calls()
    with acl.tuning(threads=2):
        expected = [call.output().tobytes() for call in calls]
        if (child := os.fork()) == 0:
            try:
                os._exit(int([call.output().tobytes() for call in calls] != expected))
            finally:
                os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        for_each(lambda n: 1 / (n - 70), list(range(100)), 4)


def test_memory_mapped_input(tmp_path):
    np.save(tmp_path / "x.npy", x := noise(1, 300, 300, 9).data)
    mapped = QTensor(np.load(tmp_path / "x.npy", mmap_mode="r"), Q)
    assert np.array_equal(acl.pool2d(mapped, "max", 2, stride=2), x.reshape(1, 150, 2, 150, 2, 9).max((2, 4)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_input_past_the_limits_is_refused_under_a_memory_cap(tmp_path):
    script = """
import resource, numpy as np, acl_ref as acl
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
q = acl.Quant("QASYMM8", 1)
def t(*shape): return acl.QTensor(np.broadcast_to(np.uint8(0), shape), q)
for name, size in (("big.json", 2**33), ("big.tflite", 2**33)):
    with open(name, "wb") as file: file.truncate(size)
for attempt in (
    lambda: acl.quantize(np.broadcast_to(1.0, 2**31), q),
    lambda: acl.upsample2d(t(1, 9, 9, 1), 10**8),
    lambda: acl.deconv2d(t(1, 9, 9, 1), t(1, 2, 2, 1), stride=10**8),
    lambda: acl.conv2d(t(1, 9, 9, 1), t(1, 1, 1, 1), padding=10**9),
    lambda: acl.pool2d(t(1, 9, 9, 1), "avg", 10**6, padding=10**6 - 1),
    lambda: acl.matmul(t(10**5, 1), t(1, 10**5)),
    lambda: acl.add(t(10**5, 1), t(10**5)),
    lambda: acl.edge_cases("quantize", shape=(10**5, 10**5)),
    lambda: acl.read_case("big.json"),
    lambda: acl.load_tflite("big.tflite"),
):
    try: attempt()
    except acl.AclRefError as error: print(error)
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, encoding="utf-8", cwd=tmp_path, env=environment
    )
    lines = done.stdout.splitlines()
    assert len(lines) == 10, done.stderr
    assert all("at most" in line or "more than" in line for line in lines)


def test_importing_the_package_loads_no_tool_and_no_extra():
    script = "import sys, acl_ref; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").split()
    heavy = (
        "hypothesis",
        "matplotlib",
        "tflite",
        "acl_ref.oracle",
        "acl_ref.teaching",
        "acl_ref.models",
        "acl_ref.cli",
    )
    assert "acl_ref.formats" in modules
    assert not [name for name in modules if name.startswith(heavy)]
