"""Measuring any operator's wrong output: is it reordered, another operator's, or from other parameters?"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ...call import Call
from ...checks import Array
from ...errors import AclRefError
from ...operators import OPERATORS, operator_named
from ..real_numbers import real_result
from .model import OUTPUT, RealModel
from .parameters import ROUNDING, Fitting
from .result import Measured, Measurement, wrong_parameters
from .stage import measure_stage

_MOST_REFERENCE_ERROR = 1 / 16  # of the output type's range; a kernel that is further from real numbers has wrapped
_LEAST_SHARE_FOR_ANOTHER_OPERATOR = 0.05  # of wrong elements; with fewer, running every other operator is a waste
_LEAST_REORDERED = 8  # distinct values; with fewer, the output may be a permutation of the right one by chance
_CLEAR_ERROR = 4  # times the slack. Elements that were picked for smaller errors fit almost any small change.
_ROUNDING_DIFFERENCE = 1.5  # steps from the exact result, within which an output may only be rounded differently


def _other_results(model: RealModel) -> Iterator[tuple[str, Array]]:
    """List the real results of the operator's other modes, of other operators, and of copying each input.

    Each comes with a title for the report.
    """
    call = model.call
    calls = {
        f"{call.operator} with {name}={mode!r}": call.replace(
            **{name: mode, **dict.fromkeys({"alpha"} & call.arguments.keys())}
        )
        for name, modes in call.definition.choices.items()
        for mode in modes
        if mode != call[name]
    }
    for operator in OPERATORS:
        other = operator_named(operator)
        if operator == call.operator or other.tensors != call.definition.tensors or other.terms:
            continue
        modes = [{name: mode} for name, names in other.choices.items() for mode in names] or [{}]
        for mode in modes:
            with suppress(AclRefError):
                calls[" ".join([operator, *mode.values()])] = Call(operator, **call.tensors, **mode)
    for title, other_call in calls.items():
        with suppress(AclRefError):
            yield title, real_result(other_call, model.inputs)
    for name, real in model.inputs.items():
        with suppress(ValueError):
            yield f"a copy of {name}", np.broadcast_to(real, model.plan.output.shape)


def _another_operator(fitting: Fitting) -> Measurement | None:
    """The measurement that names another operator whose result is the output, if there is one."""
    model = fitting.model
    if not model.inputs or fitting.distinct_outputs <= 2:
        return None
    for title, real in _other_results(model):
        if real.shape == model.plan.output.shape and fitting.error_of(model.stored(real)) <= fitting.slack:
            return Measurement("operator", [f"To within rounding, the output is that of {title}."], result_of=title)
    return None


def _softmax_cut_off(fitting: Fitting, actual: Array) -> Measurement | None:
    """The measurement of a softmax that drops inputs too near their row's maximum, as with a wrong `diff_min`."""
    model = fitting.model
    if model.call.operator != "softmax" or actual.dtype.kind == "f":
        return None
    stored = model.plan.operands["x"].data.astype(int)
    below_maximum = stored.max(-1, keepdims=True) - stored
    farthest_kept = int(below_maximum[actual > model.stored(np.zeros(()))].max(initial=0))
    without_the_rest = np.where(below_maximum > farthest_kept, np.float32(-1e30), model.inputs["x"])
    if fitting.error_of(model.stored(real_result(model.call, {"x": without_the_rest}))) > fitting.slack:
        return None
    needed = int(below_maximum[model.output({}) > model.stored(np.zeros(())) + 0.5].max(initial=0))
    line = f"Inputs more than {farthest_kept} steps below their row's maximum count as 0, so diff_min is about"
    reading = (Measured("diff_min", -farthest_kept, -needed, "or any lower value"),)
    return Measurement(
        "parameter", [f"{line} {-farthest_kept}. Here it must be {-needed} or lower."], readings=[reading]
    )


def _only_rounded_otherwise(fitting: Fitting, is_integer: bool) -> Measurement:
    """The measurement of an output that is the exact result, correctly rounded."""
    if not is_integer:
        return Measurement("rounding", ["The output differs from the exact result only in its last bits."])
    exact = "The output is the exact real result, rounded to the nearest step, so its parameters are right."
    if fitting.reference_error <= ROUNDING:
        return Measurement("rounding", [exact, "It differs from the target's only at ties, or very near them."])
    error = f"The target's kernel is an approximation, here up to {fitting.reference_error:.2f} steps off."
    return Measurement("rounding", [exact, error])


