from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..errors import BadValueError, bad_value
from ..files.read_case import tensor_from
from ..formats import QTensor, Quant
from ..operators import OPERATORS
from ..operators.output_stage import STAGES
from ..oracle.calls import Call
from ..targets import TARGETS
from ..teaching.explain import explain
from .arguments import CASE_HELP, add_choice
from .cases import load
from .terminal import parse_value

_QUANT = ("data_type", "scale", "offset")
_OPTIONS = {  # those that each operator takes, the required ones first
    "output_stage": (("multiplier",), ("data_type", "stage", "shift", "offset", "bias", "min_bound", "max_bound")),
    "quantize": (("scale",), _QUANT),
    "dequantize": (("scale",), _QUANT),
    "softmax": (("scale",), (*_QUANT, "beta")),
    "depth_convert": (("data_type",), ("source_type", "policy", "shift")),
}
_NUMBERS = {"x", "repeat", *(name for groups in _OPTIONS.values() for group in groups for name in group)}


def _flags(names: Any) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in sorted(names))


def _call_from_numbers(operator: str, given: dict[str, Any]) -> Call:
    if operator not in _OPTIONS:
        raise bad_value("CASE|OP", operator, f"a case file for this operator; numbers suit only {', '.join(_OPTIONS)}")
    required, optional = _OPTIONS[operator]
    if missing := {"x", *required} - given.keys():
        raise BadValueError(f"{operator} needs {_flags(missing)}")
    if unused := given.keys() - {"x", "repeat", *required, *optional}:
        raise BadValueError(f"{operator} takes no {_flags(unused)}; it takes {_flags({*required, *optional})}")
    x = np.tile(
        checks.numbers("--x", given.pop("x")).ravel(), checks.integer("--repeat", given.pop("repeat", 1), 1, 4096)
    )
    if operator == "depth_convert":
        source = given.pop("source_type", None)
        return Call(operator, tensor_from("--x", {"data_type": source, "values": x}, Path()) if source else x, **given)
    given = {"data_type": "QASYMM8"} | given
    if operator == "output_stage":
        given |= {"bias": np.resize(given["bias"], x.size)} if np.ndim(given.get("bias", [])) == 0 else {}
        return Call(operator, x, **{"stage": "quantize_down_fixedpoint"} | given)
    quant = Quant(**{name: given.pop(name) for name in _QUANT if name in given})
    return (
        Call(operator, x.astype(float), quant) if operator == "quantize" else Call(operator, QTensor(x, quant), **given)
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "case", metavar="CASE|OP", help=CASE_HELP + "; or output_stage, quantize, dequantize, depth_convert or softmax"
    )
    parser.add_argument("--at", metavar="INDEX", help="the output element, as in 0,3,5,1 (default the first)")
    add_choice(parser, "--target", TARGETS, "the back end (default the case's own, or neon)")
    parser.add_argument("--registers", action="store_true", help="also show every lane of the vector")
    parser.add_argument("--html", action="store_true", help="print an HTML table")
    numbers = parser.add_argument_group("with OP, the call as a few numbers")
    numbers.add_argument("--x", "--acc", "--value", metavar="VALUES", help="the input, as in 7984 or 1.5,-2")
    numbers.add_argument(
        "--repeat", type=int, metavar="N", help="repeat the input, to fill lanes: 17 gives a vector and a leftover"
    )
    numbers.add_argument("--data-type", metavar="TYPE", help="the quantized or output type (default QASYMM8)")
    numbers.add_argument("--source-type", metavar="TYPE", help="the input's type, for depth_convert")
    add_choice(numbers, "--stage", STAGES, "default quantize_down_fixedpoint")
    for name in ("scale", "offset", "multiplier", "shift", "bias", "min-bound", "max-bound", "policy", "beta"):
        numbers.add_argument(f"--{name}")


def run(options: Namespace) -> int:
    given = {
        name: parse_value(str(value)) for name, value in vars(options).items() if name in _NUMBERS and value is not None
    }
    if options.case.lower() in OPERATORS and (given or not Path(options.case).exists()):
        call = _call_from_numbers(options.case.lower(), given).replace(target=options.target or "neon")
    elif given:
        raise bad_value("CASE|OP", options.case, f"one of {', '.join(_OPTIONS)}, to go with {_flags(given)}")
    else:
        call, _ = load(Path(options.case), options.target)
    explanation = explain(call, at=options.at and parse_value(options.at))
    print(explanation.html() if options.html else explanation)
    if options.registers:
        print(f"<pre>{explanation.registers()}</pre>" if options.html else f"\n{explanation.registers()}")
    return 0
