"""What a target is: a table from each operator to the entries that build its kernels."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeAlias

from ..checks import FLOAT32, Dtype
from ..formats import DataType
from ..kernel import Kernel
from .case_rules import CaseRules
from .model_rules import ModelRules

KernelBuilder: TypeAlias = Callable[..., Kernel]  # takes the operator's type from `acl_ref.parameters`
Keywords: TypeAlias = dict[str, object]
ModelArguments: TypeAlias = Callable[[str, Keywords], Keywords]


class Verified(NamedTuple):
    """What an entry's results were compared with."""

    against: str  # as the support table says it
    judge: str | None  # the target whose real runtime the tests ask; None if no runtime can run the entry


class Entry(NamedTuple):
    """How a target builds an operator's kernel for one pair of data types.

    `build` may refuse parameters that the real runtime does not take.
    """

    source: DataType
    out: DataType
    build: KernelBuilder
    verified: Verified
    mode: str = ""  # for an operator that has several: the name of a stage, or an activation's function
    always_sums_in_int64: bool = False  # for a 16-bit layer that does so even with an int32 bias


Entries: TypeAlias = Callable[[], Iterable[Entry]]  # lists one operator's entries


def no_entries() -> Iterable[Entry]:
    """For an operator that a derived target lacks, though its parent has it."""
    return ()


@dataclass(frozen=True, eq=False)
class Target:
    """A runtime whose arithmetic acl_ref reproduces."""

    name: str
    runtime: str  # what it stands for, in a few words
    operators: Mapping[str, Entries]
    # Takes an operator's name and its arguments as a model's file gives them. Returns those that the runtime acts on.
    as_in_model: ModelArguments = lambda operator, arguments: arguments
    exact_division: bool = True  # False where a device may divide inexactly, and fuse a multiply with an add
    # What a real factor is held in, before it is split into a multiplier and a shift. None if layers scale by floats.
    multiplier_precision: Dtype | None = FLOAT32
    has_channel_offsets: bool = False  # True if its layers take weights with a zero point for each channel
    # False if its kernels compute real values in float32, which overflow at scales near the ends of that type.
    takes_any_scale: bool = False
    case_rules: CaseRules = field(default_factory=CaseRules)
    model_rules: ModelRules = field(default_factory=ModelRules)
    parent: "Target | None" = None  # the target that this one was derived from

    def entries(self, operator: str) -> list[Entry]:
        """The operator's entries, or none if the target lacks it. Of two for the same types, the later one counts."""
        listed = self.operators.get(operator, no_entries)()
        return list({(entry.mode, entry.source, entry.out): entry for entry in listed}.values())

    def descends_from(self, name: str) -> bool:
        """Whether this is the named target, or was derived from it, directly or through others."""
        return self.name == name or (self.parent is not None and self.parent.descends_from(name))

    def derive(
        self,
        name: str,
        runtime: str,
        *,
        verified: Verified,
        replaced: Mapping[str, Entries],
        inherits: Callable[[Entry], bool] = lambda entry: True,
        as_in_model: ModelArguments | None = None,
        case_rules: CaseRules | None = None,
        model_rules: ModelRules | None = None,
    ) -> "Target":
        """Make a target that is this one, except for the operators in `replaced` and the rules that are given.

        Each entry for which `inherits` holds is marked as `verified`, whether this target or a replacement lists it.
        The others are left out, unless they already name the new target as their judge.
        """

        def adopted(entries: Entries) -> Iterator[Entry]:
            for entry in entries():
                if inherits(entry):
                    yield entry._replace(verified=verified)
                elif entry.verified.judge == name:
                    yield entry

        operators = {**self.operators, **replaced}
        return replace(
            self,
            name=name,
            runtime=runtime,
            operators={operator: partial(adopted, entries) for operator, entries in operators.items()},
            as_in_model=as_in_model or self.as_in_model,
            case_rules=case_rules or self.case_rules,
            model_rules=model_rules or self.model_rules,
            parent=self,
        )
