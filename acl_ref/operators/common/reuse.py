"""Running a call, with the plan of an earlier one if only the values of its inputs differ.

Property tests make millions of small calls, and planning one takes far longer than its arithmetic. Validation stays as
strict, since a plan is reused only for arguments that are the same in all that validation looks at.
"""

import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ...caching import exact_key
from ...checks import Array
from ...engine.replay import Replay, Shelf
from ...engine.workers import current_tuning, shortcuts_allowed
from ...engine.workspace import DIRECT
from ...errors import AclRefError
from ...formats import PreparedTensor, QTensor, Quant, Tensor, with_data
from ...plan import AnyPlan, Output

Planner = Callable[..., AnyPlan]

# With its copies of the arguments and its converted weights, a kept plan takes at most about 2.5 MiB.
_KEPT_PLANS = 24
_MOST_COPIED_BYTES = 1 << 17  # of one argument. A larger one must be an input, or prepared weights.
_MOST_BUFFER_BYTES = 1 << 20
_MOST_ARGUMENT_BYTES = 1 << 23  # of one argument. Beside a larger one, planning takes no time to speak of.
_LONGEST_LIST = 16
_CALLS_BEFORE_REUSE = 2  # like calls in a row that are run in the ordinary way
_CALLS_BEFORE_RETRYING = 1000  # after a plan could not be kept


class _NotReusable(Exception):
    """A call has an argument that is too large to compare with an earlier one, or that could change unseen."""


class _Arguments:
    """Takes a call's arguments apart: into its arrays, and a key that holds everything but the arrays' values."""

    def __init__(self, planner: Planner, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
        self.arrays: list[Array] = []
        self.prepared: list[PreparedTensor] = []
        keys = [self._key_of(value) for value in (*args, *kwargs.values())]
        self.key = (planner, current_tuning(), *keys, tuple(kwargs))

    def _key_of(self, value: Any) -> Hashable:
        """The part of the key that stands for one argument. The argument's arrays are noted on the way."""
        kind = type(value)
        if kind is str or kind is int or kind is Quant or value is None:
            key: Hashable = value
            return key
        if kind is QTensor:
            return value.quant, self._key_of(value.data)
        if kind is np.ndarray:
            if value.nbytes > _MOST_ARGUMENT_BYTES or not value.flags.c_contiguous or value.dtype.kind not in "iuf":
                raise _NotReusable
            self.arrays.append(value)
            return value.shape, value.dtype
        if kind is PreparedTensor:
            self.prepared.append(value)
            return "prepared", id(value)
        if (kind is tuple or kind is list) and len(value) <= _LONGEST_LIST:
            return kind, *map(self._key_of, value)
        if isinstance(value, str | int | float | np.generic):
            return exact_key(value)
        raise _NotReusable


def _private_copy(value: Any, arrays: list[Array]) -> object:
    """An argument that the caller can no longer change. Its arrays are added to `arrays`, as `_Arguments` has them."""
    kind = type(value)
    if kind is tuple or kind is list:
        return kind(_private_copy(item, arrays) for item in value)
    if kind is not QTensor and kind is not np.ndarray:
        return value
    if (data := np.asarray(value)).nbytes > _MOST_COPIED_BYTES:  # only its shape and type are kept
        copy = with_data(value, np.broadcast_to(np.zeros((), data.dtype), data.shape))
    else:
        copy = value.prepared() if kind is QTensor else value.copy()
    arrays.append(copy.data if isinstance(copy, QTensor) else copy)
    return copy


class _KeptPlan:
    """The plan of one call, for later calls with the same key and the same values in weights and other constants."""

    def __init__(self, planner: Planner, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
        arrays: list[Array] = []
        own_args = [_private_copy(value, arrays) for value in args]
        plan = planner(*own_args, **{name: _private_copy(value, arrays) for name, value in kwargs.items()})
        self._outputs = plan.outputs
        self._input_places = _places_of_inputs(plan, arrays)
        self._constant_places = [place for place in range(len(arrays)) if place not in self._input_places]
        if any(arrays[place].nbytes > _MOST_COPIED_BYTES for place in self._constant_places):
            raise _NotReusable
        self.constants = self.constants_of(arrays)
        self._replay = Replay(plan.run_in, _MOST_BUFFER_BYTES, least_runs=0)

    def constants_of(self, arrays: list[Array]) -> list[bytes]:
        """The values of a call's arrays that a plan depends on."""
        return [arrays[place].tobytes() for place in self._constant_places]

    def results(self, arrays: list[Array]) -> list[Tensor]:
        """Run the plan on the inputs among a call's arrays."""
        outputs = self._replay.run([arrays[place] for place in self._input_places])
        return list(map(Output.holding, self._outputs, outputs))


def _places_of_inputs(plan: AnyPlan, arrays: list[Array]) -> list[int]:
    """Which of a call's arrays each input of its plan is. Raises `_NotReusable` if other values cannot replace them."""
    # Integers that are read as another type, such as int64 as int32, were checked for their range.
    unchecked = {id(each.data) for each in plan.operands.values() if each.data.dtype in (each.dtype, np.float64)}
    places = {id(array): place for place, array in enumerate(arrays) if id(array) in unchecked}
    if not (plan.is_recordable and all(id(array) in places for array in plan.work.inputs)):
        raise _NotReusable
    return [places[id(array)] for array in plan.work.inputs]


class _History:
    """What is known about the recent calls that have one key."""

    def __init__(self, given: _Arguments) -> None:
        self._calls_left: float = _CALLS_BEFORE_REUSE  # until the next call's plan is kept
        self._kept: _KeptPlan | None = None
        self._last_constants: list[bytes] = []  # of the last call that the kept plan did not fit
        # The key names prepared weights by their id, which another object may get once they are gone.
        self._watchers = [weakref.ref(weights, _histories.discarder(given.key)) for weights in given.prepared]

    def plan_for(
        self, given: _Arguments, planner: Planner, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> _KeptPlan | None:
        """The kept plan that fits a call. It is made now if enough such calls have come in a row."""
        if self._kept is not None:
            constants = self._kept.constants_of(given.arrays)
            if constants == self._kept.constants:
                return self._kept
            if constants != self._last_constants:
                self._last_constants, self._calls_left = constants, _CALLS_BEFORE_REUSE
        if self._calls_left > 0:
            self._calls_left -= 1
            return None
        try:
            self._kept = _KeptPlan(planner, args, kwargs)
        except (_NotReusable, AclRefError):  # an error must come from the caller's own arguments, not from copies
            self._calls_left = _CALLS_BEFORE_RETRYING
            return None
        self._last_constants = []
        return self._kept


_histories = Shelf[_History](_KEPT_PLANS)


def results_of(planner: Planner, args: Sequence[object], kwargs: Mapping[str, object]) -> list[Tensor]:
    """Validate and run a call of the operator whose main function is `planner`. NumPy's warnings must be off."""
    try:
        given = _Arguments(planner, args, kwargs) if shortcuts_allowed() else None
    except _NotReusable:
        given = None
    if given is None:
        return _planned_anew(planner, args, kwargs)
    history = _histories.take(given.key) or _History(given)
    kept = history.plan_for(given, planner, args, kwargs)
    results = kept.results(given.arrays) if kept else _planned_anew(planner, args, kwargs)
    _histories.put_back(given.key, history)
    return results


def _planned_anew(planner: Planner, args: Sequence[object], kwargs: Mapping[str, object]) -> list[Tensor]:
    """Plan a call and run it, keeping nothing."""
    plan = planner(*args, **kwargs)
    return list(map(Output.holding, plan.outputs, plan.run_in(DIRECT)))
