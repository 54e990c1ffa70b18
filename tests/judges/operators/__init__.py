"""What the tests know of single operators, in an optional file of the operator's name. It may define:

float_bound(call)            how far each float output may be from the runtime's, if not 0
pins_for_width(width)        pins that make the output's last axis so long, if edge cases seldom do
sweeps(target)               more calls to record, which reach roundings too rare for edge cases
check_defect(answer, ask)    a further check, in the live test, of an answer that has a listed defect
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec


@cache
def special(operator, name):
    """That function of the operator's file, or None."""
    module = f"{__name__}.{operator}"
    return getattr(import_module(module), name, None) if find_spec(module) else None
