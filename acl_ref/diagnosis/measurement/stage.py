"""Measuring the output stage of a layer, by setting its outputs against the right sums.

An output stage maps each channel's sums to its outputs by a rising line, rounded and clamped. A wrong stage still
gives some such function of the right sums. Wrong sums do not.
"""

from typing import NamedTuple

import numpy as np

from ...call import Call
from ...checks import Array
from ...geometry import as_nhwc
from ...hardware.accumulators import accumulators
from ...parameters.layers import QuantizedLayer, real_multiplier
from ...parameters.stage import FIXED_POINT, INTEGER, Stage
from ...plan import AnyPlan
from .result import Implied, Measurement

_ROUNDING_SPREAD = 1.6  # steps between the lowest and the highest error of a stage that rounds twice
_ROUNDING_NOISE = 0.35  # the standard deviation of that error
_SURE = 6  # a result is taken as no accident at this many standard deviations, or tests passed at even odds
_FITTED = 4096  # the most sums of a channel that a line is fitted to
_CHANNELS_SHOWN = 8
_SAME_MULTIPLIER = 0.005  # the relative difference within which a fitted multiplier is another channel's


class RealStage(NamedTuple):
    """The call's stage in real numbers: output = clamp(multiplier * sum + offset), where a sum includes the bias."""

    multiplier: Array  # real, for each channel
    bias: Array  # for each channel
    offset: float
    bounds: tuple[float, float]


_WRONG_SUMS = [
    "The output is not a function of the right sums: within a channel, it does not follow their order.",
    "So the fault is in the sum, or in where outputs are stored, and not in the stage's parameters.",
]
_UNDECIDED = ["Too few outputs are wrong, or differ from each other, to tell a wrong sum from a wrong stage."]


def _stage_lines(implied: list[Implied], alike: bool, stage: RealStage) -> list[str]:
    """Report a wrong stage. `alike` says that one line, relative to the call's, fits all the `implied` channels."""
    lines = ["The output is still a function of the right sums, so the fault is in the stage or the bias."]
    if not implied:
        return [*lines, "No other multiplier, offset, bias or bounds show in it; look at the rounding."]
    shown = implied[: 1 if alike else _CHANNELS_SHOWN]
    lines += ["It implies, for", *(f"  channel {found.channel}: {_findings(found, alike, stage)}" for found in shown)]
    if more := len(implied) - len(shown):
        lines.append(f"  and {'the same' if alike else 'others'} for {more:,} more of {stage.bias.size:,}")
    return lines


def _findings(found: Implied, alike: bool, stage: RealStage) -> str:
    """Say how the multiplier, offset, bias and bounds that one channel's outputs imply differ from the call's."""
    findings = []
    if found.multiplier is not None:
        right = stage.multiplier[found.channel]
        others = np.flatnonzero(np.abs(stage.multiplier / found.multiplier - 1) < _SAME_MULTIPLIER)
        whose = f", as channel {others[0]} has" if others.size == 1 and others[0] != found.channel else ""
        findings.append(
            f"multiplier {found.multiplier:.4g}, not {right:.4g} ({found.multiplier / right:.4g} times{whose})"
        )
    if found.offset is not None:
        offset = f"offset {found.offset:g}, not {stage.offset:g}"
        bias = f"bias about {found.bias}, not {stage.bias[found.channel]}"
        findings.append(f"{offset} (or {bias})" if alike else f"{bias} (or {offset})")
    for name, bound, right in zip(("lower", "upper"), (found.min_bound, found.max_bound), stage.bounds, strict=True):
        findings += [] if bound is None else [f"{name} bound {bound}, not {right}"]
    return "; ".join(findings)


class _Line(NamedTuple):
    """output = gain * steps + offset, where steps are the sums times the call's multiplier."""

    gain: float
    offset: float


