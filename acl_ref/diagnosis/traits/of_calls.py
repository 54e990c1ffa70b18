"""The features of a call: its arguments, shapes and quantizations, and the relations between them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ...call import Call
from ...formats import Quant
from ...geometry import Shape, Window
from ...parameters.layers import QuantizedLayer, real_multiplier
from ...plan import AnyPlan
from ..wording import possessive
from .shared import Shared, shared_by, stacked

Feature = tuple[str, object]  # a statement and whether it holds, or a quantity and its value

_IMAGE_AXES = {"N": "batch size", "H": "height", "W": "width", "C": "number of channels"}
_IN_THE_WINDOW = ("size", "stride", "dilation", "padding")  # arguments that are described as the plan resolved them


def _either(holds: object, statement: str, opposite: str) -> Feature:
    """The feature that says `statement` if `holds` is true, and otherwise `opposite`."""
    return (statement if holds else opposite), True


def _count(name: str, value: int) -> Iterator[Feature]:
    """The features of a length: its value, and the remainders that decide which of a kernel's unrolled loops run."""
    yield _either(value == 1, f"{name} is 1", f"{name} is more than 1")
    yield _either(value % 2, f"{name} is odd", f"{name} is even")
    for group in (4, 8, 16, 32):
        yield _either(value % group, f"{name} is not a multiple of {group}", f"{name} is a multiple of {group}")
    yield f"{name} modulo 4", value % 4
    yield name, value


def _relation(first: str, second: str, a: float, b: float) -> Iterator[Feature]:
    """The features that compare two numbers, `a` and `b`, which a report calls `first` and `second`."""
    yield _either(a == b, f"{first} equals {second}", f"{first} differs from {second}")
    yield f"{first} is greater than {second}", bool(a > b)
    yield f"{first} is less than {second}", bool(a < b)


def _window(window: Window, transposed: bool) -> Iterator[Feature]:
    """The features of a sliding window: its sizes, strides, dilations and padding."""
    down, across = window
    for name, field in (("dilation", "dilation"), ("stride", "stride"), ("window size", "size")):
        vertical, horizontal = getattr(down, field), getattr(across, field)
        yield from _relation(f"the vertical {name}", f"the horizontal {name}", vertical, horizontal)
        yield _either(max(vertical, horizontal) > 1, f"a {name} is more than 1", f"the {name} is 1 both ways")
    yield _either(any(axis.before or axis.after for axis in window), "there is padding", "there is no padding")
    yield "opposite sides have unequal padding", any(axis.before != axis.after for axis in window)
    yield from _relation("the top padding", "the left padding", down.before, across.before)
    yield "a stride is greater than the window size", any(axis.stride > axis.size for axis in window)
    if not transposed:
        overhangs = [axis.span(axis.outputs) - axis.before - axis.length - axis.after for axis in window]
        yield "a window reaches beyond the padding", max(overhangs) > 0
        yield "the window is larger than the input", any(axis.span(1) > axis.length for axis in window)
    for axis, direction, sides in ((down, "vertical", ("top", "bottom")), (across, "horizontal", ("left", "right"))):
        yield from _count(f"the {direction} window size", axis.size)
        yield from _count(f"the {direction} stride", axis.stride)
        yield from _count(f"the {direction} dilation", axis.dilation)
        for side, padding in zip(sides, (axis.before, axis.after), strict=True):
            yield f"there is padding at the {side}", padding > 0


def _shape(owner: str, shape: Shape, layout: str | None) -> Iterator[Feature]:
    """The features of the shape of the tensor named `owner`: its lengths, its size and its number of axes."""
    if layout and len(shape) == len(layout):
        for letter, length in zip(layout, shape, strict=True):
            yield from _count(f"{possessive(owner)} {_IMAGE_AXES[letter]}", length)
        yield from _relation(
            f"{possessive(owner)} height", "its width", shape[layout.index("H")], shape[layout.index("W")]
        )
    elif shape:
        yield from _count(f"the length of {possessive(owner)} last axis", shape[-1])
        yield from _count(f"{possessive(owner)} number of rows", int(np.prod(shape[:-1])))
    yield from _count(f"{possessive(owner)} number of elements", int(np.prod(shape)))
    yield f"{possessive(owner)} number of axes", len(shape)


