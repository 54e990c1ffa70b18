"""What acl_ref claims: its targets, their entries, and the runtime that each entry says verified it."""

from typing import NamedTuple

from acl_ref import dispatch
from acl_ref.operators import OPERATORS, operator_named
from acl_ref.targets import TARGETS


class Claim(NamedTuple):
    """That an entry gives what a runtime does."""

    mode: str
    source: str
    out: str
    runtime: str | None  # the target whose judge runs the entry, which is usually its own

    @classmethod
    def of(cls, entry):
        return cls(entry.mode, entry.source, entry.out, entry.verified.judge)

    def pins(self, operator):
        """For `edge_cases` to draw calls of this entry."""
        mode = {name: self.mode for name, modes in operator_named(operator).choices.items() if self.mode in modes}
        return {"source_type": self.source, "data_type": self.out} | mode


def claims(target, operator):
    return [Claim.of(entry) for entry in dispatch.entries(target, operator) if entry.verified.judge]


def judged_pairs():
    """Every (target, operator) with an entry that claims a runtime."""
    return [(target, operator) for target in TARGETS for operator in OPERATORS if claims(target, operator)]


def claim_of(call):
    return Claim.of(call.plan().entry)


def runtime_for(call):
    """None if the call's entry claims no runtime."""
    return claim_of(call).runtime
