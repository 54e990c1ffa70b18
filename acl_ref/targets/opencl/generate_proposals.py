"""Proposals. OpenCL fuses a multiply and an add only within one expression."""

from collections.abc import Iterator

from ... import scalar
from ..common.exponentials import scalar_exp
from ..common.proposals import BoxArithmetic, as_instruction, proposal_entries
from ..common.verified import OPENCL
from ..target import Entry

ARITHMETIC = BoxArithmetic(
    "bounding_box_transform.cl: bounding_box_transform",
    place_anchor=scalar.multiply_add,
    round_anchor=scalar.round_even,
    move_centre=scalar.fma,
    exp=as_instruction(scalar_exp),
)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `generate_proposals`: a kernel for each pair of data types that the target has."""
    return proposal_entries(ARITHMETIC, OPENCL)
