"""Assertions for the tests of another back end.

- `assert_matches` compares one output with the reference's.
- `check_backend` compares a function with the reference on edge cases.
- `check_laws` holds a function to what every correct quantized operator does, however it rounds.
- `check_exhaustively` compares an element-wise function with the reference on every input value.
"""

from .against_laws import BrokenLaw, LawsHeld, check_laws
from .against_reference import Matched, check_backend
from .exhaustive import Exhausted, check_exhaustively
from .mismatch import Mismatch, assert_matches

__all__ = [
    "BrokenLaw",
    "Exhausted",
    "LawsHeld",
    "Matched",
    "Mismatch",
    "assert_matches",
    "check_backend",
    "check_exhaustively",
    "check_laws",
]
