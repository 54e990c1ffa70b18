"""The support table: the data types that each target has for each operator, and what verified them."""

from collections import defaultdict

from . import dispatch
from .operators import OPERATORS
from .targets import TARGETS


def support_rows(targets: tuple[str, ...] = TARGETS) -> list[dict[str, str]]:
    """One row of the support table for each entry of these targets."""
    return [
        {
            "target": target,
            "operator": f"{operator} {entry.mode}".strip(),
            "from": entry.source.value,
            "to": entry.out.value,
            "verified against": entry.verified.against,
        }
        for target in targets
        for operator in OPERATORS
        for entry in dispatch.entries(target, operator)
    ]


def support_table(target: str) -> list[list[str]]:
    """A heading and one target's rows of the support table, with those merged that differ only in a data type."""
    outputs, sources = defaultdict(list), defaultdict(list)
    for row in support_rows((target,)):
        outputs[row["operator"], row["from"], row["verified against"]].append(row["to"])
    for (operator, source, verified), outs in outputs.items():
        sources[operator, "the same" if outs == [source] else ", ".join(outs), verified].append(source)
    merged = [[operator, ", ".join(given), outs, verified] for (operator, outs, verified), given in sources.items()]
    return [["operator", "from", "to", "verified against"], *sorted(merged, key=lambda row: row[0])]
