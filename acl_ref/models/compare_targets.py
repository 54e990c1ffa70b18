"""What changes in a model's results between two targets, over many inputs."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..choices import TargetName
from ..errors import bad_value
from ..files.names import printable
from ..targets import checked_target
from . import groups
from .gaps import largest_gap, plain_number, unequal
from .graph import Layer, Stack, Stacks, TensorInfo
from .model import Model

STATE_NOT_COVERED = "The model has state, which only --stream (stream=True) carries from one input to the next."


@dataclass
class OutputChange:
    """How one of the model's outputs differs between the two targets, in total over the inputs so far.

    Attributes:
        output: The tensor.
        elements: How many of its elements differ.
        inputs: For how many inputs any element differs.
        largest: The largest difference, in stored values.
        top_class: For how many inputs the largest score is at another index.
    """

    output: TensorInfo
    elements: int = 0
    inputs: int = 0
    largest: float = 0
    top_class: int = 0

    @property
    def has_classes(self) -> bool:
        """Whether the output is one row of scores."""
        return 1 < self.output.size == max(self.output.shape)

    def add(self, first: Stack, second: Stack) -> None:
        """Count the differences between the two targets' values of this output, for some more inputs."""
        first, second = (stack.reshape(len(stack), self.output.size) for stack in (first, second))
        differs = unequal(first, second)
        self.elements += int(np.count_nonzero(differs))
        self.inputs += int(np.count_nonzero(differs.any(axis=1)))
        self.largest = max(self.largest, largest_gap(first, second))
        if self.has_classes:
            self.top_class += int(np.count_nonzero(first.argmax(axis=1) != second.argmax(axis=1)))


