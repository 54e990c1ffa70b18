"""A line is accepted only if it gives the kernel's result for every sum, however nearly the kernel follows one."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call, QTensor, Quant
from acl_ref.engine import lines
from acl_ref.engine.line_stage import LineStage
from acl_ref.engine.workspace import DIRECT
from acl_ref.kernel import Kernel

from .engine_helpers import without_shortcuts

UINT8, LIMITS = np.dtype(np.uint8), np.iinfo(np.int32)
SUMS = np.concatenate([np.arange(-3000, 3000), LIMITS.min + np.arange(9), LIMITS.max - np.arange(9)]).astype(np.int32)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def stage(sums, scale, tie=0.5):
    """Rounds to the nearest, with a zero point of 100."""
    return (np.floor(sums * scale + tie) + 100).clip(0, 255).astype(UINT8)


def scales_from(low, high):
    """More than are fitted at a time, in rising order."""
    return np.sort(np.random.default_rng(0).uniform(low, high, 150))


def fitted(loop, scales, leftover=None):
    kernel = Kernel("stage", "", loop, leftover, constants={"scale": np.array(scales)}, monotonic=True)
    return lines.fitted(kernel, UINT8)


def results_of(line, sums=SUMS, bias=None):
    sums = sums[:, None].repeat(line.slope.size, 1)
    out = np.empty(sums.shape, UINT8)
    LineStage(line, bias, sums.dtype, UINT8, None).store(DIRECT, sums, slice(0, line.slope.size), out)
    return out


def ties_away_on_coarse_channels(sums, scale):
    """Only those channels need a jump."""
    return stage(sums, scale, np.where((sums < 0) & (scale > 0.2), 0.35, 0.5))


@pytest.mark.parametrize(
    ("loop", "scales"),
    [
        (stage, [0.1]),
        (stage, [0.1, 2.0**-27, 2.0**-25]),  # the small scales never reach the type's limits
        (stage, [0.1, 99.5 / 2**31, 154.5 / (2**31 - 1), 99.5 / (2**31 - 3)]),  # thresholds at the ends of int32
        (stage, scales_from(0.05, 0.9)),
        (ties_away_on_coarse_channels, scales_from(0.05, 0.3)),
    ],
)
def test_a_kernel_that_follows_a_line_gets_it(loop, scales):
    assert np.array_equal(results_of(fitted(loop, scales)), loop(SUMS[:, None], np.array(scales)))


def with_a_threshold_moved(by):
    """On the channel whose scale is 0.1, the result 130 starts so many sums late, or early if `by` is negative."""

    def loop(sums, scale):
        is_near = (scale == 0.1) & (abs(sums.astype(np.int64) - 295) <= 4)
        return stage(np.where(is_near, sums - by, sums), scale)

    return loop


@pytest.mark.parametrize("by", [-4, -1, 1, 4])
@pytest.mark.parametrize("scales", [[0.1], [0.3, 0.1], [*scales_from(0.2, 0.9), 0.1]])
def test_one_threshold_off_the_line_rules_it_out(scales, by):
    assert fitted(with_a_threshold_moved(by), scales) is None
    assert fitted(stage, scales, leftover=with_a_threshold_moved(by)) is None


@pytest.mark.parametrize(
    ("loop", "leftover", "scales"),
    [
        (stage, None, [0.1, -0.1]),
        (lambda sums, scale: stage(sums, np.where(scale > 0.15, -scale, scale)), None, [0.1, 0.2]),
        (lambda sums, scale: stage(sums, -scale), None, [0.1]),
        (stage, lambda sums, scale: stage(sums, scale, 0.39), [0.1]),  # each loop follows a line of its own
        (lambda sums, scale: stage(sums, scale, 1.0), None, [0.1]),  # all its thresholds are lower than expected
        (lambda sums, scale: stage(sums, scale, 0.0), None, [0.1]),
        (
            lambda sums, scale: stage(sums, scale, 0.0),
            None,
            [0.1, 2**-0.5],
        ),  # only the first channel's are out of reach
    ],
)
def test_a_kernel_that_falls_or_is_not_where_it_is_looked_for_gets_none(loop, leftover, scales):
    assert fitted(loop, scales, leftover) is None


def test_the_leeway_is_how_far_every_intercept_can_move():
    scales = scales_from(0.1, 0.9)
    line = fitted(stage, scales)
    for move, changes in ((0.99, False), (-0.99, False), (1.01, True), (-1.01, True)):
        moved = line._replace(intercept=line.intercept + move * line.leeway)
        assert (results_of(moved) != stage(SUMS[:, None], scales)).any() == changes


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_a_bias_is_not_folded_into_a_line_that_has_no_leeway_for_it(real):
    """Every tenth sum is just short of a threshold, by less than the rounding error of bias * slope."""
    leeway = 1e-3 if real is np.float32 else 2e-11
    line = lines.Line(np.full(2, 0.1, real), np.full(2, -leeway, real), None, 0, 255, leeway=leeway)
    sums, bias = np.arange(2000, dtype=np.float32), 16_000_003
    with_bias = results_of(line, sums - bias, np.array([bias, 0], np.int32))
    assert np.array_equal(with_bias[:, 0], results_of(line, sums)[:, 0])


def test_a_bias_wraps_int32_sums_even_where_a_line_could_absorb_it():
    scales, bias = scales_from(0.11, 0.9)[:12], np.arange(12, dtype=np.int32) - 5
    assert np.array_equal(results_of(fitted(stage, scales), bias=bias), stage(SUMS[:, None] + bias, scales))


def test_onnx_runtime_s_float32_stage_gets_a_line_in_float32():
    rng = np.random.default_rng(0)
    x = QTensor(rng.integers(0, 256, (9000, 8)), Quant("QASYMM8", 1, 128))
    weights = QTensor(rng.integers(-60, 60, (20, 8)), Quant("QSYMM8_PER_CHANNEL", rng.uniform(0.002, 0.01, 20)))
    call = Call("fully_connected", x, weights, rng.integers(-999, 999, 20), target="onnxruntime")
    line = lines.fitted(call.plan().work.kernel, UINT8)
    assert line.rounds_product and line.slope.dtype == np.float32
    with without_shortcuts():
        expected = call.run()
    assert acl.fully_connected(**call.arguments) == expected
