"""The mistakes that back ends really make, each as a change to the real kernel or to its arguments."""

from . import averages, devices, integers, operands, outputs, rounding, stage, structure, sums, through_floats

MISTAKES = [
    cause
    for module in (rounding, devices, integers, operands, sums, stage, averages, through_floats, structure, outputs)
    for cause in module.MISTAKES.causes
]
