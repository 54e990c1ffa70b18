"""Layers as hardware sees them: integer multipliers and bounds, groups, and the accumulators."""

from itertools import product

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from tests.tensors import u8

RNG = np.random.default_rng(0)


def int8(shape, offset=0):
    return QTensor(RNG.integers(-128, 128, shape), Quant("QASYMM8_SIGNED", 0.5, offset))


def centred(tensor):
    return tensor.data.astype(np.int64) - tensor.quant.offset


def convolved(x, weights, groups=1):
    """Without padding, in plain loops."""
    x, weights = centred(x), centred(weights)
    channels, height, width, depth = weights.shape
    sums = np.zeros((len(x), x.shape[1] - height + 1, x.shape[2] - width + 1, channels), np.int64)
    for n, row, column, channel in np.ndindex(sums.shape):
        first = channel // (channels // groups) * depth
        window = x[n, row : row + height, column : column + width, first : first + depth]
        sums[n, row, column, channel] = (window * weights[channel]).sum()
    return sums


def scattered(x, weights, stride):
    x, weights = centred(x), centred(weights)
    size = np.array(weights.shape[1:3])
    sums = np.zeros((len(x), *(np.array(x.shape[1:3]) - 1) * stride + size, len(weights)), np.int64)
    for (row, column), (down, across) in product(np.ndindex(x.shape[1:3]), np.ndindex(*size)):
        sums[:, row * stride + down, column * stride + across] += x[:, row, column] @ weights[:, down, across].T
    return sums


def rounded_twice(sums, multiplier, shift):
    high = (sums * multiplier + 2**30) >> 31
    return np.sign(high) * ((np.abs(high) + (1 << shift) // 2) >> shift)


X, WEIGHTS, BIAS = int8((2, 5, 4, 6), -3), int8((6, 2, 3, 6), 4), RNG.integers(-9999, 9999, 6)
DEPTHWISE = QTensor(WEIGHTS.data[0], WEIGHTS.quant)
MATRIX = QTensor(WEIGHTS.data[:, 0, 0], WEIGHTS.quant)
LAYERS = {
    "conv2d": (Call("conv2d", X, WEIGHTS, BIAS), convolved(X, WEIGHTS)),
    "depthwise_conv2d": (
        Call("depthwise_conv2d", X, DEPTHWISE, BIAS),
        convolved(X, QTensor(DEPTHWISE.data.transpose(2, 0, 1)[..., None], WEIGHTS.quant), 6),
    ),
    "deconv2d": (Call("deconv2d", X, WEIGHTS, BIAS, stride=2), scattered(X, WEIGHTS, 2)),
    "fully_connected": (Call("fully_connected", X, MATRIX, BIAS), centred(X) @ centred(MATRIX).T),
}


@pytest.mark.parametrize("name", LAYERS)
def test_accumulators_are_the_sums_with_their_bias(name):
    call, sums = LAYERS[name]
    accumulators = acl.accumulators(call)
    assert accumulators.dtype == np.int32
    assert np.array_equal(accumulators, sums + BIAS)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("target", ["neon", "opencl"])
@pytest.mark.parametrize("scaling", [(1583594044, 8), (RNG.integers(2**30, 2**31, 6), RNG.integers(7, 10, 6))])
def test_a_multiplier_a_shift_and_bounds_replace_the_scales(name, target, scaling):
    call, sums = LAYERS[name]
    call = call.replace(multiplier=scaling[0], shift=scaling[1], min_bound=-40, max_bound=55, target=target)
    expected = (rounded_twice(sums + BIAS, *scaling) - 3).clip(-40, 55)
    assert np.array_equal(call.output(), expected)
    assert {-40, 55} < set(expected.flat)
    trace = acl.explain(call, at=np.argwhere((expected > -40) & (expected < 55))[0])
    assert abs(trace.error) <= 0.75


@pytest.mark.parametrize("groups", [2, 3, 6])
@pytest.mark.parametrize("block", [None, 5])
def test_each_group_reads_its_own_channels(groups, block):
    weights = int8((12, 2, 2, 6 // groups), 1)
    expected = convolved(X, weights, groups)
    planes = [QTensor(t.data.transpose(0, 3, 1, 2), t.quant) for t in (X, weights)]
    with acl.tuning(block=block):
        assert np.array_equal(acl.accumulators(acl.conv2d, X, weights, groups=groups), expected)
        in_planes = acl.accumulators(acl.conv2d, *planes, groups=groups, layout="NCHW")
    assert np.array_equal(in_planes, expected.transpose(0, 3, 1, 2))
    assert f"= {expected[1, 2, 1, 11]}\n" in str(acl.explain(acl.conv2d, X, weights, groups=groups, at=(1, 2, 1, 11)))


@pytest.mark.parametrize("quant", [Quant("QSYMM8", 1), Quant("QASYMM8_SIGNED", 1, 0)])
def test_int8_weights_with_one_scale_on_uint8_input(quant):
    output = acl.fully_connected(u8([200, 10], offset=100), QTensor([[-1, -2]], quant))
    assert output.data.tolist() == [100 - 100 + 180]


def test_bounds_and_an_activation_both_hold():
    x = u8(np.arange(0, 40, 4).reshape(1, 1, 10, 1), 0.5, 10)  # relu6 keeps 10 to 22
    expected = [14, 14, 14, 14, 16, 20, 22, 22, 22, 22]
    assert acl.pool2d(x, "max", 1, activation="relu6", min_bound=14).data.ravel().tolist() == expected
    assert acl.add(x, u8([0]), activation="relu6", min_bound=14, max_bound=30).data.ravel().tolist() == expected
    assert acl.add([1.0, 5.0, -3.0], [0.0], min_bound=-0.5, max_bound=2).tolist() == [1, 2, -0.5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"multiplier": 5}, "shift is None, but must be given together with multiplier"),
        ({"multiplier": [5, 5], "shift": 1}, r"multiplier.shape is \(2,\), but must be \(6,\)"),
        ({"multiplier": 5, "shift": 32}, "shift is 32, but must be an integer from -31 to 31"),
        ({"groups": 4}, "groups is 4, but must be a divisor of the 6 input and 6 output channels"),
        ({"groups": 2}, "must be OHWI with I = 3"),
        ({"max_bound": 128}, "max_bound is 128, but must be an integer from -128 to 127"),
        ({"max_bound": -9, "activation": "relu"}, "max_bound is -9, but must be at least the activation's lowest"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(acl.AclRefError, match=message):
        acl.conv2d(X, WEIGHTS, **arguments)


def test_what_has_no_multiplier_or_no_accumulators_says_so():
    with pytest.raises(TypeError, match="multiplier is 5, but must be None for F32 input"):
        acl.fully_connected([1.0], [[1.0]], multiplier=5, shift=0)
    with pytest.raises(ValueError, match="operator is 'softmax', but must be one that has accumulators"):
        acl.accumulators(acl.softmax, [1.0])
