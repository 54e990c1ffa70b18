"""Laying every input value out as calls, so that each value passes through each loop of a kernel.

A vector kernel has a loop for whole vectors and another for the leftover. Some kernels have a leftover in each row, and
some join the rows and have one only at the end of the tensor. So values are tried in three arrangements: in long rows,
in rows that are shorter than any vector, and in whole tensors that are.
"""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from ..call import Call
from ..checks import Array
from ..engine.job import Job
from ..errors import BadValueError, bad_value
from ..formats import QTensor, Quant, Tensor
from ..plan import AnyPlan
from .input_values import Values, values_of

MAX_INPUTS = 2**32
_PIECE_SIZE = 1 << 19  # elements in one call
_LONG_ROW, _SHORT_ROW, _SHORT_TENSOR = 256, 2, 7  # elements

Piece: TypeAlias = tuple[Values, ...]  # a run of values for each input. It stands for every combination of them.
Inputs: TypeAlias = list[Array]  # a vector for each input. Their elements at one place are one combination.


def _is_elementwise(call: Call, plan: AnyPlan) -> bool:
    """Whether each output depends only on the inputs at its own place."""
    # A per-channel call is element-wise too, although its job may go through the tensor channel by channel.
    has_channels = plan.output.quant is not None and plan.output.quant.per_channel
    return isinstance(plan.work, Job) and call.definition.terms is None and (plan.work.elementwise or has_channels)


def _with_channels_last(quant: Quant) -> Quant:
    """The same quantization for a tensor whose channels are its last axis."""
    return quant.of_channels(np.arange(quant.scale.size), -1) if quant.per_channel else quant


class Sweep:
    """The calls that have one call's parameters, and between them every value of its inputs."""

    def __init__(self, call: Call, within: tuple[float, float] | None) -> None:
        plan = call.plan()
        if not _is_elementwise(call, plan):
            raise bad_value("the call's operator", call.operator, "an element-wise one; use check_backend for others")
        # An input that is broadcast along the rows may have a kernel of its own, so it stays broadcast, and comes last.
        widths = {name: (operand.data.shape or (1,))[-1] for name, operand in plan.operands.items() if name != "bias"}
        self._names = sorted(widths, key=lambda name: -widths[name])
        self._broadcasts = len(set(widths.values())) > 1
        self._values = [values_of(plan.operands[name].dtype, within) for name in self._names]

        # A parameter for each channel makes each channel a function of its own, which needs every value.
        quants = [*(operand.quant for operand in plan.operands.values()), plan.output.quant]
        vectors = [call.get("bias"), call.get("multiplier"), call.get("shift"), *(q.scale for q in quants if q)]
        self._channels = max((len(vector) for vector in vectors if np.ndim(vector)), default=0)
        self._call = call.replace(quant=_with_channels_last(call["quant"])) if call.get("quant") else call

        self.combinations = math.prod(len(values.ordinals) for values in self._values)
        self.size = self.combinations * max(self._channels, 1)
        if self.size > MAX_INPUTS:
            channels = f" ({self.combinations:,} for each of {self._channels} channels)" if self._channels > 1 else ""
            raise BadValueError(
                f"this {call.operator} has {self.size:,} inputs{channels}, but at most 2**32 can be tried; "
                "narrow them with within=(lowest, highest)"
            )

    @property
    def has_short_tensors(self) -> bool:
        """False where the call's own parameters or broadcasting give it rows that no kernel would join."""
        return not (self._channels or self._broadcasts)

    def pieces(self) -> list[Piece]:
        """All combinations of values, in pieces that each make one call. Those with usual values come first."""
        room = max(_PIECE_SIZE // max(self._channels, 1), 1)
        pieces: list[Piece] = [()]
        for values in self._values:
            pieces = [(*piece, run) for piece in pieces for run in values.pieces(room)]
            room = max(room // len(values.ordinals), 1)
        return sorted(pieces, key=lambda piece: sum(run.distance_from_usual_values for run in piece))

    def inputs_of(self, piece: Piece) -> Inputs:
        """Every combination in a piece. The first input changes fastest, and repeats values to fill whole rows."""
        first, *others = (run.array() for run in piece)
        if first.size % _LONG_ROW and not self._channels:
            first = np.pad(first, (0, -first.size % _LONG_ROW), mode="edge")
        grids = np.meshgrid(*reversed(others), first, indexing="ij", copy=False)
        return [grid.ravel() for grid in reversed(grids)]

    def calls_by_rows(self, inputs: Inputs) -> Iterator[Call]:
        """The inputs in long rows, and again in short ones. With channels, each row has one value in every channel."""
        if self._channels:
            yield self._call_with([np.repeat(values[:, None], self._channels, axis=1) for values in inputs])
            return
        for width in (_LONG_ROW, _SHORT_ROW):
            first, *others = (values.reshape(-1, width) for values in inputs)
            yield self._call_with([first, *(rows[:, :1] if self._broadcasts else rows for rows in others)])

    def short_calls(self, inputs: Inputs) -> Iterator[Call]:
        """The inputs, a few at a time."""
        for start in range(0, inputs[0].size, _SHORT_TENSOR):
            yield self._call_with([values[start : start + _SHORT_TENSOR] for values in inputs])

    def _call_with(self, arrays: list[Array]) -> Call:
        """The sweep's call with these stored values as its inputs, which keep their quantizations."""
        tensors: dict[str, Tensor] = {}
        for name, data in zip(self._names, arrays, strict=True):
            given = self._call.tensors[name]
            tensors[name] = QTensor(data, _with_channels_last(given.quant)) if isinstance(given, QTensor) else data
        return self._call.with_tensors(tensors)
