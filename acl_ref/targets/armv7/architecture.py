"""For the kernels whose source is AArch64's, and which differ only in their instructions."""

from collections.abc import Iterator

from ... import scalar
from ...neon import vcvt
from ..common.proposals import proposal_entries
from ..common.verified import ARMV7
from ..neon import concatenate, generate_proposals, mean
from ..neon.real_values import Architecture
from ..target import Entry

AARCH32 = Architecture(vround=vcvt, round=scalar.truncate, multiply_add=scalar.multiply_add)


def concatenate_entries() -> Iterator[Entry]:
    """The lanes truncate, and the leftover loop rounds."""
    return concatenate.entries(AARCH32)


def mean_entries() -> Iterator[Entry]:
    """Only a pass over the last axis rounds; the others truncate."""
    return mean.entries(AARCH32)


def proposals_entries() -> Iterator[Entry]:
    """The same scalar code as on AArch64, with no product fused."""
    unfused = generate_proposals.ARITHMETIC._replace(place_anchor=scalar.multiply_add, move_centre=scalar.multiply_add)
    return proposal_entries(unfused, ARMV7)
