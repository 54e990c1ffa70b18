"""Finding the layers at which another implementation of a model goes wrong."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..call import Call
from ..checks import Array
from ..diagnosis.joint import diagnose_all
from ..errors import BadValueError, bad_value
from .gaps import largest_gap, unequal
from .graph import Layer, TensorInfo
from .model import Model, call_of, refusal_lines
from .program import Program, Stacks
from .verdicts import Comparison, MovementCheck, Verdict

_NO_INPUT = "its input comes from an unsupported layer that has no dump of the size that the file states"


class _Evidence(NamedTuple):
    """A layer's verdict, but for the diagnosis of its call: that is made for all the layers together."""

    verdict: Verdict
    case: tuple[Array, Call] | None = None


def compare_layers(
    model: Model,
    dumps: Sequence[object] | Mapping[int, object],
    *inputs: object,
    target: str = "neon",
    tolerance: float | None = None,
    accept: Sequence[str] | str = (),
) -> Comparison:
    """Judge layer outputs (a list, or a mapping from layer index), each on the user's own input to that layer.

    `tolerance` is the largest gap that still matches, and `accept` names the causes that pass.
    """
    program = model.program(target)
    if not (by_layer := model.by_layer("dumps", dumps)):
        raise bad_value("dumps", dumps, "at least one layer's output")
    evidence = list(_gather(model, program, by_layer, inputs))
    cases = [item.case for item in evidence if item.case]
    if not cases and not any(item.verdict.judged for item in evidence):
        raise BadValueError(f"no dumped layer can be judged, because of:\n{refusal_lines(program.refusals)}")

    joint = diagnose_all(cases, tolerance=tolerance, accept=accept) if cases else None
    diagnoses, verdicts = iter(joint.diagnoses if joint else []), []
    for verdict, case in evidence:
        diagnosis = next(diagnoses) if case else verdict.diagnosis
        if diagnosis is not None and diagnosis.expected is not None:
            verdict = verdict._replace(diagnosis=diagnosis, largest=largest_gap(diagnosis.actual, diagnosis.expected))
        verdicts.append(verdict)
    return Comparison(verdicts, joint)


def _gather(
    model: Model, program: Program, dumps: Mapping[int, Sequence[object]], inputs: Sequence[object]
) -> Iterator[_Evidence]:
    """Walk the model twice at once: as the reference runs it, and with each dump in place of its layer's output."""
    reference = model.known_at_start(program, inputs)
    theirs = dict(reference)
    suspects: dict[int, tuple[int, ...]] = {}  # for a recomputed tensor, the layers since the last dump
    for layer in model.layers:
        undumped = sorted({index for info in layer.inputs for index in suspects.get(info.number, ())})
        runs = program.can_run(layer, theirs)
        if program.can_run(layer, reference):
            program.run_layer(layer, reference)
        if layer.index not in dumps:
            if runs:
                program.run_layer(layer, theirs)
                suspects |= {info.number: (*undumped, layer.index) for info in layer.outputs}
            continue

        outputs = list(zip(layer.outputs, dumps[layer.index], strict=True))
        if runs:
            arrays = [_checked_dump(layer, info, dump) for info, dump in outputs]
            yield _judged(layer, program, arrays, theirs, reference, undumped)
        else:
            obstacle = f"no support for {refusal}" if (refusal := program.refusals.get(layer.index)) else _NO_INPUT
            yield _Evidence(Verdict(layer, None, sum(np.asarray(dump).size for _, dump in outputs), obstacle=obstacle))
        for info, dump in outputs:
            # Only a runtime can work out an unsupported layer's shape, so the file's may be stale or left out.
            if runs or (model.is_read(info) and np.asarray(dump).size == info.size):
                theirs[info.number] = info.checked(f"layer {layer.index}'s dump", dump)[np.newaxis]
                reference.setdefault(info.number, theirs[info.number])


def _checked_dump(layer: Layer, info: TensorInfo, dump: object) -> Array:
    """Floats are judged as they were given, and not rounded to the tensor's type first."""
    converted = info.checked(f"layer {layer.index}'s dump", dump)
    return np.asarray(dump) if layer.operator and info.dtype.kind == "f" else converted


def _judged(
    layer: Layer, program: Program, dump: list[Array], theirs: Stacks, reference: Stacks, undumped: list[int]
) -> _Evidence:
    actual = _joined(dump)
    drift = np.count_nonzero(unequal(actual.astype(layer.output.dtype), _outputs(layer, reference)))
    verdict = Verdict(layer, None, actual.size, drift=int(drift), undumped=undumped)
    if call := call_of(layer, program, theirs):
        return _Evidence(verdict, (actual.reshape(call.plan().outputs[0].shape), call))
    program.run_layer(layer, theirs)
    return _Evidence(verdict._replace(diagnosis=MovementCheck(layer.kind, actual, _outputs(layer, theirs))))


def _outputs(layer: Layer, known: Stacks) -> Array:
    return _joined([known[info.number][0, ...] for info in layer.outputs])


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate([array.ravel() for array in arrays])
