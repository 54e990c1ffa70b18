"""The mistakes that back ends really make, each as a change to one step of the real kernel or to its arguments."""

from . import averages, devices, integers, operands, outputs, rounding, stage, structure, sums

MISTAKES = [
    cause
    for module in (rounding, devices, integers, operands, sums, stage, averages, structure, outputs)
    for cause in module.MISTAKES.causes
]
