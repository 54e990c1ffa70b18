"""`diagnose` and `acl_ref.testing`, on outputs from independently written back ends."""

import json
import math

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.diagnosis.mismatches import exact_value
from acl_ref.testing import assert_matches
from tests.independent.faulty import Faulty
from tests.tensors import u8

FIXED = "quantize_down_fixedpoint"
TIE_QUANT = Quant("QASYMM8_SIGNED", 0.039215686, 23)
RAMP, IMAGE = np.arange(-140, 140), np.arange(24).reshape(1, 2, 3, 4)
RNG = np.random.RandomState(0)


def s8(data, offset=0):
    return QTensor(data, Quant("QASYMM8_SIGNED", 1, offset))


def stage(x, multiplier, shift=0, **more):
    return Call(
        "output_stage", np.atleast_1d(x), "QASYMM8_SIGNED", stage=FIXED, multiplier=multiplier, shift=shift, **more
    )


MINIMAL_EXAMPLES = [  # cause, call, the right output, the mistake's
    ("single-rounding", stage(7984, 1583594044, 9), [12], [11]),
    ("single-rounding", stage(1, 2**30, 1), [1], [0]),
    ("float32-rescale", stage(585, 1527099593, 6, offset=-126), [-119], [-120]),
    ("ties-to-even", stage(81, 2**30), [41], [40]),
    ("truncation", stage(81, 2**30), [41], [40]),
    (
        "wrap-instead-of-saturate",
        Call("fully_connected", u8([100]), u8([[100]]), quant=Quant("QASYMM8", 0.2)),
        [255],
        [80],
    ),
    ("offset-before-rounding", Call("quantize", [3.0], TIE_QUANT), [99], [100]),
    ("reciprocal-multiply", Call("quantize", [-5.0] * 17, TIE_QUANT), [-105] * 16 + [-104], [-105] * 17),
    ("division", Call("quantize", [-5.0] * 17, TIE_QUANT), [-105] * 16 + [-104], [-104] * 17),
    ("int32-overflow", Call("quantize", [2.0**32], Quant("QASYMM8", 0.5, 1)), [255], [0]),
    ("int32-overflow", Call("quantize", [2.0**32], Quant("QASYMM8", 0.5, 1)), [255], [1]),
    ("offset-sign", Call("matmul", u8([[10]], offset=3), u8([[20]], offset=5)), [[105]], [[325]]),
    (
        "int16-pair-saturation",
        Call("matmul", u8([[255, 255]]), QTensor([[127], [127]], Quant("QSYMM8", 1))),
        [[64770]],
        [[32767]],
    ),
    ("shift-sign", stage([10, 100], 2**30, 2), [1, 13], [20, 127]),
    (
        "padding-not-zero-point",
        Call("conv2d", u8([[[[9]]]], 1, 5), u8([[[[1], [1]]]]), padding=(0, 0, 0, 1)),
        [[[[9]]]],
        [[[[4]]]],
    ),
    ("kernel-not-flipped", Call("deconv2d", u8([[[[1]]]]), u8([[[[1], [2]]]])), [[[[1], [2]]]], [[[[2], [1]]]]),
    ("bias-dropped", stage(10, 2**30, bias=[30]), [20], [5]),
    ("bounds-ignored", stage(100, 2**30, max_bound=30), [30], [50]),
    ("leftover-skipped", stage([20] * 19, 2**30), [10] * 19, [10] * 16 + [85] * 3),
    ("other-target", Call("pool2d", u8([[[[1, 2], [2, 2]]]]), "avg", layout="NCHW"), [[[[1]]]], [[[[2]]]]),
    # 10 - int(3 * 1 / 4) is 10, where the exact folded offset is 9.25.
    ("truncated-offset", Call("quantize", u8([4], 1, 3), Quant("QASYMM8", 4, 10)), [10], [11]),
    (
        "padding-side",
        Call("conv2d", u8(np.ones((1, 4, 4, 1), int)), u8(np.ones((1, 3, 3, 1), int)), stride=2, padding="same"),
        np.reshape([9, 6, 6, 4], (1, 2, 2, 1)),
        np.reshape([4, 6, 6, 9], (1, 2, 2, 1)),
    ),
    *(
        ("zero-point-ignored", Call("matmul", u8([[10]], offset=3), u8([[20]], offset=5)), [[105]], [[wrong]])
        for wrong in (200, 150, 140)
    ),
    (
        "narrow-difference",
        Call("fully_connected", s8([100, 20], offset=-100), s8([[1, 1]]), quant=Quant("QASYMM8_SIGNED", 4)),
        [80],
        [16],
    ),
    ("narrow-sum", Call("pool2d", u8(np.full((1, 33, 33, 1), 100)), "avg"), [[[[100]]]], [[[[40]]]]),
    # 300 * 255 * 255 is 19,507,500, and its low 24 bits are 2,730,284.
    ("narrow-sum", Call("matmul", u8([[255] * 300]), u8([[255]] * 300)), [[19_507_500]], [[2_730_284]]),
    ("narrow-bias", stage(0, 2**30, 9, bias=[2**16 + 5120]), [69], [5]),
    ("short-multiplier", stage(60_000, 2**30 + 65_535).replace(data_type="QSYMM16"), [30_002], [30_000]),
    ("logical-shift", stage(-1000, 2**31 - 1, 7).replace(data_type="QSYMM16"), [-8], [32767]),
    *(("rescale-missing", stage(5000, 2**30, 7), [20], [narrowed]) for narrowed in (127, -120)),
    *(
        ("channel-tail-dropped", Call("fully_connected", u8([1] * 31), u8([[2] * 31])), [62], [2 * kept])
        for kept in (28, 24, 16)
    ),
    *(
        (
            "wrong-channel-parameters",
            stage([[800] * 3] * 4, [2**30, 3 << 29, 5 << 28], [3, 4, 5]),
            [[50, 38, 16]] * 4,
            [row] * 4,
        )
        for row in ([50, 75, 63], [50, 25, 13], [50, 50, 50], [50, 38, 63])
    ),
    ("wrong-bounds", stage(RAMP * 2, 2**30), RAMP.clip(-128, 127), RAMP.clip(-127, 127)),
    *(
        ("layout-transposed", Call("pool2d", u8(IMAGE), "max", 1, layout=layout), IMAGE, wrong)
        for layout, axes in (("NHWC", (0, 3, 1, 2)), ("NCHW", (0, 2, 3, 1)))
        for wrong in (IMAGE.transpose(axes), IMAGE.transpose(axes).reshape(IMAGE.shape))
    ),
    ("fused-multiply-add", Call("quantize", [-31.400002], Quant("QASYMM8", 0.4, 82)), [4], [3]),
]


