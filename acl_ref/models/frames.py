"""Running a graph that has state over consecutive frames.

Only the layers on a feedback loop, from a variable's old value to its new one, have to wait for the frame before. Every
other layer runs on all the frames at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..checks import Array
from .graph import Layer, Movement, Stack, Stacks, TensorInfo, Variable
from .program import Program


class _Section(NamedTuple):
    """Layers that run together: one feedback loop, or a stretch of layers that are on none."""

    program: Program
    variables: list[Variable]  # those that the loop carries from frame to frame
    taken: set[int]  # the tensors that it needs from the model's inputs and from earlier sections
    given: set[int]  # the tensors that it computes, and that later sections or the caller need
    still_needed: set[int]  # all the tensors that are needed after it


class FrameRunner:
    """Runs layers on many frames, and carries their variables from each frame to the next."""

    def __init__(
        self,
        layers: Sequence[Layer],
        outputs: Sequence[TensorInfo],
        state: Sequence[Variable],
        constants: Mapping[int, Array],
        target: str,
    ) -> None:
        needed = _numbers(outputs)
        self._constant_outputs = {number: constants[number][np.newaxis] for number in needed & constants.keys()}
        self._sections: list[_Section] = []
        needed -= constants.keys()
        for members in reversed(_sections(layers, state)):
            read = _numbers(info for layer in members for info in layer.inputs) - constants.keys()
            written = {info.number: info for layer in members for info in layer.results}
            variables = [variable for variable in state if variable.end.number in written]
            given = needed & written.keys()
            if not (variables or given):
                continue
            results = [written[number] for number in sorted(given | _numbers(variable.end for variable in variables))]
            taken = read - written.keys() - _numbers(variable.start for variable in variables)
            program = Program(members, results, constants, target)
            self._sections.insert(0, _Section(program, variables, taken, given, needed))
            needed = (needed - given) | taken

    def run(self, inputs: Stacks, state: Stacks, frames: int, streams: int = 1) -> tuple[Stacks, Stacks]:
        """Return the outputs of all the frames, and the state after the last one.

        `streams` independent streams run side by side. A stack of inputs or outputs holds the first frame of each, then
        the second frame of each, and so on. `state` has their values by the number of each variable's `start`.
        """
        known, state = inputs | state, dict(state)
        for section in self._sections:
            taken = {number: known[number] for number in section.taken}
            if section.variables:
                known |= _frame_by_frame(section, taken, state, frames, streams)
            else:
                known |= section.program.run(taken)
            known = {number: known[number] for number in section.still_needed}
        return known | self._constant_outputs, state


def _frame_by_frame(loop: _Section, taken: Stacks, state: Stacks, frames: int, streams: int) -> Stacks:
    """Run a feedback loop, and return the stacks that it gives. `state` is updated in place."""
    taken = {number: _with_length(stack, frames * streams) for number, stack in taken.items()}
    first_layer, *others = loop.program.layers
    if not others and streams == 1 and isinstance(first_layer.work, Movement) and first_layer.work.over_frames:
        stacks = first_layer.work.over_frames(*[(taken | state)[info.number] for info in first_layer.inputs])
        results = {info.number: stack for info, stack in zip(first_layer.results, stacks, strict=True)}
        state |= {variable.start.number: results[variable.end.number] for variable in loop.variables}
        return results
    ends = {variable.start.number: variable.end.number for variable in loop.variables}
    own_state = {start: _with_length(state[start], streams) for start in ends}
    results = loop.program.run_frames(taken, own_state, ends, frames)
    state |= {start: results[end][-streams:].copy() for start, end in ends.items()}
    return {number: results[number] for number in loop.given}


def _with_length(stack: Stack, count: int) -> Stack:
    """Return a stack of `count` values. A stack of one is repeated, without a copy."""
    return stack if len(stack) == count else np.broadcast_to(stack, (count, *stack.shape[1:]))


def _numbers(tensors: Iterable[TensorInfo]) -> set[int]:
    """The tensors' numbers."""
    return {info.number for info in tensors}


def _sections(layers: Sequence[Layer], state: Sequence[Variable]) -> list[list[Layer]]:
    """Sort the layers into feedback loops, and the stretches between them."""
    ends = _numbers(variable.end for variable in state)

    def is_loop(group: list[Layer]) -> bool:
        return any(info.number in ends for layer in group for info in layer.results)

    sections: list[list[Layer]] = []
    for are_loops, neighbours in groupby(_interdependent_groups(layers, state), is_loop):
        groups = list(neighbours)
        sections += groups if are_loops else [[layer for group in groups for layer in group]]
    return sections


def _interdependent_groups(layers: Sequence[Layer], state: Sequence[Variable]) -> list[list[Layer]]:
    """Group the layers that wait for each other, and sort the groups so that each needs only earlier ones."""
    writers = {info.number: layer for layer in layers for info in layer.results}
    waits_for = {layer: {writers[n] for n in _numbers(layer.inputs) & writers.keys()} for layer in layers}
    for variable in state:
        if writer := writers.get(variable.end.number):
            for reader in (layer for layer in layers if variable.start.number in _numbers(layer.inputs)):
                waits_for[reader].add(writer)
                waits_for[writer].add(reader)  # so that a variable is read and written in one group

    # A layer's ancestors are itself and all that it waits for, directly or not: one bit for each layer.
    ancestors = {layer: 1 << position for position, layer in enumerate(layers)}
    before = None
    while ancestors != before:
        before = dict(ancestors)
        for layer in layers:
            for other in waits_for[layer]:
                ancestors[layer] |= ancestors[other]

    # Layers on one loop have the same ancestors, and a later group has more than any group that it needs.
    groups = defaultdict(list)
    for layer in layers:
        groups[ancestors[layer]].append(layer)
    return [groups[bits] for bits in sorted(groups, key=int.bit_count)]
