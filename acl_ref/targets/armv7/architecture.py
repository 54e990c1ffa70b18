"""The operators whose kernels are AArch64's, compiled to other instructions."""

from collections.abc import Iterator

from ... import scalar
from ...simd import vcvt
from ..common.proposals import proposal_entries
from ..common.verified import ARMV7
from ..neon import concatenate, generate_proposals, mean
from ..neon.real_values import Architecture
from ..target import Entry

AARCH32 = Architecture(vround=vcvt, round=scalar.truncate, multiply_add=scalar.multiply_add)


def concatenate_entries() -> Iterator[Entry]:
    """The entries of concatenation. The lanes truncate, and the leftover loop rounds."""
    return concatenate.entries(AARCH32)


def mean_entries() -> Iterator[Entry]:
    """The entries of the mean. Only a pass over the last axis rounds; the others truncate."""
    return mean.entries(AARCH32)


def proposals_entries() -> Iterator[Entry]:
    """The entries of generate_proposals: the same scalar code as on AArch64, with no product fused."""
    unfused = generate_proposals.ARITHMETIC._replace(place_anchor=scalar.multiply_add, move_centre=scalar.multiply_add)
    return proposal_entries(unfused, ARMV7)
