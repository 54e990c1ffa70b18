"""What the generators of edge cases promise: their reach, their pins and their targets' rules."""

import math
import os
import subprocess
import sys
from functools import cache
from itertools import islice

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import acl_ref as acl
from acl_ref import dispatch, strategies
from acl_ref.cases.pins import pin_names
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS, target_named

LAYERS = ("conv2d", "depthwise_conv2d", "deconv2d", "fully_connected")
PAIRS = [(target, operator) for target in TARGETS for operator in OPERATORS if dispatch.entries(target, operator)]


def cases(operator, count, **pins):
    """On the first target that has the operator, unless one is pinned."""
    pins.setdefault("target", next(target for target, name in PAIRS if name == operator))
    return list(islice(acl.edge_cases(operator, **pins), count))


@cache
def convolutions():
    return cases("conv2d", 500, layout="NHWC")


def is_bright(x):
    return isinstance(x, acl.QTensor) and x.data.size > 1000 and x.data.mean() > np.iinfo(x.dtype).max - 30


@pytest.mark.parametrize(
    "is_wanted",
    [
        lambda call: call["weights"].shape[3] >= 256 and call["weights"].shape[1] > 1,
        lambda call: min(call["weights"].shape[1:3]) > 7,
        lambda call: is_bright(call["x"]),
        lambda call: call["x"].shape[:2] == (1, 1) and call["weights"].shape[1] > 1,
        lambda call: any(axis.after >= axis.size * axis.dilation > 1 for axis in call.plan().window),
        lambda call: call["groups"] > 1,
        lambda call: np.ndim(call["multiplier"]) == 1,
        lambda call: isinstance(call["shift"], int),
        lambda call: call["min_bound"] is not None and call["max_bound"] is not None,
        lambda call: call["x"].dtype == np.uint8 and call["weights"].quant.data_type == "QASYMM8_SIGNED",
    ],
    ids=["deep", "large", "bright", "row", "padded", "groups", "multipliers", "shift", "bounds", "mixed-signs"],
)
def test_convolutions_reach(is_wanted):
    assert any(map(is_wanted, convolutions()))


def test_most_convolutions_are_small():
    products = [math.prod(call.plan().output.shape) * math.prod(call["weights"].shape[1:]) for call in convolutions()]
    assert np.median(products) < 10_000
    assert np.mean(products) < 100_000


@pytest.mark.parametrize("operator", OPERATORS)
def test_no_output_is_constant_unless_that_is_the_point(operator):
    for call in cases(operator, 30):
        has_equal_bounds = call.get("min_bound") is not None and call["min_bound"] == call["max_bound"]
        assert len(np.unique(call.output())) != 1 or has_equal_bounds


def test_pins_may_force_a_constant_output():
    assert [call.output().shape for call in cases("quantize", 3, shape=1)] == [(1,)] * 3


def test_cases_are_for_neon_by_default():
    assert {call["target"] for call in islice(acl.edge_cases("add"), 10)} == {"neon"}


@pytest.mark.parametrize("target", ["litert", "tflite-micro"])
@pytest.mark.parametrize("operator", LAYERS)
def test_tflite_s_int8_rules(operator, target):
    weights = [call["weights"] for call in cases(operator, 60, target=target) if call["weights"].dtype == np.int8]
    assert {w.quant.offset for w in weights} == {0}
    assert min(w.data.min() for w in weights) == -127
    assert {w.quant.per_channel for w in weights} == {False, True}


def test_16_bit_input_has_a_bias_beyond_int32():
    biases = [call["bias"] for call in cases("conv2d", 60, target="litert", source_type="QSYMM16", bias=True)]
    assert {bias.dtype for bias in biases} == {np.dtype(np.int32), np.dtype(np.int64)}
    assert max(np.abs(bias).max() for bias in biases) > 2**31


def test_a_user_s_pin_wins_over_the_target_s():
    calls = cases("pool2d", 5, target="litert", kind="max", size=3, padding=(1, 0, 0, 2))
    assert {call["padding"] for call in calls} == {(1, 0, 0, 2)}


def test_a_pin_may_be_a_set():
    calls = cases("conv2d", 40, size={1, (3, 2)}, layout="NHWC", target={"neon", "litert"}, activation={None, "relu"})
    assert {call["weights"].shape[1:3] for call in calls} == {(1, 1), (3, 2)}
    assert {call["target"] for call in calls} == {"neon", "litert"}
    assert {call["activation"] for call in calls} == {None, "relu"}


