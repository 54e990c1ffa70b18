"""What a target asks of the edge cases that are drawn for it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

UNPINNED = "unpinned"  # in a set of pinned values: this case makes its own choice


class CaseRules(NamedTuple):
    """A target's restrictions on generated cases. The defaults restrict nothing that ACL takes."""

    # int8 weights have zero point 0 and are never -128, and uint8 input has uint8 weights.
    symmetric_weights: bool = False
    # Multipliers are from 2**30 to 2**31 - 1. Those for each channel come from float32 scales, and so have 24 bits.
    multipliers_from_scales: bool = False
    # Logistic, tanh and softmax take any output quantization, and not only the one that spans their range.
    any_output_quant: bool = False
    longest_softmax_row: int = 1001
    # By operator, pins that hold unless the user gives others.
    pins: Mapping[str, Mapping[str, object]] = MappingProxyType({})
