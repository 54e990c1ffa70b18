"""Choosing the command, and turning errors into messages and exit statuses."""

import argparse
import json
import os
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from ..errors import AclRefError

# 0 is success or a match. 1 is a mismatch and nothing else, so no exception may reach Python, which also exits with 1.
ERROR = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

_COMMANDS = {
    "vectors": "write reproducible edge-case test vectors",
    "run": "compute the golden output of a case",
    "check": "diagnose your output; exits 0 for a match, 1 for a mismatch and 2 for an error",
    "explain": "follow one output element through the kernel",
    "model": "replay a .tflite model, export its layers, or find the first one that you get wrong",
    "ops": "print the support table",
}


def _parse(words: Sequence[str]) -> argparse.Namespace:
    """Only the chosen command's module is imported, which keeps start-up quick."""
    parser = argparse.ArgumentParser(
        prog="acl-ref",
        description="A bit-exact reference for the quantized kernels of Arm Compute Library, LiteRT and TFLite Micro.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _COMMANDS.items():
        command_parser = commands.add_parser(name, help=summary, description=summary)
        if name in words[:1]:
            module = import_module(f".{name}", __package__)
            module.add_arguments(command_parser)
            command_parser.set_defaults(run=module.run)
    return parser.parse_args(_joined_negatives(words))


def _joined_negatives(words: Sequence[str]) -> list[str]:
    """argparse takes "-1,2" or "-1e3" for an option unless it is joined to its own."""
    joined: list[str] = []
    for word in words:
        if re.match(r"-[\d.]|-inf", word) and joined and re.fullmatch(r"--[\w-]+", joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _report(error: Exception, as_json: bool) -> None:
    if isinstance(error, AclRefError | OSError | MemoryError | ModuleNotFoundError):
        problem = str(error) or "not enough memory"
    else:
        traceback.print_exception(error)
        problem = f"a fault in acl-ref itself, not a verdict on your data: {error!r}"
    print(f"acl-ref: error: {problem}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": problem}, indent=2))


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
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
