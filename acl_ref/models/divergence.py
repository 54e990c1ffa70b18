"""Finding the layers at which another implementation of a model goes wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import checks
from ..checks import Array
from ..choices import TargetName
from ..diagnosis.catalogue import checked_accept
from ..diagnosis.trial import Trial
from ..errors import BadTypeError, BadValueError, bad_value
from .dump_names import Dumps
from .element_check import joined, with_unknown_filled_in
from .gaps import largest_gap, unequal
from .given_dumps import GivenDumps, dumps_of_each_frame, dumps_of_one_frame, names_in, target_of
from .graph import Layer, Stacks, TensorInfo
from .judging import (
    Judged,
    dequantized_step,
    diagnose_together,
    judge_call,
    judge_layer_case,
    layer_case,
    where_written,
)
from .model import Model
from .other_tensors import is_copy, model_for_dumps
from .verdicts import Comparison, Verdict

_NO_INPUT = "the input comes from an unsupported layer that has no dump of the size that the file states"


class Frame(NamedTuple):
    """An array for each of the model's inputs, and the layer outputs that the user got for them."""

    inputs: Sequence[object]
    dumps: Dumps[object]


class _Evidence(NamedTuple):
    """A layer's verdict in one frame, still without its diagnosis, which is made for all the layers together."""

    verdict: Verdict
    judged: Judged | None = None
    is_wrong: bool = False

    @property
    def gravity(self) -> tuple[int, float]:
        """A sort key by which one frame is chosen to report for a layer: the highest.

        A wrong frame is highest, then one that was not judged, then the right one with the largest gap. Wrong frames
        tie, so that the first of them is kept.
        """
        if self.judged is None:
            return (1 if self.verdict.cannot_run else 2), 0
        return (3, 0) if self.is_wrong else (0, self.verdict.largest)

    def over_all(self, frames: int, dumped_frames: int) -> _Evidence:
        """This evidence as it stands for the whole stream: a layer is not judged if some frames lack its dump.

        That happens after a crash. A layer that is wrong in some frame stays wrong.
        """
        if self.judged is None or self.is_wrong or dumped_frames == frames:
            return self
        obstacle = f"there is a dump in only {dumped_frames:,} of {frames:,} frames"
        return _Evidence(Verdict(self.verdict.layer, obstacle=obstacle))


def compare_layers(
    model: Model,
    dumps: GivenDumps | Sequence[GivenDumps],
    *inputs: object,
    target: TargetName | None = None,
    tolerance: float | None = None,
    accept: Sequence[str] | str = (),
    allow_unjudged: bool = False,
    stream: bool = False,
) -> Comparison:
    """Judge another implementation's layer outputs, each on that implementation's own input to the layer.

    Args:
        model: The model.
        dumps: The layer outputs: a list in the model's order, or a mapping from a layer's index or its output tensor's
            name. Layers may be left out. A layer with several outputs takes a tuple. With `stream`, either each array
            has the frames along its first axis, or `dumps` is a list with a mapping for each frame.
        *inputs: The array for each of the model's inputs that the dumps were made from. With `stream`, a batch of
            frames for each, as for `Model.predict`.
        target: Whose arithmetic to judge by. None means that runtime's own if `dumps` is what `runtime_dumps` returned,
            and otherwise the model's `default_target`.
        tolerance: The largest gap that still matches, in quantization steps. Layers that only move data must be exact.
        accept: The names of causes. A layer that they explain passes.
        allow_unjudged: Whether the comparison may pass although the target cannot run some of the dumped layers.
        stream: Whether the inputs are consecutive frames, between which the model's state carries on.

    Returns:
        A verdict for each dumped layer. The comparison is true, and `passes`, only if every dump was judged and is
        right. A dump with the wrong shape, type or name is named in its report, and keeps it from passing.

    Raises:
        BadValueError, BadTypeError: The inputs do not fit the model, an option is not valid, or no dump can be judged.
    """
    target = target_of(dumps) if target is None else target
    if is_stream := checks.flag("stream", stream):
        each_input = list(zip(*model.stacks(inputs), strict=True))
        if not each_input:
            raise bad_value("the number of frames", 0, "at least 1")
        model = model_for_dumps(model.for_inputs(each_input[0], target), names_in(dumps))
        frames = list(map(Frame, each_input, dumps_of_each_frame(model, dumps, len(each_input))))
    else:
        model = model_for_dumps(model.for_inputs(inputs, target), names_in(dumps))
        frames = [Frame(inputs, dumps_of_one_frame(model, dumps))]
    comparison = compare_frames(model, frames, target, tolerance, accept, allow_unjudged, is_stream)
    if not (comparison.verdicts or comparison.unrecognised):
        raise bad_value("dumps", dumps, "at least one layer's output")
    if not comparison.judged_count:
        raise BadValueError("\n".join(["no dumped layer can be judged.", *comparison.omission_lines()]))
    return comparison


