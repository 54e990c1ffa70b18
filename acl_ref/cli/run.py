"""`acl-ref run`: a case's golden output."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from ..errors import bad_value
from ..files.atomic import staged
from ..files.dumps import DUMP_FORMS, form_of, write_dump
from ..files.outputs import output_path
from ..plan import AnyPlan
from ..targets import TARGETS
from .arguments import CASE_HELP, add_choice, add_force
from .cases import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help=CASE_HELP)
    parser.add_argument("--out", metavar="FILE", help="write here instead of printing; .npy, .bin, .hex or text")
    add_choice(parser, "--format", DUMP_FORMS, "the output's format, if its name does not say")
    add_choice(parser, "--target", TARGETS, "instead of the case's own")
    add_force(parser)


def _print(plan: AnyPlan, form: str) -> None:
    if len(plan.outputs) > 1 and form in ("npy", "raw"):
        raise bad_value("--format", form, "hex or decimal to print several outputs; --out gives each its own file")
    sys.stdout.flush()
    for output, data in zip(plan.outputs, plan.run(), strict=True):
        if output.name:
            sys.stdout.buffer.write(f"// {output.name}\n".encode())
        write_dump(sys.stdout.buffer, data, form)


def _write(plan: AnyPlan, out: Path, form: str, force: bool) -> None:
    if out.suffix.lower() == ".npz":
        raise bad_value("--out", str(out), "named .npy, .bin, .hex or as text; .npz files are only read")
    with ExitStack() as stack:
        paths = [stack.enter_context(staged(output_path(out, output), force)) for output in plan.outputs]
        for path, data in zip(paths, plan.run(), strict=True):
            with path.open("wb") as file:
                write_dump(file, data, form)


def run(options: Namespace) -> int:
    plan = load(Path(options.case), options.target)[0].plan()
    if options.out is None:
        _print(plan, options.format or "decimal")
    else:
        out = Path(options.out)
        _write(plan, out, options.format or form_of(out) or "decimal", options.force)
    return 0
