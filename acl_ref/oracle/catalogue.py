"""Every cause that a call can have: the general mistakes, its operator's own, and its target's defects."""

from dataclasses import replace
from functools import cache

from ..targets import target_named
from .cases import cases_of
from .mistakes import MISTAKES
from .variants import Cause


@cache
def defects_of(target: str) -> list[Cause]:
    return list(target_named(target).defects())


def _joined(general: Cause, own: Cause) -> Cause:
    return replace(general, variants=lambda call: [*general.variants(call), *own.variants(call)])


@cache
def mistakes_of(operator: str) -> list[Cause]:
    by_name = {cause.name: cause for cause in MISTAKES}
    for own in cases_of(operator).mistakes:
        by_name[own.name] = _joined(by_name[own.name], own) if own.name in by_name else own
    return list(by_name.values())
