"""resize2d, beyond what the recordings hold: values worked by hand, large images, errors, causes and defects."""

from itertools import islice, product

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.targets import TARGETS
from acl_ref.testing import assert_matches
from tests.engine.engine_helpers import without_shortcuts, working_memory
from tests.tensors import u8

# ONNX Runtime resizes bilinearly only in floats, and TFLite's other builds have their parents' kernels.
BILINEAR_TARGETS = ("neon", "opencl", "neon-53", "armv7", "litert", "tflite-micro")

HALF_PIXEL, CORNERS, TOP_LEFT = {}, {"align_corners": True, "half_pixel": False}, {"half_pixel": False}


def row(values, scale=1.0, offset=0):
    """An int8 image of one row and one channel."""
    return QTensor(np.reshape(values, (1, 1, -1, 1)), Quant("QASYMM8_SIGNED", scale, offset))


def noise(shape, data_type="QASYMM8_SIGNED"):
    generator = np.random.default_rng(0)
    if data_type == "F32":
        return generator.normal(size=shape).astype(np.float32)
    limits = acl.DataType(data_type)
    return QTensor(generator.integers(limits.min, limits.max + 1, shape, limits.dtype), Quant(data_type, 0.05))


def interpolated(image, size, align_corners=False, half_pixel=True):
    """NHWC, one axis at a time, by NumPy's interpolation in float64."""
    image = np.asarray(image, float)
    for axis, outputs in enumerate(size, 1):
        length, half = image.shape[axis], half_pixel / 2
        at = (
            np.linspace(0, length - 1, outputs)
            if align_corners
            else (np.arange(outputs) + half) * length / outputs - half
        )
        image = np.apply_along_axis(lambda line, at=at: np.interp(at, np.arange(line.size), line), axis, image)
    return image


@pytest.mark.parametrize(
    ("kind", "width", "options", "expected"),
    [
        ("nearest", 5, HALF_PIXEL, [0, 0, 40, 80, 80]),  # centres at 0.3, 0.9, 1.5, 2.1, 2.7
        ("nearest", 5, TOP_LEFT, [0, 0, 40, 40, 80]),  # 0, 0.6, 1.2, 1.8, 2.4
        ("nearest", 5, CORNERS, [0, 40, 40, 80, 80]),  # 0, 0.5, 1, 1.5, 2, with ties up
        ("bilinear", 6, HALF_PIXEL, [0, 10, 30, 50, 70, 80]),
        ("bilinear", 6, TOP_LEFT, [0, 20, 40, 60, 80, 80]),
        ("bilinear", 5, CORNERS, [0, 20, 40, 60, 80]),
        ("bilinear", 1, CORNERS, [0]),
        ("bilinear", 1, HALF_PIXEL, [40]),
    ],
)
@pytest.mark.parametrize("target", BILINEAR_TARGETS)
def test_positions_by_hand(kind, width, options, expected, target):
    assert acl.resize2d(row([0, 40, 80]), (1, width), kind, **options, target=target).data.ravel().tolist() == expected


@pytest.mark.parametrize(
    ("target", "layout", "expected"),
    [
        ("neon", "NHWC", [-3, -2, 2, 3]),
        ("litert", "NHWC", [-3, -2, 2, 3]),
        ("armv7", "NHWC", [-3, -1, 1, 3]),
        ("armv7", "NCHW", [-3, -2, 2, 3]),
        ("opencl", "NHWC", [-3, -1, 1, 3]),
        ("opencl", "NCHW", [-3, -1, 2, 3]),
    ],
)
def test_how_each_target_rounds(target, layout, expected):
    x = QTensor(np.reshape([-3, 3], (1, 1, 2, 1) if layout == "NHWC" else (1, 1, 1, 2)), row([]).quant)
    result = acl.resize2d(x, (1, 4), "bilinear", layout=layout, target=target)  # -3, -1.5, 1.5, 3
    assert result.data.ravel().tolist() == expected


def test_requantizing_lanes_add_the_zero_point_before_they_round():
    x = u8(np.full((1, 1, 1, 17), 9), 1, 10)  # -1, which is half a step below the new zero point
    result = acl.resize2d(x, 1, "bilinear", quant=Quant("QASYMM8", 2, 100))
    assert result.data.ravel().tolist() == [100] * 16 + [99]


def test_tflite_int8_positions_drift():
    """A ratio of 1 / 300 is kept as 3 / 1024, so the last of 301 outputs lies at 900 / 1024."""
    result = acl.resize2d(row([0, 100]), (1, 301), "bilinear", **CORNERS, target="litert")
    assert result.data.flat[-1] == 88


