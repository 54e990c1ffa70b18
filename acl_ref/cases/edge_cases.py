"""Whole valid calls of every operator, made of edge cases."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np

from .. import checks
from ..call import Call, operator_name
from ..errors import AclRefError, BadValueError
from .draw import Integers, checked_case_size
from .generators import cases_of
from .pin_values import is_choice, values_to_check
from .pins import checked_pins, option_names, pinned_draw, with_pinned_offsets
from .presets import preset_refusal

_TRIES_FOR_A_VALID_CALL = 200
_TRIES_WITHIN_A_PRESET = 1000  # its limits may leave only a few of each hundred calls
_TRIES_FOR_A_VARIED_OUTPUT = 20


def draw_call(operator: str, integer: Integers, pins: Mapping[str, object]) -> Call:
    """Draw one valid call. `pins` come from `checked_pins`.

    A call that clashes with the pins, or that the target or the preset refuses, is thrown away and drawn again.
    """
    options, problems = option_names(operator), Counter[str]()
    for _ in range(_TRIES_WITHIN_A_PRESET if "preset" in pins else _TRIES_FOR_A_VALID_CALL):
        try:
            draw = pinned_draw(operator, integer, pins)
            with np.errstate(all="ignore"):
                arguments = cases_of(operator).arguments(draw)
            arguments |= {name: value for name, value in draw.pins.items() if name in options}
            call = Call(operator, **{name: value for name, value in arguments.items() if value is not None})
            call = with_pinned_offsets(call, draw)
            checked_case_size("the output's shape", call.plan().output.shape)
            if refusal := preset_refusal(pins.get("preset"), call):
                raise BadValueError(refusal)
            return call
        except (AclRefError, ValueError) as error:
            problems[str(error)] += 1
    # The commonest reason is the one that the pins cause. Rarer ones come from the generator's own choices.
    raise BadValueError(f"no call of {operator} has {dict(pins)}: {problems.most_common(1)[0][0]}")


def _seeded(seed: str) -> Integers:
    """A source of random integers that is the same for the same text in every process."""
    source = random.Random(seed)  # only its `random()` is promised to give the same series in every Python
    return lambda low, high: low + int(source.random() * (high - low + 1))


def possible_pins(operator: str, pins: Mapping[str, object]) -> dict[str, object]:
    """The pins as `checked_pins` gives them, after making sure that calls can have them.

    A member of a set, or an end of a range, that no call can have is refused, since it would silently never be drawn.
    """
    checked = checked_pins(operator, pins)
    for name, pin in checked.items():
        if is_choice(pin) and name in pins:
            for value in values_to_check(pin):
                draw_call(operator, _seeded(operator), checked_pins(operator, {**pins, name: value}))
    return checked


def _is_constant_by_accident(call: Call) -> bool:
    """Whether all outputs are equal without that being the point. A back end could then ignore its input and pass."""
    values = call.output().ravel()
    return values.size > 0 and bool((values == values[0]).all()) and not cases_of(call.operator).meant_constant(call)


def edge_cases(operator: object, *, seed: int = 0, **pins: object) -> Iterator[Call]:
    """Generate valid calls that reach what random data seldom does: ties, saturation, leftover widths and padding.

    Args:
        operator: One of acl_ref's operators, or its name.
        seed: The same seed and pins give the same calls in every process.
        **pins: Choices that every call keeps to: the operator's arguments that are not tensors, `target`, `shape`,
            `source_type` and the others in docs/edge-cases.md. A pin is one value, or a set or a range of which each
            call takes one. `preset="cmsis-nn"` or `"ethos-u"` stands for all the pins of that library.

    Returns:
        An endless iterator of Calls.

    Raises:
        BadValueError: A pin is unknown or out of its range, or no valid call has all the pins.
        BadTypeError: A pin has the wrong type.
    """
    name = operator_name(operator)
    checked, seed = possible_pins(name, pins), checks.integer("seed", seed, 0, 2**64)

    def case(number: int) -> Call:
        integer = _seeded(f"{name} {seed} {number}")
        for _ in range(_TRIES_FOR_A_VARIED_OUTPUT):  # the pins may allow only constant outputs
            call = draw_call(name, integer, checked)
            if not _is_constant_by_accident(call):
                break
        return call

    return map(case, count())
