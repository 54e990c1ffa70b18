"""Turning the records of a `.tflite` file into a model. A layer can run only if all of it was understood."""

from dataclasses import replace
from pathlib import Path

from ...backends import runtimes
from ...backends.tflite_schema import OPTIONS_TABLES
from ...errors import BadFileError
from ...files.dumps import file_size
from ...targets.model_rules import Feature
from ..constants import Constants
from ..graph import Layer, TensorInfo, Unknown, Unsupported
from ..inference import misreadings, with_true_shapes
from ..model import Model
from . import arithmetic, moving
from .node import Node, Reading
from .records import ModelRecord, OperatorRecord, read_records

MAX_FILE_BYTES = 2**31 - 1
RULES = arithmetic.RULES | moving.RULES
_OWN_RUNTIME = "litert"  # the target that says what a file means


def load_tflite(path: str | Path) -> Model:
    """Read a model. Layers that cannot run are in its `unsupported`. Needs the `tflite` extra."""
    path = Path(path)
    if (size := file_size(path)) > MAX_FILE_BYTES:
        raise BadFileError(f"{path}: {size:,} bytes is more than the {MAX_FILE_BYTES:,} that a model may have")
    with path.open("rb") as file:
        if file.read(8)[4:] != b"TFL3":
            raise BadFileError(f"{path}: not a TFLite model; those have the mark TFL3 at byte 4")
    content = path.read_bytes()
    try:
        return _Reader(read_records(content)).model(str(path), content)
    except BadFileError as error:
        raise BadFileError(f"{path}: {error}") from None


class _Reader:
    """Goes through the operators in order. Each settles its outputs' shapes, and their values if they are constant."""

    def __init__(self, file: ModelRecord) -> None:
        self.file, self.tensors = file, dict(file.tensors)
        for number in file.inputs:
            self.tensors[number] = self.tensors[number]._replace(value=None)
        stored = {n: record.value for n, record in self.tensors.items() if record.value is not None}
        self.constants = Constants(stored, _OWN_RUNTIME)
        self.written = set(file.inputs)

    def model(self, name: str, content: bytes) -> Model:
        layers = [self._layer(index, operator) for index, operator in enumerate(self.file.operators)]
        inputs, outputs = self._infos(self.file.inputs), self._infos(self.file.outputs)
        for info in outputs:
            if not self._has_value(info):
                raise BadFileError(f"nothing gives a value to the model's output {info.name}")
        constants = self.constants.on_every_target()
        return Model(name, content, list(inputs), layers, list(outputs), constants, run_installed=runtimes.run_frames)

    def _infos(self, numbers: list[int]) -> tuple[TensorInfo, ...]:
        return tuple(self.tensors[number].info for number in numbers if number != -1)

    def _has_value(self, info: TensorInfo) -> bool:
        return info.number in self.written or info.number in self.constants.values

    def _layer(self, index: int, operator: OperatorRecord) -> Layer:
        try:
            layer = self._understood_layer(index, operator)
        except Unsupported as reason:
            inputs, outputs = self._infos(operator.inputs), self._infos(operator.outputs)
            layer = Layer(index, operator.kind, inputs, outputs, Unknown(str(reason)))
        self.constants.add_outputs(layer)
        for info in layer.outputs:
            value = self.constants.values.get(info.number)
            self.tensors[info.number] = self.tensors[info.number]._replace(info=info, value=value)
        self.written.update(operator.outputs)
        return layer

    def _understood_layer(self, index: int, operator: OperatorRecord) -> Layer:
        work, inputs, features = self._read(operator)
        stored = Layer(index, operator.kind, tuple(inputs), self._infos(operator.outputs), work)
        layer = with_true_shapes(stored)
        if [info.shape for info in layer.outputs] != [info.shape for info in stored.outputs]:
            features = [Feature.STALE_SHAPE, *features]
        part_of_work = set(operator.inputs) - {info.number for info in inputs}
        refused_on = {
            target: f"weights or another operand that {target} does not compute as {_OWN_RUNTIME} does"
            for target in self.constants.differing_targets(part_of_work)
        }
        return replace(layer, refused_on=refused_on | misreadings(features))

    def _read(self, operator: OperatorRecord) -> Reading:
        if operator.kind not in RULES:
            raise Unsupported
        rule = RULES[operator.kind]
        self._check_options(operator)
        self._check_tensors(operator)
        if rule.most_inputs is not None and len(operator.inputs) > rule.most_inputs:
            raise Unsupported(f"{len(operator.inputs)} inputs, where it takes at most {rule.most_inputs}")
        inputs = [None if number == -1 else self.tensors[number] for number in operator.inputs]
        return rule.read(Node(inputs, self._infos(operator.outputs), operator.options))

    def _check_options(self, operator: OperatorRecord) -> None:
        if operator.table not in ("", OPTIONS_TABLES.get(operator.kind)):
            raise Unsupported(f"another operator's table of options, {operator.table}")
        if operator.has_newer_options:
            raise Unsupported(f"a field of {operator.table} that is newer than this reader")

    def _check_tensors(self, operator: OperatorRecord) -> None:
        inputs, outputs = self._infos(operator.inputs), self._infos(operator.outputs)
        for info in (*inputs, *outputs):
            if info.problem:
                raise Unsupported(info.problem)
        if not all(map(self._has_value, inputs)):
            raise Unsupported("an input that no earlier layer writes")
        if not outputs:
            raise Unsupported("no output")
        if any(info.size and self._has_value(info) for info in outputs) or len(set(outputs)) < len(outputs):
            raise Unsupported("an output that already has a value")
