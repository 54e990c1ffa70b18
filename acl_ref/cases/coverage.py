"""Which kinds of edge some calls reach. A pass says little about an edge that no call reached."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..call import Call
from ..engine.job import Job
from ..errors import AclRefError
from ..hardware.accumulators import accumulators
from ..kernel import LANES
from ..operators.common.exact import Number
from ..parameters.layers import QuantizedLayer, real_multiplier
from ..plan import AnyPlan

EDGES = ("ties", "saturation", "leftover widths", "padding")

_SAMPLE_SIZE = 48  # outputs of each call. Exact arithmetic is too slow for all of them.
_TIE_DISTANCE = 1e-4  # in steps; about what float32 can resolve in an 8-bit result


@dataclass(frozen=True, repr=False)
class Coverage:
    """How many calls reached each kind of edge.

    Attributes:
        calls: How many calls were looked at.
        reached: For each kind of edge, the number of calls that reached it. A kind that none of the calls could have,
            such as padding for an addition, is left out.
    """

    calls: int
    reached: dict[str, int]

    @property
    def missed(self) -> list[str]:
        """The kinds of edge that such calls can have, but that none of these reached."""
        return [edge for edge, count in self.reached.items() if not count]

    def as_dict(self) -> dict[str, object]:
        """The coverage as plain values, for JSON."""
        return {"calls": self.calls, "reached": self.reached, "missed": self.missed}

    def __str__(self) -> str:
        counts = ", ".join(f"{edge} in {count:,}" for edge, count in self.reached.items() if count)
        missed = f" Not reached: {', '.join(self.missed)}." if self.missed else ""
        return f"Edges reached: {counts or 'none'}.{missed}"

    __repr__ = __str__


def _sampled_exact_values(call: Call, plan: AnyPlan) -> list[Number]:
    """The unrounded values of some outputs, spread evenly over the tensor."""
    size = math.prod(plan.output.shape)
    places = np.linspace(0, size - 1, min(size, _SAMPLE_SIZE)).astype(np.int64)
    indices = np.unravel_index(places, plan.output.shape or (1,))
    layer = plan.parameters
    if isinstance(layer, QuantizedLayer) and layer.rescale is None and "weights" in call and isinstance(plan.work, Job):
        # Scaling the kernel's own sums is many times quicker than summing each window in exact arithmetic.
        channels = indices[1 if plan.layout == "NCHW" else -1] if layer.weights.per_channel else 0
        factors = real_multiplier(layer).ravel()[channels]
        return list(accumulators(call)[indices] * factors + layer.out.offset)
    each_index = zip(*(axis.tolist() for axis in indices), strict=True)
    return [call.definition.exact(plan, index[: len(plan.output.shape)]) for index in each_index]


@np.errstate(all="ignore")
def edges_of(call: Call) -> dict[str, bool]:
    """For each kind of edge that a call like this can have, whether this one has it.

    Ties and saturation are looked for in a sample of the outputs, so a large call may have one that is not found.
    """
    try:
        plan = call.plan()
    except AclRefError:  # a stored case may be one that only a runtime's defect gives an output for
        return {}
    edges = {}
    if plan.output.dtype.kind != "f" and plan.output.dtype.itemsize <= 2 and len(plan.outputs) == 1:
        low, high = plan.result_range
        values = [float(value) for value in _sampled_exact_values(call, plan)]
        edges["ties"] = any(low < value < high and abs(value % 1 - 0.5) <= _TIE_DISTANCE for value in values)
        edges["saturation"] = any(value < low - 0.5 or value > high + 0.5 for value in values)
    edges["leftover widths"] = (plan.output.shape or (1,))[-1] % LANES != 0
    if plan.window:
        edges["padding"] = any(axis.before or axis.after for axis in plan.window)
    return edges


def coverage_of(calls: Iterable[Call]) -> Coverage:
    """Count the calls that reach each kind of edge.

    The kinds are: an output whose exact value is a tie; one that saturates or is clamped; a last axis that is no
    multiple of 16 lanes, so that a vector loop leaves some elements over; and a window with padding.

    Args:
        calls: The calls whose outputs were judged.

    Returns:
        A Coverage. As a string it is one line for a report.
    """
    total, reached = 0, Counter[str]()
    for call in calls:
        total += 1
        for edge, is_reached in edges_of(call).items():
            reached[edge] += is_reached
    return Coverage(total, {edge: reached[edge] for edge in EDGES if edge in reached})
