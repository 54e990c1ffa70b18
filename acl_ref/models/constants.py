"""Tensors that follow from constants and shapes alone. Later layers can take them as weights, axes or shapes."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..checks import Array
from ..errors import AclRefError
from ..targets import TARGETS
from .gaps import unequal
from .graph import Layer, Movement, Unknown, read_only
from .inference import as_on_target
from .program import Program

_SMALL_CONSTANT = 4096  # elements


class Constants:
    """Collects the constant tensors of a model while it is read.

    `values` has them by tensor number, as the `reference` target computes them. Another target may round differently.
    """

    def __init__(self, stored: Mapping[int, Array], reference: str) -> None:
        self.values, self._reference = dict(stored), reference
        self._differing_targets: dict[int, set[str]] = {}  # the targets that give a tensor other values, or none

    def on_every_target(self) -> dict[int, Array]:
        """The constants that every target agrees on."""
        return {number: value for number, value in self.values.items() if not self.differing_targets([number])}

    def differing_targets(self, numbers: Iterable[int]) -> set[str]:
        """The targets that compute any of these tensors differently from the reference, or not at all."""
        return {target for number in numbers for target in self._differing_targets.get(number, ())}

    def add_outputs(self, layer: Layer) -> None:
        """Compute the layer's outputs and record them as constants, if its inputs are constant."""
        for info in layer.outputs:
            self.values.pop(info.number, None)
        if (inputs := self._inputs(layer)) is None or not (outputs := _outputs(layer, inputs, self._reference)):
            return
        differing_targets = self.differing_targets(inputs) | layer.refused_on.keys()
        if layer.depends_on_target:
            differing_targets |= {name for name in TARGETS if not _same(_outputs(layer, inputs, name), outputs)}
        self.values |= outputs
        self._differing_targets |= dict.fromkeys(outputs, differing_targets)

    def _inputs(self, layer: Layer) -> dict[int, Array] | None:
        """The values of the layer's inputs, or None if the layer must wait until the model runs."""
        if isinstance(layer.work, Unknown) or layer.state_outputs or not layer.inputs:
            return None
        if sum(info.size for info in layer.outputs) > _SMALL_CONSTANT + max(info.size for info in layer.inputs):
            return None  # loading must not cost more memory than the file warrants
        if isinstance(layer.work, Movement) and not layer.work.reads_values:
            return {info.number: info.placeholder() for info in layer.inputs}
        if any(info.number not in self.values for info in layer.inputs):
            return None
        return {info.number: self.values[info.number] for info in layer.inputs}


def _outputs(layer: Layer, inputs: Mapping[int, Array], target: str) -> dict[int, Array]:
    """Run the layer on a target. The result is empty if the target refuses the layer or these inputs."""
    program = Program([as_on_target(layer, target)], layer.outputs, inputs, target)
    if program.refusals:
        return {}
    known = dict(program.constants)
    try:
        program.run_layer(layer, known)
    except AclRefError:  # such as a division by zero, which running the model will report
        return {}
    return {info.number: read_only(known[info.number][0, ...]) for info in layer.outputs}


def _same(first: Mapping[int, Array], second: Mapping[int, Array]) -> bool:
    """Whether both hold the same tensors with the same values."""
    return first.keys() == second.keys() and not any(np.any(unequal(first[n], second[n])) for n in first)
