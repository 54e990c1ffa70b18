"""Arguments that several commands declare."""

from argparse import ArgumentParser, _ActionsContainer
from collections.abc import Collection

CASE_HELP = "a case.json, or its folder"


def add_choice(
    parser: _ActionsContainer, flag: str, choices: Collection[str], help: str, default: str | None = None
) -> None:
    parser.add_argument(flag, type=str.lower, choices=choices, default=default, help=help)


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite what exists")
