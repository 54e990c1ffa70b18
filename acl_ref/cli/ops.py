"""`acl-ref ops`: which operators and types each target supports."""

from argparse import ArgumentParser, Namespace

from ..support import support_rows, support_table
from ..targets import TARGETS, target_named
from .arguments import add_choice
from .terminal import print_json, print_table


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `acl-ref ops`."""
    add_choice(parser, "--target", TARGETS, "only this target's entries (default all)")
    parser.add_argument("--json", action="store_true", help="print every entry as JSON")


def run(options: Namespace) -> int:
    """Print the support table, and return the exit status."""
    targets = (options.target,) if options.target else TARGETS
    if options.json:
        print_json(support_rows(targets))
        return 0
    for target in targets:
        gap = "" if target == targets[0] else "\n"
        print(f"{gap}{target}: {target_named(target).runtime}")
        print_table(support_table(target))
    return 0
