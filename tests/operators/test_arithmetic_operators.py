"""multiply, subtract, concatenate and mean, on values worked out without them."""

from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from tests.engine.engine_helpers import working_memory

UINT8, INT8, INT16 = "QASYMM8", "QASYMM8_SIGNED", "QSYMM16"
OPERATORS = ("multiply", "subtract", "concatenate", "mean")
TARGETS = ("neon", "opencl", "neon-53", "armv7", "litert", "tflite-micro")  # the other builds have tests of their own
each_target = pytest.mark.parametrize("target", TARGETS)


def tensor(values, scale=1.0, offset=0, data_type=INT8):
    return QTensor(values, Quant(data_type, scale, offset))


def noise(shape, scale=0.05, offset=-9, seed=0):
    return tensor(np.random.default_rng(seed).integers(-128, 128, shape, np.int8), scale, offset)


def lane_and_leftover(result):
    return result.data[..., 0].item(), result.data[..., 16].item()


@each_target
def test_whole_results_are_the_same_on_every_target(target):
    a, b = tensor([[14], [2]], 0.5, 10), tensor([-1, 3, 127], 2, -1)  # 2 and -4; 0, 8 and 256
    out = {"quant": Quant(INT8, 2, 5), "target": target}
    assert acl.multiply(a, b, **out).data.tolist() == [[5, 13, 127], [5, -11, -128]]
    assert acl.subtract(a, b, **out).data.tolist() == [[6, 2, -122], [3, -1, -125]]
    assert acl.multiply(a, b, activation="relu", max_bound=100, **out).data.tolist() == [[5, 13, 100], [5, 5, 5]]
    assert acl.subtract(a, b, min_bound=0, **out).data.tolist() == [[6, 2, 0], [3, 0, 0]]
    assert acl.mean(tensor([[10, 18], [26, 34]], 0.5, 2), (0, 1), **out).data.tolist() == 10  # real 10
    assert acl.concatenate([a, a], 1, target=target).data.tolist() == [[14, 14], [2, 2]]


@each_target
def test_floats(target):
    a, b = np.array([[1.5], [-2]]), np.array([4, 0.25])
    assert acl.multiply(a, b, target=target).tolist() == [[6, 0.375], [-8, -0.5]]
    assert acl.subtract(a, b, activation="relu6", target=target).tolist() == [[0, 1.25], [0, 0]]
    assert acl.mean(a * b, None, keepdims=True, target=target).tolist() == [[-0.53125]]
    joined = acl.concatenate((a, np.empty((2, 0)), [[7], [8]]), -1, target=target)
    assert (joined.tolist(), joined.dtype) == ([[1.5, 7], [-2, 8]], np.float32)


@pytest.mark.parametrize(
    ("a", "b", "out_scale", "expected"),
    [
        # 0.375: Neon rounds it to a quarter, 0.5, and that to 1. TFLite goes by 3 / 8.
        (6, 1, 16, {"neon": (1, 1), "armv7": (1, 0), "opencl": (0, 0), "litert": (0, 0)}),
        # 2.5, in the float kernel
        (5, 1, 2, {"neon": (2, 3), "neon-53": (2, 3), "armv7": (2, 3), "opencl": (2, 2), "litert": (3, 3)}),
        (-7, 1, 2, {"neon": (-4, -4), "armv7": (-3, -4), "opencl": (-4, -4), "tflite-micro": (-3, -3)}),
    ],
)
def test_a_product_s_rounding(a, b, out_scale, expected):
    for target, pair in expected.items():
        product = acl.multiply(tensor([a] * 17), tensor([b] * 17), quant=Quant(INT8, out_scale), target=target)
        assert lane_and_leftover(product) == pair, target


def test_a_16_bit_difference_has_eight_lanes():
    a, b = tensor([7] * 9, data_type=INT16), tensor([2] * 9, data_type=INT16)
    results = {target: acl.subtract(a, b, quant=Quant(INT16, 2), target=target).data[7:].tolist() for target in TARGETS}
    assert (results["neon"], results["opencl"], results["litert"]) == ([2, 3], [2, 2], [3, 3])  # of 2.5


def test_each_input_of_a_concatenation_has_its_own_leftover():
    fives, out = tensor([5] * 17, data_type=UINT8), Quant(UINT8, 2, 1)  # 2.5 steps above the zero point

    def joined(target):
        return acl.concatenate([fives, QTensor([9], out), fives], 0, quant=out, target=target).data.tolist()

    assert joined("neon") == [*[3] * 16, 4, 9, *[3] * 16, 4]
    assert joined("opencl") == joined("litert") == [*[4] * 17, 9, *[4] * 17]


