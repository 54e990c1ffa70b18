"""A call typed as a few numbers, for an operator without a window. Its signature says which options it takes."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .. import checks
from ..call import Call
from ..errors import BadValueError, bad_value
from ..files.read_case import tensor_from
from ..formats import QTensor, Quant
from ..operators import OPERATORS, operator_named
from ..operators.common.definition import Arguments
from ..parameters.stage import FIXED_POINT, STAGES
from .arguments import add_choice
from .terminal import parse_quant, parse_value

_QUANT = ("data_type", "scale", "offset")
_PLAIN = ("multiplier", "shift", "bias", "min_bound", "max_bound", "policy", "beta", "function", "alpha", "activation")
_NAMES = ("x", "y", "repeat", "source_type", "stage", "y_quant", "quant", *_QUANT, *_PLAIN)
_DEFAULTS: Arguments = {"data_type": "QASYMM8", "stage": FIXED_POINT}
_MOST_REPEATS = 4096


def add_number_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("with OP, the call as a few numbers")
    group.add_argument("--x", "--acc", "--value", metavar="VALUES", help="the input, as in 7984 or 1.5,-2")
    group.add_argument("--y", metavar="VALUES", help="the second input, for add and its like")
    group.add_argument(
        "--repeat", metavar="N", help="repeat the input, to fill lanes: 17 gives a vector and a leftover"
    )
    group.add_argument("--data-type", metavar="TYPE", help="the quantized or output type (default QASYMM8)")
    group.add_argument("--source-type", metavar="TYPE", help="the input's type, for depth_convert")
    group.add_argument("--y-quant", metavar="TYPE,SCALE,OFFSET", help="the second input's (default the first's)")
    group.add_argument("--quant", metavar="TYPE,SCALE,OFFSET", help="the output's, where the input has its own")
    add_choice(group, "--stage", STAGES, f"default {FIXED_POINT}")
    for name in ("scale", "offset", *_PLAIN):
        group.add_argument(flags([name]))


def given_numbers(options: Namespace) -> Arguments:
    """The parsed value of each of these options that the user gave, by argument name."""
    texts = {name: text for name in _NAMES if (text := getattr(options, name)) is not None}
    return {
        name: parse_quant(flags([name]), text) if name.endswith("quant") else parse_value(text)
        for name, text in texts.items()
    }


def flags(names: Iterable[str]) -> str:
    """Argument names as a list of options for a message, as in "--min-bound, --shift"."""
    return ", ".join(f"--{name.replace('_', '-')}" for name in sorted(names))


def suited_operators() -> list[str]:
    """The operators that can be called with these options alone, because each required argument has one."""

    def is_suited(name: str) -> bool:
        operator = operator_named(name)
        return not (operator.terms or operator.tensor_lists) and _required(name) <= {*operator.tensors, *_NAMES}

    return [name for name in OPERATORS if is_suited(name)]


def _required(operator: str) -> set[str]:
    """The names of the operator's arguments that have no default."""
    parameters = operator_named(operator).signature.parameters
    return {name for name, parameter in parameters.items() if parameter.default is parameter.empty}


def call_from_numbers(operator: str, given: Arguments) -> Call:
    """Build an operator's call from the options given. A missing or a needless option is an error."""
    if operator not in (suited := suited_operators()):
        raise bad_value("CASE|OP", operator, f"a case file for this operator; numbers suit only {', '.join(suited)}")
    definition, required = operator_named(operator), _required(operator)
    inputs = dict(zip(("x", "y"), (name for name in definition.tensors if name in required), strict=False))
    # --data-type, --scale and --offset give the one quantization that a call must have, unless it works on plain types.
    is_plain, quantizes = "data_type" in required, "quant" in required
    own = {*definition.signature.parameters} & {*_NAMES} - ({"quant"} if quantizes else set())
    allowed = own | {*inputs, "repeat"} | ({"source_type"} if is_plain else {*_QUANT})
    allowed |= {"y_quant"} if "y" in inputs else set()
    needed = (required & own) - _DEFAULTS.keys() | {*inputs} | (set() if is_plain else {"scale"})
    if missing := needed - given.keys():
        raise BadValueError(f"{operator} needs {flags(missing)}")
    if unused := given.keys() - allowed:
        raise BadValueError(f"{operator} takes no {flags(unused)}; it takes {flags(allowed)}")

    arguments = {name: value for name, value in _DEFAULTS.items() if name in allowed} | dict(given)
    repeat = checks.integer("--repeat", arguments.pop("repeat", 1), 1, _MOST_REPEATS)
    values = {flag: np.tile(checks.numbers(f"--{flag}", arguments.pop(flag)).ravel(), repeat) for flag in inputs}
    x = values["x"]
    if "bias" in arguments and np.ndim(arguments["bias"]) == 0:
        arguments["bias"] = np.resize(arguments["bias"], x.size)
    if is_plain:
        source = arguments.pop("source_type", None)
        typed = tensor_from("--x", {"data_type": source, "values": x}, Path()) if source else x
        return Call(operator, typed, **arguments)
    quant = Quant(**{name: arguments.pop(name) for name in _QUANT if name in arguments})
    if quantizes:
        return Call(operator, x.astype(float), quant)
    quants = {"x": quant, "y": arguments.pop("y_quant", None) or quant}
    stored = {flag: checks.integers(f"--{flag}", values[flag], quants[flag].data_type.dtype) for flag in inputs}
    return Call(operator, *(QTensor(stored[flag], quants[flag]) for flag in inputs), **arguments)
