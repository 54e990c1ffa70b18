"""Judging the output of one layer or one case, and then diagnosing many of them together."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from ..call import Call
from ..checks import FLOAT32_MAX, Array, Dtype
from ..diagnosis.diagnose import Diagnosis
from ..diagnosis.joint import JointDiagnosis, judged_jointly
from ..diagnosis.several import as_one
from ..diagnosis.trial import Trial
from ..errors import bad_value
from ..files.layer_case import LayerCase
from ..formats import QTensor
from .element_check import ElementCheck, check_elements, with_unknown_filled_in
from .graph import Layer, Movement, Stacks

Judged: TypeAlias = Trial | ElementCheck  # compared with the reference, but not yet diagnosed

# A float layer has no quantization of its own. Its step is this share of its largest value, as if it had 16 bits.
_FLOAT_STEP = 2.0**-16


def dequantized_step(call: Call) -> float | None:
    """The real size of one quantization step in the output of a `dequantize` call; None for other calls."""
    if call.operator == "dequantize" and isinstance(call.source, QTensor):
        return float(np.min(call.source.quant.scale))
    return None


def _narrower_than_the_type(steps: float, dtype: Dtype) -> float:
    """Return a tolerance, after checking that some value of the integer type could exceed it."""
    if steps >= (span := 256**dtype.itemsize - 1):
        raise bad_value("tolerance", steps, f"below {span} steps, or else every value of a {dtype} tensor would match")
    return steps


@np.errstate(all="ignore")
def difference_of(steps: float, expected: Array, step: float | None = None) -> float:
    """The difference in values that so many quantization steps make. `step` is the size of one, if that is known."""
    if expected.dtype.kind != "f" or not steps:
        return _narrower_than_the_type(steps, expected.dtype)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    difference = steps * (step or _FLOAT_STEP * largest)
    # Two values that are one step apart were each rounded to a float, which may have moved them further apart.
    rounding = (largest + difference) * float(np.finfo(expected.dtype).eps)
    return min(difference + rounding, FLOAT32_MAX)


def judge_call(actual: Sequence[Array], call: Call, tolerance: float | None, *, in_steps: bool) -> Judged:
    """Compare a back end's outputs with the call's. Their masked elements are unknown values, which are always wrong.

    `tolerance` counts quantization steps if `in_steps`, and otherwise is a difference in values.
    """
    has_unknown = any(isinstance(array, np.ma.MaskedArray) and array.mask.any() for array in actual)
    known = list(map(with_unknown_filled_in, actual, call.outputs())) if has_unknown else actual
    given = known[0] if len(known) == 1 else tuple(known)
    if in_steps and tolerance and call.plan().output.dtype.kind == "f":
        trial = Trial(given, call, None)  # a tolerance never fails what the bound for a float sum allows
        if not trial.matches and trial.expected is not None:
            step = dequantized_step(call)
            steps = _narrower_than_the_type(tolerance, call.source.dtype) if step else tolerance
            trial = Trial(given, call, difference_of(steps, trial.expected, step))
    else:
        trial = Trial(given, call, tolerance)
    if not has_unknown or trial.expected is None or trial.actual.shape != trial.expected.shape:
        return trial
    unknown = as_one([np.ma.getmaskarray(array) for array in actual])
    title = f"{call.operator} on {call['target']}"
    return ElementCheck(title, trial.actual, trial.expected, trial.wrong | unknown, unknown)


def layer_case(layer: Layer, known: Stacks, target: str) -> LayerCase:
    """What a layer that is not one operator's call must give. `known` has its inputs and outputs for one frame."""
    inputs, outputs = ([known[info.number] for info in own] for own in (layer.inputs, layer.outputs))
    work = layer.work
    bounds = [work.bound(*inputs)] if isinstance(work, Movement) and work.bound else []
    written = work.written(*outputs) if isinstance(work, Movement) and work.written else []
    holds_reals = [info.quant is not None or info.dtype.kind == "f" for info in layer.outputs]  # and not indices
    return LayerCase(
        kind=layer.kind,
        target=target if layer.depends_on_target else None,
        expected=[stack[0, ...] for stack in outputs],
        is_rounded=[is_real and not layer.only_moves_data for is_real in holds_reals],
        bounds=[np.broadcast_to(stack[0, ...], layer.output.shape) for stack in bounds],
        written=[stack[0, ...] for stack in written],
    )


def where_written(actual: Sequence[Array], case: LayerCase) -> list[Array]:
    """The outputs with the expected value wherever a runtime need not write, since any value is right there."""
    if not case.written:
        return list(actual)
    return [
        np.ma.array(np.where(written, theirs, ours), mask=np.logical_and(np.ma.getmaskarray(theirs), written))
        for theirs, ours, written in zip(actual, case.expected, case.written, strict=True)
    ]


def judge_layer_case(actual: Sequence[Array], case: LayerCase, tolerance: float | None) -> ElementCheck:
    """Compare a back end's outputs with a layer's. `tolerance` counts steps, and 0 also turns the float bound off."""
    allowed: list[float | Array] = [
        difference_of(tolerance or 0, expected) if is_rounded else 0
        for expected, is_rounded in zip(case.expected, case.is_rounded, strict=True)
    ]
    if case.bounds and tolerance != 0:
        allowed = list(map(np.fmax, allowed, case.bounds))
    return check_elements(case.kind, where_written(actual, case), case.expected, allowed)


def diagnose_together(
    judged: Sequence[Judged | None], accept: Collection[str]
) -> tuple[list[Diagnosis | ElementCheck | None], JointDiagnosis | None]:
    """Replace each Trial by its Diagnosis, whose causes fit the other trials too. Also gives the joint verdict."""
    trials = [item for item in judged if isinstance(item, Trial)]
    joint = judged_jointly(trials, accept) if trials else None
    diagnoses = iter([] if joint is None else joint.diagnoses)
    return [next(diagnoses) if isinstance(item, Trial) else item for item in judged], joint
