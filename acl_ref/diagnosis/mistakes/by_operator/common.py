"""What the mistakes of several operators share."""

from collections.abc import Callable
from functools import cache

from ....call import Call
from ....operators.dequantize import dequantize
from ...roundings import AWAY, EVEN, FLOOR, UP, ZERO
from ...variants import Catalogue, Variant, is_quantized
from .. import rounding


def as_floats(call: Call) -> list[Variant]:
    """The call on its dequantized input, and then quantized as OpenCL does."""

    @cache
    def through_floats(given: Call) -> Call:
        real = dequantize(given["x"])
        if given.definition.terms:
            real = given.replace(x=real, quant=None, activation=None, min_bound=None, max_bound=None).run()
        return Call("quantize", real, given.plan().output.quant, target="opencl")

    return [Variant(rewrite=through_floats, combines=False)] if is_quantized(call) else []


def extend_tie_rules(mistakes: Catalogue, forms: Callable[[str], list[Variant]]) -> None:
    """Add an operator's own forms of each cause that is a rounding rule."""
    mistakes.extend(rounding.ties_to_even)(lambda call: forms(EVEN))
    mistakes.extend(rounding.ties_away)(lambda call: forms(AWAY))
    mistakes.extend(rounding.ties_up)(lambda call: forms(UP))
    mistakes.extend(rounding.truncation)(lambda call: forms(FLOOR) + forms(ZERO))
