"""Asking the right back end of the library, and judging its answer."""

from typing import NamedTuple

import numpy as np

import acl_ref as acl
from acl_ref import support
from acl_ref.formats import PLAIN_TYPES
from acl_ref.oracle.terms import offset_of, window_of, with_data


class Answer(NamedTuple):
    call: acl.Call
    backend: str
    output: np.ndarray
    defects: list  # the listed defects that reproduce `output` exactly, if it is not the reference's


def dispatch_row(call):
    source, quant = call.source, call.output_quant
    given = source.quant.data_type if isinstance(source, acl.QTensor) else PLAIN_TYPES[source.dtype]
    out = call["data_type"] or (quant.data_type if quant else acl.DataType.S32 if call.operator == "matmul" else given)
    return call["stage"] or call.operator, given, out


def backend_for(call):
    """The call's own target, unless only one back end defines its row."""
    only = {support.OPENCL_ONLY: "opencl", support.SCALAR_FUNCTION: "neon"}
    return only.get(support.verified_against(*dispatch_row(call)), call["target"])


def defects_behind(call, output):
    """Empty if the output is the reference's. Fails unless it is, or listed defects reproduce it."""
    diagnosis = acl.diagnose(output, call)
    defects = [cause for cause in diagnosis.causes if cause.startswith("acl-defect")]
    assert output.dtype == diagnosis.expected.dtype
    assert diagnosis.matches or defects, f"{call!r}\n{diagnosis}"
    return defects


def ask(library, call):
    """Raises NoAnswer, or AssertionError for a mismatch outside the listed defects."""
    backend = backend_for(call)
    output = library.answer(call, backend)
    try:
        defects = defects_behind(call, output)
    except AssertionError:
        library.restart(backend)  # an earlier call's defect may have written out of bounds, and spoilt this answer
        output = library.answer(call, backend)
        defects = defects_behind(call, output)
    answer = Answer(call, backend, output, defects)
    if any("average-padding" in defect or "pool-divisor" in defect for defect in answer.defects):
        _check_on_padded_input(library, call)
    return answer


def _check_on_padded_input(library, call):
    """Where the library mishandles padding, the right value is what it gives for an input padded beforehand."""
    x, expected = call["x"], call.output()
    pads = [(axis.before, axis.after) for axis in window_of(call)]
    pads = [(0, 0), *pads, (0, 0)] if call["layout"] == "NHWC" else [(0, 0), (0, 0), *pads]
    data = np.pad(np.asarray(x), pads, constant_values=offset_of(x))
    padded = call.replace(
        x=with_data(x, data),
        size=[axis.size for axis in window_of(call)],
        padding=0,
        exclude_padding=True,
    )
    ask(library, padded)
    assert acl.diagnose(padded.output()[tuple(map(slice, expected.shape))], call).matches
