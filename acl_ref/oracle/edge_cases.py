"""Whole valid calls of every operator, made of edge cases."""

import random
from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np

from .. import checks
from ..errors import AclRefError, BadValueError
from .calls import Call, operator_name
from .cases import cases_of
from .draw import Integers
from .pins import checked_pins, option_names, pinned_draw, with_pinned_offsets

_TRIES_FOR_A_VALID_CALL = 200
_TRIES_FOR_A_VARIED_OUTPUT = 20


def draw_call(operator: str, integer: Integers, pins: Mapping[str, object]) -> Call:
    """One call. `pins` come from `checked_pins`. What clashes with them, or what the target refuses, is drawn again."""
    options = option_names(operator)
    for _ in range(_TRIES_FOR_A_VALID_CALL):
        try:
            draw = pinned_draw(operator, integer, pins)
            with np.errstate(all="ignore"):
                arguments = cases_of(operator).arguments(draw)
            arguments |= {name: value for name, value in draw.pins.items() if name in options}
            call = Call(operator, **{name: value for name, value in arguments.items() if value is not None})
            call = with_pinned_offsets(call, draw)
            call.plan()
            return call
        except (AclRefError, ValueError) as error:
            problem = str(error)
    raise BadValueError(f"no call of {operator} has {dict(pins)}: {problem}")


def _is_constant_by_accident(call: Call) -> bool:
    """Such a case would pass a back end that ignores its input."""
    values = call.output().ravel()
    return values.size > 0 and bool((values == values[0]).all()) and not cases_of(call.operator).meant_constant(call)


def edge_cases(operator: object, *, seed: int = 0, **pins: object) -> Iterator[Call]:
    """An endless, reproducible series of calls. Keywords pin arguments, types and shapes; see docs/edge-cases.md."""
    name = operator_name(operator)
    checked, seed = checked_pins(name, pins), checks.integer("seed", seed, 0, 2**64)

    def case(number: int) -> Call:
        # Only `random()` is promised to give the same series in every Python.
        source = random.Random(f"{name} {seed} {number}")
        for _ in range(_TRIES_FOR_A_VARIED_OUTPUT):  # the pins may allow none
            call = draw_call(name, lambda low, high: low + int(source.random() * (high - low + 1)), checked)
            if not _is_constant_by_accident(call):
                break
        return call

    return map(case, count())
