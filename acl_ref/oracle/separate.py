"""Finding an input that tells several fitting causes apart."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..errors import AclRefError
from ..formats import PLAIN_TYPES, QTensor, Tensor, offset_of, with_data
from ..geometry import Shape, in_layout
from ..kernel import LANES
from .calls import Call
from .cases import Arguments
from .edge_cases import edge_cases, pin_names
from .mismatches import index_of
from .reference import reference_run
from .search import Fit
from .tolerance import differing
from .variants import Variant

_LONG = 64 * LANES + 1  # an element-wise operator is searched on a long row, and shown on one vector and a leftover


class Separation(NamedTuple):
    """Run `call` on the back end: its outputs at `indices` tell which cause it has."""

    call: Call
    indices: list[Shape]
    expected: list[float]
    by_cause: dict[str, list[float]]

    @property
    def groups(self) -> int:
        return len(set(map(str, self.by_cause.values())))


def _is_elementwise(call: Call) -> bool:
    per_channel = call.get("quant") and call["quant"].per_channel
    one_input = call.tensors.keys() - {"bias"} in ({"x"}, {"acc"})
    return one_input and not (per_channel or call.definition.terms or call.definition.describe)


def _pins(call: Call, fits: list[Fit]) -> Iterator[Arguments]:
    """The user's own parameters first, since their hardware may be built for them; then only their types."""
    quants = [tensor.quant for tensor in call.tensors.values() if isinstance(tensor, QTensor)]
    fixed = {name: call.get(name) for name in ("target", "data_type", "stage", "kind", "layout")}
    fixed["source_type"] = quants[0].data_type if quants else PLAIN_TYPES.get(call.source.dtype)
    fixed["shape"] = in_layout((1, 4, 4, 2), call["layout"]) if "layout" in call else (2, LANES + 1)
    fixed |= {"data_type": call["quant"].data_type} if call.get("quant") else {}
    fixed |= {"channels": 4, "bias": call.get("bias") is not None}
    if _is_elementwise(call):
        fixed |= {"shape": _LONG, "per_channel": False, "bias": any("bias" in fit.name for fit in fits)}
    own = {n: call.get(n) for n in (*call.arguments, "shift", "offset") if n not in call.definition.tensors}
    own |= dict(zip(("source_quant", "other_quant"), quants, strict=False))
    own = {name: v for name, v in own.items() if not (isinstance(v, np.ndarray) or getattr(v, "per_channel", False))}
    allowed = pin_names(call.operator)
    for pins in (fixed | own, fixed):
        yield {name: value for name, value in pins.items() if value is not None and name in allowed}


def _outputs(call: Call, fits: list[Fit], like: Call) -> list[Array]:
    """Each fit's output on another call, in the same form of its cause."""
    outputs = []
    for fit in fits:
        forms = [(cause.variants(like), cause.variants(call)) for cause in fit.causes]
        if any(len(ours) != len(theirs) for ours, theirs in forms):
            raise AclRefError("a cause takes other forms in this call")
        variants = [theirs[form] for (_, theirs), form in zip(forms, fit.forms, strict=True)]
        outputs.append(reduce(Variant.__and__, variants).output(call))
    return outputs


def _separation_on(call: Call, fits: list[Fit], like: Call) -> Separation:
    reference, outputs = reference_run(call), _outputs(call, fits, like)
    expected, wrapped = reference.output, reference.wrapped
    if any(output.shape != expected.shape for output in outputs):
        raise AclRefError("the outputs cannot be compared")
    places: list[int] = []
    for a, b in combinations([*outputs, expected], 2):
        mask = differing(a, b, 0).reshape(-1)
        if mask.any() and not mask[places].any():
            places.append(int(mask.argmax()))
    places.sort()
    if _is_elementwise(call) and expected.size == _LONG:
        return _separation_on(_compacted(call, places), fits, like)
    if wrapped:
        raise AclRefError("wrapped lanes would be a distraction")
    by_cause = {fit.name: output.reshape(-1)[places].tolist() for fit, output in zip(fits, outputs, strict=True)}
    return Separation(
        call, [index_of(i, expected.shape) for i in places], expected.reshape(-1)[places].tolist(), by_cause
    )


def _compacted(call: Call, places: list[int]) -> Call:
    """The elements at `places` of a long row: those from lanes in one vector, and the last still in the leftover."""
    in_lanes = [place for place in places if place < _LONG - 1][:LANES]

    def compact(tensor: Tensor) -> Tensor:
        data = np.full(LANES + 1, offset_of(tensor), tensor.dtype)
        data[: len(in_lanes)] = np.asarray(tensor)[in_lanes]
        data[-1] = np.asarray(tensor)[-1] if _LONG - 1 in places else data[0]
        return with_data(tensor, data)

    return call.replace(**{name: compact(tensor) for name, tensor in call.tensors.items()})


@np.errstate(all="ignore")
def separation(call: Call, fits: list[Fit]) -> Separation | None:
    """The edge case on which the most fits differ from each other; None if they agree on all that were tried."""
    best = None
    for pins, tries in zip(_pins(call, fits), (2, 6) if _is_elementwise(call) else (8, 16), strict=True):
        with suppress(AclRefError):  # the user's parameters need not suit a small input
            for candidate in islice(edge_cases(call.operator, **pins), tries):
                with suppress(AclRefError):
                    found = _separation_on(candidate, fits, call)
                    best = found if found.groups > (best.groups if best else 1) else best
                if best and best.groups == len(fits):
                    return best
    return best
