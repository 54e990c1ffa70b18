"""Inputs on which float32 stops being exact, or on which one rounding more or less shows."""

from itertools import product

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.engine import lines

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


def brightest(*shape):
    return QTensor(np.full(shape, 255), BYTES)


def assert_every_product_counts(operator, x, weights, products, **options):
    """Each output is the sum of so many products of 255 * 255. The bias cancels it, so an error of one shows."""
    bias = np.arange(3) + 100 - products * 255**2
    for given in (weights, weights.prepared()):
        for _ in range(3):
            result = getattr(acl, operator)(x, given, bias, **options)
            assert (result.data.reshape(-1, 3) == [100, 101, 102]).all()


# 258 such products are the most that stay below 2**24.
@pytest.mark.parametrize("depth", [258, 259, 1025, 4097])
def test_the_largest_sums_of_matrices(depth):
    assert_every_product_counts("fully_connected", brightest(2, depth), brightest(3, depth), depth)
    for _ in range(3):
        assert (acl.matmul(brightest(2, depth), brightest(depth, 3)) == depth * 255**2).all()


@pytest.mark.parametrize(("height", "width", "depth"), [(2, 3, 43), (3, 3, 29), (29, 3, 3), (3, 29, 3)])
def test_the_largest_sums_of_convolutions(height, width, depth):
    x, weights, products = (
        brightest(1, height, width, depth),
        brightest(3, height, width, depth),
        height * width * depth,
    )
    assert_every_product_counts("conv2d", x, weights, products)
    assert_every_product_counts("deconv2d", x, weights, products, padding=(height - 1, width - 1))


@pytest.mark.parametrize("size", [(6, 43), (37, 7), (7, 37)])
def test_the_largest_sums_of_depthwise_convolutions(size):
    assert_every_product_counts("depthwise_conv2d", brightest(1, *size, 3), brightest(*size, 3), size[0] * size[1])
    planes = brightest(1, 3, size[0] + 6, size[1] + 6)
    sums = acl.accumulators("depthwise_conv2d", planes, brightest(3, *size), layout="NCHW")
    assert (sums == size[0] * size[1] * 255**2).all()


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


@pytest.mark.parametrize("zero_point", [-128, 127])
@pytest.mark.parametrize("per_channel", [False, True])
def test_the_largest_sums_of_int8_values_far_from_their_zero_point(zero_point, per_channel):
    quant = Quant("QASYMM8_SIGNED", 1, zero_point)
    x = QTensor(np.full((1, 259), -1 - zero_point), quant)
    weights_quant = Quant("QASYMM8_SIGNED", [1, 1], [zero_point] * 2, axis=0) if per_channel else quant
    weights = QTensor(x.data.repeat(2, 0), weights_quant)
    assert (acl.accumulators("fully_connected", x, weights, target="onnxruntime") == 259 * 255**2).all()


def test_a_bias_that_float32_cannot_hold_beside_sums_that_it_can():
    """The sums are 2**24 - 1, and the stage's line is in float32."""
    weights = QTensor([[255] * 258 + [3]], BYTES).prepared()
    options = {"quant": Quant("QASYMM8", 1, 100), "multiplier": 3 * 2**29, "shift": 1}
    call = Call("fully_connected", brightest(1, 259), weights, [-(2**24) - 7], **options)
    assert lines.fitted(call.plan().work.kernel, np.dtype(np.uint8)).slope.dtype == np.float32
    assert [call.run().data.item() for _ in range(8)] == [100 - 3] * 8  # three eighths of -8