class TargetComparison:
    """What differs between two targets' runs of a model. It is true if it `passes`, and prints as a report.

    Attributes:
        targets: The two targets.
        count: How many inputs have been run.
        changes: The totals for each of the model's outputs.
        partings: By layer index, for how many inputs that layer is the first to differ.
        first_frame: In a stream, the first frame in which any layer differs. Otherwise None.
    """

    def __init__(self, model: Model, targets: Sequence[TargetName], stream: bool = False) -> None:
        if isinstance(targets, str) or len(targets) != 2 or len(set(map(checked_target, targets))) != 2:
            raise bad_value("targets", targets, "two different targets")
        self.targets = [checked_target(target) for target in targets]
        self.count = 0
        self.changes = [OutputChange(info) for info in model.outputs]
        self.partings = Counter[int]()
        self.first_frame: int | None = None
        self._model, self._programs = model, [model.whole_program(target) for target in self.targets]
        self._states = [model.initial_state() for _ in self.targets] if checks.flag("stream", stream) else None
        self._layer_in_first_frame: int | None = None

    @property
    def matches(self) -> bool:
        """Whether some input was run, and every output is the same on both targets."""
        return self.count > 0 and not any(change.elements for change in self.changes)

    @property
    def passes(self) -> bool:
        """The same as `matches`, since no difference between two targets is accepted."""
        return self.matches

    def __bool__(self) -> bool:
        return self.passes

    @property
    def first_parting(self) -> Layer | None:
        """The first layer whose output differs for any input; in a stream, the first that does in `first_frame`."""
        index = min(self.partings, default=None) if self.first_frame is None else self._layer_in_first_frame
        return None if index is None else self._model.layers[index]

    def add(self, *inputs: object) -> list[list[Stack]]:
        """Run more inputs, given as for `Model.predict`, on both targets. Returns each target's outputs."""
        stacks = self._model.stacks(inputs)
        count = len(stacks[0])
        self._programs[0].require_room_for_outputs(count, copies=2)
        results = [self._model.empty_outputs(count) for _ in self.targets]
        lock = threading.Lock()

        def record(group: slice, known: list[Stacks], partings: Counter[int]) -> None:
            """Store both targets' outputs for a group of inputs, and add their differences to the totals."""
            for own_results, own_known in zip(results, known, strict=True):
                for info, result in zip(self._model.outputs, own_results, strict=True):
                    result[group] = own_known[info.number]
            with lock:
                self.partings += partings
                for change, first, second in zip(self.changes, *results, strict=True):
                    change.add(first[group], second[group])

        def run_group(group: slice) -> None:
            """Run a group of inputs on both targets side by side, a layer at a time."""
            given = self._model.group_of(stacks, group)
            known = [program.constants | given for program in self._programs]
            runs = [program.advance(own) for program, own in zip(self._programs, known, strict=True)]
            layers = (layer for layer, _ in zip(*runs, strict=True))
            record(group, known, self._partings_among(layers, known, group.stop - group.start))

        if self._states is None:
            groups.for_each(run_group, count, self._programs[0].largest_tensor)
        else:
            for position, frame in enumerate(zip(*stacks, strict=True)):
                record(slice(position, position + 1), *self._run_frame(self._states, frame, self.count + position))
        self.count += count
        return results

    def _run_frame(
        self, states: list[Stacks], frame: Sequence[object], number: int
    ) -> tuple[list[Stacks], Counter[int]]:
        """Run a stream's next frame on both targets. Returns each one's tensors, and the layer at which they part."""
        model = self._model
        known = [model.computed(program, frame, state=own) for program, own in zip(self._programs, states, strict=True)]
        self._states = list(map(model.state_after, known))
        partings = self._partings_among(model.layers, known, 1)
        if partings and self.first_frame is None:
            self.first_frame, self._layer_in_first_frame = number, min(partings)
        return known, partings

    def _partings_among(self, layers: Iterable[Layer], known: list[Stacks], count: int) -> Counter[int]:
        """Count, for each layer, the inputs that first differ there. A layer's outputs are `known` when it arrives."""
        agreeing, partings = np.ones(count, bool), Counter[int]()
        for layer in layers:
            # A variable can bring a difference from an earlier frame into a layer that only moves data.
            may_part = self._states is not None or self._model.layers[layer.index].depends_on_target
            for info in layer.outputs if may_part and agreeing.any() else ():
                differs = unequal(*[own[info.number] for own in known])
                parted = agreeing & differs.any(axis=tuple(range(1, differs.ndim)))
                partings[layer.index] += int(np.count_nonzero(parted))
                agreeing &= ~parted
        return +partings  # without the zeros

    def as_dict(self) -> dict[str, object]:
        """The report as plain values, which is what `--json` prints."""
        outputs = [
            {
                "name": change.output.name,
                "elements": self.count * change.output.size,
                "elements_differing": change.elements,
                "inputs_differing": change.inputs,
                "largest": plain_number(change.largest),
                "top_class_changes": change.top_class if change.has_classes else None,
            }
            for change in self.changes
        ]
        return {
            "targets": self.targets,
            "inputs": self.count,
            "matches": self.matches,
            "passes": self.passes,
            "first_parting": self.first_parting.index if self.first_parting else None,
            "first_frame": self.first_frame,
            "partings": [{"layer": index, "inputs": n} for index, n in sorted(self.partings.items())],
            "outputs": outputs,
            "broken_calibration": self._model.broken_calibration,
        }

    def __str__(self) -> str:
        inputs = f"{self.count:,} {'input' if self._states is None else 'frame'}{'s' * (self.count != 1)}"
        lines = [*self._model.broken_calibration, f"{' and '.join(self.targets)}, on {inputs}:"]
        for position, change in enumerate(self.changes):
            quant = change.output.quant
            real = f" (real {change.largest * float(np.max(quant.scale)):.4g})" if quant and change.largest else ""
            lines += [
                f"Output {position}, {printable(change.output.name)}:",
                f"  elements that differ  {_share(change.elements, self.count * change.output.size)}",
                f"  inputs affected       {_share(change.inputs, self.count)}",
                f"  largest gap           {change.largest:.6g}{real}",
            ]
            if change.has_classes:
                lines.append(f"  top class changes     {_share(change.top_class, self.count)}")
        if self._model.state and self._states is None:
            lines.append(STATE_NOT_COVERED)
        return "\n".join([*lines, self._parting_line()])

    def _parting_line(self) -> str:
        """The sentence that says where the two targets first differ."""
        if (layer := self.first_parting) is None:
            return "Every layer's output is the same on both."
        place = f"layer {layer.index} ({layer.kind})"
        if self.first_frame is not None:
            return f"They part in frame {self.first_frame}, at {place}."
        return f"They part at {place}, on {_share(self.partings[layer.index], self.count)} of the inputs."

    __repr__ = __str__


def _share(part: int, whole: int) -> str:
    """A count with its total and percentage, such as "3 of 200 (1.5%)"."""
    return f"{part:,} of {whole:,} ({100 * part / (whole or 1):.3g}%)"


def compare_targets(
    model: Model, *inputs: object, targets: Sequence[TargetName], stream: bool = False
) -> TargetComparison:
    """Run a model on two targets, and count what changes between them.

    Args:
        model: The model.
        *inputs: A batch of at least one value for each of the model's inputs, as for `Model.predict`.
        targets: Two different targets.
        stream: Whether the inputs are consecutive frames, between which the model's state carries on.

    Returns:
        The totals for each output, and the layer at which the targets part. It is true if all the outputs are equal.

    Raises:
        BadFileError: One of the targets cannot run some layer.
        BadValueError, BadTypeError: The inputs do not fit the model, or the targets are not valid.
    """
    stacks = model.stacks(inputs)
    if not len(stacks[0]):
        raise bad_value("the number of inputs", 0, "at least 1")
    comparison = TargetComparison(model.for_inputs([stack[0] for stack in stacks], None), targets, stream)
    comparison.add(*inputs)
    return comparison
