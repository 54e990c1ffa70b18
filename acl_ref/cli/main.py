"""Parsing the command line, and turning errors into messages."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ..dispatch import STAGES, TARGETS
from ..errors import AclRefError

BAD_INPUT = 2
_DUMP_FORMS = ("npy", "raw", "hex", "decimal")
_CASE_HELP = "a case.json, or its folder"


def _choice(parser: Any, flag: str, choices: Sequence[str], help: str, default: str | None = None) -> None:
    parser.add_argument(flag, type=str.lower, choices=choices, default=default, help=help)


def _writing(parser: Any) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite what exists")


def _vectors(parser: Any) -> None:
    parser.add_argument("operator", metavar="OP", help="an operator; `acl-ref ops` lists them")
    parser.add_argument("--out", required=True, metavar="DIR", help="gets a folder for each case")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many cases (default 20)")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the same seed gives the same cases (default 0)"
    )
    _choice(parser, "--format", ("npy", "c", "hex"), "npy files (default), a C99 header or $readmemh files", "npy")
    _choice(parser, "--target", TARGETS, "the back end to match (default neon)", "neon")
    parser.add_argument("--shape", help="pin the first input's shape, as in 1,8,8,16")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="pin a parameter, as in shift=9; repeatable"
    )
    _writing(parser)


def _run(parser: Any) -> None:
    parser.add_argument("case", metavar="CASE", help=_CASE_HELP)
    parser.add_argument("--out", metavar="FILE", help="write here instead of printing; .npy, .bin, .hex or text")
    _choice(parser, "--format", _DUMP_FORMS, "the output's format, if its name does not say")
    _choice(parser, "--target", TARGETS, "instead of the case's own")
    _writing(parser)


def _check(parser: Any) -> None:
    parser.add_argument("case", metavar="CASE", help=_CASE_HELP + ", or a folder of cases")
    parser.add_argument(
        "actual", metavar="ACTUAL", help="your output, or a folder with NAME.* or NAME/actual.* for each case"
    )
    _choice(parser, "--format", _DUMP_FORMS, "your output's format, if its name does not say")
    _choice(parser, "--target", TARGETS, "instead of the case's own")
    parser.add_argument("--tolerance", type=float, help="the largest difference that still matches")
    parser.add_argument("--json", action="store_true", help="print the diagnosis as JSON")


def _explain(parser: Any) -> None:
    parser.add_argument(
        "case", metavar="CASE|OP", help=_CASE_HELP + "; or output_stage, quantize, dequantize, depth_convert or softmax"
    )
    parser.add_argument("--at", metavar="INDEX", help="the output element, as in 0,3,5,1 (default the first)")
    _choice(parser, "--target", TARGETS, "the back end (default the case's own, or neon)")
    parser.add_argument("--registers", action="store_true", help="also show every lane of the vector")
    parser.add_argument("--html", action="store_true", help="print an HTML table")
    numbers = parser.add_argument_group("with OP, the call as a few numbers")
    numbers.add_argument("--x", "--acc", "--value", metavar="VALUES", help="the input, as in 7984 or 1.5,-2")
    numbers.add_argument(
        "--repeat", type=int, metavar="N", help="repeat the input, to fill lanes: 17 gives a vector and a leftover"
    )
    numbers.add_argument("--data-type", metavar="TYPE", help="the quantized or output type (default QASYMM8)")
    numbers.add_argument("--source-type", metavar="TYPE", help="the input's type, for depth_convert")
    _choice(numbers, "--stage", STAGES, "default quantize_down_fixedpoint")
    for name in ("scale", "offset", "multiplier", "shift", "bias", "min-bound", "max-bound", "policy", "beta"):
        numbers.add_argument(f"--{name}")


def _model(parser: Any) -> None:
    parser.add_argument("model", metavar="MODEL", help="a quantized .tflite file")
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="a file for each input: .npy, .bin, .hex or text")
    _choice(parser, "--target", TARGETS, "the back end (default neon)", "neon")
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "--dumps", metavar="DIR", help="your own layer outputs, named by index (03.npy, layer_3.bin), to judge"
    )
    task.add_argument("--export", metavar="LAYER", help="write this layer, or `all`, as a case in --out")
    parser.add_argument("--out", metavar="DIR", help="gets a folder for each exported layer")
    _choice(parser, "--format", ("npy", "c", "hex"), "of exported cases (default npy)", "npy")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    _writing(parser)


def _ops(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print every row as JSON")


_COMMANDS = {
    "vectors": (_vectors, "write reproducible edge-case test vectors"),
    "run": (_run, "compute the golden output of a case"),
    "check": (_check, "diagnose your output; exits 0 for a match, 1 for a mismatch and 2 for bad input"),
    "explain": (_explain, "follow one output element through the kernel"),
    "model": (_model, "replay a .tflite model, export its layers, or find the first one that you get wrong"),
    "ops": (_ops, "print the support table"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="acl-ref", description="A bit-exact reference for Arm Compute Library's quantized kernels."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (add_arguments, summary) in _COMMANDS.items():
        add_arguments(commands.add_parser(name, help=summary, description=summary))
    return parser


def _joined_negatives(words: Sequence[str]) -> list[str]:
    """argparse takes "-1,2" or "-1e3" for an option unless it is joined to its own."""
    joined: list[str] = []
    for word in words:
        if re.match(r"-[\d.]|-inf", word) and joined and re.fullmatch(r"--[\w-]+", joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(_joined_negatives(sys.argv[1:] if argv is None else argv))
    if argv is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    try:
        status: int = import_module(f".{options.command}", __package__).run(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("acl-ref: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (AclRefError, OSError, MemoryError, ModuleNotFoundError) as error:
        problem = str(error) or "not enough memory"
        print(f"acl-ref: error: {problem}", file=sys.stderr)
        if getattr(options, "json", False):
            import_module(".terminal", __package__).print_json({"error": problem})
        return BAD_INPUT
