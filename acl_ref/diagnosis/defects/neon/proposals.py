"""Defects of generate_proposals. They are in its suppression, which every build shares."""

import numpy as np

from ....call import Call
from ....checks import INT32_MAX, Array
from ....hooks import Function, implementation
from ....parameters.proposals import ProposalOptions
from ....targets.common import proposals
from ...variants import Variant, changing
from ..declaring import defect


def _tolerates_if_intersection_is_large(kept: Array, later: Array, p: ProposalOptions) -> Array:
    """The library's test of whether a later box stays, which wrongly applies `min_size` to the intersection."""
    width, height = (proposals.shared_length(kept, later, axis) for axis in (0, 1))
    return np.asarray(implementation(proposals.tolerates)(kept, later, p) & (np.minimum(width, height) >= p.min_size))


@defect(
    "acl-defect-41-proposal-min-size",
    "generate_proposals",
    "`min_size` is tested on a box's intersection with each better box, and never on the box itself.",
    "Set the scores of small boxes to 0 beforehand, and pass min_size=0.",
)
def min_size_of_intersection(call: Call) -> Variant | None:
    """If `min_size` is above 0, the variant that applies it to the intersections of boxes, and not to the boxes."""
    swaps: dict[Function, Function] = {
        proposals.is_large_enough: lambda boxes, p: np.ones(len(boxes), bool),
        proposals.tolerates: _tolerates_if_intersection_is_large,
    }
    return Variant(swaps) if call["min_size"] > 0 else None


@defect(
    "acl-defect-42-proposal-overrun",
    "generate_proposals",
    "if more boxes survive than `pre_nms` or `post_nms`, all are counted, and written past the end of the outputs.",
    "Set both limits to the number of scores, and keep the first boxes.",
)
def overrun(call: Call) -> Variant:
    """The variant that keeps every box that survives, whatever `pre_nms` and `post_nms` say."""
    return changing(pre_nms=INT32_MAX, post_nms=INT32_MAX)
