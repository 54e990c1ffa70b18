"""Puts a Call to the real library, by way of the adapter that has its operator's name."""

import inspect
import pkgutil
from importlib import import_module

import numpy as np

from . import adapters
from .runner import NoAnswer, Operand, Runner


def _find_adapters():
    modules = [import_module(f"{adapters.__name__}.{found.name}") for found in pkgutil.iter_modules(adapters.__path__)]
    return {
        name: function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    }


ADAPTERS = _find_adapters()


class Library:
    """One build of the library, on one processor."""

    def __init__(self, build, processor=None):
        self.runner = Runner(build, processor)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """Stops the process. The next question starts a new one."""
        self.runner.close()

    def run(self, call, **options):
        """The library's output, whatever the call's target. Raises NoAnswer.

        `options` are the library's own: `method="gemm"` keeps a convolution from choosing its algorithm.
        """
        arguments = {name: value for name, value in call.arguments.items() if name != "target"}
        return self.ask(call.operator, **arguments, **options)

    def ask(self, operator, /, *args, **kwargs):
        """As `acl.OPERATOR(*args, **kwargs)`, without acl_ref's checks."""
        if operator not in ADAPTERS:
            raise NoAnswer(f"the library has no {operator}")
        return ADAPTERS[operator](self.runner, *args, **kwargs)

    def quantize_multiplier(self, reals):
        pairs = np.repeat(np.float32(reals)[:, None], 2, 1)
        return self.runner.run("quantize_multiplier", Operand("F32", pairs), dst=Operand("S32"))
