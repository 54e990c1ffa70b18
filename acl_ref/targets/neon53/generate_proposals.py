"""Proposals: as in 24.11, but this build does not fuse the product that places a quantized anchor."""

from collections.abc import Iterator

from ... import scalar
from ..common.proposals import proposal_entries
from ..common.verified import NEON_53
from ..neon.generate_proposals import ARITHMETIC
from ..target import Entry


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `generate_proposals`: a kernel for each pair of data types that the target has."""
    for_floats, _ = proposal_entries(ARITHMETIC, NEON_53)
    _, for_quantized = proposal_entries(ARITHMETIC._replace(place_anchor=scalar.multiply_add), NEON_53)
    yield from (for_floats, for_quantized)
