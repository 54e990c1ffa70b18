"""The reference's run under a hook, which notes the hookable functions that it calls and any int32 that wraps."""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..call import Call
from ..checks import FLOAT64, INT32_MAX, INT32_MIN, Array, Value
from ..engine import products
from ..engine.products import Factor
from ..hooks import Function, HookArguments, hooked, implementation, role_of
from .several import as_one


def _true_sums(a: Factor, b: Factor) -> Array:
    """The sums of products without wrapping, or an empty array if none can wrap in int32."""
    if a.stored.shape[-1] * a.magnitude * b.magnitude <= INT32_MAX or a.stored.itemsize > 1:
        return np.zeros(0)
    return np.asarray(np.matmul(a.centred(dtype=FLOAT64), b.centred(dtype=FLOAT64)))


def _unbounded(operation: Function) -> Function:
    """`operation` in float64, which cannot wrap. It gives only the extreme results if those all fit int32."""

    def result(a: Array, b: Value) -> Array:
        corners = operation(np.array([[a.min()], [a.max()]], np.float64), np.array([np.min(b), np.max(b)], np.float64))
        return np.asarray(corners if _fit_int32(corners) else operation(a.astype(np.float64), b))

    return result


def _fit_int32(values: Array) -> bool:
    """Whether int32 can hold every one of the values."""
    return bool(values.min(initial=0) >= INT32_MIN and values.max(initial=0) <= INT32_MAX)


# For each function that can wrap: what a report calls it, and how to compute its true result.
_WRAPPING: dict[Function, tuple[str, Function]] = {
    implementation(simd.vadd): ("adding the bias or offset", _unbounded(np.add)),
    implementation(simd.vmul): ("multiplying", _unbounded(np.multiply)),
    implementation(simd.vshl): ("shifting left", _unbounded(lambda v, shift: v * 2.0**shift)),
    implementation(products.dot): ("summing the products", _true_sums),
}


class Reference(NamedTuple):
    """The reference's result for a call, and what was seen while it ran."""

    result: object  # as the operator returns it
    functions_run: set[Function]  # the hookable functions' implementations, and those that they stand for
    wrapped: list[str]  # what it was doing when a value wrapped

    @property
    def output(self) -> Array:
        """The result as one plain array. Several outputs are the columns of one table."""
        return as_one([np.asarray(result) for result in self.results])

    @property
    def results(self) -> tuple[object, ...]:
        """The result as a tuple with an item for each output, even if there is only one."""
        return self.result if isinstance(self.result, tuple) else (self.result,)


def reference_run(call: Call) -> Reference:
    """Run the call, and watch it."""
    functions_run: set[Function] = set()
    wrapped: set[str] = set()

    def watch(name: str, function: Function, arguments: HookArguments) -> object:
        functions_run.update((function, role_of(function)))
        if function in _WRAPPING and (isinstance(arguments[0], Factor) or arguments[0].dtype == np.int32):
            doing, unbounded = _WRAPPING[function]
            if doing not in wrapped and not _fit_int32(unbounded(*arguments)):
                wrapped.add(doing)
        return function(*arguments)

    with hooked(watch):
        return Reference(call.run(), functions_run, sorted(wrapped))
