"""`acl-ref run`: a case's golden output."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from ..errors import bad_value
from ..files.atomic import require_no_input, staged
from ..files.dumps import DUMP_FORMATS, format_of, write_dump
from ..files.outputs import output_paths
from ..files.read_case import files_of_case
from ..plan import AnyPlan
from ..targets import TARGETS
from .arguments import CASE_HELP, add_choice, add_force
from .cases import load


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `acl-ref run`."""
    parser.add_argument("case", metavar="CASE", help=CASE_HELP)
    parser.add_argument("--out", metavar="FILE", help="write here instead of printing; .npy, .bin, .hex or text")
    add_choice(parser, "--format", DUMP_FORMATS, "the output's format, if its name does not say")
    add_choice(parser, "--target", TARGETS, "instead of the case's own")
    add_force(parser)


def _print_outputs(plan: AnyPlan, dump_format: str) -> None:
    """Run the plan, and print each output in this format. Several outputs need a text format, and get headings."""
    if len(plan.outputs) > 1 and dump_format in ("npy", "raw"):
        allowed = "hex or decimal to print several outputs; --out gives each its own file"
        raise bad_value("--format", dump_format, allowed)
    sys.stdout.flush()
    for output, data in zip(plan.outputs, plan.run(), strict=True):
        if output.name:
            sys.stdout.buffer.write(f"// {output.name}\n".encode())
        write_dump(sys.stdout.buffer, data, dump_format)


def _write_outputs(plan: AnyPlan, out: Path, options: Namespace) -> None:
    """Write each output to its file, all or none. None of the case's own inputs may be replaced."""
    if out.suffix.lower() in (".npz", ".pb"):
        raise bad_value("--out", str(out), "named .npy, .bin, .hex or as text; .npz and .pb files are only read")
    paths = output_paths(out, plan.outputs)
    for path in paths:
        require_no_input(path, files_of_case(Path(options.case)))
    with ExitStack() as stack:
        new_paths = [stack.enter_context(staged(path, options.force)) for path in paths]
        for path, data in zip(new_paths, plan.run(), strict=True):
            with path.open("wb") as file:
                write_dump(file, data, options.format or format_of(out) or "decimal")


def run(options: Namespace) -> int:
    """Print or write a case's golden output, and return the exit status."""
    plan = load(Path(options.case), options.target).plan()
    if options.out is None:
        _print_outputs(plan, options.format or "decimal")
    else:
        _write_outputs(plan, Path(options.out), options)
    return 0
