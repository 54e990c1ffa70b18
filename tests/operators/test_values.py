"""Values from independent arithmetic, or known from the library."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant
from acl_ref.multiplier import layer_multiplier, layer_scale
from tests.tensors import u8

both_targets = pytest.mark.parametrize("target", ["neon", "opencl"])
FIXED = "quantize_down_fixedpoint"


@pytest.mark.parametrize(
    ("real", "expected"),
    [
        (0.5, (2**30, 0)),
        (1, (2**30, -1)),
        (0.75, (3 * 2**29, 0)),
        (6.0, (3 * 2**29, -3)),
        (2.0**-32, (2**30, 31)),
        (2.0**-33, (0, 0)),
        (0, (0, 0)),
        (2**31 - 128, (2**31 - 128, -31)),
        (0.1, (13421773 << 7, 3)),
    ],
)
def test_quantize_multiplier(real, expected):
    assert acl.quantize_multiplier(real) == expected


def test_a_float64_multiplier_that_rounds_up_to_one_carries_into_the_shift():
    assert [part.tolist() for part in acl.multiplier.split(np.array([1 - 2.0**-40, 0.5 + 2.0**-32]))] == [
        [2**30, 2**30 + 1],
        [-1, 0],
    ]


def test_a_layer_s_multiplier_is_computed_in_float32():
    scales = np.float32([0.05296124517917633, 0.024093778803944588, 0.11484327912330627])
    assert layer_multiplier(layer_scale(*scales)) == (1527099520, 6)


def test_a_layer_s_multiplier_may_exceed_one():
    assert acl.fully_connected(u8([[10]], 0.052), u8([[9]], 2.39), quant=Quant("QASYMM8", 0.112)).data.tolist() == [
        [100]
    ]


@both_targets
def test_the_integer_stage_floors(target):
    assert acl.output_stage(
        [7, -7], "QASYMM8_SIGNED", stage="quantize_down", multiplier=1, shift=1, target=target
    ).tolist() == [3, -4]


@pytest.mark.parametrize(
    ("stage", "multiplier", "target", "expected"),
    [
        ("quantize_down", 1, "neon", 40),
        ("quantize_down", 1, "opencl", 40),
        (FIXED, 2**30, "neon", 5),
        (FIXED, 2**30, "opencl", 20),
        ("quantize_down_float", 1.0, "neon", 5),
    ],
)
def test_equal_bounds(stage, multiplier, target, expected):
    output = acl.output_stage(
        [40] * 17, "QASYMM8", stage=stage, multiplier=multiplier, min_bound=5, max_bound=5, target=target
    )
    assert output.tolist() == [expected] * 17


def test_qsymm16_wraps_a_left_shift_in_its_8_lanes_but_not_in_its_leftover():
    output = acl.output_stage([2**29] * 9, "QSYMM16", stage=FIXED, multiplier=2**10, shift=-3)
    assert output.tolist() == [0] * 8 + [2048]


def test_the_leftover_of_quantize_is_the_end_of_the_whole_tensor():
    quant = Quant("QASYMM8_SIGNED", 0.039215686, 23)
    assert acl.quantize(np.full((3, 6), -5.0), quant).data.ravel().tolist() == [-105] * 16 + [-104] * 2
    assert acl.quantize([-5.0] * 17, quant, target="opencl").data.tolist() == [-104] * 17


@both_targets
@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize(
    "quant",
    [Quant("QASYMM8", 0.5, 1), Quant("QASYMM8_SIGNED", 0.5, -3), Quant("QASYMM16", 1e-3, 700), Quant("QSYMM16", 1)],
)
def test_infinities_saturate_and_nan_gives_the_zero_point(quant, dtype, target):
    x = np.array([np.inf, -np.inf, np.nan] * 7, dtype)
    assert (
        acl.quantize(x, quant, target=target).data.tolist()
        == [quant.data_type.max, quant.data_type.min, quant.offset] * 7
    )


@both_targets
@pytest.mark.parametrize("kind", ["QASYMM8", "QASYMM16"])
@pytest.mark.parametrize("scales", [(1e7, 1.0), (1e30, 1e-30)])
def test_requantizing_to_a_far_finer_scale_keeps_real_zero(kind, scales, target):
    quant = Quant(kind, scales[1], 9)
    assert (
        acl.quantize(u8([254, 255, 253] * 6, scales[0], 254), quant, target=target).data.tolist()
        == [9, quant.data_type.max, 0] * 6
    )


def test_opencl_divides_rows_of_eight_halves_in_half_precision():
    x, quant = np.full(8, 1001, "f2"), Quant("QASYMM16", 0.1)  # 10010 is no half, and 1001 / half(0.1) gives 10016
    assert acl.quantize(x, quant, target="opencl").data[0] == 10016
    assert acl.quantize(x[:7], quant, target="opencl").data[0] == 10010
    assert acl.quantize(x, quant).data[0] == 10010
    assert acl.quantize(np.full(8, 2.5, "f2"), Quant("QASYMM8", 1), target="opencl").data[0] == 2
    for scale, expected in ((2.0**-14 * 1.0004, 16384), (2.0**-15 * 1.0004, 32755)):  # the least normal half, and below
        assert acl.quantize(np.ones(8, "f2"), Quant("QASYMM16", scale), target="opencl").data[0] == expected
    assert acl.quantize(np.full(8, 2.0**-14, "f2"), Quant("QASYMM16", 1e-8), target="opencl").data[0] == 6104


@pytest.mark.parametrize(("axis", "expected"), [(0, [[4, 8], [6, 8]]), (1, [[4, 4], [12, 8]]), (-1, [[4, 4], [12, 8]])])
def test_per_channel_axis(axis, expected):
    t = acl.quantize([[4.0, 8.0], [12.0, 16.0]], Quant("QSYMM8_PER_CHANNEL", [1, 2], axis=axis))
    assert t.data.tolist() == expected
    assert acl.dequantize(t).tolist() == [[4, 8], [12, 16]]


def test_per_channel_axis_is_found_if_only_one_fits():
    assert acl.quantize([[4.0, 4.0, 4.0]] * 2, Quant("QSYMM8_PER_CHANNEL", [1, 2, 4])).data.tolist() == [[4, 2, 1]] * 2


def test_fixed_point_types():
    t = acl.depth_convert(np.float32([1.03125, -1.03125, 100, -100, 0.49999997 / 16]), "QS8", fixed_point_position=4)
    assert (t.data.tolist(), t.quant.fixed_point_position) == ([17, -17, 127, -128, 1], 4)
    assert acl.depth_convert(t, "F32").tolist() == [1.0625, -1.0625, 7.9375, -8, 0.0625]
    assert acl.depth_convert(np.int16([384]), "F32", fixed_point_position=8).tolist() == [1.5]


@pytest.mark.parametrize(
    ("layout", "target", "expected"),
    [("NCHW", "neon", 1), ("NHWC", "neon", 2), ("NCHW", "opencl", 2), ("NHWC", "opencl", 2)],
)
def test_an_average_depends_on_back_end_and_layout(layout, target, expected):
    x = u8(np.reshape([1, 2, 2, 2], (1, 1, 2, 2) if layout == "NCHW" else (1, 2, 2, 1)))
    assert acl.pool2d(x, "avg", layout=layout, target=target).data.item() == expected


@pytest.mark.parametrize("shape", [(1500, 2000), (1, 3_000_000)])
def test_a_window_of_millions_of_positions(shape):
    x = np.repeat(np.uint8([30, 255, 90]), 1_000_000).reshape(1, *shape, 1)
    assert acl.pool2d(u8(x), "avg").data.item() == 125
    assert acl.pool2d(u8(x), "max", shape, padding=(0, 0, 1, 0)).data.ravel().tolist() == [255, 255]


@pytest.mark.parametrize("cells", [128, 129, 257, 300])
def test_window_sums_do_not_overflow_16_bits(cells):
    x = np.full((1, 2, cells, 1), 255)
    assert acl.pool2d(u8(x), "avg", (1, cells)).data.ravel().tolist() == [255, 255]
    assert acl.pool2d(QTensor(127 - x, Quant("QASYMM8_SIGNED", 1)), "avg", (1, cells)).data.ravel().tolist() == [
        -128,
        -128,
    ]


@pytest.mark.parametrize("cells", range(1, 13))
def test_every_sum_of_a_small_average(cells):
    """On all of these, the library's NHWC kernel takes ties up, except that it takes them down for two cells."""
    totals = np.arange(255 * cells + 1)
    x = (totals + np.arange(cells)[:, None]) // cells  # a channel for each total
    expected = totals // 2 if cells == 2 else (2 * totals + cells) // (2 * cells)
    assert np.array_equal(acl.pool2d(u8(x[None, None]), "avg", (1, cells)).data.ravel(), expected)