@pytest.mark.parametrize(
    ("cause", "call", "right", "wrong"), MINIMAL_EXAMPLES, ids=[case[0] for case in MINIMAL_EXAMPLES]
)
def test_a_minimal_example_is_named(cause, call, right, wrong):
    assert acl.diagnose(right, call).matches
    diagnosis = acl.diagnose(wrong, call)
    assert cause in diagnosis.causes
    assert "opencl" in diagnosis.targets if cause == "other-target" else cause in str(diagnosis)


def test_the_bounds_found_are_named():
    call = stage(RAMP * 2, 2**30, max_bound=60)
    assert "Bounds found: lower bound -127, not -128." in str(acl.diagnose(RAMP.clip(-127, 60), call))
    assert "Bounds found: upper bound 90, not 60." in str(acl.diagnose(RAMP.clip(-128, 90), call))


def test_every_equal_target_is_named():
    acc = np.arange(-300, 300)
    call = stage(acc, 1583594044, 3)
    once = acl.diagnose((acc * 1583594044 + 2**33) >> 34, call)
    assert (once.targets, once.causes[0]) == (["neon-53", "tflite-micro-single"], "single-rounding")
    assert "Your output is exactly that of neon-53 and of tflite-micro-single." in str(once)
    assert {"neon", "opencl", "armv7"} <= set(acl.diagnose(rescaled_twice(acc, 1583594044, 3), call).targets)
    assert acl.diagnose(rescaled_twice(acc, 1583594044, 3) + 1, call, tolerance=1).targets == []


def test_several_outputs_are_all_compared():
    call = next(call for call in acl.edge_cases("generate_proposals", source_type="F32") if len(call.output()) > 2)
    boxes, scores = call.run()
    assert acl.diagnose((boxes, scores), call).matches
    assert_matches(call.run(), call)
    assert f"scores differ in {len(scores)} of" in acl.diagnose((boxes, scores + 1), call).problem
    assert f"there are 1 boxes, but there should be {len(boxes)}" in str(acl.diagnose((boxes[:1], scores[:1]), call))
    with pytest.raises(TypeError, match=r"actual is .*\(boxes, scores\)"):
        acl.diagnose(boxes, call)


