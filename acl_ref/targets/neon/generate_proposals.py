"""Proposals. The library's code is scalar, and on AArch64 the compiler fuses its multiply-adds."""

from collections.abc import Iterator

from ... import scalar
from ..common.exponentials import expf
from ..common.proposals import BoxArithmetic, as_instruction, proposal_entries
from ..common.verified import NEON
from ..target import Entry

ARITHMETIC = BoxArithmetic(
    "boundingboxtransform/generic/neon/impl.h: bounding_box_transform",
    place_anchor=scalar.fma,
    round_anchor=scalar.round_away,
    move_centre=scalar.fma,
    exp=as_instruction(expf),
)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `generate_proposals`: a kernel for each pair of data types that the target has."""
    return proposal_entries(ARITHMETIC, NEON)
