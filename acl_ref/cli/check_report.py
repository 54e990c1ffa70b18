"""What `acl-ref check` says of each case in a folder, and of them all: as text, as JSON and for JUnit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..cases.coverage import Coverage, coverage_of
from ..diagnosis.diagnose import Diagnosis
from ..diagnosis.joint import JointDiagnosis
from ..files.names import printable
from ..models.element_check import ElementCheck
from .junit import Entry


class CaseResult(NamedTuple):
    """One case's name, with its diagnosis or else the reason why it could not be judged."""

    name: str
    diagnosis: Diagnosis | ElementCheck | None
    error: str = ""  # why there is no diagnosis

    @property
    def passes(self) -> bool:
        """Whether the case was judged, and matches or is accepted."""
        return self.diagnosis is not None and self.diagnosis.passes

    @property
    def problem(self) -> str:
        """In one line, why the case does not pass."""
        found = self.diagnosis
        if found is None:
            return f"not judged: {self.error}"
        return f"{found.count:,} of {found.actual.size:,} differ: {found.summary}"

    def as_dict(self) -> dict[str, object]:
        """The result as plain values, for JSON."""
        if self.diagnosis is None:
            return {"case": self.name, "judged": False, "matches": None, "passes": False, "error": self.error}
        return {"case": self.name, "judged": True} | self.diagnosis.as_dict()

    def junit_entry(self) -> Entry:
        """The case as a test in a JUnit report."""
        if self.diagnosis is None:
            return Entry(self.name, "error", self.error)
        if self.passes:
            return Entry(self.name, "passed")
        return Entry(self.name, "failure", self.problem, differences(self.diagnosis))


def differences(found: Diagnosis | ElementCheck) -> str:
    """How one case differs. The search for what to run next is left out, since it is too slow for every case."""
    return "\n".join(found.difference_lines()) if isinstance(found, Diagnosis) else str(found)


@dataclass(frozen=True)
class FolderVerdict:
    """The results for a folder of cases, and the outputs that belong to none of them."""

    results: list[CaseResult]
    joint: JointDiagnosis | None  # of the cases that have a Diagnosis
    unrecognised: list[str]  # the outputs that belong to no case
    notes: list[str]  # on the lines of text that reading skipped

    @property
    def passes(self) -> bool:
        """Whether every case passes, and every output belongs to a case."""
        return all(result.passes for result in self.results) and not self.unrecognised

    @property
    def failing(self) -> list[int]:
        """The indices of the cases that were judged and do not pass."""
        return [i for i, result in enumerate(self.results) if result.diagnosis is not None and not result.passes]

    @property
    def not_judged(self) -> list[CaseResult]:
        """The results of the cases that could not be judged."""
        return [result for result in self.results if result.diagnosis is None]

    @cached_property
    def coverage(self) -> Coverage:
        """The kinds of edge, such as ties and saturation, that the judged cases reached."""
        return coverage_of(result.diagnosis.call for result in self.results if isinstance(result.diagnosis, Diagnosis))

    @property
    def _is_all_diagnosed(self) -> bool:
        """Whether the joint diagnosis speaks for everything that the user supplied."""
        return self.joint is not None and len(self.joint.diagnoses) == len(self.results) and not self.unrecognised

    def lines(self) -> Iterator[str]:
        """The report."""
        yield from self.notes
        yield from (f"{printable(result.name)}: {result.problem}" for result in self.results if not result.passes)
        yield from (f"{printable(file)}: not judged: no case has this name" for file in self.unrecognised)
        yield from self._clearest_failure()
        if self.coverage.calls:
            yield str(self.coverage)
        if self._is_all_diagnosed:
            yield str(self.joint)
            return
        if self.joint is not None and not self.joint.passes:
            yield f"Among the cases that a cause can be sought for: {self.joint}"
        yield self._summary()

    def _clearest_failure(self) -> list[str]:
        """The report's lines on the one failing case that best shows the fault. Empty if no case fails."""
        if self.joint is not None and not self.joint.passes:
            clearest = self.joint.clearest
            name = next(result.name for result in self.results if result.diagnosis is clearest)
            details = "\n".join([*clearest.difference_lines(), *clearest.further_lines()])
        elif self.failing:
            name, details = self.results[self.failing[0]].name, str(self.results[self.failing[0]].diagnosis)
        else:
            return []
        return ["", f"{printable(name)}, {details}", ""]

    def _summary(self) -> str:
        """The report's last line: how many of the cases were judged, and what came of it."""
        total, judged = len(self.results), len(self.results) - len(self.not_judged)
        if self.passes:
            return f"All {total:,} cases {'match' if self.joint is None or self.joint.matches else 'pass'}."
        counts = f"{judged - len(self.failing):,} pass and {len(self.failing):,} differ"
        strays = f" Outputs that belong to no case: {len(self.unrecognised):,}." if self.unrecognised else ""
        return f"Not a pass: {judged:,} of {total:,} cases were judged; {counts}.{strays}"

    def as_dict(self) -> dict[str, object]:
        """The report as plain values, which is what `--json` prints."""
        judged = [result.diagnosis for result in self.results if result.diagnosis is not None]
        joint = {"targets": [], "suspects": []} if self.joint is None else self.joint.as_dict()
        causes = [] if self.joint is None else self.joint.causes
        if not all(found.matches for found in judged if isinstance(found, ElementCheck)):
            joint["targets"] = []
        return {
            **joint,
            "matches": self.passes and all(found.matches for found in judged),
            "passes": self.passes,
            "case_count": len(self.results),
            "judged": len(judged),
            "failing": self.failing,
            "not_judged": [result.name for result in self.not_judged],
            "unrecognised": self.unrecognised,
            "causes": {cause: sum(cause in found.causes for found in judged) for cause in causes},
            "coverage": self.coverage.as_dict(),
            "skipped": self.notes,
            "cases": [result.as_dict() for result in self.results],
        }

    def junit_entries(self) -> Iterator[Entry]:
        """A JUnit test for each case, and an error for each output that belongs to none."""
        yield from (result.junit_entry() for result in self.results)
        yield from (Entry(file, "error", "no case has this name") for file in self.unrecognised)