@pytest.mark.parametrize("options", [HALF_PIXEL, CORNERS, TOP_LEFT])
@pytest.mark.parametrize("target", BILINEAR_TARGETS)
def test_near_the_definition(options, target):
    for size in (14, 9), (3, 4):
        x = noise((2, 7, 5, 19), "F32")
        result = acl.resize2d(x, size, "bilinear", **options, target=target)
        assert np.abs(result - interpolated(x, size, **options)).max() < 1e-5
    x = noise((2, 5, 3, 19))
    size = (9, 9) if options is CORNERS else (10, 12)
    result = acl.resize2d(x, size, "bilinear", **options, target=target)
    assert np.abs(result.data - interpolated(x, size, **options)).max() <= (
        0.99 if target in ("opencl", "armv7") else 0.5
    )


def test_the_float_bound_admits_another_order_and_little_else():
    x = noise((1, 6, 6, 5), "F32")
    call, true = Call("resize2d", x, 24, "bilinear"), interpolated(x, (24, 24)).astype(np.float32)
    assert not np.array_equal(true, call.output())
    assert_matches(true, call, tolerance=None)
    true[0, 0, 0, 0] *= 1 + 2**-18
    with pytest.raises(AssertionError):
        assert_matches(true, call, tolerance=None)


@pytest.mark.parametrize("target", BILINEAR_TARGETS)
def test_shortcuts_and_blocks_change_nothing(target):
    """Under a hook, the kernel computes every element."""
    data_types = ["QASYMM8_SIGNED"] if target == "tflite-micro" else ["QASYMM8_SIGNED", "QASYMM8"]
    sizes = [((9, 7), (72, 56), HALF_PIXEL), ((3, 4), (33, 49), CORNERS), ((200, 66), (25, 132), HALF_PIXEL)]
    sizes += [((9, 9), (45, 36), TOP_LEFT), ((1, 1), (33, 33), CORNERS)]
    for data_type, (image, size, options), layout in product(data_types, sizes, ("NHWC", "NCHW")):
        x = noise((2, *image, 19) if layout == "NHWC" else (2, 19, *image), data_type)
        call = Call("resize2d", x, size, "bilinear", **options, layout=layout, target=target)
        with without_shortcuts():
            by_kernel = call.output()
        with acl.tuning(block=5000):
            in_small_blocks = call.output()
        assert np.array_equal(call.output(), by_kernel) and np.array_equal(in_small_blocks, by_kernel)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("block", [7, 300, 2**18])
def test_nearest_by_whole_factors_repeats_and_skips(layout, block):
    x = noise((2, 40, 5, 9), "F32")[:, ::-1]
    expected = x[:, 4::8].repeat(3, 2)
    axes = (0, 1, 2, 3) if layout == "NHWC" else (0, 3, 1, 2)
    with acl.tuning(block=block):
        result = acl.resize2d(x.transpose(axes).astype(float), (5, 15), "nearest", layout=layout)
    assert result.dtype == np.float32 and np.array_equal(result, expected.transpose(axes))


@pytest.mark.parametrize(
    ("shape", "size", "kind"),
    [
        ((1, 300, 300, 7), (701, 701), "bilinear"),
        ((1, 6000, 6000, 3), (9, 700), "bilinear"),
        ((1, 2**20, 1, 1), (3, 2**19), "bilinear"),
        ((1, 2, 2**20, 1), (2**19, 3), "nearest"),
    ],
)
def test_working_memory(shape, size, kind):
    x = QTensor(np.zeros(shape, np.uint8), Quant("QASYMM8", 1))
    assert working_memory(Call("resize2d", x, size, kind, quant=Quant("QASYMM8", 2))) < 64 * 2**20