def rescaled_twice(acc, multiplier, shift):
    high = (acc.astype(np.int64) * multiplier + 2**30) >> 31
    return np.sign(high) * ((np.abs(high) + 2**shift // 2) >> shift)


def test_multiplier_precision():
    scales = 0.05296124517917633 / 1024, 0.024093778803944588, 0.11484327912330627
    bias = np.arange(9_000_000, 9_200_000)  # large sums, so that the multiplier's last bits move a threshold
    weights = u8(np.zeros((bias.size, 1), np.uint8), scales[1])
    call = Call("fully_connected", u8([0], scales[0]), weights, bias, quant=Quant("QASYMM8", scales[2]))
    assert acl.diagnose(rescaled_twice(bias, 1527099520, 16), call).matches
    assert acl.diagnose(rescaled_twice(bias, 1527099593, 16), call).causes[0] == "multiplier-precision"


def test_raw_zeros_between_a_deconvolution_s_pixels():
    x, weights = u8(RNG.randint(0, 256, (1, 5, 5, 2)), 1, 90), u8(RNG.randint(0, 256, (3, 4, 4, 2)), 0.001, 128)
    spread = u8(acl.upsample2d(u8(x.data), 2, padding=2).data, 1, 90)
    theirs = acl.conv2d(spread, QTensor(weights.data[:, ::-1, ::-1], weights.quant))
    assert acl.diagnose(theirs, acl.deconv2d, x, weights, stride=2, padding=1).causes == ["padding-not-zero-point"]


def test_two_mistakes_at_once():
    acc, bias = RNG.randint(-9000, 9000, (300, 20)), RNG.randint(-999, 999, 20)
    diagnosis = acl.diagnose(rescaled_twice(acc, 2**30 + 5, 4).astype(np.int8), stage(acc, 2**30 + 5, 4, bias=bias))
    assert [fit.names for fit in diagnosis.fits] == [{"wrap-instead-of-saturate", "bias-dropped"}]


def test_the_library_on_two_threads():
    theirs = ([-105] * 16 + [-104] * 2) * 2
    assert acl.diagnose(theirs, acl.quantize, [-5.0] * 36, TIE_QUANT).causes == ["leftover-placement"]


def test_a_leftover_of_uninitialised_memory():
    call = stage(RNG.randint(-100, 100, (9, 19)), 2**30)
    theirs = call.output()
    theirs[:, 16:] = RNG.randint(-128, 128, (9, 3))
    assert acl.diagnose(theirs, call).causes == ["leftover-skipped"]


def test_the_report_counts_and_places_mismatches():
    call = stage(np.tile(np.arange(20) * 2, (50, 1)), 2**30, max_bound=18)
    theirs = call.output()
    theirs[[3, 4, 7], 19] += np.int8([-1, -1, 9])
    diagnosis = acl.diagnose(theirs, call)
    found = diagnosis.mismatches
    assert (diagnosis.matches, diagnosis.count, diagnosis.causes) == (False, 3, [])
    assert (found.histogram, found.largest) == ({-1: 2, 5: 1}, 9)
    assert found.first[0] == ((3, 19), 17, 18, 19, {"acc": 38})
    assert found.places == [
        ("leftover columns", 3, 3, 0.2),
        ("channel 19", 3, 3, 0.05),
        ("saturated values", 3, 3, 0.1),
    ]
    assert "3 of 1,000 elements differ (0.3%)" in str(diagnosis)
    assert "No known cause" in str(diagnosis)
    assert json.loads(json.dumps(diagnosis.as_dict()))["first"][2]["at"] == [7, 19]


def test_borders_and_ties_are_recognised():
    call = Call("pool2d", u8(np.tile([1, 2], 18).reshape(1, 6, 6, 1)), "avg", 3, padding=1)
    theirs = call.output()
    theirs[0, 1:, 0] = 77  # each of these windows has as many ones as twos
    places = {place.name[:4]: place[1:] for place in acl.diagnose(theirs, call).mismatches.places}
    assert (places["bord"], places["ties"]) == ((5, 5, 20 / 36), (5, 5, None))


def test_a_large_output_is_tallied_across_blocks():
    x = np.zeros(700_000, np.uint8)
    theirs = x.astype(np.float32)
    theirs[[5, 699_999]], theirs[300_000:400_000] = np.nextafter(np.float32(0), -1), 2
    found = acl.diagnose(theirs, acl.depth_convert, x, "F32").mismatches
    assert (found.count, found.histogram, found.largest) == (100_002, {-1: 2, 5: 100_000}, 2)


def test_several_causes_come_with_an_input_that_tells_them_apart():
    diagnosis = acl.diagnose([40], stage(81, 2**30))
    call, indices, right, by_cause = diagnosis.separation
    low, high = call.plan().result_range
    assert by_cause["truncation"] == [min(max(math.floor(exact_value(call, index)), low), high) for index in indices]
    assert right == [Faulty("fixed-point stage").run(call)[index] for index in indices]
    assert by_cause["ties-to-even"] != by_cause["truncation"] != right
    assert eval(repr(call), {"acl": acl, "np": np}).output().tolist() == call.output().tolist()
    assert repr(call) in str(diagnosis)


@pytest.mark.parametrize(
    ("call", "doing"),
    [
        (stage(2**31 - 1, 2**30, bias=[1]), "adding the bias or offset"),
        (stage(2**30, 2**30, -1), "shifting left"),
        (stage(2**20, 2**11).replace(stage="quantize_down"), "multiplying"),
    ],
)
def test_wrapped_lanes_are_mentioned(call, doing):
    assert f"wrapped while {doing}" in str(acl.diagnose(call.output(), call))
    assert not acl.diagnose([0], call.replace(acc=[1000])).wrapped


def test_floats_that_are_no_sums_are_compared_exactly():
    assert not acl.diagnose([2.0000002], acl.add, [1.0], [1.0]).matches
    assert acl.diagnose([np.nan, np.inf], acl.add, [np.nan, np.inf], [1.0]).matches
    assert acl.diagnose([np.nan, 3], acl.add, [1.0, np.nan], [1.0]).count == 2


def test_bad_arguments():
    with pytest.raises(TypeError, match="actual is"):
        acl.diagnose([1.5], stage(1, 1))
    with pytest.raises(ValueError, match="operator is"):
        acl.diagnose([1], np.add, 1, 2)
    with pytest.raises(TypeError, match="its arguments are x, quant, target"):
        acl.diagnose([1], acl.quantize, [1.0])
    with pytest.raises(ValueError, match="max_bound is 300"):
        acl.diagnose([5], stage(1, 1, max_bound=300))


def test_assert_matches_is_strict():
    call = Call("quantize", [1.0, 2.5], Quant("QASYMM8", 1))
    assert_matches(np.uint8([1, 2]), acl.quantize, *call.args)
    assert_matches(np.uint8([1, 3]), call, tolerance=1)
    wrong = {
        "ties-away": np.uint8([1, 3]),
        "dtype int8, but should have uint8": np.int8([1, 2]),
        r"shape \(1, 2\), but should have \(2,\)": np.uint8([[1, 2]]),
        "scale=2.0": u8([1, 2], 2),
    }
    for message, actual in wrong.items():
        with pytest.raises(AssertionError, match=message):
            assert_matches(actual, call)


def test_one_half_precision_sum_that_is_one_ulp_off_is_named():
    x = np.float16([[2048, 1, 1]])
    theirs = np.float16(np.float16(x[0, 0] + x[0, 1]) + x[0, 2])
    assert acl.diagnose([[theirs]], acl.fully_connected, x, np.ones((1, 3), "f2")).causes == ["half-precision-sum"]


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_the_wide_bound_of_a_long_sum_hides_no_known_mistake(dtype):
    rng, depth = np.random.default_rng(0), 25088
    x, weights = np.abs(rng.normal(size=(2, depth))).astype(dtype), (rng.normal(size=(16, depth)) / 158).astype(dtype)
    in_order = np.cumsum(x[:, None].astype("f4") * weights, -1, np.float32)[..., -1]
    call = Call("fully_connected", x, weights, np.full(16, 0.1, dtype))
    assert acl.diagnose((in_order + call["bias"]).astype(dtype), call).matches
    assert acl.diagnose(in_order.astype(dtype), call).causes[0] == "bias-dropped"


def test_a_nan_for_a_number_is_the_largest_gap():
    assert acl.diagnose([np.nan, 3.5, np.nan], acl.add, [0.5, 2.0, np.nan], [1.0]).largest == np.inf
    assert acl.diagnose([1.5, 3.5, np.nan], acl.add, [0.5, 2.0, np.nan], [1.0]).largest == 0.5
