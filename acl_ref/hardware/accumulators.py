"""A layer's sums, as the hardware's output stage gets them."""

from __future__ import annotations

import numpy as np

from ..call import as_call
from ..checks import Array
from ..engine import loop
from ..engine.job import Job
from ..errors import bad_value
from ..kernel import Kernel, unchanged

_STORE = Kernel("accumulators", "", unchanged)


@np.errstate(all="ignore")
def accumulators(operator: object, /, *args: object, **kwargs: object) -> Array:
    """The sums of a layer or a matrix product, bias included, before its output stage.

    Args:
        operator: A `Call`, or an operator followed by its arguments.
        args: The operator's positional arguments.
        kwargs: Its keyword arguments. With a `Call`, they replace that call's own.

    Returns:
        An array in the output's shape. It is int32; int64 for 16-bit input, unless the bias is int32; and float32 for
            floats.

    Raises:
        BadValueError: The operator has no accumulators, or refuses these arguments.
    """
    call = as_call(operator, args, kwargs)
    plan = call.plan()
    if plan.accumulator is None or not isinstance(plan.work, Job):
        raise bad_value("operator", call.operator, "one that has accumulators: a layer with weights, or a matmul")
    return loop.run(plan.work._replace(kernel=_STORE, dtype=plan.accumulator, loaded_types=()))