@pytest.mark.parametrize("target", TARGETS)
def test_traces_end_in_the_result(target):
    for call in islice(acl.edge_cases("resize2d", target=target), 30):
        output = call.output()
        for flat in (output.size // 2, output.size - 1):
            trace = acl.explain(call, at=np.unravel_index(flat, output.shape))
            assert trace.result == output.flat[flat] and str(trace)


def test_exact_value_and_pixels_of_a_trace():
    trace = acl.explain(acl.resize2d, row([0, 10, 50]), (1, 4), "bilinear", at=(0, 0, 2, 0))  # at 1.375
    assert trace.exact == 25 and "between columns 1 and 2, at dx = 0.375" in str(trace)


def test_no_images():
    assert acl.resize2d(np.zeros((0, 2, 2, 3)), 4, "bilinear").shape == (0, 4, 4, 3)


@pytest.mark.parametrize(
    ("x", "size", "kind", "options", "message"),
    [
        (row([1]), 2, "cubic", {}, "kind is 'cubic', but must be one of nearest, bilinear"),
        (row([1]), (2, 0), "nearest", {}, "size is 0"),
        (row([1]), 2**20 + 1, "nearest", {}, "at most 1,048,576 pixels"),
        (row([1]), 2**16, "nearest", {}, "the output's shape"),
        (row([]), 2, "nearest", {}, r"x.shape is \(1, 1, 0, 1\)"),
        (np.ones((2, 2)), 2, "nearest", {}, "four-dimensional"),
        (row([1]), 2, "bilinear", {"align_corners": True}, "pass half_pixel=False"),
        (row([1]), 2, "nearest", {"half_pixel": "yes"}, "True or False"),
        (row([1]), 2, "nearest", {"quant": row([], 2).quant, "target": "litert"}, "does not requantize"),
        (row([1]), 2, "bilinear", {"quant": row([], 2).quant, "target": "opencl"}, "does not requantize"),
        (
            noise((1, 1, 1, 1), "QSYMM16"),
            2,
            "bilinear",
            {"target": "tflite-micro"},
            "must be one of litert, litert-2.3 for",
        ),
    ],
)
def test_errors(x, size, kind, options, message):
    with pytest.raises(acl.AclRefError, match=message):
        acl.resize2d(x, size, kind, **options)


def test_causes():
    x = noise((1, 4, 4, 8))
    nearest, bilinear = Call("resize2d", x, 6, "nearest"), Call("resize2d", x, 8, "bilinear")

    def rounded(values):
        return np.trunc(values + np.copysign(0.5, values)).astype(np.int8)

    def picked(indices):
        return x.data[:, indices][:, :, indices]

    assert acl.diagnose(rounded(interpolated(x, (8, 8), **TOP_LEFT)), bilinear).causes[0] == "pixel-alignment"
    assert acl.diagnose(picked(np.arange(8) // 2), bilinear).causes[0] == "wrong-interpolation"
    assert acl.diagnose(np.floor(interpolated(x, (8, 8))).astype(np.int8), bilinear).causes[0] == "truncation"
    # The positions are -1/6, 1/2, 7/6, 11/6, 5/2 and 19/6, here rounded up.
    assert acl.diagnose(picked([0, 1, 2, 2, 3, 3]), nearest).causes[0] == "nearest-rounding"


NEON_TARGETS = ("neon", "neon-53", "armv7")
TFLITE_TARGETS = ("litert", "tflite-micro")


def _nearest_to_halves(target):
    return Call("resize2d", row([10, 20]), (1, 3), "nearest", quant=row([], 0.5).quant, target=target)


def _planes(scale):
    return Call(
        "resize2d", QTensor([[[[10, 50]]]], row([], scale).quant), (1, 4), "bilinear", layout="NCHW", target="opencl"
    )


def _two_rows(width, target):
    """Rounded to 1024ths, a ratio of 1 / 65 is 1 / 64, so the 65th output lies in the next row."""
    x = QTensor(np.reshape([10, 50], (1, 2, 1, 1)), row([]).quant)
    return Call("resize2d", x, (2, width), "bilinear", half_pixel=False, target=target)


@pytest.mark.parametrize("target", NEON_TARGETS)
def test_nearest_requantizes(target):
    call = _nearest_to_halves(target)
    assert call.output().ravel().tolist() == [20, 40, 40]
    assert "acl-defect-37-nearest-ignores-quant" in acl.diagnose(row([10, 20, 20]).data, call).causes


@pytest.mark.parametrize("target", NEON_TARGETS)
def test_the_library_does_not_requantize_until_asked_apart(judge_of, target):
    judge, call = judge_of(target), _nearest_to_halves(target)
    assert judge.run(call).ravel().tolist() == [10, 20, 20]
    resized = row(judge.run(call.replace(quant=None)))
    assert judge.run(Call("quantize", resized, call["quant"], target=target)).ravel().tolist() == [20, 40, 40]


def test_a_tiny_scale_cancels():
    assert _planes(1e-7).output().ravel().tolist() == [10, 20, 40, 50]
    diagnosis = acl.diagnose(np.zeros((1, 1, 1, 4), np.int8), _planes(1e-7))
    assert "acl-defect-39-opencl-resize-tiny-scale" in diagnosis.causes


def test_opencl_loses_a_tiny_scale(judge_of):
    assert judge_of("opencl").run(_planes(1e-7)).ravel().tolist() == [0, 0, 0, 0]
    assert judge_of("opencl").run(_planes(1)).ravel().tolist() == [10, 20, 40, 50]


@pytest.mark.parametrize("target", TFLITE_TARGETS)
def test_drift_stops_at_the_edge(target):
    call = _two_rows(65, target)
    output = call.output()
    assert output[0, :, :, 0].tolist() == [[10] * 65, [50] * 65]
    output[0, 0, 64] = 50
    assert "tflite-defect-resize-overrun" in acl.diagnose(output, call).causes
    output[0, 0, 63] = 50
    assert "tflite-defect-resize-overrun" not in acl.diagnose(output, call).causes


@pytest.mark.parametrize("target", TFLITE_TARGETS)
def test_tflite_reads_past_the_edge(judge_of, target):
    assert judge_of(target).run(_two_rows(65, target))[0, 0, :, 0].tolist() == [10] * 64 + [50]
    assert judge_of(target).run(_two_rows(64, target))[0, :, :, 0].tolist() == [[10] * 64, [50] * 64]
