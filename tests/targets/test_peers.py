"""Geometry against onnx.reference, and the conventions in docs/conventions.md against each project's behaviour."""

import runpy
import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant

onnx_calls = pytest.importorskip("benchmarks.onnx_calls", reason="needs the peers extra")
pytest.importorskip("ai_edge_litert", reason="needs the peers extra")
litert = pytest.importorskip("acl_ref.backends.litert", reason="needs the tflite extra")

TIES = Call("quantize", np.float32([0.5, 1.5, 2.5, -0.5]), Quant("QASYMM8_SIGNED", 1))
STORED = Call("dequantize", QTensor([10], Quant("QASYMM8", 1, 3)))
UNCLAMPED = {"activation": None, "min_bound": None, "max_bound": None}
RNG = np.random.RandomState(0)


@pytest.mark.parametrize(
    ("operator", "pins"),
    [
        ("conv2d", {}),
        ("depthwise_conv2d", {}),
        ("deconv2d", {"output_padding": 0}),
        ("pool2d", {"kind": "avg", "ceil_mode": False}),
    ],
)
def test_geometry_against_onnx(operator, pins):
    for call in islice(acl.edge_cases(operator, source_type="F32", **UNCLAMPED, **pins), 40):
        diagnosis = acl.diagnose(onnx_calls.prepare(call)(), call)
        assert diagnosis.matches, f"{call!r}\n{diagnosis}"


@pytest.mark.parametrize("kind", ["max", "avg"])
def test_same_padding_against_litert(kind):
    pins = {"kind": kind, "padding": "same", "exclude_padding": True, "ceil_mode": False}
    for call in islice(acl.edge_cases("pool2d", source_type="F32", **pins), 40):
        assert acl.diagnose(litert.run(call), call).matches


def test_tflite_and_onnx_conventions():
    """Their weight layouts are those that the comparisons above and in test_models.py pass them."""
    assert litert.run(TIES).tolist() == [1, 2, 3, -1]
    assert onnx_calls.prepare(TIES)().tolist() == [0, 2, 2, 0]
    assert litert.run(STORED).tolist() == onnx_calls.prepare(STORED)().tolist() == [7]


@pytest.mark.live
def test_the_example_finds_litert_to_be_its_own_target(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "check_litert.py"))
    verdicts = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    same = {title for title, verdict in verdicts.items() if verdict == "the same"}
    assert same == {"conv2d on litert", "fully_connected on litert", "dequantize on neon"}
    assert all("it equals litert" in verdicts[title] for title in verdicts.keys() - same)
    assert verdicts["add on neon"].startswith("per-input-rescale")
    assert verdicts["pool2d on opencl"].startswith("device-division")
    assert verdicts["conv2d on neon"].startswith("multiplier-precision")


def test_onnx_rescales_a_sum_with_one_rounding():
    x, weights = (QTensor([[[[1]]]], Quant("QASYMM8", 0.5)) for _ in range(2))
    call = Call("conv2d", x, weights, quant=Quant("QASYMM8", 1))
    assert (onnx_calls.prepare(call)().item(), call.output().item()) == (0, 1)  # a quarter


@pytest.mark.skipif(not Path("/usr/include/gemmlowp").exists(), reason="needs libgemmlowp-dev")
def test_gemmlowp_conventions(tmp_path):
    (tmp_path / "main.cpp").write_text(
        """
        #include <gemmlowp/public/gemmlowp.h>
        using namespace gemmlowp;
        int main() {
            std::uint8_t a = 10, b = 20;
            std::int32_t c;
            MatrixMap<const std::uint8_t, MapOrder::RowMajor> left(&a, 1, 1);
            MatrixMap<const std::uint8_t, MapOrder::ColMajor> right(&b, 1, 1);
            MatrixMap<std::int32_t, MapOrder::ColMajor> result(&c, 1, 1);
            GemmContext context;
            GemmWithOutputPipeline<std::uint8_t, std::int32_t, DefaultL8R8BitDepthParams>(
                &context, left, right, &result, 3, 5, std::make_tuple());
            printf("%d %d %d", c, SaturatingRoundingDoublingHighMul(-5, 1 << 30), RoundingDivideByPOT(-5, 1));
        }""",
        encoding="utf-8",
    )
    flags = ["-DGEMMLOWP_ALLOW_SLOW_SCALAR_FALLBACK", "-pthread"]
    subprocess.run(["g++", *flags, tmp_path / "main.cpp", "-o", tmp_path / "main"], check=True)
    assert subprocess.check_output([tmp_path / "main"]).split() == [b"325", b"-2", b"-3"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pytorch_conventions():
    torch = pytest.importorskip("torch")
    functional, x = torch.nn.functional, RNG.rand(1, 2, 6, 7).astype("f4")
    assert torch.fake_quantize_per_tensor_affine(torch.tensor(TIES["x"]), 1.0, 0, -128, 127).tolist() == [0, 2, 2, 0]
    assert torch.quantize_per_tensor(torch.tensor([7.0]), 1.0, 3, torch.quint8).int_repr().tolist() == [10]
    half = [torch.quantize_per_tensor(torch.tensor([[0.5]]), 0.5, 0, kind) for kind in (torch.quint8, torch.qint8)]
    assert torch.ao.nn.quantized.functional.linear(*half, None, 1.0, 0).int_repr().item() == 0  # twice would give 1
    oihw, iohw, depthwise = (RNG.rand(*shape).astype("f4") for shape in ((3, 2, 2, 3), (2, 3, 2, 3), (4, 1, 2, 3)))
    image, geometry = torch.tensor(x), {"stride": 2, "padding": 1}
    pairs = [
        (functional.conv2d(image, torch.tensor(oihw)), Call("conv2d", x, oihw)),
        (functional.conv2d(image, torch.tensor(depthwise), groups=2), Call("depthwise_conv2d", x, depthwise[:, 0])),
        (
            functional.conv_transpose2d(image, torch.tensor(iohw), output_padding=1, **geometry),
            Call("deconv2d", x, iohw.swapaxes(0, 1), output_padding=1, **geometry),
        ),
        (
            functional.avg_pool2d(image, (3, 2), ceil_mode=True, **geometry),
            Call("pool2d", x, "avg", (3, 2), ceil_mode=True, exclude_padding=False, **geometry),
        ),
    ]
    assert all(acl.diagnose(theirs.numpy(), call, layout="NCHW").matches for theirs, call in pairs)
