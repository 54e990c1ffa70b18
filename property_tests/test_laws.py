"""Every operator, type and target obeys the laws of `check_laws`, but for the exceptions that the docs list."""

import re
from itertools import islice, product
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import settings

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.operators import OPERATORS, operator_named
from acl_ref.targets import TARGETS, target_named
from acl_ref.testing.against_laws import Audit
from acl_ref.testing.backend import Backend
from acl_ref.testing.error_bounds import lawful_call
from acl_ref.testing.laws import LAWS
from acl_ref.testing.observation import Subject
from tests.inherited import is_inherited

REFERENCE = SimpleNamespace(run=lambda call: call.run())
PAGE = Path(__file__).parents[1] / "docs" / "property-testing.md"
LAWS_ON_THE_ERROR = {"error-bound", "round-trip", "saturation"}


class Exemption(NamedTuple):
    """A line of the table in the docs."""

    targets: list[str]
    operators: list[str]
    only_with: list[str]  # modes or types, of which a call must have one; empty for all calls
    laws: list[str]
    max_error: str  # a number of steps, "any", or empty

    def covers(self, call):
        entry = call.plan().entry
        traits = {entry.mode, entry.source, entry.out, call.get("kind")}
        is_on_the_target = any(map(target_named(call["target"]).descends_from, self.targets))
        has_a_trait = not self.only_with or bool(traits & set(self.only_with))
        return is_on_the_target and call.operator in self.operators and has_a_trait


def exemptions():
    section = PAGE.read_text(encoding="utf-8").partition("## Where real runtimes break a law")[2].partition("\n## ")[0]
    table = [line.split("|")[1:6] for line in section.splitlines() if line.startswith("| `")]
    return [Exemption(*(re.findall("`(.*?)`", cell) for cell in cells[:4]), cells[4].strip()) for cells in table]


EXEMPTIONS = exemptions()


def audit_for(call):
    """Holds the reference to the laws that the table leaves for this call, and to the error that it states."""
    covering = [exemption for exemption in EXEMPTIONS if exemption.covers(call)]
    waived = {law for exemption in covering for law in exemption.laws}
    errors = {exemption.max_error for exemption in covering} - {""}
    if "any" in errors:
        waived, errors = waived | LAWS_ON_THE_ERROR, set()
    subject = Subject(Backend(REFERENCE, call.operator), {}, max(map(float, errors), default=None))
    return Audit(subject, [law for law in LAWS if law not in waived])


def lawful_calls(target, operator, entry, count):
    """Edge cases that run one entry of the dispatcher."""
    pins = {"target": target, "source_type": entry.source, "data_type": entry.out}
    pins |= {name: entry.mode for name, modes in operator_named(operator).choices.items() if entry.mode in modes}
    drawn = islice(acl.edge_cases(operator, seed=TARGETS.index(target), **pins), 20 * count)
    return list(islice(filter(None, map(lawful_call, drawn)), count))


def entries_with_laws(target, operator):
    if operator == "generate_proposals":  # it has several outputs
        return []
    return [entry for entry in dispatch.entries(target, operator) if not (entry.source.is_float and entry.out.is_float)]


def groups_of_entries():
    """For each target and operator, its own entries, and apart from them those that it inherits."""
    for target, operator in product(TARGETS, OPERATORS):
        entries = entries_with_laws(target, operator)
        if own := [entry for entry in entries if not is_inherited(target, operator, entry)]:
            yield pytest.param(target, operator, own, id=f"{target}-{operator}")
        if inherited := [entry for entry in entries if entry not in own]:
            yield pytest.param(target, operator, inherited, id=f"{target}-{operator}-inherited", marks=pytest.mark.live)


@pytest.mark.parametrize(("target", "operator", "entries"), list(groups_of_entries()))
def test_the_laws_hold(target, operator, entries):
    for entry in entries:
        calls = lawful_calls(target, operator, entry, count=max(settings.default.max_examples // 150, 1))
        assert calls, entry
        for call in calls:
            assert audit_for(call).first_breach(call) is None


def test_the_table_names_only_what_exists():
    assert EXEMPTIONS
    for exemption in EXEMPTIONS:
        assert set(exemption.targets) <= set(TARGETS)
        assert set(exemption.operators) <= set(OPERATORS)
        assert set(exemption.laws) <= set(LAWS) - LAWS_ON_THE_ERROR
