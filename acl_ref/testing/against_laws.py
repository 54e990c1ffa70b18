"""`check_laws`: holding a function to what every correct quantized operator does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import checks
from ..call import Call
from ..errors import BadValueError, bad_value
from .backend import BackendError
from .counterexamples import shrinking_errors
from .error_bounds import lawful_call
from .laws import LAWS, LawName
from .observation import NotApplicable, Observation, Subject, WrongOutputType
from .search import CallSearch

# Two demands that come before the laws, since no law can be judged without them.
_OUTPUT_TYPE, _REPEATABILITY = "output-type", "repeatability"
_STATEMENTS: dict[str, str] = {
    _OUTPUT_TYPE: "The output has the operator's dtype, shape and quantization.",
    _REPEATABILITY: "The same call always gives the same output.",
    **{str(name): law.statement for name, law in LAWS.items()},
}


class BrokenLaw(AssertionError):
    """A back end does something that no correct quantized operator does.

    Attributes:
        law: The law's name, such as "saturation".
        call: A small call that shows it.
    """

    law: str
    call: Call


@dataclass(frozen=True, repr=False)
class LawsHeld:
    """What a passing `check_laws` covered.

    Attributes:
        calls: How many calls were judged.
        skipped: How many calls the back end skipped.
        applied: For each law, the number of calls that it applied to.
    """

    calls: int
    skipped: int
    applied: dict[str, int]
    passes = True

    def __str__(self) -> str:
        held = ", ".join(f"{law} on {count:,}" for law, count in self.applied.items() if count)
        unused = ", ".join(law for law, count in self.applied.items() if not count)
        lines = [f"No law is broken in {self.calls:,} calls; {self.skipped:,} skipped.", f"Held: {held}."]
        return "\n".join([*lines, f"Did not apply: {unused}."] if unused else lines)

    __repr__ = __str__


class Breach(NamedTuple):
    """One law, broken on one call."""

    law: str
    call: Call
    how: str


class Audit:
    """A back end, and what its calls have shown of the laws so far."""

    def __init__(self, subject: Subject, laws: Iterable[LawName]) -> None:
        self.subject, self.laws = subject, list(laws)
        self.applied = Counter[str](dict.fromkeys(self.laws, 0))
        self.judged = self.skipped = 0

    @np.errstate(all="ignore")
    def first_breach(self, drawn: Call) -> Breach | None:
        """Hold a call to each law in turn, and count those that apply. None if it breaks none."""
        call = lawful_call(drawn)
        if call is None:
            return None
        output = self.subject.backend.output(call)
        if output is None:
            self.skipped += 1
            return None
        self.judged += 1
        try:
            seen = Observation(self.subject, call, output)
            for name in self.laws:
                if LAWS[name].applies_to(call):
                    with suppress(NotApplicable):
                        if how := LAWS[name].check(seen):
                            return Breach(name, call, how)
                        self.applied[name] += 1
        except WrongOutputType as wrong:
            return Breach(_OUTPUT_TYPE, call, str(wrong))
        return None


def _most_basic(breach: Breach, search: CallSearch, audit: Audit) -> Breach:
    """The breach to report. For one of saturation, that is a breach of an earlier law if more cases show one.

    A kernel that is wrong within the range too would otherwise be blamed only for how it saturates.
    """
    if breach.law != "saturation":
        return breach
    earlier_laws = Audit(audit.subject, audit.laws[: audit.laws.index("saturation")])
    return next(filter(None, map(earlier_laws.first_breach, search.next_edge_cases(search.examples))), breach)


def _shrunk(breach: Breach, search: CallSearch, subject: Subject) -> Breach:
    """A breach of the same law on a small call; or of repeatability, if the back end does not repeat this one."""
    only_that_law = Audit(subject, [name for name in LAWS if name == breach.law])

    def same_breach(call: Call) -> Breach | None:
        with suppress(BackendError):  # that would be another fault
            found = only_that_law.first_breach(call)
            return found if found and found.law == breach.law else None
        return None

    again = same_breach(breach.call)
    if again is None or again.how != breach.how:
        how = f"The back end is not repeatable. It broke {breach.law} once, and gave another output the next time."
        return Breach(_REPEATABILITY, breach.call, f"{how}\n{breach.how}")
    return same_breach(search.shrunk(breach.call, lambda call: same_breach(call) is not None)) or breach


def _error_for(breach: Breach) -> BrokenLaw:
    """The error that reports a breach: the law, how it was broken, and the call."""
    lines = [f'The back end breaks the law "{breach.law}". {_STATEMENTS[breach.law]}', breach.how, f"  {breach.call!r}"]
    if breach.law in ("error-bound", "round-trip"):
        lines.append("If that error is intended, state it in steps: max_error=1 allows truncation.")
    error = BrokenLaw("\n".join(lines))
    error.law, error.call = breach.law, breach.call
    return error


def _checked_laws(argument: str, names: Iterable[str]) -> set[LawName]:
    """The laws that an argument names, by one name or several. Raises for a name that is no law's."""
    return {checks.choice(argument, name, LAWS) for name in ([names] if isinstance(names, str) else names)}


