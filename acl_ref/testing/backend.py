"""Calling a user's function in the place of an operator."""

import copy
import inspect
from collections.abc import Callable
from inspect import Parameter

import numpy as np

from ..call import Call
from ..errors import bad_type
from ..operators import operator_named


class Backend:
    """A function gets each argument that it has a parameter for, and the others are pinned to their defaults.

    Anything else must have a `run`, which gets the whole Call.
    """

    def __init__(self, function: object, operator: str) -> None:
        self.pins: dict[str, object] = {}
        self._run: Callable[[Call], object]
        if callable(function):
            self._run = self._with_arguments(function, operator)
        elif callable(run := getattr(function, "run", None)):
            self._run = lambda call: run(copy.deepcopy(call))
        else:
            raise bad_type(
                "function", function, f"a function that takes the arguments of {operator}, or have a run(call)"
            )

    def _with_arguments(self, function: Callable[..., object], operator: str) -> Callable[[Call], object]:
        theirs, ours = inspect.signature(function).parameters, operator_named(operator).signature.parameters.values()
        kinds = [parameter.kind for parameter in theirs.values()]
        keywords = [p.name for p in ours if p.kind is p.KEYWORD_ONLY]
        places = sum(p.kind <= p.POSITIONAL_OR_KEYWORD and p.name not in keywords for p in theirs.values())
        positional = [p.name for p in ours if p.name not in keywords]
        positional = positional if Parameter.VAR_POSITIONAL in kinds else positional[:places]
        takes_any = Parameter.VAR_KEYWORD in kinds
        others = [p.name for p in ours if p.name not in positional]
        named = [name for name in others if name in theirs or (takes_any and name != "target")]
        passed = (*positional, *named, "target")
        self.pins = {p.name: p.default for p in ours if p.name not in passed and p.default is not p.empty}

        def run(call: Call) -> object:
            given = {name: copy.deepcopy(call[name]) for name in (*positional, *named)}  # it may work in place
            return function(*(given[name] for name in positional), **{name: given[name] for name in named})

        return run

    def __call__(self, call: Call) -> object:
        try:
            with np.errstate(all="ignore"):
                return self._run(call)
        except Exception as error:
            error.add_note(f"The back end raised this on {call!r}")
            raise
