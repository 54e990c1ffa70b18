"""Checks a lesson's exercise. Each starts as a plausible attempt with one mistake in it."""

import numpy as np


def check(attempt, expected, cases):
    """Compare `attempt(*case)` with `expected(*case)` for each case, and print the first difference."""
    for case in cases:
        right = expected(*case)
        try:
            answer = attempt(*case)
        except Exception as error:
            outcome = f"raises {type(error).__name__} ({error})"
        else:
            if _agree(answer, right):
                continue
            outcome = f"gives {_shown(answer)}"
        print(
            f"Exercise: {attempt.__name__}({', '.join(map(_shown, case))}) {outcome}, but should give {_shown(right)}."
        )
        return
    print(f"Exercise: solved, on all {len(cases)} cases.")


def _agree(answer, right):
    """Lists, tuples and arrays count alike. Integers must be equal, and floats equal to six digits."""
    if isinstance(right, tuple):
        is_sequence = isinstance(answer, tuple | list) or np.ndim(answer) > 0
        return is_sequence and len(answer) == len(right) and all(map(_agree, answer, right))
    try:
        answer, right = np.asarray(answer, float), np.asarray(right)
    except (TypeError, ValueError):
        return False
    tolerance = 1e-6 if right.dtype.kind == "f" else 0
    return answer.shape == right.shape and np.allclose(answer, right, rtol=tolerance, atol=0)


def _shown(value):
    """A value as one would type it, with floats cut to seven digits."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, tuple | list):
        items = ", ".join(map(_shown, value))
        return f"({items})" if isinstance(value, tuple) else f"[{items}]"
    return repr(float(f"{value:.7g}") if isinstance(value, float) else value)
