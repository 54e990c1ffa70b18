"""A back end's output for one call, beside the exact values that the laws hold it to."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..call import Call
from ..cases.pins import keeps_pins
from ..checks import Array
from ..diagnosis.mismatches import index_of, inputs_at
from ..errors import AclRefError
from ..geometry import Shape
from .backend import Backend
from .error_bounds import float_rounding_error, lawful_call, overflows_a_left_shift, usual_max_error

_SAMPLE_SIZE = 160  # elements of an output. Exact arithmetic is too slow for all those of a large one.
_TIE_DISTANCE = 1e-3  # steps


class NotApplicable(Exception):
    """A law has nothing to say about this call."""


class WrongOutputType(Exception):
    """An output has the wrong dtype or shape, so that no law can judge its values."""


class Subject(NamedTuple):
    """A back end, with what its author says of it."""

    backend: Backend
    pins: Mapping[str, object]  # checked ones, which say which calls it supports
    max_error: float | None  # in output steps; None for the operator's usual bound

    def observe(self, call: Call) -> "Observation":
        """Run a call. Raises NotApplicable if the back end skips it."""
        output = self.backend.output(call)
        if output is None:
            raise NotApplicable
        return Observation(self, call, output)


class Observation:
    """One call and the back end's output for it."""

    def __init__(self, subject: Subject, call: Call, output: object) -> None:
        self.subject, self.call, self.plan = subject, call, call.plan()
        self.output = np.asarray(output)
        self._exact: dict[Shape, float] = {}
        wanted = self.plan.output
        if (self.output.dtype, self.output.shape) != (wanted.dtype, wanted.shape):
            given = f"{self.output.dtype} of shape {self.output.shape}"
            raise WrongOutputType(f"The output is {given}, but should be {wanted.dtype} of shape {wanted.shape}.")
        if wanted.quant and (quant := getattr(output, "quant", wanted.quant)) != wanted.quant:
            raise WrongOutputType(f"The output has {quant}, but should have {wanted.quant}.")

    def related(self, changed: Call) -> "Observation":
        """Run a call that was made from this one. Raises NotApplicable if the back end or the laws do not cover it."""
        try:
            lawful = lawful_call(changed)
        except AclRefError:  # the target has no such call
            raise NotApplicable from None
        if lawful is None or not keeps_pins(self.call, lawful, self.subject.pins):
            raise NotApplicable
        return self.subject.observe(lawful)

    def exact(self, index: Shape) -> float:
        """An output element without any rounding or saturation, in its stored units. NaN if no law is about it."""
        if index not in self._exact:
            exact = float(self.call.definition.exact(self.plan, index))
            self._exact[index] = math.nan if overflows_a_left_shift(self.plan, exact) else exact
        return self._exact[index]

    @cached_property
    def max_error(self) -> float:
        """The error that rounding to integers explains, in output steps."""
        if self.output.dtype.kind == "f":
            return 0
        stated = self.subject.max_error
        return usual_max_error(self.call, self.plan) if stated is None else stated

    def allowed_error(self, index: Shape) -> float:
        """How far one element may be from its exact value."""
        exact = self.exact(index)
        return self.max_error + (float_rounding_error(self.call, self.plan, exact) if math.isfinite(exact) else 0)

    def is_near_a_tie(self, index: Shape) -> bool:
        """Whether an element's exact value is so near a half that correct kernels round it either way."""
        return self.output.dtype.kind != "f" and abs(self.exact(index) % 1 - 0.5) <= _TIE_DISTANCE

    def indices_where(self, mask: Array) -> Iterator[Shape]:
        """The indices of the output at which `mask` is true, or an even sample of them if they are many."""
        places = np.flatnonzero(mask)
        every = max(-(-places.size // _SAMPLE_SIZE), 1)
        # An odd distance, so that the sample does not keep to one channel of an even number.
        return (index_of(place, self.output.shape) for place in places[:: every | 1])

    @cached_property
    def sample(self) -> list[Shape]:
        """The elements to hold against exact arithmetic: those that differ from the reference's, and some of all."""
        (reference,) = self.plan.run()
        gaps = np.abs(self.output.astype(np.float64) - reference)
        suspects = [*self.indices_where(~(gaps <= 1)), *self.indices_where(gaps != 0)]
        return list(dict.fromkeys([*suspects, *self.indices_where(np.ones(gaps.shape, bool))]))

    def describe(self, index: Shape) -> str:
        """One element in words, with its exact value and its inputs."""
        inputs = ", ".join(f"{name} {value}" for name, value in inputs_at(self.call, self.plan, index).items())
        return f"element {index} is {self.output[index]} (exact {self.exact(index):.10g}; {inputs})"
