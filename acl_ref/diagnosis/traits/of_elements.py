"""The features of an output's elements: where they are, what their inputs are, and what they should hold."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...checks import Array
from ...engine.job import Job
from ...geometry import Shape
from ...hardware.accumulators import accumulators
from ...operators.common.terms import BEYOND, PADDED, reads
from ...plan import AnyPlan
from ..trial import Trial
from ..variants import output_zero_point
from .shared import Shared, shared_by, stacked

Feature = tuple[str, Array]  # a statement and where it holds, or a quantity and its values
Indices = tuple[Array, ...]  # of the elements that are described, with an array for each axis

_SAMPLE = 4096  # the most wrong elements that are described, and the most right ones
_MOST_CASES = 32
_IMAGE_AXES = {"N": "image", "H": "row", "W": "column", "C": "channel"}


def _position(name: str, index: Array, length: int) -> Iterator[Feature]:
    """The features of where elements lie along one axis, such as last, odd, or after the last group of 16."""
    yield f"the {name} is the last one", index == length - 1
    yield f"the {name} is the first one", index == 0
    yield f"the {name} is not the first one", index > 0
    yield f"the {name} is not the last one", index < length - 1
    yield f"the {name}'s index is odd", index % 2 == 1
    yield f"the {name}'s index is even", index % 2 == 0
    for group in (2, 4, 8, 16, 32):
        left_over = index >= length - length % group
        yield f"the {name} comes after the last whole group of {group}", left_over
        yield f"the {name} is within a whole group of {group}", ~left_over
    yield f"the {name}'s index", index
    for group in (4, 8, 16):
        yield f"the {name}'s index modulo {group}", index % group


def _positions(at: Indices, shape: Shape, layout: str | None) -> Iterator[Feature]:
    """The features of where elements lie along each axis, starting with the channels or the last axis."""
    if layout:
        for letter in "CWHN":
            yield from _position(_IMAGE_AXES[letter], at[layout.index(letter)], shape[layout.index(letter)])
        return
    names = ["column", "row", *(f"place along axis -{axis}" for axis in range(3, len(shape) + 1))]
    for name, index, length in zip(names, reversed(at), reversed(shape), strict=False):
        yield from _position(name, index, length)
    if len(shape) > 1:
        yield from _position("element", np.asarray(np.ravel_multi_index(at, shape)), int(np.prod(shape)))


def _borders(plan: AnyPlan, at: Indices) -> Iterator[Feature]:
    """The features that say which padding each element's window reaches into."""
    assert plan.window and plan.layout
    sides, beyond = {}, np.zeros(len(at[0]), bool)
    for axis, letter, names in zip(plan.window, "HW", (("top", "bottom"), ("left", "right")), strict=True):
        origins = reads(axis, plan.transposed, np.arange(axis.outputs)[:, None])[1][:, [0, -1]]
        first_tap, last_tap = origins[at[plan.layout.index(letter)]].T
        sides[names[0]], sides[names[1]] = first_tap >= PADDED, last_tap >= PADDED
        beyond |= last_tap == BEYOND
    in_padding = np.any(list(sides.values()), axis=0)
    yield "the window reaches into the padding", in_padding
    yield "the window lies wholly inside the input", ~in_padding
    yield "the window reaches beyond the padding", beyond
    yield "the window reaches into the top or left padding", sides["top"] | sides["left"]
    yield "the window reaches into the bottom or right padding", sides["bottom"] | sides["right"]
    yield "the window reaches into the top or bottom padding", sides["top"] | sides["bottom"]
    yield "the window reaches into the left or right padding", sides["left"] | sides["right"]
    for side, reaches in sides.items():
        yield f"the window reaches into the {side} padding", reaches


def _values(name: str, values: Array, zero_point: int) -> Iterator[Feature]:
    """The features of stored values: their sign and size, and whether they are special, such as NaN or a limit."""
    zero = "its zero point" if zero_point else "0"
    if values.dtype.kind == "f":
        yield f"{name} is NaN", np.isnan(values)
        yield f"{name} is infinite", np.isinf(values)
        yield f"{name} is subnormal", (values != 0) & (np.abs(values) < np.finfo(values.dtype).tiny)
    else:
        yield f"{name} is its type's lowest value", values == np.iinfo(values.dtype).min
        yield f"{name} is its type's highest value", values == np.iinfo(values.dtype).max
        yield f"{name} is odd", values % 2 == 1
    yield f"{name} is below {zero}", values < zero_point
    yield f"{name} is above {zero}", values > zero_point
    yield f"{name} is below 0", values < 0
    yield name, values
    yield f"the distance of {name} from {zero}", np.abs(values.astype(float) - zero_point)


def _inputs(trial: Trial, at: Indices) -> Iterator[Feature]:
    """The features of what each element is computed from: its sum of products, or the inputs at its own place."""
    plan, shape = trial.plan, trial.actual.shape or (1,)
    if plan.accumulator is not None and isinstance(plan.work, Job):
        yield from _values("the sum with its bias", np.atleast_1d(accumulators(trial.call))[at], 0)
        return
    is_elementwise = isinstance(plan.work, Job) and plan.work.elementwise
    for name, operand in plan.operands.items():
        if is_elementwise or (operand.data.shape == shape and not plan.window):
            zero_point = 0 if np.ndim(operand.offset) else int(operand.offset)
            yield from _values(name, np.broadcast_to(operand.data, shape)[at], zero_point)
            if trial.call.operator == "softmax":
                rows = operand.data.astype(float)
                yield f"the distance of {name} from its row's maximum", (rows.max(-1, keepdims=True) - rows)[at]


def _features(trial: Trial, at: Indices) -> Iterator[Feature]:
    """Describe some elements of an output. Where two features do equally well, the earlier one is reported."""
    assert trial.expected is not None
    plan, expected = trial.plan, np.atleast_1d(trial.expected)
    if plan.window and plan.layout:
        yield from _borders(plan, at)
    yield from _positions(at, expected.shape, plan.layout)
    yield from _inputs(trial, at)
    low, high = plan.result_range
    yield "the right output is at its lower bound", expected[at] == low
    yield "the right output is at its upper bound", expected[at] == high
    yield "the right output is at one of its bounds", (expected[at] == low) | (expected[at] == high)
    yield from _values("the right output", expected[at], output_zero_point(trial.call, plan))


def _sample(marked: Array, most: int) -> Array:
    """The flat indices of up to `most` marked elements. A fixed seed makes the report the same each time."""
    indices = np.flatnonzero(marked)
    return indices if indices.size <= most else np.random.default_rng(0).choice(indices, most, replace=False)


@np.errstate(all="ignore")
def shared_by_elements(trials: Sequence[Trial]) -> Shared:
    """Find what the wrong elements of these outputs have in common that their right elements lack."""
    usable = [trial for trial in trials if trial.problem is None and trial.wrong.any()]
    described, marks = [], [np.zeros(0, bool)]
    for trial in usable[:_MOST_CASES]:
        wrong = np.atleast_1d(trial.wrong)
        most = _SAMPLE // min(len(usable), _MOST_CASES)
        at = np.unravel_index(np.concatenate([_sample(wrong, most), _sample(~wrong, most)]), wrong.shape)
        described.append(dict(_features(trial, at)))
        marks.append(wrong[at])
    failing = np.concatenate(marks)
    sampled = failing.size < sum(trial.actual.size for trial in usable)
    return shared_by(failing, stacked(described, [len(mark) for mark in marks[1:]]), "elements", sampled)
