"""`acl_ref.neon` against the real `arm_neon.h`: live under QEMU, and from a recording."""

import inspect
import shutil

import numpy as np
import pytest

from acl_ref import BadTypeError, BadValueError, neon

from . import arm

RECORDED = arm.recorded()
EVERY_TYPE = [np.dtype(code) for code in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "?", "c8")]


def intrinsics_of(name):
    return [intrinsic for intrinsic, _ in RECORDED if intrinsic.name == name]


@pytest.mark.parametrize("name", arm.INSTRUCTIONS)
def test_results_are_those_recorded_from_arm(name):
    expected = {intrinsic.c_name: digest for intrinsic, digest in RECORDED if intrinsic.name == name}
    actual = {i.c_name: arm.digest(i.run_in_acl_ref(arm.operands_of(i))) for i in intrinsics_of(name)}
    assert expected and actual == expected


@pytest.mark.live
@pytest.mark.skipif(not shutil.which("qemu-aarch64"), reason="needs tests/real_acl/setup.sh")
def test_results_are_arm_s_and_the_recording_is_current():
    intrinsics = arm.intrinsics_in_the_header()
    results = arm.run_on_arm(intrinsics)
    for intrinsic, on_arm in zip(intrinsics, results, strict=True):
        ours = intrinsic.run_in_acl_ref(arm.operands_of(intrinsic))
        np.testing.assert_array_equal(arm.with_one_nan(ours), arm.with_one_nan(on_arm), intrinsic.c_name)
    assert list(zip(intrinsics, map(arm.digest, results), strict=True)) == RECORDED


# vcvt_float also takes bytes, as a composite.
@pytest.mark.parametrize("name", sorted(set(arm.INSTRUCTIONS) - {"vcvt_float"}))
def test_types_that_arm_lacks_are_refused(name):
    """Every operand in turn gets every type, and then all get it together."""
    intrinsics = intrinsics_of(name)
    on_arm = {tuple(register.dtype for register in intrinsic.operands) for intrinsic in intrinsics}
    example = intrinsics[0]
    usual = tuple(register.dtype for register in example.operands)
    for dtype in EVERY_TYPE:
        one_changed = [(*usual[:i], dtype.name, *usual[i + 1 :]) for i in range(len(usual))]
        for types in {*one_changed, (dtype.name,) * len(usual)} - on_arm:
            operands = [np.ones(register.lanes, t) for register, t in zip(example.operands, types, strict=True)]
            with pytest.raises(BadTypeError, match=r"dtype is .* but must be"):
                getattr(neon, name)(*operands, *example.shifts[:1])


@pytest.mark.parametrize("name", sorted({intrinsic.name for intrinsic, _ in RECORDED if intrinsic.shifts}))
def test_constant_shifts_outside_arm_s_range_are_refused(name):
    for intrinsic in intrinsics_of(name):
        lanes, (low, *_, high) = np.ones(4, intrinsic.operands[0].dtype), intrinsic.shifts
        for shift in (low - 1, high + 1):
            with pytest.raises(BadValueError, match=f"shift is {shift}, but must be an integer from {low} to {high}"):
                getattr(neon, name)(lanes, shift)
        for shift in (1.0, True, np.ones_like(lanes)):
            with pytest.raises(BadTypeError, match="shift is"):
                getattr(neon, name)(lanes, shift)