def test_the_library_rounds_a_mean_after_each_axis_and_tflite_once():
    image = tensor(np.array([[1, 2], [0, 3], [2, 1], [1, 0]]).reshape(1, 4, 2, 1))  # 1.5, 1.5, 1.5 and 0.5 make 1.25
    results = {target: acl.mean(image, (1, 2), target=target).data.item() for target in TARGETS}
    assert results == {"neon": 2, "neon-53": 2, "armv7": 0, "opencl": 0, "litert": 1, "tflite-micro": 1}
    assert acl.mean(image, (2, 1)).data.item() == acl.mean(image, [-2, -3]).data.item() == 2


def test_a_mean_s_tie_goes_to_even_down_columns_and_away_along_rows():
    pair = tensor([[2], [3]])
    assert (acl.mean(pair, 0).data.item(), acl.mean(tensor([[2, 3]]), 1).data.item()) == (2, 3)
    assert acl.mean(tensor([[-2, -5]]), 1, target="opencl").data.item() == -3


@pytest.mark.parametrize("axis", [0, -1, (1, 2), (0, 3), (3, 1, 0), None])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("target", ["neon", "opencl", "litert"])
def test_a_mean_is_near_numpy_s(axis, keepdims, target):
    x, quant = noise((3, 4, 5, 19)), Quant(INT8, 0.06, 4)
    exact = (x.data + 9.0).mean(axis, keepdims=keepdims) * float(x.quant.scale) / float(quant.scale) + 4
    result = acl.mean(x, axis, keepdims=keepdims, quant=quant, target=target)
    assert result.shape == exact.shape
    assert np.abs(result.data - exact).max() <= 1.1
    last = tuple(length - 1 for length in exact.shape)
    trace = acl.explain(acl.mean, x, axis, keepdims=keepdims, quant=quant, target=target, at=last)
    assert (trace.result, float(trace.exact)) == (result.data[last], pytest.approx(exact[last]))


def test_tflite_adds_floats_in_the_order_of_their_indices():
    x = np.random.default_rng(0).normal(size=(700, 3, 400)).astype(np.float32)  # more than is held at a time
    running_sums = np.cumsum(x.transpose(1, 0, 2).reshape(3, -1), 1)
    assert np.array_equal(acl.mean(x, (0, 2), target="litert"), running_sums[:, -1] / np.float32(280_000))


def test_a_float_mean_matches_in_any_order_but_not_with_a_value_left_out():
    x = np.random.default_rng(0).uniform(1, 2, (1, 7, 7, 20)).astype(np.float32)
    assert acl.diagnose(x.mean((1, 2), dtype=np.float64).astype(np.float32), acl.mean, x, (1, 2)).matches
    assert not acl.diagnose(x.reshape(1, 49, 20)[:, 1:].sum(1) / np.float32(49), acl.mean, x, (1, 2)).matches


def test_a_long_sum_that_fits_gives_what_32_bits_do():
    x = tensor(np.random.default_rng(0).integers(-32768, 32768, (70_000, 9)), 0.5, data_type=INT16)
    # 0.5 / 0.003 is 1398101321 / 2**23. With 2**16 / 70,000 that is 1308942402 / 2**39.
    high_halves = [(int(total) * 1308942402 + 2**30) >> 31 for total in x.data.sum(0, np.int64)]
    expected = [int(np.sign(half)) * ((abs(half) + 128) >> 8) for half in high_halves]
    assert acl.mean(x, 0, quant=Quant(INT16, 0.003), target="litert").data.tolist() == expected


ONE, ROW = tensor([1]), tensor([[1, 2, 3]])
WIDE = tensor([1, 2], data_type=INT16)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (Call("multiply", ROW, tensor([1, 2])), r"b.shape is \(2,\)"),
        (Call("multiply", ROW, [1.0]), "data type of b"),
        (Call("multiply", tensor([1], 1e-30), ONE), "a.quant.scale is 1e-30"),
        (Call("multiply", WIDE, tensor([1], data_type=INT16)), "last axis of b"),
        (Call("multiply", WIDE, WIDE, quant=Quant(INT8, 2**-7), target="litert"), "a.quant.scale is .*1/32768"),
        (Call("subtract", ONE, ONE, quant=Quant(INT8, 1e-6), target="tflite-micro"), "quant.scale is 1e-06"),
        (Call("subtract", *[tensor([1], data_type=UINT8)] * 2, target="tflite-micro"), "must be one of neon"),
        (Call("concatenate", [], 0), "at least one tensor"),
        (Call("concatenate", ROW, 0), "a list or tuple"),
        (Call("concatenate", [ROW, ONE], 0), r"tensors\[1\].shape is \(1,\)"),
        (Call("concatenate", [ROW, tensor([[1]])], 0), "except along axis 0"),
        (Call("concatenate", [ONE, WIDE], 0), r"data type of tensors\[1\]"),
        (Call("concatenate", [ROW, ROW], 2), "from -2 to 1"),
        (Call("concatenate", [1.0, 2.0], 0), "at least one dimension"),
        (Call("concatenate", [ONE, tensor([1], 2)], 0, target="litert"), "only copies QASYMM8_SIGNED"),
        (Call("concatenate", [WIDE, WIDE], 0, quant=Quant(INT16, 2)), "only copies QSYMM16"),
        (Call("mean", ROW, 2), "from -2 to 1"),
        (Call("mean", ROW, 1.0), "axis is 1.0"),
        (Call("mean", ROW, (1, -1)), "all differ"),
        (Call("mean", ROW, ()), "at least one axis"),
        (Call("mean", 1.0, 0), "no dimensions"),
        (Call("mean", np.empty((2, 0)), 1), "at least 1 along"),
        (Call("mean", ROW, 1, keepdims="yes"), "True or False"),
        (Call("mean", ROW, 1, quant=Quant(INT8, 1e-7)), "quant.scale is 1e-07"),
        (Call("mean", WIDE, 0), "one of litert, .*tflite-micro"),
        (Call("mean", tensor(np.broadcast_to(np.int8(1), 2**23 + 1)), 0), "at most 8,388,608"),
    ],
)
def test_bad_calls_are_refused_by_name(call, message):
    with pytest.raises(acl.AclRefError, match=message):
        call.run()


