"""What changes in a model's results between two targets, over many inputs."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import bad_value
from ..targets import checked_target
from . import groups
from .gaps import largest_gap, plain_number, unequal
from .graph import Layer, Stack, TensorInfo
from .model import Model
from .program import Stacks


@dataclass
class OutputChange:
    """Totals for one of the model's outputs."""

    output: TensorInfo
    elements: int = 0  # that differ
    inputs: int = 0  # for which any does
    largest: float = 0  # gap
    top_class: int = 0  # inputs whose largest score is at another index

    @property
    def has_classes(self) -> bool:
        """Whether the output is one row of scores."""
        return 1 < self.output.size == max(self.output.shape)

    def add(self, first: Stack, second: Stack) -> None:
        first, second = (stack.reshape(len(stack), self.output.size) for stack in (first, second))
        differs = unequal(first, second)
        self.elements += int(np.count_nonzero(differs))
        self.inputs += int(np.count_nonzero(differs.any(axis=1)))
        self.largest = max(self.largest, largest_gap(first, second))
        if self.has_classes:
            self.top_class += int(np.count_nonzero(first.argmax(axis=1) != second.argmax(axis=1)))


class TargetComparison:
    """`add` takes the inputs, as `predict` does, in as many parts as is convenient."""

    def __init__(self, model: Model, targets: Sequence[str]) -> None:
        if isinstance(targets, str) or len(targets) != 2:
            raise bad_value("targets", targets, "two targets")
        self.targets = [checked_target(target) for target in targets]
        self.count = 0
        self.changes = [OutputChange(info) for info in model.outputs]
        self.partings = Counter[int]()  # for a layer's index, the inputs that first differ there
        self._model, self._programs = model, [model.whole_program(target) for target in self.targets]

    @property
    def matches(self) -> bool:
        return not any(change.elements for change in self.changes)

    @property
    def first_parting(self) -> Layer | None:
        """The first layer whose output differs for any input."""
        return self._model.layers[min(self.partings)] if self.partings else None

    def add(self, *inputs: object) -> list[list[Stack]]:
        """Run more inputs on both targets, and return each target's outputs."""
        model, lock = self._model, threading.Lock()
        stacks = model.stacks(inputs)
        count = len(stacks[0])
        results = [[np.empty((count, *info.shape), info.dtype) for info in model.outputs] for _ in self.targets]

        def run_group(group: slice) -> None:
            given = model.group_of(stacks, group)
            known = [program.constants | given for program in self._programs]
            partings = self._run_in_step(known, group.stop - group.start)
            for own_results, own_known in zip(results, known, strict=True):
                for info, result in zip(model.outputs, own_results, strict=True):
                    result[group] = own_known[info.number]
            with lock:
                self.partings += partings
                for change, first, second in zip(self.changes, *results, strict=True):
                    change.add(first[group], second[group])

        groups.for_each(run_group, count, self._programs[0].largest_tensor)
        self.count += count
        return results

    def _run_in_step(self, known: list[Stacks], count: int) -> Counter[int]:
        agreeing, partings = np.ones(count, bool), Counter[int]()
        runs = [program.advance(own) for program, own in zip(self._programs, known, strict=True)]
        for layer, _ in zip(*runs, strict=True):
            if self._model.layers[layer.index].depends_on_target and agreeing.any():
                differs = unequal(*[own[layer.output.number] for own in known])
                parted = agreeing & differs.any(axis=tuple(range(1, differs.ndim)))
                partings[layer.index] = int(np.count_nonzero(parted))
                agreeing &= ~parted
        return +partings  # without the zeros

    def as_dict(self) -> dict[str, object]:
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
            "first_parting": min(self.partings, default=None),
            "partings": [{"layer": index, "inputs": n} for index, n in sorted(self.partings.items())],
            "outputs": outputs,
        }

    def __str__(self) -> str:
        lines = [f"{' and '.join(self.targets)}, on {self.count:,} input{'s' * (self.count != 1)}:"]
        for position, change in enumerate(self.changes):
            quant = change.output.quant
            real = f" (real {change.largest * float(quant.scale):.4g})" if quant and change.largest else ""
            lines += [
                f"Output {position}, {change.output.name}:",
                f"  elements that differ  {_share(change.elements, self.count * change.output.size)}",
                f"  inputs affected       {_share(change.inputs, self.count)}",
                f"  largest gap           {change.largest:.6g}{real}",
            ]
            if change.has_classes:
                lines.append(f"  top class changes     {_share(change.top_class, self.count)}")
        if layer := self.first_parting:
            share = _share(self.partings[layer.index], self.count)
            return "\n".join([*lines, f"They part at layer {layer.index} ({layer.kind}), on {share} of the inputs."])
        return "\n".join([*lines, "Every layer's output is the same on both."])

    __repr__ = __str__


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({100 * part / (whole or 1):.3g}%)"


def compare_targets(model: Model, *inputs: object, targets: Sequence[str]) -> TargetComparison:
    """Run the inputs, stacked as for `predict`, on two targets, and count what changes."""
    comparison = TargetComparison(model, targets)
    comparison.add(*inputs)
    return comparison
