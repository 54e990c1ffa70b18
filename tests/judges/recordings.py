"""The judges' recorded answers: tests/recordings/TARGET/OPERATOR.jsonl.xz.

python -m tests.judges.recordings TARGET [OPERATOR ...]     records them, by default for all the target's operators

The files directly in tests/recordings hold Neon's and OpenCL's answers together. Entries that they have are not
recorded again.
"""

import math
import sys
from contextlib import suppress
from functools import cache
from itertools import count, islice
from pathlib import Path

import numpy as np

import acl_ref as acl

from . import stored
from .compare import arrays, ask
from .entries import claim_of, claims, judged_pairs, runtime_for
from .operators import special

FOLDER = Path(__file__).parent.parent / "recordings"
SUFFIX = ".jsonl.xz"
WIDTHS = (1, 15, 16, 17, 31, 32, 33)  # around one and two vectors
_MOST_ELEMENTS = 1000  # in the tensors of a recorded edge case, to keep the files small
_FREE_CASES, _FREE_CASES_ON_OPENCL = 100, 25  # beyond those for each entry and width


def files():
    return sorted(FOLDER.rglob("*" + SUFFIX))


load = cache(stored.read)


def _shared_file(operator):
    return FOLDER / f"{operator}{SUFFIX}"


def _own_file(target, operator):
    return FOLDER / target / f"{operator}{SUFFIX}"


def _answers_in(file, target):
    return [answer for answer in load(file) if answer.call["target"] == target] if file.exists() else []


def answers_of(target, operator):
    return _answers_in(_shared_file(operator), target) + _answers_in(_own_file(target, operator), target)


def width_of(output):
    return np.atleast_1d(arrays(output)[0]).shape[-1]


def _elements(tensors):
    return sum(math.prod(tensor.shape) for tensor in tensors)


def _small_cases(operator, draws, **pins):
    for call in islice(acl.edge_cases(operator, **pins), draws):
        if max(_elements(call.tensors.values()), _elements(call.plan().outputs)) <= _MOST_ELEMENTS:
            yield call


def _is_valid(call):
    """A target may lack a sweep's types or options."""
    try:
        call.plan()
    except acl.AclRefError:
        return False
    return True


def _answers(calls):
    for call in calls:
        with suppress(NotImplementedError):
            yield ask(call)


def _clean_answer(calls):
    """A list of the first that has no defect, or an empty one."""
    return list(islice((answer for answer in _answers(calls) if not answer.defects), 1))


def _entry_answers(target, operator, claim, seeds):
    """One for each width, as far as the operator has such widths, and at least one."""
    pins_for_width, pins = special(operator, "pins_for_width"), claim.pins(operator) | {"target": target}
    drawn = [] if pins_for_width else list(_small_cases(operator, 300, seed=next(seeds), **pins))
    answers = []
    for width in WIDTHS:
        if pins_for_width:
            answers += _clean_answer(_small_cases(operator, 100, seed=next(seeds), **pins | pins_for_width(width)))
        else:
            answers += _clean_answer(call for call in drawn if width_of(call.run()) == width)
    return answers or _clean_answer(drawn)


def record(target, operator):
    seeds, answers = count(1), []
    in_shared_file = {claim_of(answer.call) for answer in _answers_in(_shared_file(operator), target)}
    for claim in claims(target, operator):
        if claim not in in_shared_file:
            answers += _entry_answers(target, operator, claim, seeds)
    free = (call for call in _small_cases(operator, 5000, target=target) if runtime_for(call) == target)
    answers += islice(_answers(free), _FREE_CASES_ON_OPENCL if target == "opencl" else _FREE_CASES)
    if not in_shared_file and (sweeps := special(operator, "sweeps")):
        answers += _answers(filter(_is_valid, sweeps(target)))

    file = _own_file(target, operator)
    file.parent.mkdir(exist_ok=True)
    stored.write(file, answers)
    defective = sum(bool(answer.defects) for answer in answers)
    print(f"{operator} on {target}: {len(answers)} answers, {defective} with a defect, {file.stat().st_size:,} bytes")


def main(target=None, *operators):
    known = [operator for judged, operator in judged_pairs() if judged == target]
    if not known or not set(operators) <= set(known):
        sys.exit(__doc__)
    for operator in operators or known:
        record(target, operator)


if __name__ == "__main__":
    main(*sys.argv[1:])