def test_a_pin_may_be_a_range():
    assert {call["shift"] for call in cases("output_stage", 60, shift=range(1, 8, 2))} == {1, 3, 5, 7}
    assert {call["shift"] for call in cases("output_stage", 40, shift={range(1, 3), 9})} == {1, 2, 9}
    assert {call["x"].shape for call in cases("quantize", 40, shape=range(2, 5))} == {(2,), (3,), (4,)}
    multipliers = [call["multiplier"] for call in cases("output_stage", 9, multiplier=range(2**30, 2**31))]
    assert len(set(multipliers)) == 9


def test_the_items_of_a_tuple_may_be_sets_and_ranges():
    shapes = {call["x"].shape for call in cases("quantize", 60, shape=(1, range(2, 4), {5, 16}))}
    assert shapes == {(1, 2, 5), (1, 2, 16), (1, 3, 5), (1, 3, 16)}


def test_a_set_gives_the_same_cases_in_every_process():
    program = (
        "import acl_ref as acl, itertools\n"
        "calls = acl.edge_cases('pool2d', kind={'max', 'avg', 'l2'}, layout={'NHWC', 'NCHW'})\n"
        "print([(call['kind'], call['layout']) for call in itertools.islice(calls, 12)])"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("operator", "pin"),
    [
        (operator, pin)
        for operator in OPERATORS
        for pin in ("source_offset", "other_offset", "offset")
        if pin in pin_names(operator) and operator not in ("output_stage", "softmax")
    ],
)
def test_a_zero_point_without_its_scale(operator, pin):
    def quant(call):
        return call.plan().output.quant if pin == "offset" else [*call.tensors.values()][pin == "other_offset"].quant

    quants = [quant(call) for call in cases(operator, 8, **{pin: 7})]
    assert {q.offset for q in quants} == {7}
    assert len({float(q.scale) for q in quants}) > 1


@pytest.mark.parametrize("operator", LAYERS)
def test_pinned_multipliers_set_the_channels(operator):
    for call in cases(operator, 5, multiplier=[2**30] * 6, max_bound=90):
        assert acl.accumulators(call).shape[call["layout"].index("C") if "layout" in call else -1] == 6
        assert call.output().max() <= 90


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        ({"size": set()}, "size is set.*at least one"),
        ({"layout": {"NHWC", "HWCN"}}, "layout is 'HWCN'"),
        ({"shift": {3, 99}}, "shift is 99, but must be .*31"),
        ({"shift": range(3, 3)}, "shift is range.*a range of 1 to"),
        ({"shift": range(3, 99)}, "shift is 98, but must be .*31"),
        ({"channels": range(10**30)}, "channels is range"),
        ({"shape": (1, range(9), 4, 4)}, "shape is 0"),
        ({"size": {1, "x"}}, "size is 'x'"),
        ({"size": 100_000}, "at most 16,777,216 elements"),
        ({"dilation": 100_000, "size": 3, "padding": 0}, "at most 16,777,216 elements"),
        ({"padding": 20_000, "stride": 1}, "the output's shape"),
        ({"source_offset": 0.5}, "source_offset is 0.5"),
        ({"source_offset": 300}, "offset is 300, but must be .* as the zero point"),
        ({"source_offset": 3, "source_type": "F32"}, "source_offset is 3.*not quantized"),
        ({"offset": 3, "quant": acl.Quant("QASYMM8", 1)}, "offset is 3.*quant has a zero point of its own"),
    ],
)
def test_bad_pins(pins, message):
    with pytest.raises(acl.AclRefError, match=message):
        cases("conv2d", 1, **pins)


@pytest.mark.parametrize(("target", "operator"), [pair for pair in PAIRS if not target_named(pair[0]).parent])
@settings(max_examples=3, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_strategies_draw_valid_calls_for_every_target(target, operator, data):
    call = data.draw(strategies.calls(operator, target=target))
    assert (call.operator, call["target"]) == (operator, target)
    assert call.output().dtype == call.plan().output.dtype


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=10, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_strategies_keep_to_what_a_target_has(target, data):
    assert (target, data.draw(strategies.calls(target=target)).operator) in PAIRS
    if (target, "output_stage") not in PAIRS:
        return
    parameters = data.draw(strategies.stage_parameters(width=3, target=target))
    assert parameters["target"] == target
    assert acl.output_stage(np.int32([1, 2, 3]), **parameters).shape == (3,)
