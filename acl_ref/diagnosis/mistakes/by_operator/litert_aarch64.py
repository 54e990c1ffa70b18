"""What LiteRT's build for AArch64 computes differently from the one for x86-64, which the target follows."""

from functools import partial

from ....call import Call
from ....formats import DataType
from ....hooks import implementation
from ....targets import target_named
from ....targets.common.exponentials import fused
from ....targets.litert.resize2d import float_taps
from ...variants import Catalogue, Cause, Variant
from ..devices import contracted

MISTAKES = Catalogue()


@MISTAKES.extend(
    Cause(
        "aarch64-fused-multiply-add",
        "This is what LiteRT gives on AArch64, where its compiler fuses each float product with its sum.",
        "Nothing is wrong. For the result of x86-64, which the target follows, compile with -ffp-contract=off.",
        native=True,
    )
)
def fused_by_the_compiler(call: Call) -> list[Variant]:
    """On LiteRT's targets, the variant that fuses each float product with its sum, as the AArch64 build does.

    It applies to concatenation and bilinear resizing of uint8 or float32, whose kernels add float products.
    """
    entry = call.plan().entry
    has_float_sums = call.operator == "concatenate" or (call.operator, entry.mode) == ("resize2d", "bilinear")
    takes_floats = entry.source in (DataType.QASYMM8, DataType.F32)
    if not (has_float_sums and takes_floats and target_named(call["target"]).descends_from("litert")):
        return []
    fused_positions = {float_taps: partial(implementation(float_taps), multiply_add=fused)}
    variant = Variant({**contracted(prefer_second=False), **fused_positions})
    return [variant.named("every product is fused with its sum", "LiteRT on AArch64")]
