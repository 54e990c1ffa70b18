"""The mistakes that back ends really make, each as a change to the real kernel or to its arguments."""

from . import (
    averages,
    devices,
    integers,
    near_misses,
    operands,
    outputs,
    rounding,
    stage,
    structure,
    sums,
    through_floats,
)

_MODULES = rounding, devices, integers, operands, sums, stage, averages, through_floats, structure, outputs, near_misses
MISTAKES = [cause for module in _MODULES for cause in module.MISTAKES.causes]
