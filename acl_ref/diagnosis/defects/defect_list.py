"""Declaring what a runtime gets wrong, modelled so that a diagnosis recognises its output.

docs/defects.md has a minimal case for each, under the same name.
"""

from collections.abc import Callable

from ...call import Call
from ..variants import Cause, Variant

DefectModel = Callable[[Call], Variant | list[Variant] | None]  # None for a call that is outside the defect


class DefectList(list[Cause]):
    def __init__(self, runtime: str) -> None:
        super().__init__()
        self.runtime = runtime

    def add(self, name: str, operators: str, what: str, fix: str) -> Callable[[DefectModel], Cause]:
        """A decorator that makes a defect of its model."""
        return self.share(Cause(name, f"A defect of {self.runtime}: {what}", fix), operators)

    def share(self, defect: Cause, operators: str) -> Callable[[DefectModel], Cause]:
        """The same, for another target's defect that takes another form here."""

        def register(model: DefectModel) -> Cause:
            def variants(call: Call) -> list[Variant]:
                found = model(call) if call.operator in operators.split() else None
                return [found] if isinstance(found, Variant) else found or []

            self.append(Cause(defect.name, defect.what, defect.fix, variants))
            return self[-1]

        return register
