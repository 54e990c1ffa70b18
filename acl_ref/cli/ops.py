from argparse import ArgumentParser, Namespace

from ..support import support_rows, support_table
from .terminal import print_json, print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print every row as JSON")


def run(options: Namespace) -> int:
    if options.json:
        print_json(support_rows())
    else:
        print_table(support_table())
    return 0
