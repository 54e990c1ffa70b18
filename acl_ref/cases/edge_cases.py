"""Whole valid calls of every operator, made of edge cases."""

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
from .pins import OneOf, checked_pins, option_names, pinned_draw, with_pinned_offsets

_TRIES_FOR_A_VALID_CALL = 200
_TRIES_FOR_A_VARIED_OUTPUT = 20


def draw_call(operator: str, integer: Integers, pins: Mapping[str, object]) -> Call:
    """One call. `pins` come from `checked_pins`. What clashes with them, or what the target refuses, is drawn again."""
    options, problems = option_names(operator), Counter[str]()
    for _ in range(_TRIES_FOR_A_VALID_CALL):
        try:
            draw = pinned_draw(operator, integer, pins)
            with np.errstate(all="ignore"):
                arguments = cases_of(operator).arguments(draw)
            arguments |= {name: value for name, value in draw.pins.items() if name in options}
            call = Call(operator, **{name: value for name, value in arguments.items() if value is not None})
            call = with_pinned_offsets(call, draw)
            checked_case_size("the output's shape", call.plan().output.shape)
            return call
        except (AclRefError, ValueError) as error:
            problems[str(error)] += 1
    # A rare reason is mostly about a choice of the generator's, and not about the pins.
    raise BadValueError(f"no call of {operator} has {dict(pins)}: {problems.most_common(1)[0][0]}")


def _seeded(seed: str) -> Integers:
    source = random.Random(seed)  # only its `random()` is promised to give the same series in every Python
    return lambda low, high: low + int(source.random() * (high - low + 1))


def possible_pins(operator: str, pins: Mapping[str, object]) -> dict[str, object]:
    """Checked pins. A member of a set that no call can have is refused, since it would silently never be drawn."""
    checked = checked_pins(operator, pins)
    for name, pin in checked.items():
        for member in pin.values if isinstance(pin, OneOf) else ():
            draw_call(operator, _seeded(operator), checked | {name: member})
    return checked


def _is_constant_by_accident(call: Call) -> bool:
    """Such a case would pass a back end that ignores its input."""
    values = call.output().ravel()
    return values.size > 0 and bool((values == values[0]).all()) and not cases_of(call.operator).meant_constant(call)


def edge_cases(operator: object, *, seed: int = 0, **pins: object) -> Iterator[Call]:
    """An endless, reproducible series of calls. Keywords pin arguments, types and shapes; see docs/edge-cases.md."""
    name = operator_name(operator)
    checked, seed = possible_pins(name, pins), checks.integer("seed", seed, 0, 2**64)

    def case(number: int) -> Call:
        integer = _seeded(f"{name} {seed} {number}")
        for _ in range(_TRIES_FOR_A_VARIED_OUTPUT):  # the pins may allow none
            call = draw_call(name, integer, checked)
            if not _is_constant_by_accident(call):
                break
        return call

    return map(case, count())
