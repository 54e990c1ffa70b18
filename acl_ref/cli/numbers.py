"""Building a call from numbers typed as options, so that `explain` needs no case file.

This suits operators without weights or a window. An operator's own signature says which of the options it takes.
"""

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
    """Add the options that give a call's inputs and arguments as numbers."""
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


def _inputs_by_option(operator: str) -> dict[str, str]:
    """Which of the operator's tensors --x gives, and which --y if it has a second."""
    tensors = (name for name in operator_named(operator).tensors if name in _required(operator))
    return dict(zip(("x", "y"), tensors, strict=False))


def _checked_options(operator: str, given: Arguments) -> Arguments:
    """The options given, with the defaults of the others. Raises an error if one is missing, or has no use here."""
    required, inputs = _required(operator), _inputs_by_option(operator)
    own = {name for name in operator_named(operator).signature.parameters if name in _NAMES}
    if "quant" in required:  # as in quantize, where --data-type, --scale and --offset give it
        own.remove("quant")
    allowed = {*own, *inputs, "repeat"}
    needed = {*(required & own), *inputs} - _DEFAULTS.keys()
    if "data_type" in required:  # the operator works on plain types, so its input has no quantization
        allowed.add("source_type")
    else:
        allowed.update(_QUANT)
        needed.add("scale")
    if "y" in inputs:
        allowed.add("y_quant")
    if missing := needed - given.keys():
        raise BadValueError(f"{operator} needs {flags(missing)}")
    if unused := given.keys() - allowed:
        raise BadValueError(f"{operator} takes no {flags(unused)}; it takes {flags(allowed)}")
    return {name: value for name, value in _DEFAULTS.items() if name in allowed} | dict(given)


def call_from_numbers(operator: str, given: Arguments) -> Call:
    """Build an operator's call from the values of the options, by argument name."""
    if operator not in (suited := suited_operators()):
        raise bad_value("CASE|OP", operator, f"a case file for this operator; numbers suit only {', '.join(suited)}")
    arguments, required = dict(_checked_options(operator, given)), _required(operator)
    repeat = checks.integer("--repeat", arguments.pop("repeat", 1), 1, _MOST_REPEATS)
    values = {
        option: np.tile(checks.numbers(f"--{option}", arguments.pop(option)).ravel(), repeat)
        for option in _inputs_by_option(operator)
    }
    x = values["x"]
    if "bias" in arguments and np.ndim(arguments["bias"]) == 0:
        arguments["bias"] = np.resize(arguments["bias"], x.size)

    if "data_type" in required:
        source_type = arguments.pop("source_type", None)
        typed = tensor_from("--x", {"data_type": source_type, "values": x}, Path()) if source_type else x
        return Call(operator, typed, **arguments)
    quant = Quant(**{name: arguments.pop(name) for name in _QUANT if name in arguments})
    if "quant" in required:
        return Call(operator, x.astype(float), quant)
    quants = {"x": quant, "y": arguments.pop("y_quant", None) or quant}
    tensors = [
        QTensor(checks.integers(f"--{option}", numbers, quants[option].data_type.dtype), quants[option])
        for option, numbers in values.items()
    ]
    return Call(operator, *tensors, **arguments)
