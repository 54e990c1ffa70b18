"""Choosing the command, and turning errors into messages and exit statuses."""

import argparse
import io
import json
import os
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from ..errors import AclRefError, BadValueError
from ..files.names import printable_lines
from ..version import __version__
from .status import ERROR, INTERRUPTED, PIPE_CLOSED

_COMMANDS = {
    "vectors": "write reproducible edge-case test vectors",
    "run": "compute the golden output of a case",
    "check": "diagnose your output; exits 0 for a pass, 1 for a mismatch, and 2 if something could not be judged",
    "explain": "follow one output element through the kernel",
    "model": "run a .tflite or .onnx model, export its layers, or find the first one that you get wrong",
    "ops": "print the support table",
}


def _parse(words: Sequence[str]) -> argparse.Namespace:
    """Parse the command line. Only the chosen command's module is imported, which keeps start-up quick."""
    parser = argparse.ArgumentParser(
        prog="acl-ref",
        description="A bit-exact reference for the quantized kernels of Arm Compute Library, TFLite and ONNX Runtime.",
    )
    parser.add_argument("--version", action="version", version=f"acl-ref {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _COMMANDS.items():
        command_parser = commands.add_parser(name, help=summary, description=summary)
        if name in words[:1]:
            module = import_module(f".{name}", __package__)
            module.add_arguments(command_parser)
            command_parser.set_defaults(run=module.run)
    options = parser.parse_args(_joined_negatives(words))
    for name, value in vars(options).items():
        # An empty path would mean the current folder, and an empty value would switch its option off.
        if "" in (value if isinstance(value, list) else [value]):
            raise BadValueError(f"the argument {name} is empty; is a shell variable not set?")
    return options


def _joined_negatives(words: Sequence[str]) -> list[str]:
    """Join each negative value to its option, as in --x=-1,2. argparse would take "-1,2" alone for an option."""
    joined: list[str] = []
    for word in words:
        if re.match(r"-[\d.]|-inf", word) and joined and re.fullmatch(r"--[\w-]+", joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _report(error: Exception, as_json: bool) -> None:
    """Print an error. Only a fault in acl-ref itself gets a traceback."""
    if isinstance(error, AclRefError | OSError | MemoryError | ModuleNotFoundError):
        problem = str(error) or "not enough memory"
    else:
        traceback.print_exception(error)
        problem = f"a fault in acl-ref itself, not a verdict on your data: {error!r}"
    print(f"acl-ref: error: {printable_lines(problem)}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": problem, "passes": False}, indent=2))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's own arguments, and return its exit status."""
    if argv is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may not fit the terminal's encoding
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    options = argparse.Namespace()
    try:
        options = _parse(sys.argv[1:] if argv is None else argv)
        status: int = options.run(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("acl-ref: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except Exception as error:
        with suppress(Exception):  # the status must be right even if nothing can be printed
            _report(error, as_json=getattr(options, "json", False))
        return ERROR
