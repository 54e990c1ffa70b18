"""The sentences that the reports on one output and on many have in common."""

from ..targets import target_named
from .fits import Fit, causes_in, worth_stating

MOST_FITS_SHOWN = 3  # a longer list of causes that fit equally well helps nobody


def percent(share: float) -> str:
    """A share from 0 to 1 as a percentage with three significant digits."""
    return f"{100 * share:.3g}%"


def possessive(name: str) -> str:
    """A tensor's name as an owner: "x's", or "the weights'"."""
    return f"the {name}'" if name.endswith("s") else f"{name}'s"


def target_names(targets: list[str], separator: str = " and of ") -> str:
    """Name the targets that give an output. Those that are derived from another of them are only counted."""

    def has_listed_ancestor(target: str) -> bool:
        return any(other != target and target_named(target).descends_from(other) for other in targets)

    named = [target for target in targets if not has_listed_ancestor(target)]
    derived = len(targets) - len(named)
    return separator.join(named) + (f" (and {derived} derived target{'s' * (derived > 1)})" if derived else "")


def fit_names(fits: list[Fit]) -> str:
    """Name the best few fits on one line, and count the rest."""
    names = ", ".join(fit.name for fit in fits[:MOST_FITS_SHOWN])
    return names + (f" and {len(fits) - MOST_FITS_SHOWN} more" if len(fits) > MOST_FITS_SHOWN else "")


def device_note(fits: list[Fit]) -> list[str]:
    """A headline, if the best fit is one that a correct GPU may give."""
    if not (fits and fits[0].harmless):
        return []
    defects = [cause.name for cause in fits[0].causes if not cause.harmless]
    but = f", from a library that has {' and '.join(defects)}" if defects else ""
    return [f"On a GPU this is no bug: the OpenCL specification allows this output (device-division){but}."]


def cause_lines(fits: list[Fit]) -> list[str]:
    """Describe the best few fits, each with its fix. There must be at least one."""
    best, *others = fits = worth_stating(fits)
    if best.harmless:  # advice to change a kernel that may be correct would mislead
        unless = [f"If your back end is not a GPU, the cause may instead be {fit_names(others)}."] if others else []
        return ["Cause:", *_fit_lines(best), *unless]
    title = "Cause:" if not others else f"{len(fits)} causes fit equally well. The likeliest is first:"
    # Fits that differ only in an unproven cause would repeat the same advice, so the first stands for them.
    distinct: dict[tuple[str, ...], Fit] = {}
    for fit in fits:
        distinct.setdefault(tuple(causes_in([fit])), fit)
    likeliest = list(distinct.values())[:MOST_FITS_SHOWN]
    # A defect of the target's own runtime is always described, since the back end may well be that runtime.
    shown = [fit for fit in fits if fit in likeliest or fit.native]
    lines = [title, *(line for fit in shown for line in _fit_lines(fit))]
    if rest := [fit for fit in fits if fit not in shown]:
        lines.append(f"  Less likely: {fit_names(rest)}.")
    return lines


def _fit_lines(fit: Fit) -> list[str]:
    """Describe one fit: its name and, for each cause, what it does, in which variant, and how to fix it."""
    lines = [f"  {fit.name}"]
    for cause, _, variant in fit.parts:
        lines.append(f"    {cause.what}")
        if variant.label:
            runtimes = f" Seen in {', '.join(variant.seen_in)}." if variant.seen_in else ""
            lines.append(f"    Here: {variant.label}.{runtimes}")
        lines.append(f"    Fix: {cause.fix}")
    return lines
