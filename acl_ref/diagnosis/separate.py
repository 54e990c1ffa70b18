"""Finding a call that tells several fitting causes apart, or that confirms one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from ..call import Call
from ..cases.edge_cases import edge_cases
from ..cases.generators import Arguments
from ..cases.pins import pin_names
from ..checks import Array
from ..errors import AclRefError
from ..formats import PLAIN_TYPES, QTensor, Tensor, with_data
from ..geometry import Shape, in_layout
from ..hooks import Function
from ..kernel import LANES
from .fits import Fit, variants_of
from .mismatches import index_of
from .reference import reference_run
from .tolerance import differing

# An element-wise operator is searched on a row of this length. The user is then shown one vector and one more element.
_LONG = 64 * LANES + 1
_CONFIRMING = 3  # the number of places at which a lone cause is shown to differ from the reference


class Separation(NamedTuple):
    """Run `call` on the back end: its outputs at `indices` tell which cause it has."""

    call: Call
    indices: list[Shape]
    expected: list[float]  # the right outputs at those indices
    by_cause: dict[str, list[float]]  # the outputs there of a back end with each cause

    @property
    def groups(self) -> int:
        """How many different answers the causes give."""
        return len(set(map(str, self.by_cause.values())))

    @property
    def merit(self) -> tuple[int, int]:
        """A sort key, highest for the best: how many different answers the causes give, then how many are wrong."""
        return self.groups, sum(values != self.expected for values in self.by_cause.values())

    def lines(self) -> list[str]:
        """The instructions for the user, as a report shows them."""
        purpose = "tell them apart" if len(self.by_cause) > 1 else "confirm it"
        lines = [f"To {purpose}, run your back end on", f"  {self.call!r}"]
        lines.append(f"and read its output at {', '.join(map(str, self.indices))}:")
        answers = {"correct": self.expected} | self.by_cause
        lines += [f"  {name:{max(map(len, answers))}}  {values}" for name, values in answers.items()]
        if self.groups < len(self.by_cause):
            lines.append("Causes with equal values agreed on every edge case tried.")
        return lines


def _is_elementwise(call: Call) -> bool:
    """Whether each output depends on one input element, and on no parameter that changes with the channel."""
    per_channel = call.get("quant") and call["quant"].per_channel
    one_input = call.tensors.keys() - {"bias"} in ({"x"}, {"acc"})
    return one_input and not (per_channel or call.definition.terms or call.definition.describe)


def _pins(call: Call, fits: list[Fit]) -> Iterator[Arguments]:
    """Yield two sets of pins for small edge cases that are like the call.

    The first keeps the user's own parameters, since their hardware may be built for them. The second keeps only types.
    """
    quants = [tensor.quant for tensor in call.tensors.values() if isinstance(tensor, QTensor)]
    fixed = {name: call.get(name) for name in ("target", "data_type", "layout", *call.definition.choices)}
    fixed["source_type"] = quants[0].data_type if quants else PLAIN_TYPES.get(call.source.dtype)
    fixed["shape"] = in_layout((1, 4, 4, 2), call["layout"]) if "layout" in call else (2, LANES + 1)
    fixed |= {"data_type": call["quant"].data_type} if call.get("quant") else {}
    fixed |= {"channels": 4, "bias": call.get("bias") is not None}
    if _is_elementwise(call):
        fixed |= {"shape": _LONG, "per_channel": False, "bias": any("bias" in fit.name for fit in fits)}
    own = {n: call.get(n) for n in (*call.arguments, "shift", "offset") if n not in call.definition.tensors}
    own |= dict(zip(("source_quant", "other_quant"), quants, strict=False))
    own = {name: v for name, v in own.items() if not (isinstance(v, np.ndarray) or getattr(v, "per_channel", False))}
    allowed = pin_names(call.operator)
    for pins in (fixed | own, fixed):
        yield {name: value for name, value in pins.items() if value is not None and name in allowed}


def predicted(fit: Fit, call: Call, functions_run: set[Function]) -> Array:
    """What a back end with the fit's variants gives for another call, for which the reference ran `functions_run`."""
    parts = (part for cause in fit.causes for part in variants_of(cause, call, functions_run))
    return Fit(tuple(part for part in parts if part.key in fit.keys)).variant.output(call)


