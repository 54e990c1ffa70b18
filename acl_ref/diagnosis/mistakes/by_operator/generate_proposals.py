"""The mistakes that are particular to generate_proposals."""

import numpy as np

from .... import scalar
from ....call import Call
from ....checks import Array
from ....hooks import Function, implementation
from ....parameters.proposals import ProposalOptions
from ....targets.common import proposals
from ...variants import Catalogue, Variant, swap

MISTAKES = Catalogue()


@MISTAKES.add(
    "score-tie-order",
    "Equal scores are taken in the order of their anchors, where ACL takes them as GCC's std::sort leaves them.",
    "Either order is a valid result. To match bit for bit, sort the positive scores' indices with that std::sort.",
)
def score_tie_order(call: Call) -> list[Variant]:
    """Two variants that rank equal scores by their anchors' order: the first anchor first, or the last."""

    def stable(direction: int) -> Variant:
        def ranked(scores: Array, p: ProposalOptions) -> list[Array]:
            positive = np.flatnonzero(scores > 0)[::direction]
            return [positive[np.argsort(-scores[positive], kind="stable")]]

        return Variant({proposals.ranked: ranked})

    return [stable(1), stable(-1)]


@MISTAKES.add(
    "box-size-convention",
    "A box's side is taken as x2 - x1 where ACL has x2 - x1 + 1, or 1 is taken off x2 and y2, which ACL does not.",
    "Use x2 - x1 + 1 for anchors, overlaps and min_size, and centre + size / 2 for the far edges.",
)
def box_size_convention(call: Call) -> list[Variant]:
    """The variants that leave the + 1 out of the sides of boxes, anchors or both, or take 1 off the far edges."""

    def span(low: Array, high: Array) -> Array:
        return scalar.subtract(high, low)

    def one_less_at_the_far_edge(centre: Array, size: Array, side: Array) -> Array:
        return np.asarray(implementation(proposals.edge_of)(centre, size, side) - (side > 0))

    conventions: list[dict[Function, Function]] = [
        {proposals.length: span},
        {proposals.anchor_size: span},
        {proposals.length: span, proposals.anchor_size: span},
        {proposals.edge_of: one_less_at_the_far_edge},
    ]
    return [Variant(swaps) for swaps in conventions]


@MISTAKES.add(
    "pre-nms-first",
    "Only the best `pre_nms` boxes enter the suppression, as in Faster R-CNN. ACL lets all enter.",
    "Suppress among all boxes, and keep the first min(pre_nms, post_nms).",
)
def pre_nms_first(call: Call) -> list[Variant]:
    """The variant that keeps only the `pre_nms` best boxes before it suppresses any."""

    def only_the_best(scores: Array, p: ProposalOptions) -> list[Array]:
        return [np.concatenate([*implementation(proposals.ranked)(scores, p)])[: p.pre_nms]]

    return swap(proposals.ranked, only_the_best)
