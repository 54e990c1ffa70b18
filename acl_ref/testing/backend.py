"""Calling a user's function in the place of an operator."""

import copy
import inspect
from collections.abc import Callable
from inspect import Parameter

import numpy as np

from .. import checks
from ..call import Call
from ..errors import BadTypeError, bad_type
from ..formats import QTensor
from ..hardware.kernel_parameters import kernel_parameters
from ..operators import operator_named

_KERNEL_PARAMETERS = "kernel_parameters"  # a function asks for them by having a parameter of this name
# The arguments whose effect the kernel's parameters hold. A function that takes those supports every value of these.
_STATED_BY_KERNEL_PARAMETERS = frozenset(
    {"quant", "offset", "multiplier", "shift", "alpha", "beta"}
    | {"activation", "min_bound", "max_bound"}
    | {"size", "stride", "padding", "dilation"}
)
_REPEATS = 4  # how often a call is run again, to see whether its output stays the same


class BackendError(Exception):
    """The user's function raised `error` on `call`. The checks catch this, and raise `error` itself."""

    def __init__(self, call: Call, error: Exception) -> None:
        super().__init__(call, error)
        self.call, self.error = call, error

    def with_call_noted(self, remark: str = "") -> Exception:
        """The function's own error, with a note that shows the call."""
        self.error.add_note(f"The back end raised this on {self.call!r}{remark}")
        vars(self.error).setdefault("call", self.call)
        return self.error


class Backend:
    """A user's function, or an object with a `run(call)`, as something that takes a Call.

    A function gets each argument that it has a parameter for. `pins` keeps the other arguments at their defaults.
    """

    def __init__(self, function: object, operator: str) -> None:
        self.pins: dict[str, object] = {}
        self._run: Callable[[Call], object]
        if callable(function):
            self._run = self._with_arguments(function, operator)
        elif callable(run := getattr(function, "run", None)):
            self._run = lambda call: run(copy.deepcopy(call))
        else:
            allowed = f"a function that takes the arguments of {operator}, or have a run(call)"
            raise bad_type("function", function, allowed)

    def _with_arguments(self, function: Callable[..., object], operator: str) -> Callable[[Call], object]:
        """Work out which arguments the function takes, pin the others, and return what calls it."""
        positional, named = _arguments_taken(function, operator)
        supported = {*positional, *named, "target"}
        if _KERNEL_PARAMETERS in named:
            supported |= _STATED_BY_KERNEL_PARAMETERS
        for name, parameter in operator_named(operator).signature.parameters.items():
            if name not in supported and parameter.default is not Parameter.empty:
                self.pins[name] = parameter.default

        def run(call: Call) -> object:
            def argument(name: str) -> object:
                # A copy, since the function may work in place.
                return kernel_parameters(call) if name == _KERNEL_PARAMETERS else _copied(call[name])

            return function(*map(argument, positional), **{name: argument(name) for name in named})

        return run

    def output(self, call: Call) -> object | None:
        """The back end's output, or None if it skips the call. Any other error becomes a BackendError."""
        try:
            with np.errstate(all="ignore"):
                return _kept_output(self._run(call))
        except NotImplementedError:
            return None
        except Exception as error:
            raise BackendError(call, error) from error

    def repeats(self, call: Call, output: object) -> bool:
        """Whether the back end gives `output` again each time that it runs the call. Skipping it does not count."""
        outputs = [output, *(self.output(call) for _ in range(_REPEATS))]
        return len({_contents(given) for given in outputs if given is not None}) <= 1


def _arguments_taken(function: Callable[..., object], operator: str) -> tuple[list[str], list[str]]:
    """The names of the operator's arguments that the function takes by position, and of those that it takes by name."""
    definition = operator_named(operator)
    ours = definition.signature.parameters
    try:
        signature = inspect.signature(function)
    except ValueError:
        raise bad_type("function", function, "one whose parameters Python can see; wrap it in a def") from None
    theirs = signature.parameters
    kinds = {parameter.kind for parameter in theirs.values()}

    positional = [name for name in ours if ours[name].kind is not Parameter.KEYWORD_ONLY]
    if Parameter.VAR_POSITIONAL not in kinds:
        # The function may call the leading arguments what it likes, but the name of another option means that option.
        options = {*ours, _KERNEL_PARAMETERS} - set(definition.tensors)
        count = 0
        for name, parameter in zip(positional, theirs.values(), strict=False):
            if parameter.kind > Parameter.POSITIONAL_OR_KEYWORD or parameter.name in options - {name}:
                break
            count += 1
        positional = positional[:count]

    takes_any = Parameter.VAR_KEYWORD in kinds
    others = [name for name in (*ours, _KERNEL_PARAMETERS) if name not in positional]
    named = [name for name in others if name in theirs or (takes_any and name not in ("target", _KERNEL_PARAMETERS))]
    try:
        signature.bind(*positional, **dict.fromkeys(named))
    except TypeError as error:
        offered = ", ".join([*ours, _KERNEL_PARAMETERS])
        raise BadTypeError(f"function cannot stand for {operator}: {error}; it can take {offered}") from None
    return positional, named


def _copied(argument: object) -> object:
    """An argument with its own arrays, each in C order."""
    if isinstance(argument, list):
        return [_copied(item) for item in argument]
    if isinstance(argument, QTensor):
        return QTensor(argument.data.copy(), argument.quant)
    return argument.copy() if isinstance(argument, np.ndarray) else argument


def _kept_output(output: object) -> object:
    """A copy of a back end's result, which stays as it is if the back end writes its next one to the same buffer."""
    if output is None:
        raise bad_type("the back end's output", output, "an array or a QTensor; is a return missing?")
    if isinstance(output, tuple | list):
        return [_kept_output(part) for part in output]
    return _copied(output if isinstance(output, QTensor) else checks.numbers("the back end's output", output))


def _contents(output: object) -> object:
    """A value that is equal for two outputs only if they are the same bit for bit."""
    if isinstance(output, list):
        return tuple(_contents(part) for part in output)
    array = np.asarray(output)
    return array.shape, array.tobytes()
