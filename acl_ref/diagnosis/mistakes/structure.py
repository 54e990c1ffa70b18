"""Mistakes in where windows lie and what pads them, and in which target is meant."""

from collections.abc import Callable

from ...call import Call
from ...engine import pooling, windows
from ...targets import TARGETS
from ..variants import Catalogue, Variant, changing, swap

MISTAKES = Catalogue()
RAW_ZERO_PADDING = Variant({windows.padding_value: lambda quant: 0})

_SIDES: dict[str, Callable[[int, int], tuple[int, int]]] = {
    "before and after are exchanged": lambda before, after: (after, before),
    "all of it comes after": lambda before, after: (0, before + after),
    "all of it comes before": lambda before, after: (before + after, 0),
}


@MISTAKES.add(
    "padding-not-zero-point",
    "Padded or inserted positions hold raw 0, which is not real 0.",
    "Fill them with the input's zero point; for max pooling, leave them out.",
)
def padding_not_zero_point(call: Call) -> list[Variant]:
    """Two variants in which padding holds raw 0: one for windows that are summed, and one for max pooling."""
    return [RAW_ZERO_PADDING, *swap(pooling.never_largest, lambda quant: 0)]


@MISTAKES.add(
    "padding-side",
    "Padding is on the wrong side, so every window is shifted.",
    'Pad as (top, bottom, left, right). With "same", an odd row or column goes at the bottom or right.',
)
def padding_side(call: Call) -> list[Variant]:
    """For a padded window, the variants that exchange its sides, put all padding on one, or exchange top and left."""
    plan = call.plan()
    if plan.window is None or "padding" not in call:
        return []
    # A transposed window holds what is cut from the output, less what is added to it.
    sides = [(axis.before, axis.after) for axis in plan.window]
    grows = plan.transposed and "weights" not in call  # an upsampling's padding adds to its output

    def arguments(moved: list[int]) -> dict[str, object]:
        """The operator's arguments for a window with this top, bottom, left and right padding."""
        if "output_padding" in call:
            return {"padding": tuple(max(n, 0) for n in moved), "output_padding": tuple(max(-n, 0) for n in moved)}
        return {"padding": tuple(-n if grows else n for n in moved)}

    def padded(moved: list[tuple[int, int]]) -> Variant:
        flat = [*moved[0], *moved[1]]
        if plan.transposed or min(flat) >= 0:
            return changing(**arguments(flat))
        # Less than no padding at the bottom or right means that the last windows are never computed.
        extent = tuple(map(slice, plan.output.shape))
        return changing(**arguments([max(n, 0) for n in flat])) & Variant(edits=(lambda output, _: output[extent],))

    moves = {how: [move(*pair) for pair in sides] for how, move in _SIDES.items()}
    # Many kernels take only the top and left padding. Exchanging those two keeps the output's size.
    (top, bottom), (left, right) = sides
    moves["top and left are exchanged"] = [(left, top + bottom - left), (top, left + right - top)]
    return [padded(moved).named(how) for how, moved in moves.items() if moved != sides]


@MISTAKES.add(
    "other-target",
    "The output is what another target gives.",
    "Pass that target, if it is the one you mean to match.",
)
def other_target(call: Call) -> list[Variant]:
    """A variant for each other target, which runs the call on that one."""

    def on(target: str) -> Variant:
        return Variant(rewrite=lambda given: given.replace(target=target), label=target)

    return [on(target) for target in TARGETS if target != call["target"]]