def compare_frames(
    model: Model,
    frames: Iterable[Frame],
    target: TargetName | None,
    tolerance: float | None,
    accept: Sequence[str] | str,
    allow_unjudged: bool,
    is_stream: bool,
) -> Comparison:
    """Judge the dumps of consecutive frames, keeping for each layer only the frame that matters most."""
    steps = None if tolerance is None else float(checks.real("tolerance", tolerance, 0))
    walk = _Walk(model, model.target_or_default(target), steps, checked_accept(accept))
    gravest: dict[int, _Evidence] = {}
    unrecognised: dict[str, None] = {}  # a set that keeps its order
    judged_frames: set[int] = set()
    frame_count, dumped_frames = 0, Counter[int]()  # by layer, in how many frames it has a dump
    for number, frame in enumerate(frames):
        frame_count += 1
        unrecognised |= dict.fromkeys(frame.dumps.unrecognised)
        for found in walk.through(frame):
            if found.judged is not None:
                judged_frames.add(number)
            index = found.verdict.layer.index
            dumped_frames[index] += 1
            if index not in gravest or found.gravity > gravest[index].gravity:
                gravest[index] = found._replace(verdict=replace(found.verdict, frame=number if is_stream else None))

    evidence = [gravest[index].over_all(frame_count, dumped_frames[index]) for index in sorted(gravest)]
    diagnoses, joint = diagnose_together([found.judged for found in evidence], walk.accept)
    verdicts = [replace(found.verdict, diagnosis=own) for found, own in zip(evidence, diagnoses, strict=True)]
    right_copies = {verdict: verdict.layer.output.name for verdict in verdicts if is_copy(verdict.layer) and verdict}
    return Comparison(
        verdicts=[verdict for verdict in verdicts if verdict not in right_copies],
        right_copies=list(right_copies.values()),
        joint=joint,
        target=walk.target,
        layer_count=sum(bool(layer.outputs) for layer in model.layers if not is_copy(layer)),
        frames=len(judged_frames) if is_stream else None,
        unrecognised=list(unrecognised),
        allow_unjudged=checks.flag("allow_unjudged", allow_unjudged),
        broken_calibration=model.broken_calibration,
        has_state=bool(model.state),
    )


