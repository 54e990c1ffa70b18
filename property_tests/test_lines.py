"""A line that stands in for an output stage gives the stage's own result for every sum."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.engine import lines
from tests.engine.engine_helpers import without_shortcuts

LIMITS = np.iinfo(np.int32)


def by_instructions(call):
    """Under a hook, the engine takes no shortcut."""
    with without_shortcuts():
        return call.output()


def lines_of(call):
    job = call.plan().work
    with np.errstate(all="ignore"):
        return lines.fitted(job.kernel, job.dtype)


multipliers = st.sampled_from([0, 1, 2**30, 3 * 2**29, LIMITS.max]) | st.integers(2**30, LIMITS.max)
channels = st.lists(st.tuples(multipliers, st.integers(1, 11) | st.integers(1, 31)), min_size=1, max_size=19)


@settings(max_examples=30)
@given(
    channels=channels,
    target=st.sampled_from(["neon", "opencl", "neon-53", "litert"]),
    offset=st.integers(-128, 127),
    floor=st.sampled_from([None, 0, 9]),
)
def test_every_sum_beside_a_step_and_near_the_limits(channels, target, offset, floor):
    multiplier, shift = np.array(channels).T
    slope = np.maximum(multiplier * 0.5 ** (31 + shift), 1e-30)
    steps = np.rint((np.arange(-256, 256)[:, None] + 0.5) / slope)
    near = np.concatenate([steps, np.outer([LIMITS.min, 0, LIMITS.max], np.ones(len(channels)))])
    acc = (near + np.arange(-32, 32)[:, None, None]).clip(LIMITS.min, LIMITS.max).astype(np.int32)
    options = {"multiplier": multiplier, "shift": shift, "offset": offset, "bias": np.arange(len(channels)) - 2}
    min_bound = None if floor is None else min(offset + floor, 126)
    call = Call("output_stage", acc, "QASYMM8_SIGNED", stage="quantize_down_fixedpoint", **options)
    call = call.replace(min_bound=min_bound, target=target)
    assert np.array_equal(call.output(), by_instructions(call))


def layer(operator, scale, activation, layout):
    rng, shape = np.random.default_rng(0), (2, 24, 40, 24)
    x = QTensor(rng.integers(-128, 128, shape), Quant("QASYMM8_SIGNED", 1, -7))
    filters = rng.integers(
        -127, 128, {"depthwise_conv2d": (24, 3, 24), "fully_connected": (24, 24)}.get(operator, (24, 24, 1, 24))
    )
    axis = 2 if (operator, layout) == ("depthwise_conv2d", "NHWC") else 0
    weights = QTensor(filters, Quant("QSYMM8_PER_CHANNEL", scale * rng.uniform(0.2, 1, 24), axis=axis)).prepared()
    options = {} if operator == "fully_connected" else {"layout": layout, "padding": 1}
    return Call(operator, x, weights, rng.integers(-9999, 9999, 24), activation=activation, **options)


@pytest.mark.parametrize("operator", ["conv2d", "depthwise_conv2d", "deconv2d", "fully_connected"])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("activation", [None, "relu"])
@pytest.mark.parametrize("scale", [2e-2, 4e-3, 2e-4])
def test_layers_with_prepared_weights(operator, layout, activation, scale):
    call = layer(operator, scale, activation, layout)
    expected = by_instructions(call)
    assert lines_of(call) and len(np.unique(expected)) > 5
    for _ in range(4):  # by when the lines have paid for themselves
        assert np.array_equal(call.output(), expected)
    with acl.tuning(block=997):
        assert np.array_equal(call.output(), expected)


def test_those_layers_have_lines_of_every_form():
    found = [lines_of(layer("conv2d", s, a, "NHWC")) for s in (2e-2, 4e-3, 2e-4) for a in (None, "relu")]
    assert {line.jump is None for line in found} == {True, False}


@pytest.mark.parametrize("bias", [2**24 + 1, LIMITS.max, LIMITS.min])
def test_a_bias_that_float32_cannot_add_or_that_wraps(bias):
    call = layer("conv2d", 1e-6, None, "NHWC").replace(bias=np.full(24, bias))
    assert all(np.array_equal(call.output(), by_instructions(call)) for _ in range(4))


def test_changing_a_multiplier_in_place_changes_the_next_result():
    acc, multiplier = np.full((2**16, 2), 80), np.array([2**30, 2**30], np.int32)
    options = {"stage": "quantize_down_fixedpoint", "multiplier": multiplier, "shift": 1}
    assert acl.output_stage(acc, "QASYMM8", **options)[-1].tolist() == [20, 20]
    multiplier[1] = 3 * 2**29
    assert acl.output_stage(acc, "QASYMM8", **options)[-1].tolist() == [20, 30]
