"""Turning the records of a `.tflite` file into a model. A layer can run only if all of it was understood."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from ... import checks
from ...backends import runtimes
from ...backends.tflite_schema import options_table
from ...checks import Array
from ...errors import AclRefError, BadFileError
from ...files.dumps import file_size
from ...targets.model_rules import Feature
from ..constants import Constants
from ..graph import Layer, TensorInfo, Unknown, Unsupported, Variable
from ..inference import refusals_for, with_true_shapes
from ..model import Model, refusal_lines
from .input_shapes import with_input_shapes
from .node import Node, Reading
from .operators import OPERATORS, Rule
from .records import OperatorRecord, Storage, TensorRecord, read_graph
from .variables import Variables

MAX_FILE_BYTES = 2**31 - 1
_OWN_RUNTIME = "litert"  # the target that says what a file means
_OPTION_FIELDS = {kind: rule.options.split() for kind, rule in OPERATORS.items()}
_CONTROL_FLOW = ("IF", "WHILE", "CALL_ONCE")  # these enter another graph, which may change any resource variable


def load_tflite(path: str | Path, shapes: Mapping[str, Sequence[int]] | None = None) -> Model:
    """Read a `.tflite` model. Needs the `tflite` extra.

    Args:
        path: The file.
        shapes: By name, a shape for each input that is to have another than the stored one. Only the lengths that the
            file leaves open can change, such as the size of an image or of a batch.

    Returns:
        The model. Layers that cannot run do not stop it from loading: they are listed in its `unsupported`.

    Raises:
        BadFileError: The file is missing, too large, damaged or not a TFLite model.
        BadValueError, BadTypeError: `shapes` does not fit the model's inputs.
    """
    path = checks.path("path", path)
    if (size := file_size(path)) > MAX_FILE_BYTES:
        raise BadFileError(f"{path}: {size:,} bytes is more than the {MAX_FILE_BYTES:,} that a model may have")
    with path.open("rb") as file:
        if file.read(8)[4:] != b"TFL3":
            raise BadFileError(f"{path}: not a TFLite model; those have the mark TFL3 at byte 4")
    return _main_graph(str(path), path.read_bytes(), {}, shapes)


@np.errstate(all="ignore")  # a damaged scale may be any bits, and even comparing a signalling NaN warns
def _main_graph(name: str, content: bytes, shape_inputs: Mapping[int, Array], shapes: object = None) -> Model:
    """Read a file's model. `shape_inputs` has values for inputs that are shapes, and `shapes` is `load_tflite`'s."""
    try:
        if shapes is not None:
            content = with_input_shapes(content, shapes)
        return _Reader(name, content, 0, shape_inputs).model()
    except BadFileError as error:
        raise BadFileError(f"{name}: {error}") from None


class _Reader:
    """Goes through a graph's operators in order. Each settles its outputs' shapes, and their values if constant."""

    def __init__(self, name: str, content: bytes, graph_index: int, shape_inputs: Mapping[int, Array]) -> None:
        self._name, self._content, self._graph_index = name, content, graph_index
        self._graph = graph = read_graph(content, graph_index, _OPTION_FIELDS)
        self._shape_inputs = dict(shape_inputs)
        self._tensors = dict(graph.tensors)
        for number in graph.inputs:
            self._tensors[number] = _as_model_input(self._tensors[number])
        stored = {number: record.value for number, record in self._tensors.items() if record.value is not None}
        self._constants = Constants(stored, _OWN_RUNTIME)
        self._written = set(graph.inputs)
        self._variables = Variables(count(max(self._tensors, default=0) + 1), self._assigned_by_graph)
        for record in self._tensors.values():
            if record.storage is Storage.VARIABLE:
                self._variables.add_variable_tensor(record.info)

    def model(self) -> Model:
        """Read every layer, and put the model together."""
        layers = [self._layer(index, operator) for index, operator in enumerate(self._graph.operators)]
        for number in self._graph.outputs:
            if not self._has_value(number) or self._tensors[number].storage is Storage.RESOURCE:
                raise BadFileError(f"nothing gives a value to the model's output {self._tensors[number].info.name}")
        return Model(
            self._name,
            self._content,
            list(self._infos(self._graph.inputs)),
            layers,
            list(self._infos(self._graph.outputs)),
            self._constants.on_every_target(),
            self._variables.state,
            run_installed=runtimes.run_frames,
            shape_inputs=self._shape_inputs,
            with_shape_inputs=partial(_main_graph, self._name, self._content),
        )

    def _assigned_by_graph(self, graph_index: int) -> dict[str, Variable]:
        """Run a graph that takes no inputs, and return the resource variables that it assigns, by name."""
        if self._graph_index != 0 or graph_index == 0:
            raise Unsupported("a graph that is called from within itself or from another such graph")
        try:
            reader = _Reader(self._name, self._content, graph_index, {})
            model = reader.model()
            program = model.program(_OWN_RUNTIME)
            if program.refusals:
                raise Unsupported(f"a graph that cannot run: {' '.join(refusal_lines(program.refusals).split())}")
            known = model.computed(program, ())
        except AclRefError as error:
            raise Unsupported(f"a graph that cannot run: {error}") from None
        assigned = {name: info for name, info in reader._variables.latest.items() if isinstance(name, str)}
        return {name: Variable(info, info, known[info.number][0, ...]) for name, info in assigned.items()}

    def _record(self, number: int) -> TensorRecord:
        """A tensor as it stands now. For a variable tensor that is its latest version."""
        record = self._tensors[number]
        return record._replace(info=self._variables.latest.get(number, record.info))

    def _infos(self, numbers: list[int]) -> tuple[TensorInfo, ...]:
        """The tensors with these numbers, without those that are left out."""
        return tuple(self._record(number).info for number in numbers if number != -1)

    def _has_value(self, number: int) -> bool:
        """Whether a tensor is a constant, a variable, an input of the model or an output of an earlier layer."""
        return number in self._written or number in self._constants.values or number in self._variables.latest

    def _layer(self, index: int, operator: OperatorRecord) -> Layer:
        """Read the next operator, and record what it settles about its outputs."""
        try:
            layer = self._understood_layer(index, operator)
        except Unsupported as reason:
            inputs, outputs = self._infos(operator.inputs), self._infos(operator.outputs)
            layer = Layer(index, operator.kind, inputs, outputs, Unknown(str(reason)))
            self._forget_variables_of(operator)
        self._constants.add_outputs(layer)
        for info in layer.outputs:
            if info.number in self._tensors:
                value = self._constants.values.get(info.number)
                self._tensors[info.number] = self._tensors[info.number]._replace(info=info, value=value)
        self._written.update(operator.outputs)
        return layer

    def _forget_variables_of(self, operator: OperatorRecord) -> None:
        """Mark as unknown every variable that an unsupported operator may change."""
        variables = self._variables
        for number in (*operator.inputs, *operator.outputs):
            variables.forget(variables.names.get(number, number))
        if operator.kind in _CONTROL_FLOW:
            for name in [key for key in variables.latest if isinstance(key, str)]:
                variables.forget(name)

    def _understood_layer(self, index: int, operator: OperatorRecord) -> Layer:
        """Make the layer for an operator, or raise Unsupported if any part of it is not understood."""
        work, inputs, features, outputs, state_outputs = self._read(operator)
        outputs = self._infos(operator.outputs) if outputs is None else outputs
        stored = Layer(index, operator.kind, tuple(inputs), tuple(outputs), work, state_outputs=tuple(state_outputs))
        layer = with_true_shapes(stored, _OWN_RUNTIME)
        if [info.shape for info in layer.outputs] != [info.shape for info in stored.outputs]:
            features = [Feature.STALE_SHAPE, *features]
        part_of_work = set(operator.inputs) - {info.number for info in inputs}
        refused_on = {
            target: f"weights or another operand that {target} does not compute as {_OWN_RUNTIME} does"
            for target in self._constants.differing_targets(part_of_work)
        }
        return replace(layer, refused_on=refused_on | refusals_for(features))

    def _read(self, operator: OperatorRecord) -> Reading:
        """Check what every operator must satisfy, and then call the function that reads this kind."""
        if operator.kind not in OPERATORS:
            raise Unsupported
        rule = OPERATORS[operator.kind]
        if operator.table not in ("", options_table(operator.kind)):
            raise Unsupported(f"another operator's table of options, {operator.table}")
        if operator.has_newer_options:
            raise Unsupported(f"a field of {operator.table} that is newer than this reader")
        for info in self._infos(operator.inputs + operator.outputs):
            if info.problem:
                raise Unsupported(info.problem)
        self._check_inputs(operator, rule)
        self._check_outputs(operator, rule)
        node = Node(
            [None if number == -1 else self._record(number) for number in operator.inputs],
            [self._tensors[number] for number in operator.outputs if number != -1],
            operator.options,
            self._infos(operator.intermediates),
            operator.custom_options,
            self._variables,
            self._assume_input,
        )
        return rule.read(node)

    def _check_inputs(self, operator: OperatorRecord, rule: Rule) -> None:
        """Raise Unsupported unless each input has a value, and is stored in a way that the operator takes."""
        if rule.most_inputs is not None and len(operator.inputs) > rule.most_inputs:
            raise Unsupported(f"{len(operator.inputs)} inputs, where it takes at most {rule.most_inputs}")
        for position, number in enumerate(operator.inputs):
            if number == -1:
                continue
            storage = self._tensors[number].storage
            if storage not in (Storage.PLAIN, Storage.VARIABLE, rule.special_inputs.get(position)):
                raise Unsupported(storage)
            if not self._has_value(number):
                raise Unsupported("an input that no earlier layer writes")

    def _check_outputs(self, operator: OperatorRecord, rule: Rule) -> None:
        """Raise Unsupported unless the outputs are new tensors, stored in the way that the operator gives them."""
        numbers = [number for number in operator.outputs if number != -1]
        if rule.output is not None and not numbers:
            raise Unsupported("no output")
        for number in numbers:
            record = self._tensors[number]
            if record.storage is not rule.output:
                raise Unsupported(f"{record.storage} as its output")
            if (record.info.size and self._has_value(number)) or numbers.count(number) > 1:
                raise Unsupported("an output that already has a value")

    def _assume_input(self, info: TensorInfo, stored: Array) -> Array | None:
        """The value to plan for, if a shape is an input of the model: one that was asked for, or else `stored`."""
        return self._shape_inputs.setdefault(info.number, stored) if info.number in self._graph.inputs else None


def _as_model_input(record: TensorRecord) -> TensorRecord:
    """A tensor as an input of the model: the user gives its value, so any stored one is dropped."""
    if record.storage is not Storage.PLAIN:
        return record._replace(info=record.info._replace(problem=record.storage), value=None, storage=Storage.PLAIN)
    return record._replace(value=None)
