"""Printing the suites' results as Markdown tables."""

import statistics


def heading(*columns):
    row(*columns)
    row("---", *["--:"] * (len(columns) - 1))


def row(*cells):
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def geometric_mean(ratios):
    ratios = list(ratios)
    return statistics.geometric_mean(ratios) if ratios else ""
