"""Whole valid calls of every operator, made of edge cases."""

import math
import random
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np

from .. import checks, dispatch
from ..errors import AclRefError, BadValueError, bad_type, bad_value
from ..formats import Quant, data_type_named
from . import elementwise_cases, layer_cases
from .calls import SIGNATURES, TENSORS, Call, canonical, operator_name
from .draw import Draw

MAX_CASE_ELEMENTS = 2**24

_WEIGHTED = ("other_quant", "per_channel", "channels", "bias")
_MAKERS: dict[str, tuple[Callable[[Draw], dict[str, Any]], tuple[str, ...]]] = {  # with the pins that are no arguments
    "output_stage": (elementwise_cases.output_stage, ("per_channel", "bias")),
    "quantize": (elementwise_cases.quantize, ()),
    "dequantize": (elementwise_cases.dequantize, ()),
    "depth_convert": (elementwise_cases.depth_convert, ()),
    "add": (elementwise_cases.add, ("other_quant", "other_shape")),
    "softmax": (elementwise_cases.softmax, ()),
    "pool2d": (layer_cases.pool2d, ()),
    "upsample2d": (layer_cases.upsample2d, ()),
    "conv2d": (layer_cases.conv2d, (*_WEIGHTED, "size")),
    "depthwise_conv2d": (layer_cases.depthwise_conv2d, (*_WEIGHTED, "size")),
    "deconv2d": (layer_cases.deconv2d, (*_WEIGHTED, "size")),
    "fully_connected": (layer_cases.fully_connected, _WEIGHTED),
    "matmul": (layer_cases.matmul, ("other_quant", "other_shape", "channels")),
}
_RANKS = {"fully_connected": 1, "matmul": 2, "softmax": 1}


def pin_names(operator: str) -> list[str]:
    arguments = [name for name in SIGNATURES[operator].parameters if name not in TENSORS]
    typed = [] if operator in ("output_stage", "depth_convert") else ["source_quant"]
    return sorted({*arguments, *_MAKERS[operator][1], *typed, "shape", "source_type", "data_type"})


def _checked_shape(name: str, value: Any, operator: str) -> tuple[int, ...]:
    shape = tuple(checks.integer(name, n, 1) for n in (value if isinstance(value, tuple | list) else [value]))
    is_image = "layout" in SIGNATURES[operator].parameters
    if not (len(shape) == 4 if is_image else _RANKS.get(operator, 1) <= len(shape) <= 6):
        raise bad_value(
            name, value, "four-dimensional" if is_image else f"of {_RANKS.get(operator, 1)} to 6 dimensions"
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
    if name.endswith("quant") and not (
        isinstance(value, Quant) or (value is None and "2d" in operator and name == "quant")
    ):
        raise bad_type(name, value, "a Quant")
    if name in ("bias", "per_channel"):
        return checks.flag(name, value or False)
    if name == "channels":
        return checks.integer(name, value, 1, 4096)
    if name in ("stage", "layout"):
        return checks.choice(name, value, dispatch.STAGES if name == "stage" else ("NHWC", "NCHW"))
    if name in ("multiplier", "shift", "offset", "fixed_point_position"):
        numbers = checks.numbers(name, value) if name == "multiplier" else checks.integers(name, value, np.dtype("i4"))
        if not numbers.size:
            raise bad_value(name, value, "a number, or one for each channel")
        return numbers if numbers.ndim else numbers.item()
    return canonical(name, value)


def checked_pins(operator: str, pins: Mapping[str, Any]) -> dict[str, Any]:
    checked = {name: _checked_pin(operator, name, value) for name, value in pins.items()}
    for quant, kind in (("source_quant", "source_type"), ("quant", "data_type")):
        if checked.get(quant):
            checked.setdefault(kind, checked[quant].data_type)
    return checked


def draw_call(operator: str, integer: Callable[[int, int], int], pins: Mapping[str, Any]) -> Call:
    """One call. `pins` come from `checked_pins`; choices that turn out to clash with them are drawn again."""
    fixed = {name: value for name, value in pins.items() if name in SIGNATURES[operator].parameters and name != "bias"}
    for _ in range(50):
        try:
            draw = Draw(integer, pins)
            with np.errstate(all="ignore"):
                arguments = _MAKERS[operator][0](draw) | fixed | {"target": draw.pick("target", dispatch.TARGETS)}
            call = Call(operator, **{name: value for name, value in arguments.items() if value is not None})
            if pins.keys() - {"target"}:
                call.run()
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