def test_upsampling_inserts_the_zero_point():
    assert acl.upsample2d(u8([[[[1], [2]]]], offset=9), 2, padding=(1, 0, 0, 1)).data[0, ..., 0].tolist() == [
        [9] * 4,
        [1, 9, 2, 9],
    ]


@pytest.mark.parametrize(
    ("output_padding", "expected"),
    [(0, [[2]]), (1, [[2, 0], [0, 0]]), ((0, 1), [[2, 0]]), ((1, 0, 0, 1), [[0, 0], [2, 0]]), ((0, 0, 1, 0), [[0, 2]])],
)
def test_deconvolution_s_inner_border(output_padding, expected):
    y = acl.deconv2d(u8([[[[8]]]], offset=7), u8([[[[2]]]]), output_padding=output_padding)
    assert (y.data[0, ..., 0] - 7).tolist() == expected


@pytest.mark.parametrize("depth", [258, 259, 517, 33025, 33026, 70001])
def test_sums_are_exact_at_any_depth_and_wrap_only_past_int32(depth):
    a, b = u8(np.full((1, depth), 255)), u8(np.full((depth, 1), 255))
    assert acl.matmul(a, b).item() == (depth * 255 * 255 + 2**31) % 2**32 - 2**31
    assert bool(acl.diagnose(acl.matmul(a, b), acl.matmul, a, b).wrapped) == (depth > 33025)


