"""The kernels' arithmetic, `simd` and `scalar`, against Python's integers and Fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from acl_ref import scalar, simd
from acl_ref.targets.common import exponentials

EDGES = sorted(
    {sign * 2**bit + step for bit in range(32) for sign in (1, -1) for step in (-1, 0, 1)}
    - {2**31, 2**31 + 1, -(2**31) - 1}
)
int32s = st.sampled_from(EDGES) | st.integers(-(2**31), 2**31 - 1)
INTEGERS = [np.dtype(name) for name in ("u1", "i1", "u2", "i2", "u4", "i4")]
HALF = Fraction(1, 2)


def vectors(elements):
    return st.lists(elements, min_size=1, max_size=20)


def wrap(n, dtype="i4"):
    limits = np.iinfo(dtype)
    return (n - limits.min) % (limits.max - limits.min + 1) + limits.min


def saturate(n, dtype="i4"):
    return min(max(n, np.iinfo(dtype).min), np.iinfo(dtype).max)


def ties_up(x):
    return math.floor(x + HALF)


def ties_away(x):
    return ties_up(x) if x >= 0 else -ties_up(-x)


def nearest_float32(x):
    guess = np.float32(float(x))
    neighbours = (np.nextafter(guess, np.float32(-np.inf)), guess, np.nextafter(guess, np.float32(np.inf)))
    return float(min(neighbours, key=lambda f: (abs(Fraction(float(f)) - x), int(f.view("u4")) % 2)))


BINARY = {
    simd.vadd: lambda a, b: wrap(a + b),
    simd.vsub: lambda a, b: wrap(a - b),
    simd.vmul: lambda a, b: wrap(a * b),
    simd.vqdmulh: lambda a, b: saturate(a * b // 2**31),
    simd.vqrdmulh: lambda a, b: saturate(ties_up(Fraction(a * b, 2**31))),
}
SHIFTS = {
    simd.vshl: lambda v, n: wrap(v * 2**n),
    simd.vshr: lambda v, n: v // 2**n,
    simd.vrshr: lambda v, n: ties_up(Fraction(v, 2**n)),
    simd.vrshr_away: lambda v, n: ties_away(Fraction(v, 2**n)),
}


def check_with_scalar_and_vector(instruction, rule, values, operand):
    v = np.int32(values)
    expected = [rule(value, operand) for value in values]
    assert instruction(v, operand).tolist() == instruction(v, np.full_like(v, operand)).tolist() == expected
    assert v.tolist() == values


@pytest.mark.parametrize("instruction", BINARY)
@given(a=vectors(int32s), b=int32s)
@example(a=EDGES, b=-(2**31))
@example(a=EDGES, b=2**30)
def test_binary(instruction, a, b):
    check_with_scalar_and_vector(instruction, BINARY[instruction], a, b)


@pytest.mark.parametrize("instruction", SHIFTS)
def test_shifts_at_every_power_of_two_and_its_neighbours(instruction):
    for shift in range(32):
        check_with_scalar_and_vector(instruction, SHIFTS[instruction], EDGES + [3 * n // 4 for n in EDGES], shift)


@given(total=int32s, a=vectors(int32s), b=int32s)
def test_vmla(total, a, b):
    assert simd.vmla(np.int32(total), np.int32(a), b).tolist() == [wrap(total + n * b) for n in a]


@given(a=vectors(int32s), b=int32s, left=st.integers(0, 31))
def test_multiply_high(a, b, left):
    expected = [wrap(ties_up(Fraction(n * wrap(2**left) * b, 2**31))) for n in a]
    assert scalar.multiply_high(np.int32(a), b, left).tolist() == expected


@pytest.mark.parametrize("source", INTEGERS, ids=str)
@pytest.mark.parametrize("out", INTEGERS, ids=str)
def test_moves(source, out):
    values = [wrap(n, source) for n in EDGES]
    v = np.array(values, source)
    assert simd.vmovn(v, out).tolist() == simd.vmovl(v, out).tolist() == [wrap(n, out) for n in values]
    assert simd.vqmovn(v, out).tolist() == simd.vqmovun(v, out).tolist() == [saturate(n, out) for n in values]


def test_narrows_halve_the_width_by_default():
    v = np.int32([-70000, -1, 70000])
    assert simd.vqmovn(v).tolist() == [-32768, -1, 32767]
    assert simd.vqmovun(simd.vqmovn(v)).tolist() == [0, 0, 255]


@given(offset=st.integers(-(2**30), 2**30) | st.integers(-300, 300), dtype=st.sampled_from(INTEGERS[:4]))
def test_vqadd_narrow(offset, dtype):
    values = EDGES + [n - offset for n in range(-130, 258)]
    assert simd.vqadd_narrow(np.int32(values), offset, dtype).tolist() == [saturate(n + offset, dtype) for n in values]


@given(shift=st.integers(1, 16), dtype=st.sampled_from(INTEGERS[:4]))
def test_vqrshrn(shift, dtype):
    assert simd.vqrshrn(np.int32(EDGES), shift, dtype).tolist() == [
        saturate(ties_up(Fraction(n, 2**shift)), dtype) for n in EDGES
    ]


@given(v=vectors(int32s), bounds=st.lists(int32s, min_size=2, max_size=2).map(sorted))
def test_vclamp(v, bounds):
    assert simd.vclamp(np.int32(v), *bounds).tolist() == [min(max(n, bounds[0]), bounds[1]) for n in v]


@given(v=vectors(int32s))
def test_to_float(v):
    assert simd.vcvt_float(np.int32(v)).tolist() == [nearest_float32(Fraction(n)) for n in v]


ROUNDINGS = {
    simd.vcvt: math.trunc,
    simd.vcvtn: round,
    simd.vcvta: ties_away,
    scalar.round_by_half: lambda x: math.trunc(
        nearest_float32(x + (HALF if x > 0 else -HALF)) if abs(x) < 2**40 else x
    ),
}


@pytest.mark.parametrize("instruction", ROUNDINGS)
@given(v=vectors(st.floats(width=32) | st.integers(-(2**24), 2**24).map(lambda n: n / 2)))
@example(v=[0.5 - 2**-25, 2**-25 - 0.5, 0.5, -0.5, 1.5, 2.5, -2.5, 2**23 + 1.0, 2**22 + 0.5])
@example(v=[2.0**31, 2.0**31 - 128, -(2.0**31), -(2.0**31) - 256, math.nan, math.inf, -math.inf])
def test_to_integer(instruction, v):
    expected = [
        0 if math.isnan(x) else saturate(x if math.isinf(x) else ROUNDINGS[instruction](Fraction(x))) for x in v
    ]
    with np.errstate(invalid="ignore"):
        assert instruction(np.float32(v)).tolist() == expected


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("repeats", [1, 40])
def test_vcvt_to_every_type(dtype, repeats):
    payload_nan = np.uint32(0x7FC12345).view(np.float32)
    for x in np.float32([payload_nan, np.nan, np.inf, -np.inf, -1.9, 200.7, -200.7, 7e4, 3e9, 5e9]):
        expected = 0 if np.isnan(x) else int(saturate(float(x), dtype))
        assert simd.vcvt(np.full(repeats, x), dtype).tolist() == [expected] * repeats


moderate = st.floats(-(2.0**30), 2.0**30, width=32).filter(lambda x: x == 0 or abs(x) > 2**-30)


@given(total=moderate, a=vectors(moderate), b=moderate)
@example(total=2.0**-60, a=[4097.0, -4097.0], b=4097.0)  # the product is half way, and float64 loses the addend
@example(total=-(2.0**-60), a=[4097.0, 4099.0], b=4101.0)
@example(total=0.0, a=[4097.0, 4099.0], b=4097.0)
@example(total=2.0**24 + 2, a=[1 + 2.0**-23], b=1 - 2.0**-23)  # and here it loses the product's last bits
@example(total=2.0**24, a=[641 / 512], b=6700417 / 2**23)  # 1 + 2**-32
@example(total=2.0**64, a=[641 * 2.0**31], b=6700417 / 2**23)
def test_vfma_rounds_once(total, a, b):
    expected = [nearest_float32(Fraction(total) + Fraction(x) * Fraction(b)) for x in a]
    assert simd.vfma(np.float32(total), np.float32(a), np.float32(b)).tolist() == expected
    assert simd.vfma(np.float32([total]), np.float32(a), np.float32([b])).tolist() == expected


@given(a=vectors(moderate), b=moderate.filter(bool))
def test_divide(a, b):
    assert scalar.divide(np.float32(a), np.float32(b)).tolist() == [
        nearest_float32(Fraction(x) / Fraction(b)) for x in a
    ]


@pytest.mark.parametrize(
    ("function", "ulps"), [(exponentials.vexp, 2.5), (exponentials.expf, 0.502), (exponentials.exp, 1)]
)
def test_exponentials_are_as_accurate_as_their_originals(function, ulps):
    x = np.linspace(-86.6, 0, 200_001, dtype=np.float32)
    exact = np.exp(x.astype(float))
    assert (np.abs(function(x) - exact) / np.spacing(exact.astype(np.float32))).max() <= ulps
    assert function(np.float32([-110, -1e5])).tolist() == [0, 0]


def test_python_lists_are_numbers_and_types_have_any_spelling():
    assert (scalar.add([1, 2], [3, 4]).tolist(), scalar.multiply([1, 2], 2).tolist()) == ([4, 6], [2, 4])
    assert scalar.saturate(np.int32([300]), np.int8).tolist() == [127]


def test_the_fixed_point_functions_on_int16():
    values = [n for n in EDGES if -(2**15) <= n < 2**15]
    for shift in range(16):
        assert scalar.rounding_shift(np.int16(values), shift).tolist() == [
            ties_away(Fraction(n, 2**shift)) for n in values
        ]
    for b in values:
        expected = [saturate(ties_up(Fraction(n * b, 2**15)), "i2") for n in values]
        assert scalar.doubling_high_multiply(np.int16(values), b).tolist() == expected