def check_laws(
    function: object,
    operator: object,
    *,
    max_error: float | None = None,
    laws: Iterable[LawName] | None = None,
    waive: Iterable[LawName] = (),
    examples: int = 100,
    seed: int = 0,
    max_skipped: float = 0.5,
    **pins: object,
) -> LawsHeld:
    """Hold a function to the laws that every correct quantized operator obeys, whichever way it rounds to nearest.

    The laws are exact zero, saturation, the round trip, a bound on the error, monotonicity, and independence of
    signedness, position and layout; see docs/property-testing.md. Needs the `hypothesis` extra.

    Args:
        function: As for `check_backend`.
        operator: One of acl_ref's operators, or its name.
        max_error: How many output steps a result may be from its exact value. The default allows rounding to nearest,
            once or twice. Give 1 for a kernel that truncates.
        laws: The names of the only laws to check. Each must apply to some call. By default, all that apply.
        waive: The names of laws to leave out.
        examples: The number of edge cases, and also the number of calls that Hypothesis tries.
        seed: The same seed gives the same calls.
        max_skipped: The greatest share of the calls that the function may skip.
        **pins: Keep the calls to what the function supports, as for `edge_cases`. `target` only chooses which types and
            calls are drawn: the function need not round as that target does.

    Returns:
        How many calls each law held on.

    Raises:
        BrokenLaw: An AssertionError that names the law, and has a shrunk example.
        BadValueError: No call has these pins, no law applies to them, or the function skipped too many calls.
        Exception: Whatever the function raises, with a note that shows the smallest call on which it does.
    """
    __tracebackhide__ = True
    max_error = None if max_error is None else float(checks.real("max_error", max_error, 0))
    max_skipped = float(checks.real("max_skipped", max_skipped, 0, 1))
    chosen = _checked_laws("laws", LAWS if laws is None else laws) - _checked_laws("waive", waive)
    if not chosen:
        raise bad_value("laws", laws, "at least one law that is not waived")
    search = CallSearch(function, operator, examples, seed, pins)
    subject = Subject(search.backend, search.pins, max_error)
    audit = Audit(subject, (name for name in LAWS if name in chosen))
    breaches: list[Breach] = []

    def breaks_a_law(call: Call) -> bool:
        if breach := audit.first_breach(call):
            breaches.append(breach)
        return breach is not None

    with shrinking_errors(search.backend, search.shrunk):
        if any(map(breaks_a_law, search.next_edge_cases(examples))) or search.find(breaks_a_law):
            raise _error_for(_shrunk(_most_basic(breaches[0], search, audit), search, subject))
    if audit.judged or audit.skipped:
        search.require_enough_calls(audit.judged, audit.skipped, max_skipped)
    unused = [name for name, count in audit.applied.items() if not count]
    if unused == audit.laws or (unused and laws is not None):
        raise BadValueError(
            f"{', '.join(unused)}: no call of {search.operator} with these pins could be held to that. Laws need "
            "one output and some tensor of integers, and two of them need pins that allow both signs or both layouts"
        )
    return LawsHeld(audit.judged, audit.skipped, dict(audit.applied))
