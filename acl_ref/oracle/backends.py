"""Calling a user's function in the place of an operator."""

import copy
import inspect
from collections.abc import Callable
from inspect import Parameter

import numpy as np

from ..errors import bad_type
from ..operators import operator_named
from .calls import Call


class Backend:
    """The function gets each argument that it has a parameter for. The others are pinned to their defaults."""

    def __init__(self, function: Callable[..., object], operator: str) -> None:
        if not callable(function):
            raise bad_type("function", function, f"a function that takes the arguments of {operator}")
        self.function = function
        theirs, ours = inspect.signature(function).parameters, operator_named(operator).signature.parameters.values()
        kinds = [parameter.kind for parameter in theirs.values()]
        keywords = [p.name for p in ours if p.kind is p.KEYWORD_ONLY]
        places = sum(p.kind <= p.POSITIONAL_OR_KEYWORD and p.name not in keywords for p in theirs.values())
        positional = [p.name for p in ours if p.name not in keywords]
        self.positional = positional if Parameter.VAR_POSITIONAL in kinds else positional[:places]
        takes_any = Parameter.VAR_KEYWORD in kinds
        self.keywords = [
            p.name
            for p in ours
            if p.name not in self.positional and (p.name in theirs or (takes_any and p.name != "target"))
        ]
        passed = (*self.positional, *self.keywords, "target")
        self.pins = {p.name: p.default for p in ours if p.name not in passed and p.default is not p.empty}

    def __call__(self, call: Call) -> object:
        def given(name: str) -> object:  # a copy, in case the function works in place
            return copy.deepcopy(call[name])

        try:
            with np.errstate(all="ignore"):
                return self.function(*map(given, self.positional), **{name: given(name) for name in self.keywords})
        except Exception as error:
            error.add_note(f"The back end raised this on {call!r}")
            raise
