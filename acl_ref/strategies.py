"""Hypothesis strategies for quantizations, tensors, stage parameters and whole calls. Needs the `hypothesis` extra.

They construct what random arrays hardly ever hit: rounding ties, type limits, widths around the lane count, and the
same value in a lane and in the leftover.
"""

from collections.abc import Callable
from itertools import chain, islice
from random import Random
from typing import TypeVar

from . import checks, dispatch
from .call import Call, operator_name
from .cases.draw import Draw
from .cases.edge_cases import draw_call, possible_pins
from .cases.generators import Arguments, output_stage
from .cases.pin_values import OneOf
from .cases.pins import checked_pins, pinned_draw
from .checks import Array
from .errors import bad_type, needs_extra
from .formats import BYTE_TYPES, DataType, QTensor, Quant, data_type_named
from .geometry import Shape
from .operators import OPERATORS

with needs_extra("hypothesis"):
    from hypothesis import strategies as st

__all__ = ["calls", "near_ties", "quants", "shapes", "stage_parameters", "tensors"]

T = TypeVar("T")
Quants = Quant | st.SearchStrategy[Quant] | None
Shapes = Shape | st.SearchStrategy[Shape] | None

_BYTES = 160  # enough for the choices of any one call


def _built(build: Callable[[Draw], T]) -> st.SearchStrategy[T]:
    """Every choice comes from one byte string, smaller bytes meaning simpler choices.

    Given separate integers, Hypothesis would spend most examples on copying one of them over another.
    """

    def from_bytes(entropy: bytes) -> T:
        spare = Random(entropy)  # for choices drawn again, after a clash with a pin
        stream = chain(entropy, iter(lambda: spare.getrandbits(8), None))

        def integer(low: int, high: int) -> int:
            size = ((high - low).bit_length() + 10) // 8
            return low + (int.from_bytes(bytes(islice(stream, size))) * (high - low + 1) >> 8 * size)

        return build(Draw(integer, {}))

    return st.binary(min_size=_BYTES, max_size=_BYTES).map(from_bytes)


def _given(
    name: str, value: T | st.SearchStrategy[T] | None, kind: type, default: st.SearchStrategy[T]
) -> st.SearchStrategy[T]:
    if value is None:
        return default
    if not isinstance(value, st.SearchStrategy | kind):
        raise bad_type(name, value, f"a {kind.__name__}, a strategy for one, or None")
    return value if isinstance(value, st.SearchStrategy) else st.just(value)


def shapes() -> st.SearchStrategy[Shape]:
    """One to three dimensions, the last around a multiple of the lane count."""
    return _built(Draw.rows)


def quants(data_type: str | None = None, *, channels: int = 1) -> st.SearchStrategy[Quant]:
    """Of `data_type`, or else QASYMM8 or QASYMM8_SIGNED. Per-channel ones have `channels` scales, for axis -1."""
    kinds = BYTE_TYPES if data_type is None else (data_type_named("data_type", data_type),)
    Quant(kinds[0], 1.0)  # refuses a type that has no quantization now, rather than at the first draw
    channels = checks.integer("channels", channels, 1)
    return _built(lambda draw: draw.quant(draw.choice(kinds), channels, -1))


def _quants_and_shapes(quant: Quants, shape: Shapes) -> st.SearchStrategy[tuple[Quant, Shape]]:
    def fitted(quant: Quant, drawn: Shape) -> tuple[Quant, Shape]:
        return quant, (*drawn[:-1], quant.scale.size) if quant.per_channel and shape is None else drawn

    return st.builds(fitted, _given("quant", quant, Quant, quants()), _given("shape", shape, tuple, shapes()))


def tensors(quant: Quants = None, *, shape: Shapes = None) -> st.SearchStrategy[QTensor]:
    """Quantized tensors. `quant` and `shape` are values or strategies."""
    return _quants_and_shapes(quant, shape).flatmap(lambda pair: _built(lambda draw: draw.tensor(*pair)))


def near_ties(quant: Quants, *, shape: Shapes = None) -> st.SearchStrategy[Array]:
    """float32 arrays at and beside the points where quantizing to `quant` steps, and past its range."""

    def floats(quant: Quant, shape: Shape) -> st.SearchStrategy[Array]:
        low, high = quant.data_type.min - quant.offset, quant.data_type.max - quant.offset
        return _built(lambda draw: draw.near_ties(DataType.F32, shape, quant.scale_for(shape), low, high))

    return _quants_and_shapes(quant, shape).flatmap(lambda pair: floats(*pair))


def stage_parameters(*, width: int | None = None, **pins: object) -> st.SearchStrategy[Arguments]:
    """Keywords for `output_stage(acc, **parameters)`. With `width`, they may have a bias and per-column scales."""
    checked = possible_pins("output_stage", pins if width else {"bias": False, "per_channel": False} | pins)
    columns = checks.integer("width", width or 1, 1)

    def parameters(draw: Draw) -> Arguments:
        pinned = pinned_draw("output_stage", draw.integer, checked)
        return output_stage.stage_parameters(pinned, columns) | ({"target": pinned.target} if "target" in pins else {})

    return _built(parameters)


def calls(operator: object = None, **pins: object) -> st.SearchStrategy[Call]:
    """Whole valid calls of `operator`, or of any that the target has. Keywords pin arguments, types and shapes."""
    if operator is None:
        pinned = checked_pins(OPERATORS[0], {"target": pins.get("target", "neon")})["target"]
        targets = pinned.values if isinstance(pinned, OneOf) else [pinned]
        names = [name for name in OPERATORS if all(dispatch.entries(str(target), name) for target in targets)]
        return st.one_of([calls(name, **pins) for name in names])
    name = operator_name(operator)
    checked = possible_pins(name, pins)
    return _built(lambda draw: draw_call(name, draw.integer, checked))
