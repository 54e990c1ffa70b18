"""What the mistakes of several operators share."""

from functools import partial

from ....call import Call
from ...roundings import ByRule
from ...variants import Catalogue, Variant
from .. import rounding


def extend_rounding_rules(mistakes: Catalogue, *places: ByRule) -> None:
    """Give each cause that is a rounding rule a variant for each of these places in an operator's own kernels."""

    def variants(rules: tuple[str, ...], call: Call) -> list[Variant]:
        return rounding.variants_at(rules, *places)

    for cause, rules in rounding.RULES.items():
        mistakes.extend(cause)(partial(variants, rules))
