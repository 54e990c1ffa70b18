"""The reference's run, watched: which steps it takes, and whether its int32 lanes wrap, as the library's do."""

from typing import NamedTuple

import numpy as np

from .. import neon
from ..call import Call
from ..checks import FLOAT64, INT32_MAX, INT32_MIN, Array, Value
from ..engine import products
from ..engine.products import Factor
from ..hooks import Function, HookArguments, hooked, implementation, role_of
from .several import as_one


def _true_sums(a: Factor, b: Factor) -> Array:
    if a.stored.shape[-1] * a.magnitude * b.magnitude <= INT32_MAX or a.stored.itemsize > 1:
        return np.zeros(0)
    return np.asarray(np.matmul(a.centred(dtype=FLOAT64), b.centred(dtype=FLOAT64)))


def _unbounded(operation: Function) -> Function:
    def result(a: Array, b: Value) -> Array:
        corners = operation(np.array([[a.min()], [a.max()]], np.float64), np.array([np.min(b), np.max(b)], np.float64))
        return np.asarray(corners if _fits(corners) else operation(a.astype(np.float64), b))

    return result


def _fits(values: Array) -> bool:
    return bool(values.min(initial=0) >= INT32_MIN and values.max(initial=0) <= INT32_MAX)


_WRAPPING: dict[Function, tuple[str, Function]] = {
    implementation(neon.vadd): ("adding the bias or offset", _unbounded(np.add)),
    implementation(neon.vmul): ("multiplying", _unbounded(np.multiply)),
    implementation(neon.vshl): ("shifting left", _unbounded(lambda v, shift: v * 2.0**shift)),
    implementation(products.dot): ("summing the products", _true_sums),
}


class Reference(NamedTuple):
    result: object  # as the operator returns it
    steps: set[Function]  # the implementations of those that ran, and of those that they stand for
    wrapped: list[str]  # what it was doing when a value wrapped

    @property
    def output(self) -> Array:
        return as_one([np.asarray(result) for result in self.results])

    @property
    def results(self) -> tuple[object, ...]:
        return self.result if isinstance(self.result, tuple) else (self.result,)


def reference_run(call: Call) -> Reference:
    steps: set[Function] = set()
    wrapped: set[str] = set()

    def watch(name: str, function: Function, arguments: HookArguments) -> object:
        steps.update((function, role_of(function)))
        if function in _WRAPPING and (isinstance(arguments[0], Factor) or arguments[0].dtype == np.int32):
            doing, unbounded = _WRAPPING[function]
            if doing not in wrapped and not _fits(unbounded(*arguments)):
                wrapped.add(doing)
        return function(*arguments)

    with hooked(watch):
        return Reference(call.run(), steps, sorted(wrapped))
