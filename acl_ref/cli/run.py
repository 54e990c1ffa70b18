import sys
from argparse import Namespace
from pathlib import Path

from ..files.atomic import require_absent, staged
from ..files.dumps import form_of, write_dump
from .cases import load


def run(options: Namespace) -> int:
    call, _ = load(Path(options.case), options.target)
    if options.out is None:
        sys.stdout.flush()
        write_dump(sys.stdout.buffer, call.output(), options.format or "decimal")
        return 0
    out = Path(options.out)
    require_absent(out, options.force)
    output = call.output()
    with staged(out, options.force) as new, new.open("wb") as file:
        write_dump(file, output, options.format or form_of(out) or "decimal")
    return 0