def tells_apart(fits: list[Fit], suspects: list[Fit]) -> Callable[[Call], bool]:
    """Make a test that holds for a call on which some of the fits disagree, or a suspect differs from the reference."""
    exact = [fit for fit in (*fits, *suspects) if not fit.loose]

    @np.errstate(all="ignore")
    def test(call: Call) -> bool:
        reference = reference_run(call)
        try:
            outputs = [predicted(fit, call, reference.functions_run) for fit in exact]
        except (AclRefError, ValueError):
            return False
        if suspects:
            outputs.append(reference.output)
        return any(not np.array_equal(output, outputs[0], equal_nan=True) for output in outputs[1:])

    return test


def _separation_on(call: Call, fits: list[Fit]) -> Separation:
    """Find the fewest places in this call's output at which the fits differ. Raises if the call is unsuitable."""
    reference = reference_run(call)
    expected, wrapped = reference.output, reference.wrapped
    outputs = [predicted(fit, call, reference.functions_run) for fit in fits]
    if any(output.shape != expected.shape for output in outputs):
        raise AclRefError("the outputs cannot be compared")
    places: list[int] = []
    for a, b in combinations([*outputs, expected], 2):
        mask = differing(a, b, 0).reshape(-1)
        if mask.any() and not mask[places].any():
            places.append(int(mask.argmax()))
    if len(fits) == 1:
        places = np.flatnonzero(differing(outputs[0], expected, 0))[:_CONFIRMING].tolist()
    places.sort()
    if _is_elementwise(call) and expected.size == _LONG:
        return _separation_on(_compacted(call, places), fits)
    if wrapped:
        raise AclRefError("wrapped lanes would be a distraction")
    by_cause = {fit.name: output.reshape(-1)[places].tolist() for fit, output in zip(fits, outputs, strict=True)}
    return Separation(
        call, [index_of(i, expected.shape) for i in places], expected.reshape(-1)[places].tolist(), by_cause
    )


def _compacted(call: Call, places: list[int]) -> Call:
    """Shorten a long row to one vector and one more element, keeping the inputs at `places`.

    Each input stays in the loop that computed it: the last one in the leftover loop, and the others in the vector.
    """
    in_lanes = [place for place in places if place < _LONG - 1][:LANES]

    def compact(tensor: Tensor) -> Tensor:
        data = np.array(tensor)[-LANES - 1 :]  # the other lanes add to the evidence
        data[: len(in_lanes)] = np.asarray(tensor)[in_lanes]
        data[-1] = np.asarray(tensor)[-1] if _LONG - 1 in places else data[0]
        return with_data(tensor, data)

    return call.replace(**{name: compact(tensor) for name, tensor in call.tensors.items()})


@np.errstate(all="ignore")
def separation(call: Call, fits: list[Fit]) -> Separation | None:
    """Find the small edge case on which the most fits differ from each other. None if no case tried shows them."""
    fits = [fit for fit in fits if not fit.loose]  # a loose fit predicts no single output
    if not fits:
        return None
    best = None
    # A case is of use only if it parts the fits into two groups or, for a single fit, differs from the reference.
    merit_to_beat = (1, len(fits) if len(fits) > 1 else 0)
    tries_for_each = (2, 6) if _is_elementwise(call) else (8, 16)
    for pins, tries in zip(_pins(call, fits), tries_for_each, strict=True):
        with suppress(AclRefError):  # the user's parameters need not suit a small input
            for candidate in islice(edge_cases(call.operator, **pins), tries):
                with suppress(AclRefError, ValueError):
                    found = _separation_on(candidate, fits)
                    if found.merit > merit_to_beat:
                        best, merit_to_beat = found, found.merit
                if best and best.merit == (len(fits), len(fits)):
                    return best
    return best
