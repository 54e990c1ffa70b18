"""Inputs on which float32 stops being exact, or on which one rounding more or less shows."""

from itertools import product

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant

from .engine_helpers import without_shortcuts

BYTES = Quant("QASYMM8", 1)


def heavy(*shape):
    return np.random.default_rng(shape).integers(180, 256, shape, np.uint8)


def exact_sums(x, weights):
    return (x.astype(np.float64) @ weights.T.astype(np.float64)).astype(np.int64)


def test_one_light_channel_does_not_vouch_for_the_heavy_ones():
    """The sums are near 2**27, and the bias cancels them, so an error of one shows in the output."""
    x, weights = heavy(1, 4000), heavy(24, 4000)
    weights[5] = np.arange(4000) < 3
    wanted = np.arange(24) * 10
    bias = wanted - exact_sums(x, weights)[0]
    prepared = QTensor(weights, BYTES).prepared()
    for _ in range(20):  # through plan reuse, until the stage has earned its line
        assert acl.fully_connected(QTensor(x, BYTES), prepared, bias).data.tolist() == [wanted.tolist()]


def test_a_line_gets_exact_sums_when_they_are_too_large_for_float32():
    x, weights = QTensor(heavy(300, 2048), BYTES), QTensor(heavy(256, 2048), BYTES)
    bias = np.full(256, -2048 * 217**2)
    call = Call("fully_connected", x, weights.prepared(), bias, quant=Quant("QASYMM8", 9000.1, 70))
    sums = exact_sums(x.data, weights.data) + bias
    assert np.array_equal(acl.accumulators(call), sums)
    with without_shortcuts():
        expected = call.output()
    assert len(np.unique(expected)) > 100
    assert np.array_equal(call.output(), expected)

    # Without a bias that is itself too large for float32, only the size of the sums can rule floats out.
    plain = call.replace(bias=np.full(256, 2**24), quant=Quant("QASYMM8", 2**19))
    for channel in range(256):  # put a sum of each channel right at a threshold
        plain["bias"][channel] -= (sums[channel, channel] - bias[channel] + 2**18) % 2**19 + 1 + channel % 2
    with without_shortcuts():
        expected = plain.output()
    assert np.array_equal(plain.output(), expected)


@pytest.mark.parametrize("operator", ["fully_connected", "conv2d", "depthwise_conv2d", "deconv2d", "matmul"])
@pytest.mark.parametrize("depth", [258, 259, 1025, 4097])
def test_the_largest_sums_on_either_side_of_what_float32_holds(operator, depth):
    """258 products of 255 * 255 are the most that stay below 2**24."""
    shapes = {
        "fully_connected": ((2, depth), (3, depth)),
        "conv2d": ((1, 1, depth, 1), (3, 1, depth, 1)),
        "depthwise_conv2d": ((1, 1, depth, 3), (1, depth, 3)),
        "deconv2d": ((1, 1, depth, 1), (3, 1, depth, 1)),
        "matmul": ((2, depth), (depth, 3)),
    }
    x, weights = (QTensor(np.full(shape, 255), BYTES) for shape in shapes[operator])
    total = depth * 255**2
    options = {"padding": (0, depth - 1)} if operator == "deconv2d" else {}
    if operator != "matmul":
        options["bias"] = np.arange(3) + 100 - total
    for given in (weights, weights.prepared()):
        for _ in range(1 if operator == "deconv2d" else 4):
            with acl.tuning(threads=1):
                result = np.asarray(getattr(acl, operator)(x, given, **options)).reshape(-1, 3)
            assert (result == (total if operator == "matmul" else [100, 101, 102])).all()


@pytest.mark.parametrize("width", [15, 16])
def test_neon_s_broadcast_add_fuses_the_repeated_input_s_term(width):
    """The compiler fuses `offset + b * scale`, both ahead of the vector loop and in the leftover loop."""

    def f32(value):
        return np.float32(value).astype(np.float64)  # in which these products and sums are exact

    a, b = np.arange(120, 120 + width), np.arange(256)[:, None]
    shown = 0
    for a_tenths, b_tenths in product(range(160, 250, 13), range(161, 250, 7)):
        a_quant, b_quant = Quant("QASYMM8", a_tenths / 10, 127), Quant("QASYMM8", b_tenths / 10, 3 + b_tenths % 5)
        a_scale, b_scale = f32(a_quant.scale), f32(b_quant.scale)
        offset = f32(f32(9 - 127 * a_scale) - b_quant.offset * b_scale)

        def results(start, a_scale=a_scale):
            if width == 16:
                return np.rint(f32(start + f32(a * a_scale))).clip(0, 255)
            return np.floor(f32(start + a * a_scale) + 0.5).clip(0, 255)

        fused, unfused = results(f32(offset + b * b_scale)), results(f32(offset + f32(b * b_scale)))
        shown += np.count_nonzero(fused != unfused)
        actual = acl.add(QTensor(np.tile(a, (256, 1)), a_quant), QTensor(b, b_quant), quant=Quant("QASYMM8", 1, 9))
        assert np.array_equal(actual, fused)
    assert shown
