"""What acl_ref claims: its targets, their rows, and the runtime that each row says verified it."""

from functools import cache
from typing import NamedTuple

import acl_ref as acl
from acl_ref import dispatch, support
from acl_ref.oracle.calls import OPERATORS
from tests.real_acl.runner import plain_type

TARGETS = list(dispatch.TARGETS)


class Row(NamedTuple):
    name: str  # of an operator, or of an output stage
    source: str
    out: str

    def pins(self):
        """For `edge_cases` to draw calls of this row."""
        stage = {} if self.name in OPERATORS else {"stage": self.name}
        return {"source_type": self.source, "data_type": self.out} | stage


def row_of(call):
    source, quant = call.source, call.output_quant
    given = source.quant.data_type if isinstance(source, acl.QTensor) else acl.DataType(plain_type(source.dtype))
    out = call["data_type"] or (quant.data_type if quant else acl.DataType.S32 if call.operator == "matmul" else given)
    return Row(call["stage"] or call.operator, given, out)


@cache
def judged_rows(target, operator):
    """Each row that claims a runtime, with the target whose judge runs it. That is usually its own."""
    elsewhere = {support.OPENCL_ONLY: "opencl", support.SCALAR_FUNCTION: "neon"}
    names = dispatch.STAGES if operator == "output_stage" else (operator,)
    claims = {Row(*row): support.verified_against(*row) for row in dispatch.rows() if row[0] in names}
    unjudged = (support.SOURCE, support.DEFINITION)
    return {row: elsewhere.get(claim, target) for row, claim in claims.items() if claim not in unjudged}


def judged_pairs():
    """Every (target, operator) that has such a row."""
    return [(target, operator) for target in TARGETS for operator in OPERATORS if judged_rows(target, operator)]


def runtime_for(call):
    """The target whose judge answers this call; None if its row claims no runtime."""
    return judged_rows(call["target"], call.operator).get(row_of(call))
