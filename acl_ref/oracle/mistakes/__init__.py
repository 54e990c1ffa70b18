"""The mistakes that back ends really make, each as a change to one step of the real kernel."""

from . import integers, rounding, structure

# The order in which a diagnosis lists those that fit. Subtle ones come first: a gross one is rarely left to find.
MISTAKES = [*rounding.MISTAKES.causes, *integers.MISTAKES.causes, *structure.MISTAKES.causes]