class _Walk:
    """Runs a model twice, layer by layer: as the target does, and with each dump in the place of its layer's output."""

    def __init__(self, model: Model, target: TargetName, tolerance: float | None, accept: Collection[str]) -> None:
        self.target, self.accept = target, accept
        self._model, self._program, self._tolerance = model, model.program(target), tolerance
        self._program.require_room_for_every_layer(copies=2)
        self._reference: Stacks = {}  # the tensors of the target's own run
        self._theirs: Stacks = {}  # the dumps, and what the target computes from them where there is none
        self._states = model.initial_state(), model.initial_state()

    def through(self, frame: Frame) -> Iterator[_Evidence]:
        """Walk through the next frame, and give the evidence on each layer that has a dump."""
        model, program, dumps = self._model, self._program, frame.dumps
        self._reference, self._theirs = (model.known_at_start(program, frame.inputs, state) for state in self._states)
        suspects: dict[int, tuple[int, ...]] = {}  # for a recomputed tensor, the layers since the last dump
        for layer in model.layers:
            undumped = sorted({index for info in layer.inputs for index in suspects.get(info.number, ())})
            for known in (self._reference, self._theirs):
                if program.can_run(layer, known):
                    program.run_layer(layer, known)
            found = self._evidence(layer, dumps, undumped)
            if found is not None:
                yield found
            if (found is None or found.judged is None) and program.can_run(layer, self._theirs):
                suspects |= {info.number: (*undumped, layer.index) for info in layer.outputs}
        self._states = model.state_after(self._reference), model.state_after(self._theirs)

    def _evidence(self, layer: Layer, dumps: Dumps[object], undumped: list[int]) -> _Evidence | None:
        """Judge the layer's dump, or say why that cannot be done; None if it has none. Later layers then read it."""
        if layer.index in dumps.unusable:
            return _Evidence(Verdict(layer, obstacle=dumps.unusable[layer.index]))
        if layer.index not in dumps.by_layer:
            return None
        given = list(zip(layer.outputs, dumps.by_layer[layer.index], strict=True))
        try:
            if not self._program.can_run(layer, self._theirs):
                self._go_on_from(layer, given)
                refusal = self._program.refusals.get(layer.index)
                obstacle = f"no support for {refusal}" if refusal else _NO_INPUT
                return _Evidence(Verdict(layer, obstacle=obstacle, cannot_run=True))
            actual = [_checked_dump(layer, info, dump) for info, dump in given]
        except (BadValueError, BadTypeError) as error:
            return _Evidence(Verdict(layer, obstacle=str(error)))
        return self._judged(layer, actual, undumped)

    def _go_on_from(self, layer: Layer, given: list[tuple[TensorInfo, object]]) -> None:
        """Take an unsupported layer's dumps as its outputs without judging them, so that later layers can be judged."""
        for info, dump in given:
            # Only a runtime can work out an unsupported layer's shape, so the file's may be stale or left out.
            if self._model.is_read(info) and np.size(dump) == info.size:  # type: ignore[arg-type]
                if np.ma.is_masked(dump):
                    raise BadValueError("its dump has unknown values (x or z)")
                self._theirs[info.number] = info.checked(f"layer {layer.index}'s dump", dump)[np.newaxis]
                self._reference.setdefault(info.number, self._theirs[info.number])

    @np.errstate(over="ignore")
    def _judged(self, layer: Layer, actual: list[Array], undumped: list[int]) -> _Evidence:
        """Compare a layer's dumps with what it has just given for the user's inputs, and go on from the dumps."""
        expected = _outputs(layer, self._theirs)
        if (call := self._program.call_of(layer, self._theirs)) is None:
            case = layer_case(layer, self._theirs, self.target)
            known, largest = _filled_in_and_gap(where_written(actual, case), expected)
            judged: Judged = judge_layer_case(actual, case, self._tolerance)
        else:
            known, largest = _filled_in_and_gap(actual, expected)
            reshaped = actual[0].reshape(call.plan().output.shape)
            # An equal dump needs no tolerance, not even one that would be too wide for its type.
            judged = judge_call([reshaped], call, self._tolerance if largest else 0, in_steps=True)
            if step := dequantized_step(call):
                largest = float(f"{largest / step:.5g}")  # further digits are only the rounding of the floats

        for info, array in zip(layer.outputs, known, strict=True):
            self._theirs[info.number] = array.astype(info.dtype, copy=False)[np.newaxis]
            self._reference.setdefault(info.number, self._theirs[info.number])
        drifted = unequal(joined(_outputs(layer, self._theirs)), joined(_outputs(layer, self._reference)))
        drift = int(np.count_nonzero(drifted))
        verdict = Verdict(layer, largest=largest, drift=drift, undumped=undumped, tolerance=self._tolerance)
        is_accepted = isinstance(judged, Trial) and judged.accepted_fit(self.accept) is not None
        return _Evidence(verdict, judged, is_wrong=not (judged.matches or is_accepted))


def _checked_dump(layer: Layer, info: TensorInfo, dump: object) -> Array:
    """A dump with its shape and type checked. Floats are not rounded to the tensor's type, and a mask is kept."""
    converted = info.checked(f"layer {layer.index}'s dump", dump)
    array = np.asarray(dump) if info.dtype.kind == "f" and layer.operator else converted
    return np.ma.array(array, mask=dump.mask) if isinstance(dump, np.ma.MaskedArray) else array


def _filled_in_and_gap(actual: list[Array], expected: list[Array]) -> tuple[list[Array], float]:
    """The dumps with the expected value for each unknown one, and the largest gap between those and `expected`."""
    known = list(map(with_unknown_filled_in, actual, expected))
    return known, max(map(largest_gap, known, expected))


def _outputs(layer: Layer, known: Stacks) -> list[Array]:
    """The layer's outputs among the tensors of one frame."""
    return [known[info.number][0, ...] for info in layer.outputs]
