"""What acl_ref claims: its targets, their rows, and the runtime that each row says verified it."""

from typing import NamedTuple

from acl_ref import dispatch
from acl_ref.operators import OPERATORS, operator_named
from acl_ref.targets import TARGETS


class Claim(NamedTuple):
    """That a row gives what a runtime does."""

    form: str
    source: str
    out: str
    runtime: str | None  # the target whose judge runs the row, which is usually its own

    @classmethod
    def of(cls, row):
        return cls(row.form, row.source, row.out, row.verified.judge)

    def pins(self, operator):
        """For `edge_cases` to draw calls of this row."""
        form = {name: self.form for name, forms in operator_named(operator).choices.items() if self.form in forms}
        return {"source_type": self.source, "data_type": self.out} | form


def claims(target, operator):
    return [Claim.of(row) for row in dispatch.rows(target, operator) if row.verified.judge]


def judged_pairs():
    """Every (target, operator) with a row that claims a runtime."""
    return [(target, operator) for target in TARGETS for operator in OPERATORS if claims(target, operator)]


def claim_of(call):
    return Claim.of(call.plan().row)


def runtime_for(call):
    """None if the call's row claims no runtime."""
    return claim_of(call).runtime
