"""Pins: the choices that a user makes for an edge case, in the place of the generator."""

from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from .. import checks
from ..call import Call, canonical
from ..errors import bad_type, bad_value
from ..formats import QTensor, Quant, data_type_named
from ..geometry import TO_NHWC, Shape
from ..operators import operator_named
from ..targets import checked_target, target_named
from ..targets.case_rules import UNPINNED
from .draw import Draw, Integers, checked_case_size
from .generators import cases_of

MAX_CHANNELS = 4096

_OFFSET_PINS = {"source_quant": "source_offset", "other_quant": "other_offset", "quant": "offset"}
_TYPE_PINS = {"source_quant": "source_type", "quant": "data_type"}


class OneOf(NamedTuple):
    """A pin that is a set."""

    values: tuple[object, ...]

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self.values)) + "}"


def option_names(operator: str) -> list[str]:
    """The arguments that are not tensors."""
    definition = operator_named(operator)
    return [name for name in definition.signature.parameters if name not in definition.tensors]


def pin_names(operator: str) -> list[str]:
    names = {*option_names(operator), *cases_of(operator).pins, "shape", "source_type", "data_type"}
    return sorted(names | {offset for quant, offset in _OFFSET_PINS.items() if quant in names})


def _checked_shape(operator: str, name: str, value: object) -> Shape:
    shape = tuple(checks.integer(name, n, 1) for n in (value if isinstance(value, tuple | list) else [value]))
    ranks = cases_of(operator).ranks
    if len(shape) not in ranks:
        allowed = "four-dimensional" if ranks == range(4, 5) else f"of {ranks[0]} to {ranks[-1]} dimensions"
        raise bad_value(name, value, allowed)
    checked_case_size(name, shape)
    return shape


def _checked_value(operator: str, name: str, value: object) -> object:
    definition = operator_named(operator)
    if value is None and name in option_names(operator) and definition.signature.parameters[name].default is None:
        return None
    if name == "target":
        return checked_target(value)
    if name.endswith("_type"):
        return data_type_named(name, value)
    if name.endswith("shape"):
        return _checked_shape(operator, name, value)
    if name.endswith("quant") and not isinstance(value, Quant):
        raise bad_type(name, value, "a Quant")
    if name in ("bias", "per_channel"):
        return checks.flag(name, value or False)
    if name in ("channels", "groups"):
        return checks.integer(name, value, 1, MAX_CHANNELS)
    if name in ("fixed_point_position", *_OFFSET_PINS.values()):
        return checks.integer(name, value)
    if name in (choices := {"layout": TO_NHWC, **definition.choices}):
        return checks.choice(name, value, choices[name])
    if name in ("multiplier", "shift"):
        numbers = checks.numbers(name, value) if name == "multiplier" else checks.integers(name, value, checks.INT32)
        if not numbers.size:
            raise bad_value(name, value, "a number, or one for each channel")
        return numbers if numbers.ndim else numbers.item()
    return canonical(definition, name, value)


def _checked_pin(operator: str, name: str, value: object) -> object:
    if not isinstance(value, Set):
        return _checked_value(operator, name, value)
    if not value:
        raise bad_value(name, value, "a value, or a set of at least one")
    members = sorted(value, key=repr)  # a set's own order differs between runs
    return OneOf(tuple(m if m is UNPINNED else _checked_value(operator, name, m) for m in members))


def checked_pins(operator: str, pins: Mapping[str, object]) -> dict[str, object]:
    names = pin_names(operator)
    for name in pins:
        if name not in names:
            raise bad_value("a pinned name", name, f"one of {', '.join(names)} for {operator}")
    for quant, offset in _OFFSET_PINS.items():
        if pins.get(quant) is not None and offset in pins:
            raise bad_value(offset, pins[offset], f"left out, since {quant} has a zero point of its own")
    return {name: _checked_pin(operator, name, value) for name, value in {"target": "neon", **pins}.items()}


def pinned_draw(operator: str, integer: Integers, pins: Mapping[str, object]) -> Draw:
    """The source of one case: checked pins and its target's own, with one member of each set."""

    def settled(pins: Mapping[str, object]) -> dict[str, object]:
        values = {name: Draw(integer, {}).choice(p.values) if isinstance(p, OneOf) else p for name, p in pins.items()}
        return {name: value for name, value in values.items() if value is not UNPINNED}

    given = settled(dict(sorted(pins.items())))
    defaults = target_named(str(given["target"])).case_rules.pins.get(operator, {})
    chosen = settled({name: _checked_pin(operator, name, value) for name, value in defaults.items()}) | given
    for quant_name, type_name in _TYPE_PINS.items():
        if isinstance(quant := chosen.get(quant_name), Quant):
            chosen.setdefault(type_name, quant.data_type)
    return Draw(integer, chosen)


def _moved(quant: Quant | None, name: str, offset: int) -> Quant:
    if quant is None:
        raise bad_value(name, offset, "left out for a tensor that is not quantized")
    return Quant(quant.data_type, quant.scale, offset, axis=quant.axis)


def with_pinned_offsets(call: Call, draw: Draw) -> Call:
    """The call with the zero points that are pinned, for where its generator has not seen to them."""
    for name, (argument, tensor) in zip(("source_offset", "other_offset"), call.tensors.items(), strict=False):
        if name in draw.pins:
            quant = _moved(getattr(tensor, "quant", None), name, draw.pins[name])
            call = call.with_tensors({argument: QTensor(np.asarray(tensor), quant)})
    if "offset" in draw.pins and "quant" in call:
        call = call.replace(quant=_moved(call.plan().output.quant, "offset", draw.pins["offset"]))
    return call
