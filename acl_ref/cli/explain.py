"""`acl-ref explain`: the trace of one element."""

from argparse import ArgumentParser, Namespace
from html import escape
from pathlib import Path

from ..call import Call
from ..errors import bad_value
from ..files.read_case import read_case
from ..operators import OPERATORS
from ..targets import TARGETS
from ..teaching.explain import EVERY_TARGET, explain
from .arguments import CASE_HELP, add_choice
from .cases import load
from .numbers import add_number_arguments, call_from_numbers, flags, given_numbers, suited_operators
from .terminal import parse_value


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `acl-ref explain`."""
    parser.add_argument("case", metavar="CASE|OP", help=CASE_HELP + "; or an operator, with its numbers as options")
    parser.add_argument("--at", metavar="INDEX", help="the output element, as in 0,3,5,1 (default the first)")
    add_choice(
        parser, "--target", (*TARGETS, EVERY_TARGET), "the runtime (default the case's own, or neon), or all of them"
    )
    parser.add_argument("--registers", action="store_true", help="also show every lane of the vector")
    parser.add_argument("--expand", action="store_true", help="show the Arm instructions inside composites")
    parser.add_argument("--html", action="store_true", help="print an HTML table")
    add_number_arguments(parser)


def _call(options: Namespace) -> Call:
    """The call to explain: a stored case, or an operator with its numbers given as options."""
    given, path = given_numbers(options), Path(options.case)
    if options.case.lower() in OPERATORS and (given or not path.exists()):
        return call_from_numbers(options.case.lower(), given)
    if given:
        raise bad_value("CASE|OP", options.case, f"one of {', '.join(suited_operators())}, to go with {flags(given)}")
    return read_case(path) if options.target == EVERY_TARGET else load(path, options.target)


def run(options: Namespace) -> int:
    """Print the trace of one output element, and return the exit status."""
    call = _call(options)
    explanation = explain(call, at=options.at and parse_value(options.at), target=options.target or call["target"])
    if options.expand:
        explanation = explanation.expanded()
    print(explanation.html() if options.html else explanation)
    if options.registers:
        registers = explanation.registers()
        print(f"<pre>{escape(registers)}</pre>" if options.html else f"\n{registers}")
    return 0
