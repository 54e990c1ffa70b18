import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..dispatch import TARGETS
from ..errors import bad_value
from ..files.atomic import require_absent, staged
from ..files.dumps import DUMP_FORMS, form_of, write_dump
from .arguments import CASE_HELP, add_choice, add_force
from .cases import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help=CASE_HELP)
    parser.add_argument("--out", metavar="FILE", help="write here instead of printing; .npy, .bin, .hex or text")
    add_choice(parser, "--format", DUMP_FORMS, "the output's format, if its name does not say")
    add_choice(parser, "--target", TARGETS, "instead of the case's own")
    add_force(parser)


def run(options: Namespace) -> int:
    call, _ = load(Path(options.case), options.target)
    if options.out is None:
        sys.stdout.flush()
        write_dump(sys.stdout.buffer, call.output(), options.format or "decimal")
        return 0
    out = Path(options.out)
    if out.suffix.lower() == ".npz":
        raise bad_value("--out", options.out, "named .npy, .bin, .hex or as text; .npz files are only read")
    require_absent(out, options.force)
    output = call.output()
    with staged(out, options.force) as new, new.open("wb") as file:
        write_dump(file, output, options.format or form_of(out) or "decimal")
    return 0