@pytest.mark.parametrize("size", [(2, 129), (7, 37), (17, 19)])
@pytest.mark.parametrize("offset", [0, 255])
def test_depthwise_sums_are_exact_past_float32(size, offset):
    x, weights = (u8(np.full(shape, 255 - offset), offset=offset) for shape in ((1, *size, 1), (*size, 1)))
    bias = [42 - size[0] * size[1] * 255 * 255]
    assert acl.depthwise_conv2d(x, weights, bias, quant=Quant("QASYMM8", 1)).data.item() == 42


def test_matmul_mixes_signs_and_broadcasts_batches():
    a = QTensor([[[10]], [[-128]]], Quant("QASYMM8_SIGNED", 1, 3))
    assert acl.matmul(a, u8([[20, 255]], offset=5)).tolist() == [[[105, 1750]], [[-1965, -32750]]]


def test_fully_connected_flattens_images_and_keeps_other_leading_axes():
    x, weights = u8(np.arange(8).reshape(2, 2, 2, 1)), u8([[1, 1, 1, 1]])
    assert acl.fully_connected(x, weights).data.tolist() == [[6], [22]]
    assert acl.fully_connected(u8([1, 2, 3, 4]), weights).data.tolist() == [10]
    assert acl.fully_connected(x, u8([[2]])).shape == (2, 2, 2, 1)


@pytest.mark.parametrize(
    ("activation", "low", "high"), [("relu", 100, 255), ("relu6", 100, 108), ("relu_n1_to_1", 99, 101)]
)
def test_activations_clamp_at_the_quantized_bounds(activation, low, high):
    x = u8([[[[0], [255]]]], 0.8, 100)  # 6 / 0.8 is 7.5, which goes away from zero
    assert acl.pool2d(x, "max", 1, activation=activation).data.ravel().tolist() == [low, high]
    assert acl.add(x, u8([100], 0.8, 100), activation=activation).data.ravel().tolist() == [low, high]
    assert acl.deconv2d(x, u8([[[[1]]]]), activation=activation).data.ravel().tolist() == [low, high]


@pytest.mark.parametrize(("activation", "expected"), [("relu", [0, 9]), ("relu6", [0, 6]), ("relu_n1_to_1", [-1, 1])])
def test_float_activations(activation, expected):
    assert acl.add([-9.0, 8.0], [0.0, 1.0], activation=activation).tolist() == expected


@both_targets
def test_softmax_of_a_row_longer_than_a_block(target):
    x = np.zeros(600_003, np.uint8)
    x[[5, 300_000, 600_002]] = 255, 255, 254
    output = acl.softmax(u8(x, 0.5), target=target).data
    # The shares are 1, 1 and exp(-0.5), over their sum.
    assert (output[[5, 300_000, 600_002]].tolist(), output.sum()) == ([98, 98, 60], 256)


@pytest.mark.parametrize(
    ("row", "library"),
    [
        ([56, 10, 31, 25, 71], [70, 9, 23, 18, 135]),
        ([35, 5, 82, 34, 12, 52], [20, 6, 160, 20, 8, 43]),
        ([1, 44, 71, 20, 27, 53, 15, 69], [4, 26, 83, 9, 12, 38, 7, 76]),
        (
            [41, 51, 42, 82, 33, 36, 72, 12, 64, 44, 64, 19, 11, 74, 55, 9],
            [9, 14, 9, 53, 6, 7, 34, 3, 24, 10, 24, 3, 2, 38, 16, 2],
        ),
        ([5, 23, 52, 14, 6, 84, 53, 58], [4, 9, 31, 6, 4, 128, 33, 41]),
        ([78, 8, 29, 3, 48, 61, 82, 42, 20], [75, 4, 9, 3, 20, 36, 89, 15, 6]),
        ([5, 13, 16, 92, 78, 22, 43, 48, 60, 59], [2, 3, 4, 105, 57, 5, 12, 15, 26, 25]),
    ],
)
def test_opencl_softmax_uses_short_vectors_on_short_rows(row, library):
    """In these rows, one output depends on whether exp is the vector one or the scalar one."""
    assert acl.softmax(u8(row, 0.0437, 77), target="opencl").data.tolist() == library


def test_float_softmax_of_a_row_longer_than_a_block():
    assert np.allclose(acl.softmax(np.zeros(600_000)), 1 / 600_000, atol=0)


def test_softmax_ties_go_to_even_in_lanes_and_away_in_the_leftover():
    x = np.full(513, 255, np.uint8)
    x[0] = 0
    assert acl.softmax(u8(x, 1.0)).data[[1, 512]].tolist() == [0, 1]  # 256 / 512
