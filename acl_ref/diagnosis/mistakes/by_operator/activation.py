"""The mistakes that are particular to activation."""

import math

import numpy as np

from .... import dispatch
from ....call import Call
from ....formats import with_data
from ....parameters.activation import CLAMPS
from ...variants import Catalogue, Variant, changing, is_quantized
from .. import stage

MISTAKES = Catalogue()


@MISTAKES.extend(stage.short_multiplier)
def short_slope(call: Call) -> list[Variant]:
    """For a quantized leaky_relu, the variants whose multipliers have 8 fractional bits, or whose slope has 7 or 8."""
    p = call.plan().parameters
    if p.function != "leaky_relu" or not is_quantized(call):
        return []
    slopes = {bits: round(float(p.alpha) * 2**bits) / 2**bits for bits in (7, 8)}
    rounded = [changing(alpha=slope).named(f"alpha has {bits} fractional bits") for bits, slope in slopes.items()]
    return [stage.with_8_fractional_bits(p.source, p.out, float(p.alpha)), *rounded]


@MISTAKES.add(
    "wrong-function",
    "The output is another activation function's.",
    "Check how the function's code is mapped to a kernel, and a clamp's bounds.",
)
def wrong_function(call: Call) -> list[Variant]:
    """For a clamp, hard_swish or leaky_relu, a variant for each other clamp that the target has, such as relu6."""
    if call["function"] not in (*CLAMPS, "hard_swish", "leaky_relu"):
        return []
    source = call.plan().entry.source
    clamps = [
        entry.mode
        for entry in dispatch.entries(call["target"], "activation")
        if entry.source is source and entry.mode in CLAMPS
    ]
    return [changing(function=clamp, alpha=None).named(clamp) for clamp in clamps if clamp != call["function"]]


@MISTAKES.add(
    "default-slope",
    "leaky_relu has a framework's default slope, 0.01, 0.2 or 0.3, in the place of alpha.",
    "Pass alpha on to the kernel.",
)
def default_slope(call: Call) -> list[Variant]:
    """For leaky_relu, a variant for each of the slopes 0.01, 0.2 and 0.3 that is not the call's own."""
    if call["function"] != "leaky_relu":
        return []
    return [
        changing(alpha=slope).named(f"slope {slope}")
        for slope in (0.01, 0.2, 0.3)
        if not math.isclose(slope, call["alpha"], rel_tol=1e-6)
    ]


@MISTAKES.add(
    "table-index-sign",
    "A table of the 256 results is filled from -128 up, but indexed by the input's bits, or the other way round.",
    "Index the table as it was filled: by x + 128, or by x cast to uint8.",
)
def table_index_sign(call: Call) -> list[Variant]:
    """For 8-bit input, the variant that flips each input's top bit, as a table indexed with the wrong sign does."""

    def with_top_bit_flipped(given: Call) -> Call:
        data = given["x"].data
        return given.replace(x=with_data(given["x"], (data.view(np.uint8) ^ 128).view(data.dtype)))

    return [Variant(rewrite=with_top_bit_flipped)] if is_quantized(call) and call["x"].dtype.itemsize == 1 else []