def _fitted_line(steps: Array, outputs: Array, right_offset: float) -> _Line | None:
    """Fit a line to the unclamped outputs, or return None if no line is within rounding of them.

    A gain or an offset that does not clearly differ from the call's is given as the call's.
    """
    unclamped = (outputs > outputs.min()) & (outputs < outputs.max())
    x, y = steps[unclamped], outputs[unclamped].astype(np.float64)
    if x.size < 3 or np.ptp(x) == 0:
        return None
    spread = np.sqrt(np.square(x - x.mean()).sum())
    gain = float(((x - x.mean()) * y).sum() / spread**2)
    if np.ptp(y - gain * x) > _ROUNDING_SPREAD + 0.4 or gain == 0:
        return None
    # If the outputs span only a few steps, their rounding alone can change the fitted slope.
    tilted = abs(gain - 1) > _SURE * _ROUNDING_NOISE / spread and np.ptp(y) >= 32
    gain = gain if tilted or np.ptp(y - x) > _ROUNDING_SPREAD else 1.0
    offset = float((y - gain * x).mean())
    doubt = _ROUNDING_NOISE * (1 / np.sqrt(x.size) + (gain != 1) * abs(x.mean()) / spread)
    lifted = abs(offset - right_offset) > 0.25 + _SURE / 2 * doubt  # rounding twice moves the mean by up to a quarter
    return _Line(gain, offset if lifted else right_offset)


def _implied(channel: int, line: _Line, steps: Array, outputs: Array, stage: RealStage) -> Implied:
    """The multiplier, offset, bias and bounds that a channel's fitted line and its outputs stand for."""
    multiplier, lift = line.gain * float(stage.multiplier[channel]), line.offset - stage.offset
    unclamped, lowest, highest = line.gain * steps + line.offset, int(outputs.min()), int(outputs.max())
    low, high = stage.bounds
    # One output that falls short of the line may only show that the line is a little off. Several show a clamp.
    stops_low = np.count_nonzero(unclamped < lowest - _ROUNDING_SPREAD) > 1
    stops_high = np.count_nonzero(unclamped > highest + _ROUNDING_SPREAD) > 1
    return Implied(
        channel,
        multiplier if line.gain != 1 else None,
        round(line.offset, 1) + 0 if lift else None,
        int(stage.bias[channel]) + round(lift / multiplier) if lift and multiplier else None,
        lowest if lowest < low or (lowest > low and stops_low) else None,
        highest if highest > high or (highest < high and stops_high) else None,
    )


