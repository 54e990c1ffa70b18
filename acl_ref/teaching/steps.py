"""Recording the instructions that some code runs, with what each did to every lane."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .. import neon
from ..checks import Array, Dtype
from ..errors import AclRefError
from ..geometry import Shape
from ..hooks import CLAMPED, MEANINGS, ROUNDED, SATURATED, WRAPPED, Function, HookArguments, Meaning, hooked
from ..operators.common.exact import Number
from .real_instructions import run_on_neon

TracedValue: TypeAlias = Any  # a NumPy scalar, so that it knows its width
Result = TypeVar("Result")


class Step(NamedTuple):
    """One instruction of a trace. The first five fields are about the traced element, and the next four the vector."""

    name: str
    operands: tuple[TracedValue, ...]
    result: TracedValue
    ideal: Number  # the result in unlimited precision
    change: str | None  # "rounded", "wrapped", "saturated" or "clamped", if the result is not the ideal one
    inputs: tuple[TracedValue, ...]  # the first operand in every lane
    lanes: tuple[TracedValue, ...]  # the result in every lane
    lane_changes: tuple[str | None, ...]
    lane_ideals: tuple[Number, ...]
    is_composite: bool  # whether this is vector code, but not one Arm instruction of this name
    parts: tuple["Step", ...]  # the Arm instructions inside a composite; none for a routine such as `vexp`


def expanded(steps: Sequence[Step]) -> list[Step]:
    """The same list, with each composite replaced by the instructions inside it."""
    return [part for step in steps for part in step.parts or [step]]


class LoopRun(NamedTuple):
    """What one loop of a kernel did to one vector, or to the leftover elements."""

    title: str
    has_lanes: bool  # False for scalar code, which takes one element after another
    first: int  # the place in its row of the first of these elements
    inputs: dict[str, Array]  # by name
    steps: list[Step]
    results: Array
    lane: int | None = None  # of the element that is being followed

    def expanded(self) -> "LoopRun":
        """The same run, with each composite replaced by the instructions inside it."""
        return self._replace(steps=expanded(self.steps))

    def column_numbers(self) -> range:
        """What heads each column of a table of this run: the lane, or in scalar code the element's place in its row."""
        count = max([*map(len, self.inputs.values()), *(len(step.lanes) for step in self.steps), len(self.results)])
        return range(count) if self.has_lanes else range(self.first, self.first + count)

    def ends_in_its_results(self) -> bool:
        """Whether the last instruction gave the results, so that a table need not repeat them."""
        return bool(self.steps) and np.array_equal(self.steps[-1].lanes, self.results, equal_nan=True)


def record(run: Callable[[], Result], lane: int = 0, shape: Shape = ()) -> tuple[Result, list[Step]]:
    """Call `run`, and return its result and the instructions that it ran, as they acted on `lane`.

    `shape` is that of the vector. An instruction on single numbers is shown as if on that many equal lanes.
    """
    return _Recorder(lane, shape).record(run)


class _Recorder(NamedTuple):
    """Records instructions for `record`. One that `is_inside_a_step` records the parts of a composite."""

    lane: int
    shape: Shape
    is_inside_a_step: bool = False

    def record(self, run: Callable[[], Result]) -> tuple[Result, list[Step]]:
        """Call `run`, and return its result and a Step for each instruction that it ran."""
        steps = []

        def watch(name: str, function: Function, arguments: HookArguments) -> object:
            is_from_neon = function.__module__.startswith(neon.__name__)
            # Only the Arm instructions that an instruction calls are its parts. The rest is how we compute it.
            if function not in MEANINGS or (self.is_inside_a_step and not is_from_neon):
                return function(*arguments)
            result, parts = self._inner().record(lambda: function(*arguments))
            step = self._step(name, MEANINGS[function], arguments, np.asarray(result))
            if parts:
                step = step._replace(is_composite=True, parts=tuple(expanded(parts)))
            elif name.startswith("v") and not is_from_neon:
                step = self._with_real_instructions(step, arguments)
            steps.append(step)
            return result

        with hooked(watch):
            return run(), steps

    def _inner(self) -> "_Recorder":
        """A recorder for the instructions that run inside the current one."""
        return self._replace(is_inside_a_step=True)

    def _with_real_instructions(self, step: Step, arguments: HookArguments) -> Step:
        """Mark a built-in kernel's operation as a composite, unless it is one instruction in `acl_ref.neon`."""
        parts: list[Step] = []
        with suppress(AclRefError):
            parts = expanded(self._inner().record(lambda: run_on_neon(step.name, *arguments))[1])
        if [part.name for part in parts] == [step.name]:
            return step
        return step._replace(is_composite=True, parts=tuple(parts))

    def _step(self, name: str, meaning: Meaning, arguments: HookArguments, result: Array) -> Step:
        """Describe an instruction that has run: each lane's operands, result and exact result, and how they differ."""
        shape = np.broadcast_shapes(result.shape, self.shape)
        # Python numbers are shown in the type of the first operand that has one.
        like: Dtype = next((v.dtype for v in arguments if isinstance(v, np.ndarray | np.generic)), result.dtype)
        typed = [v if hasattr(v, "dtype") else np.array(v).astype(like) for v in meaning.operands(arguments)]
        *operands, results = (np.broadcast_to(v, shape).ravel() for v in (*typed, result))
        ideals = tuple(_ideal(meaning, values, result) for *values, result in zip(*operands, results, strict=True))
        changes = tuple(_change(meaning, ideal, result) for ideal, result in zip(ideals, results, strict=True))
        lane = self.lane
        own = tuple(values[lane] for values in operands), results[lane], ideals[lane], changes[lane]
        return Step(name, *own, tuple(operands[0]), tuple(results), changes, ideals, is_composite=False, parts=())


def _exactly(value: TracedValue) -> Number:
    """A NumPy number as a Fraction, or as a float if it is infinite or NaN."""
    return Fraction(value.item()) if np.isfinite(value) else float(value)


def _ideal(meaning: Meaning, operands: Sequence[TracedValue], result: TracedValue) -> Number:
    """One lane's result in unlimited precision. An instruction that has no formula is taken to be exact."""
    width = {"width": 8 * result.itemsize} if meaning.ideal.__code__.co_kwonlyargcount else {}
    ideal: Number | None = meaning.ideal(*map(_exactly, operands), **width)
    return _exactly(result) if ideal is None else ideal


def _change(meaning: Meaning, ideal: Number, result: TracedValue) -> str | None:
    """The word for how `result` came to differ from `ideal`, or None if it does not."""
    is_finite = not isinstance(ideal, float) or math.isfinite(ideal)
    if ideal == _exactly(result) or (not is_finite and math.isnan(ideal) and np.isnan(result)):
        return None
    if meaning.out_of_range == CLAMPED:
        return CLAMPED
    if result.dtype.kind == "f":
        return ROUNDED
    if not is_finite:
        return SATURATED
    # Just outside the type's range, rounding alone can bring a value back into it.
    limits, reach = np.iinfo(result.dtype), 1 if meaning.out_of_range == WRAPPED else 0.5
    was_rounded = limits.min <= ideal <= limits.max or -reach < ideal - int(result) < reach
    return ROUNDED if was_rounded else meaning.out_of_range
