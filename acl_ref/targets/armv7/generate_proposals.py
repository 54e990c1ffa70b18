"""Proposals: the same scalar code as on AArch64, with no product fused."""

from collections.abc import Iterator

from ... import scalar
from ..common.proposals import proposal_rows
from ..common.verified import ARMV7
from ..neon.generate_proposals import ARITHMETIC
from ..target import Row


def rows() -> Iterator[Row]:
    return proposal_rows(ARITHMETIC._replace(place_anchor=scalar.multiply_add, move_centre=scalar.multiply_add), ARMV7)