def _follows_the_sums(sums: Array, outputs: Array, expected: Array, span: int) -> bool | None:
    """Whether each channel's outputs only rise, or only fall, with its sums. None if the data show too little.

    The arrays have a row for each channel. `span` is the number of values that the output's type has.
    """
    order = np.argsort(sums, axis=1)
    sums, outputs, expected = (np.take_along_axis(array, order, 1) for array in (sums, outputs, expected))
    rises = np.diff(outputs)
    if (rises[np.diff(sums) == 0] != 0).any():
        return False
    small = np.where(np.abs(rises) > span // 2, 0, rises)  # a stage that wraps jumps by most of the type's span
    if ((small > 0).any(1) & (small < 0).any(1)).any():
        return False
    if ((rises > 0).any(1) & (rises < 0).any(1)).any() or np.count_nonzero(rises, axis=1).max() < 2:
        return None
    # A wrong output counts if the same error with the other sign would have broken the order.
    mirrored = (2 * expected - outputs)[:, 1:-1]
    before, after = outputs[:, :-2], outputs[:, 2:]
    tests_passed = np.count_nonzero((mirrored < np.minimum(before, after)) | (mirrored > np.maximum(before, after)))
    return True if tests_passed >= _SURE else None


def _measure(sums: Array, actual: Array, expected: Array, stage: RealStage) -> Measurement:
    """Tell wrong sums from a wrong stage, and fit the stage. The arrays have a row for each channel."""
    wrong, span = np.flatnonzero((actual != expected).any(1)), 2 ** (8 * expected.itemsize)
    sums, actual, expected = (array[wrong].astype(np.int64) for array in (sums, actual, expected))
    follows = _follows_the_sums(sums, actual, expected, span)
    if follows is False:
        return Measurement("sum", _WRONG_SUMS)

    steps, sample = sums * stage.multiplier[wrong, None], slice(None, None, -(-sums.shape[1] // _FITTED))
    shared = _fitted_line(steps[:, sample], actual[:, sample], stage.offset)
    if shared and _fits_clamped(shared, steps, actual):
        implied = [_implied(int(channel), shared, steps, actual, stage) for channel in wrong[:1]]
        implied += [_implied_alike(implied[0], int(channel), shared, stage) for channel in wrong[1:]]
        # A channel with one sum shows no order. But if many wrong outputs lie on one other line, the stage is wrong.
        is_another_line = shared != _Line(gain=1, offset=stage.offset)
        follows = follows or bool(np.count_nonzero(actual != expected) >= 2 * _SURE and is_another_line)
    else:
        shared = None
        lines = (_fitted_line(x[sample], y[sample], stage.offset) for x, y in zip(steps, actual, strict=True))
        implied = [
            _implied(int(channel), line, x, y, stage)
            for channel, line, x, y in zip(wrong, lines, steps, actual, strict=True)
            if line
        ]
    if not follows:
        return Measurement(None, _UNDECIDED)
    differing = [found for found in implied if any(value is not None for value in found[1:])]
    alike = shared is not None and len(differing) > 1
    return Measurement("stage", _stage_lines(differing, alike, stage), differing)


def _fits_clamped(line: _Line, steps: Array, outputs: Array) -> bool:
    """Whether the line, clamped to the outputs' own range, is within rounding of every output."""
    predicted = np.clip(line.gain * steps + line.offset, outputs.min(), outputs.max())
    return bool(np.abs(predicted - outputs).max() <= _ROUNDING_SPREAD)


def _implied_alike(first: Implied, channel: int, line: _Line, stage: RealStage) -> Implied:
    """What is implied for another channel that lies on the same line as `first`, and has its bounds."""
    own = _implied(channel, line, np.zeros(1), np.zeros(1), stage)
    return own._replace(min_bound=first.min_bound, max_bound=first.max_bound)


def _real_stage(plan: AnyPlan, channels: int) -> RealStage | None:
    """The plan's output stage in real numbers, or None if it has none."""
    p, bias = plan.parameters, plan.operands.get("bias")
    if isinstance(p, Stage):
        fraction_bits = 31 * (plan.entry.mode == FIXED_POINT)
        multiplier = np.ldexp(np.asarray(p.multiplier, np.float64), -fraction_bits - p.shift)
        offset = p.offset * (float(multiplier) if plan.entry.mode == INTEGER else 1)
    elif isinstance(p, QuantizedLayer):
        multiplier, offset = real_multiplier(p), p.out.offset
    else:
        return None
    multipliers, biases = (np.broadcast_to(values, channels) for values in (multiplier, bias.data if bias else 0))
    return RealStage(multipliers, biases, offset, plan.result_range)


@np.errstate(all="ignore")
def measure_stage(call: Call, actual: Array, expected: Array) -> Measurement | None:
    """Find whether a wrong output comes from wrong sums or a wrong stage. None for a call without an output stage."""
    plan = call.plan()

    def by_channel(array: Array) -> Array:
        rows = as_nhwc(array, plan.layout) if plan.layout else np.atleast_1d(array)
        return rows.reshape(-1, rows.shape[-1]).T

    stage = _real_stage(plan, len(by_channel(expected)))
    if stage is None or plan.accumulator is None:
        return None
    return _measure(by_channel(accumulators(call)), by_channel(actual), by_channel(expected), stage)
