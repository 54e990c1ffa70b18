"""Options that several commands declare."""

from argparse import ArgumentParser, _ActionsContainer
from collections.abc import Collection

CASE_HELP = "a case.json, or its folder"


def add_choice(
    parser: _ActionsContainer, flag: str, choices: Collection[str], help: str, default: str | None = None
) -> None:
    """Add an option whose value is one of `choices`, in any letter case."""
    parser.add_argument(flag, type=str.lower, choices=choices, default=default, help=help)


def add_force(parser: ArgumentParser) -> None:
    """Add the `--force` option, which allows overwriting."""
    parser.add_argument("--force", action="store_true", help="overwrite what exists, but never an input")


def add_verdict_options(parser: ArgumentParser, tolerance_help: str) -> None:
    """Add the options that say what passes, and how to report it."""
    parser.add_argument("--tolerance", type=float, metavar="N", help=tolerance_help)
    parser.add_argument(
        "--accept", action="append", default=[], metavar="CAUSE", help="pass a mismatch with this cause; repeatable"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--junit", metavar="FILE", help="also write the verdict to this .xml file, for a CI server")
