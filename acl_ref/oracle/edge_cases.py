"""Whole valid calls of every operator, made of edge cases."""

import math
import random
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np

from .. import checks
from ..errors import AclRefError, BadValueError, bad_type, bad_value
from ..formats import Quant, data_type_named
from ..geometry import TO_NHWC
from ..operators import operator_named
from ..targets import checked_target
from .calls import Call, canonical, operator_name
from .cases import cases_of
from .draw import Draw

MAX_CASE_ELEMENTS = 2**24


def _options(operator: str) -> list[str]:
    """The arguments that are not tensors."""
    definition = operator_named(operator)
    return [name for name in definition.signature.parameters if name not in definition.tensors]


def pin_names(operator: str) -> list[str]:
    return sorted({*_options(operator), *cases_of(operator).pins, "shape", "source_type", "data_type"})


def _checked_shape(name: str, value: Any, operator: str) -> tuple[int, ...]:
    shape = tuple(checks.integer(name, n, 1) for n in (value if isinstance(value, tuple | list) else [value]))
    ranks = cases_of(operator).ranks
    if len(shape) not in ranks:
        raise bad_value(
            name, value, "four-dimensional" if ranks == range(4, 5) else f"of {ranks[0]} to {ranks[-1]} dimensions"
        )
    if math.prod(shape) > MAX_CASE_ELEMENTS:
        raise bad_value(name, value, f"at most {MAX_CASE_ELEMENTS:,} elements in a generated case")
    return shape


def _checked_pin(operator: str, name: str, value: Any) -> Any:
    if name not in pin_names(operator):
        raise bad_value("a pinned name", name, f"one of {', '.join(pin_names(operator))} for {operator}")
    if name.endswith("_type"):
        return data_type_named(name, value)
    if name.endswith("shape"):
        return _checked_shape(name, value, operator)
    definition = operator_named(operator)
    optional = name in definition.signature.parameters and definition.signature.parameters[name].default is None
    if value is None and optional and name not in definition.tensors:
        return None
    if name.endswith("quant") and not isinstance(value, Quant):
        raise bad_type(name, value, "a Quant")
    if name in ("bias", "per_channel"):
        return checks.flag(name, value or False)
    if name == "channels":
        return checks.integer(name, value, 1, 4096)
    if name in (choices := {"layout": TO_NHWC, **definition.choices}):
        return checks.choice(name, value, choices[name])
    if name in ("multiplier", "shift", "offset", "fixed_point_position"):
        numbers = checks.numbers(name, value) if name == "multiplier" else checks.integers(name, value, np.dtype("i4"))
        if not numbers.size:
            raise bad_value(name, value, "a number, or one for each channel")
        return numbers if numbers.ndim else numbers.item()
    return canonical(definition, name, value)


def checked_pins(operator: str, pins: Mapping[str, Any]) -> dict[str, Any]:
    checked = {name: _checked_pin(operator, name, value) for name, value in pins.items()}
    checked["target"] = checked_target(checked.get("target", "neon"))
    for quant, type_name in (("source_quant", "source_type"), ("quant", "data_type")):
        if checked.get(quant):
            checked.setdefault(type_name, checked[quant].data_type)
    return checked


def draw_call(operator: str, integer: Callable[[int, int], int], pins: Mapping[str, Any]) -> Call:
    """One call. `pins` come from `checked_pins`; choices that turn out to clash with them are drawn again."""
    fixed = {name: value for name, value in pins.items() if name in _options(operator)}
    for _ in range(50):
        try:
            draw = Draw(integer, pins)
            with np.errstate(all="ignore"):
                arguments = cases_of(operator).arguments(draw) | fixed
            call = Call(operator, **{name: value for name, value in arguments.items() if value is not None})
            call.plan()
            return call
        except (AclRefError, ValueError) as error:
            problem = str(error)
    raise BadValueError(f"no call of {operator} has {dict(pins)}: {problem}")


def edge_cases(operator: Any, *, seed: int = 0, **pins: Any) -> Iterator[Call]:
    """An endless, reproducible series of calls. Keywords pin arguments, types and shapes; see docs/oracle.md."""
    name = operator_name(operator)
    checked, seed = checked_pins(name, pins), checks.integer("seed", seed, 0, 2**64)

    def case(number: int) -> Call:
        # Only `random()` is promised to give the same series in every Python.
        source = random.Random(f"{name} {seed} {number}")
        return draw_call(name, lambda low, high: low + int(source.random() * (high - low + 1)), checked)

    return map(case, count())
