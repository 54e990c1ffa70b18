"""Hypothesis strategies for quantizations, tensors, accumulators and whole calls. Needs the `hypothesis` extra.

They construct what random arrays hardly ever hit: rounding ties, type limits, widths around the lane count, and the
same value in a lane and in the leftover. A failure that one value causes shrinks to a tensor of that one value.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from itertools import chain, islice
from random import Random
from typing import TypeAlias, TypeVar

import numpy as np

from . import checks, dispatch
from .call import Call, operator_name
from .cases.axes import axis_lengths, sliced
from .cases.draw import MAX_CASE_ELEMENTS, WIDTHS, Draw, checked_case_size
from .cases.edge_cases import draw_call, possible_pins
from .cases.generators import Arguments, output_stage
from .cases.pin_values import values_to_check
from .cases.pins import checked_pins, keeps_pins, pinned_draw
from .cases.presets import preset_named
from .checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, INT32_MAX, INT32_MIN, Array
from .errors import bad_type, bad_value, needs_extra
from .formats import BYTE_TYPES, FIXED_POINT_TYPES, DataTypeLike, QTensor, Quant, quant_with, quantized_type_named
from .geometry import Shape
from .multiplier import MAX_SHIFT
from .operators import OPERATORS

with needs_extra("hypothesis"):
    from hypothesis import strategies as st

__all__ = ["accumulators", "calls", "multipliers", "near_ties", "quants", "shapes", "stage_parameters", "tensors"]

T = TypeVar("T")
Quants: TypeAlias = Quant | st.SearchStrategy[Quant] | None
Shapes: TypeAlias = Shape | st.SearchStrategy[Shape] | None

_CHOICE_BYTES = 160  # enough for the choices of any one call
_CUT_BYTES = 16  # two for each axis of a call
_UNCUT = 48  # a byte from this value up leaves its axis whole
_MOST_DIMENSIONS = 16
# Places for a float: a fraction of a step, and a factor. With 0 or 2, the next float toward 0 or away from it is taken.
_AT_AND_BESIDE_A_TIE = ((0.5, 1.0), (0.5, 1.0), (0.5, 0.0), (0.5, 2.0))
_BETWEEN_TIES = tuple((fraction, 1.0) for fraction in (0, 0.1, 0.3, 0.49, 0.51, 0.7, 0.9))


def _built(build: Callable[[Draw], T]) -> st.SearchStrategy[T]:
    """A strategy from one of the generators of edge cases.

    Every choice comes from one byte string, in which smaller bytes mean simpler choices. Given separate integers,
    Hypothesis would spend most examples on copying one of them over another.
    """

    def from_bytes(entropy: bytes) -> T:
        spare = Random(entropy)  # for choices that are drawn again, after a clash with a pin
        stream = chain(entropy, iter(lambda: spare.getrandbits(8), None))

        def integer(low: int, high: int) -> int:
            """Read the next few bytes as a fraction from 0 to 1, and scale that to the range."""
            size = ((high - low).bit_length() + 10) // 8  # 3 or more spare bits make the choice nearly even
            fraction = int.from_bytes(bytes(islice(stream, size)))
            return low + (fraction * (high - low + 1) >> 8 * size)

        return build(Draw(integer, {}))

    return _bytes(_CHOICE_BYTES).map(from_bytes)


def _bytes(count: int) -> st.SearchStrategy[bytes]:
    """A strategy for strings of exactly `count` bytes."""
    return st.binary(min_size=count, max_size=count)


def _as_strategy(
    name: str, value: T | st.SearchStrategy[T] | None, kind: type, default: st.SearchStrategy[T]
) -> st.SearchStrategy[T]:
    """An argument that may be a value of `kind`, a strategy for one, or None for the default strategy."""
    if value is None:
        return default
    if not isinstance(value, st.SearchStrategy | kind):
        raise bad_type(name, value, f"a {kind.__name__}, a strategy for one, or None")
    return value if isinstance(value, st.SearchStrategy) else st.just(value)


def _checked_range(name: str, value: int | range, low: int, high: int) -> range:
    """An argument that is one integer or a range of them, as a range that rises."""
    if not isinstance(value, range):
        number = checks.integer(name, value, low, high)
        return range(number, number + 1)
    rising = value if value.step > 0 else value[::-1]
    if not rising or rising[0] < low or rising[-1] > high:
        raise bad_value(name, value, f"an integer, or a range that is not empty, within {low} to {high}")
    return rising


def _arrays(elements: st.SearchStrategy[T], shape: Shape) -> st.SearchStrategy[Array]:
    """Arrays that repeat a list of a few dozen elements, so that one value lies both in a lane and in the leftover.

    Hypothesis can delete any element from the list. That moves a failing one to the front, and lets the shape shrink.
    """
    size = checked_case_size("shape", shape)

    def filled(runs: list[list[T]]) -> Array:
        values = np.array(list(chain.from_iterable(runs)))
        return values[np.arange(size) % len(values)].reshape(*shape, *values.shape[1:]) if shape else values[0, ...]

    return st.lists(st.lists(elements, min_size=1), min_size=1).map(filled)


def shapes(*, rank: int | range = range(1, 4), size: int | range = range(1, 513)) -> st.SearchStrategy[Shape]:
    """Shapes whose last axis is often near a multiple of the lane count. They shrink toward a single element.

    Args:
        rank: The number of dimensions, or a range of such numbers.
        size: The number of elements, or a range of such numbers.

    Returns:
        A strategy for tuples of lengths.

    Raises:
        BadValueError: A range is empty, or beyond 16 dimensions or 2**24 elements.
    """
    ranks, sizes = _checked_range("rank", rank, 1, _MOST_DIMENSIONS), _checked_range("size", size, 1, MAX_CASE_ELEMENTS)
    any_size = st.integers(0, len(sizes) - 1)
    small_size = st.integers(0, min(len(sizes) - 1, 48))

    @st.composite
    def shape(draw: st.DrawFn) -> Shape:
        lengths = [draw(st.integers(1, 3)) for _ in range(draw(st.sampled_from(ranks)) - 1)]
        width = draw(st.sampled_from((*WIDTHS, 0, 0, 0, 0)))  # 0 stands for any size at all
        if math.prod(lengths) * width in sizes:
            return (*lengths, width)
        remaining = sizes[draw(small_size | any_size)]
        for axis, length in enumerate(lengths):
            lengths[axis] = math.gcd(length, remaining)
            remaining //= lengths[axis]
        return (*lengths, remaining)

    return shape()


def quants(
    data_type: DataTypeLike | None = None, *, channels: int = 1, scales: tuple[float, float] = (2.0**-24, 8.0)
) -> st.SearchStrategy[Quant]:
    """Quantizations. Their scales are often powers of two or tenths, and their zero points the type's limits.

    Args:
        data_type: A quantized type. By default, either QASYMM8 or QASYMM8_SIGNED.
        channels: The number of scales of a per-channel type. They are for axis -1.
        scales: The lowest and the highest scale. Every power of two between them is about as likely.

    Returns:
        A strategy for Quants. They shrink toward the highest power of two, and zero point 0.

    Raises:
        BadValueError: The type is not a quantized one, or it has no scale in that range.
    """
    kinds = BYTE_TYPES if data_type is None else (quantized_type_named("data_type", data_type),)
    channels = checks.integer("channels", channels, 1)
    ends = checks.numbers("scales", scales)
    if ends.shape != (2,) or not FLOAT32_MIN_NORMAL <= ends[0] <= ends[1] <= FLOAT32_MAX:
        raise bad_value("scales", scales, "(lowest, highest), two positive numbers that float32 can hold")
    low, high = map(float, ends)
    if kinds[0] in FIXED_POINT_TYPES:
        powers = [2.0**-bits for bits in range(8 * kinds[0].dtype.itemsize) if low <= 2.0**-bits <= high]
        if not powers:
            raise bad_value("scales", scales, f"a range with a power of two that {kinds[0]} can have")
        return st.sampled_from(powers).map(lambda scale: Quant(kinds[0], scale))

    def quant(draw: Draw) -> Quant:
        highest, lowest = math.floor(math.log2(high)), math.floor(math.log2(low))
        exponent = highest - draw.integer(0, highest - lowest)
        drawn = draw.quant(draw.choice(kinds), channels, -1, scale=draw.scale(0, 0))
        scale = np.float64(2.0**exponent) * drawn.scale
        within = np.where(scale > high, scale / 2, np.where(scale < low, scale * 2, scale)).clip(low, high)
        return quant_with(drawn, scale=within)

    return _built(quant)


def _quants_and_shapes(quant: Quants, shape: Shapes) -> st.SearchStrategy[tuple[Quant, Shape]]:
    """Pairs that go together: unless a shape is given, its last axis has as many channels as the Quant."""

    def fitted(quant: Quant, drawn: Shape) -> tuple[Quant, Shape]:
        return quant, (*drawn[:-1], quant.scale.size) if quant.per_channel and shape is None else drawn

    return st.builds(
        fitted, _as_strategy("quant", quant, Quant, quants()), _as_strategy("shape", shape, tuple, shapes())
    )


def tensors(quant: Quants = None, *, shape: Shapes = None) -> st.SearchStrategy[QTensor]:
    """Quantized tensors, in which the type's limits and the neighbours of the zero point are common.

    Args:
        quant: A Quant, or a strategy for one. By default, `quants()`.
        shape: A shape, or a strategy for one. By default, `shapes()`.

    Returns:
        A strategy for QTensors.

    Raises:
        BadTypeError: An argument is neither such a value nor a strategy.
    """

    def with_values(quant: Quant, shape: Shape) -> st.SearchStrategy[QTensor]:
        low, high, zero = quant.data_type.min, quant.data_type.max, int(np.ravel(quant.offset)[0])
        special = [value for value in (zero, zero + 1, zero - 1, high, high - 1, low, low + 1) if low <= value <= high]
        values = st.integers(low, high) | st.sampled_from(special)
        return _arrays(values, shape).map(lambda data: QTensor(data, quant))

    return _quants_and_shapes(quant, shape).flatmap(lambda pair: with_values(*pair))


def near_ties(quant: Quants, *, shape: Shapes = None) -> st.SearchStrategy[Array]:
    """Floats to quantize: half-way between two stored values, one float beside that, anywhere, or out of range.

    Args:
        quant: The Quant that they will be quantized to, or a strategy for one.
        shape: A shape, or a strategy for one. By default, `shapes()`.

    Returns:
        A strategy for float32 arrays. They may have infinities, but no NaN.

    Raises:
        BadTypeError: An argument is neither such a value nor a strategy.
    """

    def floats(quant: Quant, shape: Shape) -> st.SearchStrategy[Array]:
        low = quant.data_type.min - int(np.max(quant.offset))
        high = quant.data_type.max - int(np.min(quant.offset))
        beyond = [(sign * distance, 1.0) for distance in (high - low, 2.0**33, math.inf) for sign in (1, -1)]
        # An element is a whole number of steps, and a place that is counted from there.
        places = st.sampled_from([*_AT_AND_BESIDE_A_TIE * 4, *_BETWEEN_TIES, *beyond])
        elements = st.builds(lambda whole, place: (whole + place[0], place[1]), st.integers(low - 1, high), places)

        @np.errstate(all="ignore")
        def scaled(elements: Array) -> Array:
            values = (elements[..., 0] * quant.scale_for(shape)).astype(np.float32)
            toward = np.where(elements[..., 1] == 0, 0, values * elements[..., 1]).astype(np.float32)
            return np.asarray(np.nextafter(values, toward))

        return _arrays(elements, shape).map(scaled)

    return _quants_and_shapes(quant, shape).flatmap(lambda pair: floats(*pair))


def multipliers(*, shift: int | range = range(-7, MAX_SHIFT + 1)) -> st.SearchStrategy[tuple[int, int]]:
    """Pairs (multiplier, shift) as `quantize_multiplier` gives them, which stand for multiplier / 2**31 / 2**shift.

    Args:
        shift: The shift, or a range of shifts. A positive one is to the right.

    Returns:
        A strategy for pairs. The multiplier is from 2**30 to 2**31 - 1, and often one that makes exact ties.

    Raises:
        BadValueError: A shift is beyond 31 in either direction.
    """
    shifts = sorted(_checked_range("shift", shift, -MAX_SHIFT, MAX_SHIFT), key=abs)
    special = st.sampled_from([2**30, 3 * 2**29, 5 * 2**28, 2**30 + 1, INT32_MAX])
    any_multiplier = _bytes(4).map(lambda bits: 2**30 + (int.from_bytes(bits) >> 2))
    return st.tuples(special | any_multiplier, st.sampled_from(shifts))


def accumulators(multiplier: int | None = None, shift: int = 0, *, shape: Shapes = None) -> st.SearchStrategy[Array]:
    """int32 sums for an output stage: of every magnitude, with the limits of int32 and the neighbours of powers of two.

    Args:
        multiplier: If given, half of the sums lie at or beside those where the fixed-point stage's result goes up by
            one, whether it rounds once or twice. Those are aimed at results from -256 to 256.
        shift: The shift that goes with `multiplier`. A positive one is to the right.
        shape: A shape, or a strategy for one. By default, `shapes()`.

    Returns:
        A strategy for int32 arrays.

    Raises:
        BadValueError: The multiplier is not a positive int32, or the shift is beyond 31 in either direction.
    """
    shift = checks.integer("shift", shift, -MAX_SHIFT, MAX_SHIFT)
    nudges = st.integers(-1, 1)
    beside_powers = st.builds(
        lambda sign, bits, nudge: (sign << bits) + nudge, st.sampled_from([1, -1]), st.integers(0, 31), nudges
    )
    sums = st.integers(INT32_MIN, INT32_MAX) | beside_powers
    if multiplier is not None:
        real: float = checks.integer("multiplier", multiplier, 1, INT32_MAX) / 2 ** (31 + shift)
        # A stage that rounds twice goes up before the tie, by half a unit of its first rounding.
        early = st.sampled_from([0, 0.5 ** (shift + 1) if shift > 0 else 0])

        def threshold(result: int, earlier: float, nudge: int) -> int:
            tie = result + 0.5
            return math.ceil((tie - math.copysign(earlier, tie)) / real) + nudge

        anywhere, thresholds = sums, st.builds(threshold, st.integers(-256, 255), early, nudges)
        sums = st.booleans().flatmap(lambda is_aimed: thresholds if is_aimed else anywhere)
    values = sums.map(lambda value: min(max(value, INT32_MIN), INT32_MAX))
    arrays = _as_strategy("shape", shape, tuple, shapes()).flatmap(lambda shape: _arrays(values, shape))
    return arrays.map(lambda array: array.astype(np.int32))


def stage_parameters(*, width: int | None = None, **pins: object) -> st.SearchStrategy[Arguments]:
    """Keywords for `output_stage(acc, **parameters)`.

    Args:
        width: The length of the accumulators' last axis. Given that, they may have a bias and per-column scales.
        **pins: As for `edge_cases`.

    Returns:
        A strategy for dictionaries.

    Raises:
        BadValueError: A pin is unknown or out of its range.
    """
    checked = possible_pins("output_stage", pins if width else {"bias": False, "per_channel": False} | pins)
    columns = checks.integer("width", width or 1, 1)

    def parameters(draw: Draw) -> Arguments:
        pinned = pinned_draw("output_stage", draw.integer, checked)
        target = {"target": pinned.target} if pins.keys() & {"target", "preset"} else {}
        return output_stage.stage_parameters(pinned, columns) | target

    return _built(parameters)


def _cut(call: Call, cuts: bytes, pins: Mapping[str, object]) -> Call:
    """A part of a call, or most often all of it. Each axis has two bytes: where the part ends, and how long it is.

    Smaller bytes keep less, so as Hypothesis shrinks them the call closes in on the element that fails.
    """
    for (axis, length), end_byte, length_byte in zip(axis_lengths(call).items(), cuts[::2], cuts[1::2], strict=False):
        end = length if end_byte >= _UNCUT else min(end_byte + 1, length)
        start = 0 if length_byte >= _UNCUT else max(end - length_byte - 1, 0)
        if end - start < length and (part := sliced(call, {axis: slice(start, end)})) and keeps_pins(call, part, pins):
            call = part
    return call


def _operators_for(pins: Mapping[str, object]) -> list[str]:
    """The operators that the pinned preset has, or else those that all the pinned targets have."""
    if pins.get("preset") is not None:
        return list(preset_named(pins["preset"]).pins)
    targets = list(values_to_check(checked_pins(OPERATORS[0], {"target": pins.get("target")})["target"]))
    return [name for name in OPERATORS if all(dispatch.entries(str(target).lower(), name) for target in targets)]


def calls(operator: object = None, **pins: object) -> st.SearchStrategy[Call]:
    """Whole valid calls, from the same generators as `edge_cases`.

    Args:
        operator: One of acl_ref's operators, or its name. By default, any that the target or the preset has.
        **pins: As for `edge_cases`. Shrinking keeps to them.

    Returns:
        A strategy for Calls.

    Raises:
        BadValueError: A pin is unknown or out of its range.
    """
    if operator is None:
        return st.one_of([calls(name, **pins) for name in _operators_for(pins)])
    name = operator_name(operator)
    checked = possible_pins(name, pins)
    whole_calls = _built(lambda draw: draw_call(name, draw.integer, checked))
    return st.builds(lambda call, cuts: _cut(call, cuts, checked), whole_calls, _bytes(_CUT_BYTES))