def _against_real_numbers(call: Call, actual: Array, expected: Array, is_layer: bool) -> Measurement | None:
    """Compare the output with the call in real numbers. None if that says nothing about the wrong elements."""
    wrong, is_integer = actual != expected, expected.dtype.kind != "f"
    model = RealModel(call, expected, wrong)
    fitting = Fitting(model, actual, expected, np.ones_like(wrong))
    if fitting.reference_error > _MOST_REFERENCE_ERROR * 256**expected.itemsize or not fitting.wrong_elements:
        return None
    if fitting.error <= ROUNDING:
        return _only_rounded_otherwise(fitting, is_integer)

    is_widely_wrong = fitting.error > fitting.slack and wrong.mean() >= _LEAST_SHARE_FOR_ANOTHER_OPERATOR
    if is_widely_wrong and (found := _another_operator(fitting)):
        return found
    if fitting.error > fitting.slack and (found := _softmax_cut_off(fitting, actual)):
        return found
    parameters = model.parameters
    if is_layer:  # its output stage has been measured already, which covers every scale
        parameters = [p for p in parameters if p.kind == "zero point" and p.owner != OUTPUT and not p.is_relative]
    if readings := fitting.readings(parameters):
        title = "To within rounding, the output is the result for"
        return wrong_parameters(readings, title, fitting.has_enough_values)
    if is_integer and fitting.error <= max(_ROUNDING_DIFFERENCE, fitting.slack):
        near = f"The output is within {fitting.error:.2f} steps of the exact real result."
        advice = "No other scale or zero point fits it better, so look at the rounding, and at the bits that are kept."
        return Measurement("rounding", [near, advice])
    of_the_wrong = Fitting(model, actual, expected, wrong)  # a fault in one loop, or at the borders, spares the rest
    can_tell = of_the_wrong.has_enough_values and of_the_wrong.error > _CLEAR_ERROR * of_the_wrong.slack
    if can_tell and not wrong.all() and (readings := of_the_wrong.readings(parameters)):
        return wrong_parameters(readings, "Where it is wrong, the output is the result for", is_sure=True)
    return Measurement(None, ["No other scale, zero point, slope or divisor gives this output, nor another operator."])


def _reordered(actual: Array, expected: Array) -> Measurement | None:
    """The measurement that the output has the right values in the wrong places, if it has."""
    wrong = actual != expected
    theirs, ours = actual[wrong], expected[wrong]
    if theirs.sum(dtype=float) - ours.sum(dtype=float) > 1e-6 * np.abs(ours.astype(float)).sum():
        return None  # a quick test, which spares sorting most outputs
    if not np.array_equal(np.sort(theirs), np.sort(ours)) or np.unique(ours).size < _LEAST_REORDERED:
        return None
    return Measurement("order", ["The output has the right values in other places. Look at indices and strides."])


@np.errstate(all="ignore")
def measurement_of(call: Call, actual: Array, expected: Array) -> Measurement | None:
    """Work out what a wrong output implies about its back end. At least one element must differ.

    Returns None if nothing can be measured, as where the reference itself has wrapped.
    """
    of_stage = measure_stage(call, actual, expected)
    if of_stage and of_stage.fault_in == "stage":
        return of_stage
    found = _reordered(actual, expected)
    # A layer's own multiplier and shift are not part of its meaning in real numbers.
    if found is None and call.get("multiplier") is None:
        with suppress(AclRefError, ValueError):
            found = _against_real_numbers(call, actual, expected, is_layer=of_stage is not None)
    if of_stage is None or found is None or found.fault_in is None:
        return of_stage or found
    if of_stage.fault_in is None:
        return found
    if found.fault_in == "rounding":  # outputs that are out of order were not just rounded differently
        return of_stage
    return found._replace(fault_in=of_stage.fault_in, findings=[*of_stage.findings, *found.findings])