@pytest.mark.parametrize("name", arm.INSTRUCTIONS)
def test_results_are_new_arrays_and_one_lane_gives_what_many_do(name):
    function = getattr(neon, name)
    for intrinsic in intrinsics_of(name):
        operands, shift = [rows[-1] for rows in arm.operands_of(intrinsic)], intrinsic.shifts[-1:]
        for lanes in operands:
            lanes.flags.writeable = False
        result = function(*operands, *shift)
        assert not any(np.shares_memory(result, lanes) for lanes in operands)
        if {len(lanes) for lanes in operands} == {result.size} and result.ndim and not name.startswith("vp"):
            numbers = [lanes[0] for lanes in operands]
            if name.endswith("shl"):  # as one number, a count must be a byte
                numbers[1] = numbers[1].astype(np.int8)
            np.testing.assert_array_equal(function(*numbers, *shift), result[0], strict=True)
            assert function(*[lanes[:0] for lanes in operands], *shift).shape == (0,)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (lambda: neon.vrshr(np.uint8([200]), 8), np.uint8([1])),
        (lambda: neon.vrshr(np.int8([100]), 8), np.int8([0])),
        (lambda: neon.vshl(np.int32([8]), -1), np.int32([4])),
        (lambda: neon.vqrdmulh(np.int16([16384]), np.int16([16384])), np.int16([8192])),
        (lambda: neon.vrshr_away(np.int16([-5, 7]), 1), np.int16([-3, 4])),
        (lambda: neon.vcvta(np.float64([-2.5])), np.int64([-3])),
        (lambda: neon.vqmovn(np.int32([300, -300, 5]), np.int8), np.int8([127, -128, 5])),
        (lambda: neon.vqmovun(np.int32([70000, -1]), dtype="uint8"), np.uint8([255, 0])),
        (lambda: neon.vadd([1, 2], np.int8([3, 4])), np.int8([4, 6])),
        (lambda: neon.vadd(np.uint64([1, 1]), [1, 2**64 - 2]), np.uint64([2, 2**64 - 1])),
        (lambda: neon.vmla(20, neon.vmovl(np.uint8([200]), np.int32), -1), np.int32([-180])),
        (lambda: neon.vmul(np.float32([3]), 0.1), np.float32([3]) * np.float32(0.1)),
        (lambda: neon.vmovn(np.int32([300]), np.uint8), np.uint8([44])),
        (lambda: neon.vcvt(np.float32([-3, 200.9, 1e9]), np.uint8), np.uint8([0, 200, 255])),
        (lambda: neon.vcvt_float(np.int8([-3])), np.float32([-3])),
        (lambda: neon.vcvt_float(np.int32([2049, 70000]), np.float16), np.float16([2048, np.inf])),
        (lambda: neon.vqrshrn(np.int32([5, 9999]), 1, np.int8), np.int8([3, 127])),
        (lambda: neon.vclamp(np.int8([-9, 0, 9]), -1, 5), np.int8([-1, 0, 5])),
        (lambda: neon.vqadd_narrow(np.int32([2**31 - 1, -9, 1]), 3, np.uint8), np.uint8([255, 0, 4])),
        (lambda: neon.vdot(0, np.int8([1, 2, 3, 4]), -2), np.int32([-20])),
        (lambda: neon.vdup(7, np.int16), np.full(8, 7, np.int16)),
        (lambda: neon.vget_low(np.int8([1, 2, 3, 4])), np.int8([1, 2])),
        (lambda: neon.vget_high(np.int8([1, 2, 3, 4])), np.int8([3, 4])),
        (lambda: neon.vcombine(np.int8([1, 2]), [3, 4]), np.int8([1, 2, 3, 4])),
        (lambda: neon.vreinterpret(np.uint8([1, 255]), np.int16), np.int16([-255])),
        # The product is 2**-150 * (1 + 2**-32), just past a tie of subnormals, and float64 would lose its last bit.
        (
            lambda: neon.vfma(np.float32([2.0**-127]), 641 * 2.0**-91, 6700417 * 2.0**-91),
            np.float32([2.0**-127 + 2.0**-149]),
        ),
    ],
)
def test_direct_calls(result, expected):
    np.testing.assert_array_equal(result(), expected, strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: neon.vadd([1, 2], [3, 4]), r"a is \[1, 2\], but must be a NumPy array"),
        (lambda: neon.vmul([1, 2], 2), "must be a NumPy array"),
        (lambda: neon.vadd(np.int8([1]), 128), r"b is 128, but must be an integer from -128 to 127 \(int8\)"),
        (lambda: neon.vadd(np.int8([1]), 0.5), "b is 0.5, but must be an integer"),
        (lambda: neon.vadd(np.float32([1]), "1"), "b is"),
        (lambda: neon.vadd(np.int8([1, 2]), [[1], [2, 3]]), "b is"),
        (lambda: neon.vadd(np.int8([1, 2]), np.int8([1, 2, 3])), r"b.shape is \(3,\), but must be \(2,\)"),
        (lambda: neon.vshl(np.int32([1]), 200), "shift is 200, but must be an integer from -128 to 127"),
        (lambda: neon.vrshr_away(np.int16([1]), 16), "shift is 16, but must be from 0 to 15"),
        (lambda: neon.vqmovn(np.int32([1]), np.uint8), "dtype is 'uint8', but must be int16 or int8 for int32 lanes"),
        (lambda: neon.vmovl(np.int16([1]), np.int8), "must be int32 or int64"),
        (lambda: neon.vmovn(np.int16([1]), "byte please"), "must be int8 or uint8"),
        (lambda: neon.vcvt(np.float32([1]), np.int64), "dtype is 'int64'"),
        (lambda: neon.vcvt_float(np.int64([1]), np.float32), "must be float64"),
        (lambda: neon.vpadd(np.int8([1, 2, 3]), np.int8([1, 2, 3])), "multiple of 2"),
        (lambda: neon.vdot(np.int32([0] * 3), np.int8([1] * 8), 1), r"total.shape is \(3,\), but must be \(2,\)"),
        (lambda: neon.vaddv(np.int8([])), "at least one lane"),
        (lambda: neon.vdup(300, np.uint8), "value is 300"),
        (lambda: neon.vreinterpret(np.int8([1, 2, 3]), np.int16), "whole number of int16 lanes"),
    ],
)
def test_refusals_name_the_operand(call, message):
    with pytest.raises((BadTypeError, BadValueError), match=message):
        call()


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_the_shift_with_ties_away(dtype):
    values = arm.edge_values(dtype)
    for shift in range(8 * values.itemsize):
        expected = [((abs(n) + 2**shift // 2) >> shift) * (-1 if n < 0 else 1) for n in values.tolist()]
        assert neon.vrshr_away(values, shift).tolist() == expected


def test_help_names_every_parameter_and_marks_the_composites():
    for name in neon.__all__:
        function = getattr(neon, name)
        assert all(f"    {parameter}: " in function.__doc__ for parameter in inspect.signature(function).parameters)
        assert function.__doc__.startswith("Composite") == (name in arm.COMPOSITES)
