"""Pins: the choices that a user makes for an edge case, in the place of the generator."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from .. import checks
from ..call import Call, canonical
from ..errors import bad_type, bad_value
from ..formats import QTensor, Quant, data_type_named, quant_with
from ..geometry import TO_NHWC, Shape
from ..operators import operator_named
from ..targets import checked_target, target_named
from ..targets.case_rules import UNPINNED
from .draw import Draw, Integers, checked_case_size
from .generators import cases_of
from .pin_values import can_be, chosen_value, is_choice, parsed, values_to_check
from .presets import PRESETS, preset_pins, preset_refusal

MAX_CHANNELS = 4096

_OFFSET_PINS = {"source_quant": "source_offset", "other_quant": "other_offset", "quant": "offset"}
_TYPE_PINS = {"source_quant": "source_type", "quant": "data_type"}
# A user's pin takes the place of a preset's pin of the same name, and also of those that it has a bearing on.
_OVERRULED_IN_A_PRESET = (
    *_TYPE_PINS.items(),
    ("source_quant", "data_type"),
    ("source_type", "data_type"),
    ("other_quant", "per_channel"),
)


def option_names(operator: str) -> list[str]:
    """The names of the operator's arguments that are not tensors."""
    definition = operator_named(operator)
    return [name for name in definition.signature.parameters if name not in definition.tensors]


def pin_names(operator: str) -> list[str]:
    """The names of all that can be pinned for an operator."""
    names = {*option_names(operator), *cases_of(operator).pins, "shape", "source_type", "data_type", "preset"}
    return sorted(names | {offset for quant, offset in _OFFSET_PINS.items() if quant in names})


def _checked_shape(operator: str, name: str, value: object) -> Shape:
    """A pinned shape as a tuple. Raises if it is too large, or has a rank that the operator's cases cannot have."""
    shape = tuple(checks.integer(name, n, 1) for n in (value if isinstance(value, tuple | list) else [value]))
    ranks = cases_of(operator).ranks
    if len(shape) not in ranks:
        allowed = "four-dimensional" if ranks == range(4, 5) else f"of {ranks[0]} to {ranks[-1]} dimensions"
        raise bad_value(name, value, allowed)
    checked_case_size(name, shape)
    return shape


def _checked_value(operator: str, name: str, value: object) -> object:
    """One value of a pin, validated and in the spelling that the generators expect."""
    definition = operator_named(operator)
    if value is UNPINNED:
        return value
    if value is None and name in option_names(operator) and definition.signature.parameters[name].default is None:
        return None
    if name == "target":
        return checked_target(value)
    if name == "preset":
        return checks.choice(name, value, PRESETS)
    if name.endswith("_type"):
        return data_type_named(name, value, plain=operator == "depth_convert")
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
    """A pin's only value, validated; or for a set or a range, the choice among its values."""
    pin = parsed(name, value)
    checked = [_checked_value(operator, name, member) for member in values_to_check(pin)]
    return pin if is_choice(pin) else checked[0]


def checked_pins(operator: str, pins: Mapping[str, object]) -> dict[str, object]:
    """The user's pins, validated. Those of a preset are added, and so is the target if nothing names one."""
    given = {name: value for name, value in pins.items() if value is not None or name not in ("preset", "target")}
    names = pin_names(operator)
    for name in given:
        if name not in names:
            raise bad_value("a pinned name", name, f"one of {', '.join(names)} for {operator}")
    for quant, offset in _OFFSET_PINS.items():
        if given.get(quant) is not None and offset in given:
            raise bad_value(offset, given[offset], f"left out, since {quant} has a zero point of its own")
    from_preset = preset_pins(given["preset"], operator) if "preset" in given else {}
    for name, overruled in _OVERRULED_IN_A_PRESET:
        if given.get(name) is not None:
            from_preset.pop(overruled, None)
    return {
        name: _checked_pin(operator, name, value) for name, value in ({"target": "neon"} | from_preset | given).items()
    }


def pinned_draw(operator: str, integer: Integers, pins: Mapping[str, object]) -> Draw:
    """The source of choices for one case. It has one value for each checked pin, and for each of the target's own."""

    def one_value_each(pins: Mapping[str, object]) -> dict[str, object]:
        values = {
            name: _checked_value(operator, name, chosen_value(pin, integer)) if is_choice(pin) else pin
            for name, pin in pins.items()
        }
        return {name: value for name, value in values.items() if value is not UNPINNED}

    given = one_value_each(dict(sorted(pins.items())))
    defaults = target_named(str(given["target"])).case_rules.pins.get(operator, {})
    chosen = one_value_each({name: _checked_pin(operator, name, value) for name, value in defaults.items()}) | given
    for quant_name, type_name in _TYPE_PINS.items():
        if isinstance(quant := chosen.get(quant_name), Quant):
            chosen.setdefault(type_name, quant.data_type)
    return Draw(integer, chosen)


def _with_zero_point(quant: Quant | None, name: str, offset: int) -> Quant:
    """`quant` with the zero point of the pin `name`. Raises if the tensor is not quantized."""
    if quant is None:
        raise bad_value(name, offset, "left out for a tensor that is not quantized")
    return quant_with(quant, offset=offset)


def with_pinned_offsets(call: Call, draw: Draw) -> Call:
    """The call with each pinned zero point put in place, since not every generator does that itself."""
    for name, (argument, tensor) in zip(("source_offset", "other_offset"), call.tensors.items(), strict=False):
        if name in draw.pins:
            quant = _with_zero_point(getattr(tensor, "quant", None), name, draw.pins[name])
            call = call.with_tensors({argument: QTensor(np.asarray(tensor), quant)})
    if "offset" in draw.pins and "quant" in call:
        call = call.replace(quant=_with_zero_point(call.plan().output.quant, "offset", draw.pins["offset"]))
    return call


def _pinnable_values(call: Call) -> dict[str, object]:
    """What a call has, under the name of each pin that could have fixed it."""
    plan = call.plan()
    values: dict[str, object] = {"data_type": plan.entry.out, "source_type": plan.entry.source}
    values["offset"] = plan.output.quant and plan.output.quant.offset
    for prefix, shape_pin, operand in zip(
        ("source", "other"), ("shape", "other_shape"), plan.operands.values(), strict=False
    ):
        values |= {shape_pin: operand.data.shape, f"{prefix}_quant": operand.quant, f"{prefix}_offset": operand.offset}
    if plan.output.shape:
        values["channels"] = plan.output.shape[1 if plan.layout == "NCHW" else -1]
    if plan.window:
        values["size"] = tuple(axis.size for axis in plan.window)
    return values | {name: call[name] for name in option_names(call.operator)}


def keeps_pins(original: Call, changed: Call, pins: Mapping[str, object]) -> bool:
    """Whether a valid call that was made by changing another still obeys the checked pins that the other obeyed.

    A back end promises only what is pinned, so a call that is shrunk or rearranged must stay within that.
    """
    if preset_refusal(pins.get("preset"), changed):
        return False
    before, after = _pinnable_values(original), _pinnable_values(changed)
    return all(
        can_be(pins[name], after[name], partial(_checked_value, changed.operator, name))
        for name in pins.keys() & before.keys() & after.keys()
        if repr(before[name]) != repr(after[name])
    )
