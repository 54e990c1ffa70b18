"""What a comparison says of each layer, and of the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..diagnosis.diagnose import Diagnosis
from ..diagnosis.joint import Finding, JointDiagnosis
from .gaps import plain_number, unequal
from .graph import Layer

_SHOWN_MISMATCHES = 5


@dataclass(frozen=True, eq=False, repr=False)
class MovementCheck:
    """Takes a diagnosis's place for a layer that moves data. That must be exact, and has no arithmetic to blame."""

    kind: str
    actual: Array  # several outputs are flattened and joined
    expected: Array

    @property
    def count(self) -> int:
        return int(np.count_nonzero(unequal(self.actual, self.expected)))

    @property
    def matches(self) -> bool:
        return self.count == 0

    passes = matches

    @property
    def causes(self) -> list[str]:
        return []

    @property
    def summary(self) -> str:
        in_another_order = not unequal(np.sort(self.actual, None), np.sort(self.expected, None)).any()
        return "the right values in another order" if in_another_order else "other values"

    def as_dict(self) -> dict[str, object]:
        return {"matches": self.matches, "size": self.actual.size, "count": self.count, "causes": self.causes}

    def __str__(self) -> str:
        if self.matches:
            return f"{self.kind}: all {self.actual.size:,} elements match."
        lines = [f"{self.kind}: {self.count:,} of {self.actual.size:,} elements differ: {self.summary}."]
        for flat in np.flatnonzero(unequal(self.actual, self.expected))[:_SHOWN_MISMATCHES]:
            at = tuple(map(int, np.unravel_index(flat, self.actual.shape)))
            lines.append(f"  {at}: got {self.actual[at]!s}, expected {self.expected[at]!s}")
        return "\n".join(lines)

    __repr__ = __str__


class Verdict(NamedTuple):
    layer: Layer
    diagnosis: Diagnosis | MovementCheck | None  # of this layer alone, on the user's own input to it
    size: int  # elements in the dump
    largest: float = 0  # the largest gap on that input
    drift: int = 0  # elements that differ from the reference's run of the whole model
    undumped: Sequence[int] = ()  # layers before this one that had no dump, and may hold the fault instead
    obstacle: str = ""  # why there is no diagnosis

    @property
    def judged(self) -> bool:
        return self.diagnosis is not None

    @property
    def wrong(self) -> bool:
        return self.diagnosis is not None and not self.diagnosis.passes

    @property
    def severity(self) -> tuple[float, float]:
        """The largest gap as a share of the range of values, and then the share of elements that differ."""
        if self.diagnosis is None or self.diagnosis.expected is None:
            return 0, 0
        expected = self.diagnosis.expected
        if self.layer.output.quant:
            span = 2.0 ** (8 * expected.itemsize)
        else:
            span = 2 * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        return self.largest / (span or 1), self.diagnosis.count / self.size

    @property
    def summary(self) -> str:
        diagnosis = self.diagnosis
        if diagnosis is None:
            return f"not judged: {self.obstacle}"
        if diagnosis.matches and self.largest:
            return "within the tolerance"
        if diagnosis.matches:
            return "right; the difference is inherited" if self.drift else "right"
        if diagnosis.passes:
            return diagnosis.summary
        doubt = f" (or layer {', '.join(map(str, self.undumped))}, not dumped)" if self.undumped else ""
        return f"WRONG in {diagnosis.count:,}: {diagnosis.summary}{doubt}"

    def as_dict(self) -> dict[str, object]:
        found = self.diagnosis.as_dict() if self.diagnosis else {"matches": None, "obstacle": self.obstacle}
        layer = {"layer": self.layer.index, "kind": self.layer.kind, "judged": self.judged, "wrong": self.wrong}
        return {**found, **layer, "largest": plain_number(self.largest), "drift": self.drift, "undumped": self.undumped}


@dataclass(frozen=True, repr=False)
class Comparison:
    verdicts: list[Verdict]  # one for each dump
    joint: JointDiagnosis | None  # of all the judged layers that compute, together

    @property
    def passes(self) -> bool:
        return self.first_wrong is None

    @property
    def first_wrong(self) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.wrong), None)

    @property
    def worst_wrong(self) -> Verdict | None:
        return max((v for v in self.verdicts if v.wrong), key=lambda verdict: verdict.severity, default=None)

    @property
    def not_judged(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.judged]

    @property
    def causes(self) -> list[str]:
        return self.joint.causes if self.joint else []

    @property
    def targets(self) -> list[str]:
        """Every target that gives exactly the dumps of all the judged layers."""
        moved_wrongly = any(v.wrong and isinstance(v.diagnosis, MovementCheck) for v in self.verdicts)
        return list(self.joint.targets) if self.joint and not moved_wrongly else []

    def as_dict(self) -> dict[str, object]:
        first, worst = (verdict.layer.index if verdict else None for verdict in (self.first_wrong, self.worst_wrong))
        return {
            "passes": self.passes,
            "first_wrong": first,
            "worst_wrong": worst,
            "not_judged": [verdict.layer.index for verdict in self.not_judged],
            "causes": self.causes,
            "targets": self.targets,
            "layers": [verdict.as_dict() for verdict in self.verdicts],
        }

    def __str__(self) -> str:
        return "\n".join([*self._table(), *self._conclusion()])

    __repr__ = __str__

    def _table(self) -> list[str]:
        width = max(18, *(len(verdict.layer.kind) for verdict in self.verdicts))
        lines = [f"layer  {'operator':{width}} {'differ':>9} {'of':>9} {'largest gap':>12}  on your own input to it"]
        for v in self.verdicts:
            drift, gap = (f"{v.drift:,}", f"{v.largest:.6g}") if v.judged else ("", "")
            size = f"{v.size:,}" if v.judged else ""
            lines.append(f"{v.layer.index:5}  {v.layer.kind:{width}} {drift:>9} {size:>9} {gap:>12}  {v.summary}")
        return lines

    def _conclusion(self) -> list[str]:
        first, worst = self.first_wrong, self.worst_wrong
        skipped = ", ".join(str(verdict.layer.index) for verdict in self.not_judged)
        lines = [f"Not judged: layer {skipped}."] if skipped else []
        if first is None or worst is None:
            judged = [v.diagnosis for v in self.verdicts if v.diagnosis]
            outcome = "match" if all(d.matches for d in judged) else "match, or differ only by accepted causes"
            if any(v.largest and v.diagnosis and v.diagnosis.matches for v in self.verdicts):
                outcome += ", some only within the tolerance"
            return [f"All {len(judged)} {'judged' if skipped else 'dumped'} layers {outcome}.", *lines]
        lines += ["", f"First divergence: layer {first.layer.index} ({first.layer.kind})."]
        if worst is not first:
            lines.append(f"Worst: layer {worst.layer.index} ({worst.layer.kind}).")
        lines.append(str(worst.diagnosis))
        if self.joint and len(self.joint.failing) > 1:
            lines += ["", "Causes that fit all the layers of an operator:", *map(_finding_line, self.joint.findings)]
        if targets := self.targets:
            lines += ["", f"Every judged layer is exactly that of {' and of '.join(targets)}."]
        return lines


def _finding_line(finding: Finding) -> str:
    causes = ", ".join(fit.name for fit in finding.fits) or "none"
    return f"  {finding.operator}, wrong in {finding.failing} of {finding.cases}: {causes}"