def _quantizations(quants: dict[str, Quant]) -> Iterator[Feature]:
    """The features of each named tensor's scale and zero point, and of how those of each two tensors compare."""
    for owner, quant in quants.items():
        yield _either(quant.per_channel, f"{owner} has a scale for each channel", f"{owner} has a single scale")
        yield _either(
            np.any(quant.offset), f"{possessive(owner)} zero point is not 0", f"{possessive(owner)} zero point is 0"
        )
    single = {owner: quant for owner, quant in quants.items() if not quant.per_channel}
    for owner, quant in single.items():
        yield f"{possessive(owner)} zero point is negative", quant.offset < 0
        yield f"{possessive(owner)} zero point is odd", quant.offset % 2 == 1
        yield f"{possessive(owner)} zero point", quant.offset
        yield f"{possessive(owner)} scale", float(quant.scale)
    for (first, a), (second, b) in combinations(single.items(), 2):
        yield from _relation(f"{possessive(first)} scale", f"{possessive(second)}", float(a.scale), float(b.scale))
        yield from _relation(f"{possessive(first)} zero point", f"{possessive(second)}", a.offset, b.offset)
        yield f"{possessive(first)} scale divided by {possessive(second)}", float(a.scale) / float(b.scale)


def _arguments(call: Call, plan: AnyPlan) -> Iterator[Feature]:
    """The features of the call's arguments: whether each is given, its value, and how it compares with 0 and 1."""
    for name in call.definition.signature.parameters:
        value = call[name]
        if plan.window and name in _IN_THE_WINDOW:
            continue
        yield _either(value is None, f"{name} is not given", f"{name} is given")
        if isinstance(value, str | bool | tuple):
            yield f"{name} is {value!s}", True
        elif isinstance(value, int | float):
            yield from _relation(name, "0", value, 0)
            yield from _relation(name, "1", value, 1)
            yield name, value
        elif isinstance(value, np.ndarray) and name not in call.definition.tensors:
            yield f"{name} has a value for each channel", value.size > 1


def _features(call: Call) -> Iterator[Feature]:
    """Describe a call. Where two features tell failures apart equally well, the earlier one is reported."""
    plan = call.plan()
    operands = {name: operand for name, operand in plan.operands.items() if name != "bias"}
    yield from _arguments(call, plan)
    if plan.window:
        yield from _window(plan.window, plan.transposed)
    yield _either(plan.bounds, "the output has bounds or an activation", "the output has no bounds and no activation")
    for name, operand in operands.items():
        yield f"{name} is {operand.data_type}", True
    yield f"the output is {plan.output.dtype}", True
    if isinstance(plan.parameters, QuantizedLayer):
        yield "a channel's real multiplier is 1 or more", bool(np.any(real_multiplier(plan.parameters) >= 1))
        yield "the smallest real multiplier", float(real_multiplier(plan.parameters).min(initial=np.inf))
    if plan.layout and "x" in operands:
        channels = plan.layout.index("C")
        yield from _relation(
            "the output's number of channels", "x's", plan.output.shape[channels], call["x"].shape[channels]
        )
    elif len(operands) == 2 and plan.accumulator is None:
        for name, operand in operands.items():
            yield f"{name} has another shape than the output", operand.data.shape != plan.output.shape
        yield "the operands' shapes differ", len({operand.data.shape for operand in operands.values()}) > 1
    yield from _shape("the output", plan.output.shape, plan.layout)
    for name, operand in operands.items():
        yield from _shape(name, operand.data.shape, None if name == "weights" else plan.layout)
    quants = {name: operand.quant for name, operand in operands.items()} | {"the output": plan.output.quant}
    yield from _quantizations({owner: quant for owner, quant in quants.items() if quant is not None})


def shared_by_calls(calls: Sequence[Call], failing: Sequence[bool]) -> Shared:
    """Find what the failing calls of one operator have in common that the passing ones lack."""
    described = [] if all(failing) else [dict(_features(call)) for call in calls]
    return shared_by(np.array(failing, bool), stacked(described, [1] * len(described)), "cases")