def test_empty_and_scalar_inputs():
    assert acl.mean(np.empty((0, 3)), 1).shape == (0,)
    assert acl.mean(tensor(6), (), quant=Quant(INT8, 2), target="litert").data.tolist() == 3
    assert acl.concatenate([tensor(np.empty((0, 2), int))] * 2, 1).shape == (0, 4)
    assert acl.multiply(tensor(3), tensor(-4)).data.tolist() == -12


@each_target
@pytest.mark.parametrize("operator", OPERATORS)
def test_traces_and_small_blocks_give_the_bulk_result(operator, target):
    for call in islice(acl.edge_cases(operator, target=target), 12):
        output = call.output()
        last = tuple(length - 1 for length in output.shape)
        assert acl.explain(call, at=last).result == output[last], repr(call)
        with acl.tuning(block=21):
            assert np.array_equal(call.output(), output), repr(call)


def test_a_concatenation_s_trace_names_its_input():
    trace = acl.explain(acl.concatenate, [ROW, tensor([[4, 5]], 0.5)], 1, at=(0, 4))
    assert (trace.result, trace.exact, trace.position.loop) == (3, Fraction(5, 2), "leftover")
    assert "tensors[1] at (0, 1) = 5" in str(trace)


def _repeating(*shape):
    return tensor(np.broadcast_to(noise(shape[-1]).data, shape), 0.05, -9)


LARGE = {
    "mean of short rows": lambda: Call("mean", _repeating(2000, 6000, 2), None),
    "mean of real values": lambda: Call("mean", _repeating(5000, 5000), 0, quant=Quant(INT8, 0.1), target="opencl"),
    "mean of floats": lambda: Call("mean", np.broadcast_to(np.float64(1), (2, 12_000_000)), None),
    "mean with many outputs": lambda: Call("mean", _repeating(2, 2, 3000, 3000), (0, 1)),
    "concatenate": lambda: Call("concatenate", [_repeating(9000, 9000), noise((9000, 1), 0.1)], 1),
}


@pytest.mark.parametrize("name", LARGE)
def test_working_memory_stays_under_64_mib(name):
    assert working_memory(LARGE[name]()) < 64 * 2**20


def _centred(t):
    return t.data.astype(np.int64) - t.quant.offset


def _stored(steps, quant):
    return np.clip(steps + quant.offset, -128, 127).astype(np.int8)


def _faulty_outputs():
    """(cause, call, what a back end with that fault gives)"""
    a, b, out = noise((40, 32)), noise((40, 32), 0.025, 5, seed=1), Quant(INT8, 0.1, 3)
    yield "operands-swapped", Call("subtract", a, b, quant=out), _stored((_centred(b) - 2 * _centred(a) + 2) >> 2, out)
    a, b, out = noise((40, 32), 0.5), noise((40, 32), 0.25, 5, seed=1), Quant(INT8, 16, 3)
    yield "single-rounding", Call("multiply", a, b, quant=out), _stored((_centred(a) * _centred(b) + 64) >> 7, out)
    yield "rescale-missing", Call("concatenate", [a, b], 1), np.hstack([a.data, b.data])
    yield "inputs-misplaced", Call("concatenate", [a, a], 1), np.vstack([a.data, a.data]).reshape(40, 64)
    x = noise((8, 4, 2, 32), 1, 0)
    yield "single-rounding", Call("mean", x, (1, 2)), np.floor(x.data.mean((1, 2)) + 0.5).astype(np.int8)
    yield "axis-order", Call("mean", x, (1, 2)), np.rint(np.rint(x.data.mean(1)).mean(1)).astype(np.int8)


@pytest.mark.parametrize(("cause", "call", "actual"), list(_faulty_outputs()))
def test_own_mistakes_are_named_first(cause, call, actual):
    assert acl.diagnose(actual, call).causes[:1] == [cause]
