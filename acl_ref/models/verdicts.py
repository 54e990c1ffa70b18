"""What a comparison says of each layer, and of the model."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..cases.coverage import Coverage, coverage_of
from ..diagnosis.diagnose import Diagnosis
from ..diagnosis.joint import Finding, JointDiagnosis
from ..diagnosis.wording import fit_names, target_names
from ..files.names import printable
from .compare_targets import STATE_NOT_COVERED
from .element_check import ElementCheck
from .gaps import plain_number
from .graph import Layer
from .other_tensors import is_copy

_MOST_SUSPECTS = 8  # how many of the undumped layers before a wrong one its line names
_INT8_FOLDING = (
    "If these dumps are from ONNX Runtime itself, set session.qdqisint8allowed to 1. Without that, it leaves some int8"
    " layers in float on x86."
)


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """What was found for one dumped layer. It is true if it `passes`.

    Over many frames, it describes the first frame in which the layer is wrong, or else the one with the largest gap.

    Attributes:
        layer: The layer.
        diagnosis: The dump compared with what this layer alone gives for the user's own input to it. None if the layer
            was not judged. For a layer that is not one operator's call it has no causes.
        largest: The largest gap in that comparison, in quantization steps; for a float layer, as a difference.
        drift: How many elements differ from the target's run of the whole model.
        undumped: The layers just before this one that had no dump, and so may hold the fault instead.
        obstacle: Why the layer was not judged.
        cannot_run: Whether the obstacle is that the target cannot run this layer or one before it.
        frame: The frame that all this describes, or None if there is only one input.
        tolerance: The tolerance that the user gave, in steps.
    """

    layer: Layer
    diagnosis: Diagnosis | ElementCheck | None = None
    largest: float = 0
    drift: int = 0
    undumped: Sequence[int] = ()
    obstacle: str = ""
    cannot_run: bool = False
    frame: int | None = None
    tolerance: float | None = None

    @property
    def judged(self) -> bool:
        """Whether the layer's dump could be compared with the target's output."""
        return self.diagnosis is not None

    @property
    def passes(self) -> bool:
        """Whether the layer was judged, and is right, within the tolerance or off by an accepted cause."""
        return self.diagnosis is not None and self.diagnosis.passes

    def __bool__(self) -> bool:
        return self.passes

    @property
    def wrong(self) -> bool:
        """Whether the layer was judged and does not pass."""
        return self.judged and not self.passes

    @property
    def size(self) -> int:
        """How many elements were judged."""
        return 0 if self.diagnosis is None else self.diagnosis.actual.size

    @property
    def severity(self) -> tuple[float, float]:
        """A sort key: the largest gap as a share of the range of values, then the share of elements that differ."""
        if self.diagnosis is None or self.diagnosis.expected is None:
            return 0, 0
        expected, counted_in = self.diagnosis.expected, self.layer.output
        if self.layer.operator == "dequantize" and self.layer.inputs:
            counted_in = self.layer.inputs[0]
        if counted_in.quant:
            span = 2.0 ** (8 * counted_in.dtype.itemsize)
        else:
            span = 2 * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        return self.largest / (span or 1), self.diagnosis.count / (self.size or 1)

    @property
    def turn(self) -> tuple[int, bool, int]:
        """A sort key for the order in which layers run. A dumped input or constant counts as before every layer."""
        return self.frame or 0, not is_copy(self.layer), self.layer.index

    @property
    def place(self) -> str:
        """The layer, and the frame if there are several, as a report names them."""
        frame = "" if self.frame is None else f"frame {self.frame}, "
        return frame + self.name

    @property
    def name(self) -> str:
        """What a report calls the layer, or the input or constant that was dumped."""
        layer = self.layer
        name = f"the {layer.kind} {layer.output.name}" if is_copy(layer) else f"layer {layer.index} ({layer.kind})"
        return printable(name)

    @property
    def allowance(self) -> str | None:
        """What lets the layer match although it has a gap, or None if that is not so."""
        if self.diagnosis is None or not (self.diagnosis.matches and self.largest):
            return None
        return "the tolerance" if self.tolerance else "the bound for float arithmetic"

    @property
    def summary(self) -> str:
        """The verdict in a few words."""
        diagnosis = self.diagnosis
        if diagnosis is None:
            return f"not judged: {self.obstacle}"
        if self.allowance:
            return f"within {self.allowance}"
        if diagnosis.matches:
            return "right; the difference is inherited" if self.drift else "right"
        if diagnosis.passes:
            return diagnosis.summary
        when = "" if self.frame is None else f", first in frame {self.frame}"
        earlier = "..., " * (len(self.undumped) > _MOST_SUSPECTS)
        doubt = f" (or layer {earlier}{_listed(self.undumped[-_MOST_SUSPECTS:])}, not dumped)" if self.undumped else ""
        return f"WRONG in {diagnosis.count:,}{when}: {diagnosis.summary}{doubt}"

    def as_dict(self) -> dict[str, object]:
        """The verdict as plain values, for JSON."""
        found = {"matches": None, "obstacle": self.obstacle} if self.diagnosis is None else self.diagnosis.as_dict()
        return {
            **found,
            "layer": self.layer.index,
            "kind": self.layer.kind,
            "frame": self.frame,
            "judged": self.judged,
            "passes": self.passes,
            "wrong": self.wrong,
            "largest": plain_number(self.largest),
            "drift": self.drift,
            "undumped": self.undumped,
        }

    def __repr__(self) -> str:
        return f"<Verdict on {self.place}: {self.summary}>"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What was found for all of a model's dumps. It is true if it `passes`, and prints as the full report.

    Attributes:
        verdicts: One for each layer that has a dump, in the model's order; then one for each dump of an input or a
            constant that does not pass.
        right_copies: The names of the inputs and constants whose dumps are right.
        joint: The diagnosis of all the judged layers that are an operator's call, taken together.
        target: The target that the layers were judged by.
        layer_count: How many of the model's layers have an output, whether or not it was dumped.
        frames: In how many frames some layer was judged, or None for one input.
        unrecognised: The names of the dumps that belong to no layer.
        allow_unjudged: Whether layers that the target cannot run are waived.
        broken_calibration: A sentence for each scale in the model that no real data could have given.
        has_state: Whether the model carries state from one frame to the next.
    """

    verdicts: list[Verdict]
    right_copies: list[str]
    joint: JointDiagnosis | None
    target: str
    layer_count: int
    frames: int | None
    unrecognised: list[str]
    allow_unjudged: bool
    broken_calibration: list[str]
    has_state: bool

    @property
    def passes(self) -> bool:
        """Whether every dump was judged and passes, apart from waived ones. At least one must have been judged."""
        all_pass = all(verdict.passes or self.waives(verdict) for verdict in self.verdicts)
        return all_pass and self.judged_count > 0 and not self.unrecognised

    def __bool__(self) -> bool:
        return self.passes

    def waives(self, verdict: Verdict) -> bool:
        """Whether the layer was not judged, and `allow_unjudged` excuses that."""
        return self.allow_unjudged and verdict.cannot_run

    @property
    def judged_count(self) -> int:
        """How many of the model's layers were judged."""
        return sum(verdict.judged and not is_copy(verdict.layer) for verdict in self.verdicts)

    @property
    def first_wrong(self) -> Verdict | None:
        """The first wrong layer of the first frame that has one. Test it with `is None`: a wrong verdict is false."""
        return min(self._wrong, key=lambda verdict: verdict.turn, default=None)

    @property
    def worst_wrong(self) -> Verdict | None:
        """The wrong layer whose gap is the largest share of its range."""
        return max(self._wrong, key=lambda verdict: verdict.severity, default=None)

    @property
    def _wrong(self) -> list[Verdict]:
        """The verdicts of the layers that were judged and do not pass."""
        return [verdict for verdict in self.verdicts if verdict.wrong]

    @property
    def not_judged(self) -> list[Verdict]:
        """The verdicts of the dumped layers that could not be judged."""
        return [verdict for verdict in self.verdicts if not verdict.judged]

    @property
    def causes(self) -> list[str]:
        """The causes that fit all the layers of an operator, best first."""
        return [] if self.joint is None else self.joint.causes

    @property
    def targets(self) -> list[str]:
        """Every target that gives exactly the dumps of all the judged layers. It is not worked out for many frames."""
        checks = (verdict for verdict in self.verdicts if isinstance(verdict.diagnosis, ElementCheck))
        if self.joint is None or (self.frames or 1) > 1 or any(verdict.wrong or verdict.largest for verdict in checks):
            return []
        return list(self.joint.targets)

    @cached_property
    def coverage(self) -> Coverage:
        """The kinds of edge, such as ties and saturation, that the judged layers reached."""
        return coverage_of([] if self.joint is None else (diagnosis.call for diagnosis in self.joint.diagnoses))

    def as_dict(self) -> dict[str, object]:
        """The report as plain values, which is what `--json` prints."""
        first, worst = self.first_wrong, self.worst_wrong
        return {
            "passes": self.passes,
            "target": self.target,
            "layer_count": self.layer_count,
            "judged": self.judged_count,
            "frames": self.frames,
            "first_wrong": None if first is None else first.layer.index,
            "first_wrong_frame": None if first is None else first.frame,
            "worst_wrong": None if worst is None else worst.layer.index,
            "not_judged": [verdict.layer.index for verdict in self.not_judged],
            "unrecognised": self.unrecognised,
            "right_copies": self.right_copies,
            "causes": self.causes,
            "targets": self.targets,
            "coverage": self.coverage.as_dict(),
            "broken_calibration": self.broken_calibration,
            "layers": [verdict.as_dict() for verdict in self.verdicts],
        }

    def __str__(self) -> str:
        coverage = [] if self.joint is None else [str(self.coverage)]
        if self.has_state and (self.frames or 1) == 1:
            coverage.append(STATE_NOT_COVERED)
        remarks = [*self.broken_calibration, *coverage, *self.omission_lines()]
        if self.right_copies:
            remarks.insert(0, f"Dumps of the model's inputs and constants that are right: {len(self.right_copies):,}.")
        return "\n".join([*self._table(), *self._divergence_lines(), *remarks, self.summary])

    __repr__ = __str__

    @property
    def summary(self) -> str:
        """The report's last line: how many of the layers were judged, and what came of it."""
        judged = [verdict.diagnosis for verdict in self.verdicts if verdict.diagnosis is not None]
        frames = "" if self.frames is None else f" over {self.frames:,} frame{'s' * (self.frames != 1)}"
        count = f"{self.judged_count} of {self.layer_count} layers were judged{frames}"
        if copies := [verdict.name for verdict in self._wrong if is_copy(verdict.layer)]:
            return f"Not a pass: {count}, and the dump of {copies[0]} is not what the model was given."
        if wrong := len(self._wrong):
            return f"{count}, and {wrong} {'is' if wrong == 1 else 'are'} wrong."
        if not self.passes:
            left = len(self.not_judged) + len(self.unrecognised)
            others = f", and {left} {'dump was' if left == 1 else 'dumps were'} not" if left else ""
            return f"Not a pass: {count}{others}."
        outcome = "match" if all(found.matches for found in judged) else "match, or differ only by accepted causes"
        if allowance := next((verdict.allowance for verdict in self.verdicts if verdict.allowance), None):
            outcome += f", some only within {allowance}"
        return f"{count}, and {'all' if len(judged) == self.layer_count else 'those'} {outcome}."

    def _table(self) -> list[str]:
        """The report's table, with a line for each dumped layer."""
        kinds = [printable(verdict.layer.kind) for verdict in self.verdicts]
        width = max([18, *map(len, kinds)])
        columns = f"{'operator':{width}} {'differ':>9} {'of':>9} {'largest gap':>12}"
        lines = [f"layer  {columns}  on your own input to it, by {self.target}"]
        for verdict, kind in zip(self.verdicts, kinds, strict=True):
            numbers = f"{verdict.drift:9,} {verdict.size:9,} {verdict.largest:12.6g}"
            found = f"{numbers}  {verdict.summary}" if verdict.judged else f"{'':{len(numbers)}}  not judged"
            lines.append(f"{verdict.layer.index:5}  {kind:{width}} {found}")
        return lines if self.verdicts else []

    def _divergence_lines(self) -> list[str]:
        """The part of the report that names the first wrong layer, and diagnoses the worst."""
        first, worst = self.first_wrong, self.worst_wrong
        if first is None or worst is None:
            return []
        lines = ["", f"First divergence: {first.place}."]
        if worst is not first:
            lines.append(f"Worst: {worst.place}.")
        lines.append(str(worst.diagnosis))
        if self.joint is not None and len(self.joint.failing) > 1:
            lines += ["", "Causes that fit all the layers of an operator:"]
            lines += [line for finding in self.joint.findings for line in _finding_lines(finding)]
        if self.target == "onnxruntime" and first.largest == 1 and _is_folded_int8_layer(first.layer):
            lines += ["", _INT8_FOLDING]
        if targets := self.targets:
            lines += ["", f"Every judged layer is exactly that of {target_names(targets)}."]
        return [*lines, ""]

    def omission_lines(self) -> list[str]:
        """The part of the report that names each dump that was not judged, and says why."""
        layers = defaultdict[str, list[int]](list)
        for verdict in self.not_judged:
            layers[verdict.obstacle].append(verdict.layer.index)
        lines = [f"Not judged: layer {_listed(indices)}: {obstacle}" for obstacle, indices in layers.items()]
        if not self.allow_unjudged and any(verdict.cannot_run for verdict in self.verdicts):
            lines.append("Another target may run those layers. --allow-unjudged (allow_unjudged=True) waives them.")
        if self.unrecognised:
            lines.append("Not recognised as a layer's dump, such as 03.npy, layer_3.bin or a tensor's name:")
            lines.append(textwrap.indent("\n".join(self.unrecognised), "  "))
            if self.target.startswith("onnxruntime"):
                lines.append("A tensor inside a folded QDQ group is recognised only if no dump is named by its index.")
        return lines


def _is_folded_int8_layer(layer: Layer) -> bool:
    """Whether an ONNX layer has integer arithmetic on int8, which the runtime may instead do in floats."""
    return layer.kind.startswith(("QLinear", "QGemm")) and layer.output.dtype == np.int8


def _listed(indices: Sequence[int]) -> str:
    """Layer indices as text, such as "1, 3"."""
    return ", ".join(map(str, indices))


def _finding_lines(finding: Finding) -> list[str]:
    """The causes that fit all the layers of one operator or, if there are none, what its wrong layers share."""
    title = f"  {finding.operator}, wrong in {finding.failing} of {finding.cases}: {fit_names(finding.fits) or 'none'}"
    return [title, *(f"    {line}" for shared in finding.shared for line in shared.lines())]
