"""Looking for a call on which a back end fails, and for the smallest such call."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from random import Random

from .. import checks
from ..call import Call, operator_name
from ..cases.edge_cases import edge_cases
from ..cases.pins import checked_pins, keeps_pins
from ..diagnosis.shrink import simplified, size_of
from ..errors import BadValueError, needs_extra
from .backend import Backend

Condition = Callable[[Call], bool]


class CallSearch:
    """The calls that one back end supports: a series of edge cases, and those that Hypothesis searches through."""

    def __init__(
        self, function: object, operator: object, examples: int, seed: int, pins: Mapping[str, object]
    ) -> None:
        with needs_extra("hypothesis"):
            import hypothesis  # noqa: F401 (a missing extra is reported before any work is done)
        self.operator, self.examples = operator_name(operator), checks.integer("examples", examples, 1)
        self.backend = Backend(function, self.operator)
        self._seed, self._given_pins = seed, self.backend.pins | dict(pins)
        self._edge_cases = edge_cases(self.operator, seed=seed, **self._given_pins)
        self.pins = checked_pins(self.operator, self._given_pins)

    def next_edge_cases(self, count: int) -> Iterator[Call]:
        """So many edge cases that have not been given out before."""
        return islice(self._edge_cases, count)

    def find(self, condition: Condition, *, shrink: bool = False) -> Call | None:
        """A call that meets the condition, from a Hypothesis search of `examples` calls; None if it finds none."""
        import hypothesis

        from ..strategies import calls

        found: list[Call] = []
        errors: list[Exception] = []

        def ends_the_search(call: Call) -> bool:
            # Hypothesis runs its last example again. Without shrinking, the back end should not see it twice.
            if errors or (found and not shrink):
                return True
            try:
                if not condition(call):
                    return False
                found.append(call)
            except Exception as error:  # raised below, so that Hypothesis does not take it for a failure to shrink
                errors.append(error)
            return True

        settings = hypothesis.settings(
            max_examples=self.examples,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink] if shrink else [hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        strategy = calls(self.operator, **self._given_pins)
        # A back end that is not repeatable makes the search "flaky". The caller finds that out, and says so.
        with suppress(hypothesis.errors.NoSuchExample, hypothesis.errors.Flaky):
            hypothesis.find(strategy, ends_the_search, settings=settings, random=Random(self._seed))
        if errors:
            raise errors[0]
        return found[-1] if found else None

    def cut_down(self, call: Call, still_shows: Condition) -> Call:
        """The call with smaller and simpler tensors, as far as the pins allow and `still_shows` holds."""
        return simplified(call, lambda smaller: keeps_pins(call, smaller, self.pins) and still_shows(smaller))

    def shrunk(self, call: Call, still_shows: Condition) -> Call:
        """A small call of which `still_shows` holds, as it does of `call`. It may have simpler parameters, too."""
        # Hypothesis finds simple parameters. It may miss a rare fault, or end on a larger call than the known one.
        starts = filter(None, [self.find(still_shows, shrink=True), call])
        return min((self.cut_down(start, still_shows) for start in starts), key=size_of)

    def require_enough_calls(self, judged: int, skipped: int, max_skipped: float) -> None:
        """Refuse to pass a back end that skipped every call, or a greater share of them than `max_skipped`."""
        total, advice = judged + skipped, "pin the arguments that it supports"
        if not judged:
            raise BadValueError(f"the back end skipped every call of {self.operator}; {advice}")
        if skipped > max_skipped * total:
            counts = f"{skipped:,} of {total:,} calls of {self.operator}"
            raise BadValueError(
                f"the back end skipped {counts}, which is too many for a pass; {advice}, or raise max_skipped"
            )
