"""Finding an input that tells several fitting causes apart."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from ..checks import Array
from ..errors import AclRefError
from ..formats import PLAIN_TYPES, QTensor
from ..geometry import Shape, in_layout
from .calls import TENSORS, Call
from .edge_cases import edge_cases, pin_names
from .mismatches import index_of
from .reference import reference_run
from .search import Fit
from .tolerance import differing
from .variants import Variant

_TRIES = 8  # at each of three levels of likeness to the user's call


class Separation(NamedTuple):
    """Run `call` on the back end: its outputs at `indices` tell which cause it has."""

    call: Call
    indices: list[Shape]
    expected: list[Any]
    by_cause: dict[str, list[Any]]


def _pins(call: Call) -> Iterator[dict[str, Any]]:
    """The user's own parameters first, since their hardware may be built for them; then ever fewer."""
    quants = [tensor.quant for tensor in call.tensors.values() if isinstance(tensor, QTensor)]
    source = quants[0].data_type if quants else PLAIN_TYPES.get(call.source.dtype)
    shape = in_layout((1, 4, 4, 2), call["layout"]) if call["layout"] else (2, 17)
    kinds = {"target": call["target"], "source_type": source, "shape": shape, "channels": 4}
    kinds |= {name: call[name] for name in ("data_type", "stage", "kind", "layout")}
    kinds |= {"data_type": call["quant"].data_type} if call["quant"] else {}
    given = {name: value for name, value in call.arguments.items() if name not in TENSORS and np.size(value) <= 4}
    given |= dict(zip(("source_quant", "other_quant"), quants, strict=False)) | {"bias": call["bias"] is not None}
    if call.operator == "output_stage":
        given |= {name: call[name] for name in ("shift", "offset") if not np.ndim(call[name])}
    own = {name: value for name, value in given.items() if not getattr(value, "per_channel", False)}
    for pins in (kinds | own, kinds, {name: value for name, value in kinds.items() if name != "shape"}):
        yield {name: value for name, value in pins.items() if value is not None and name in pin_names(call.operator)}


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


@np.errstate(all="ignore")
def separation(call: Call, fits: list[Fit]) -> Separation | None:
    """The edge case on which the most fits differ from each other; None if they agree on all that were tried."""
    best: tuple[int, Call, list[Array]] = (1, call, [])
    for pins in _pins(call):
        with suppress(AclRefError):
            for candidate in islice(edge_cases(call.operator, **pins), _TRIES):
                with suppress(AclRefError):
                    outputs = _outputs(candidate, fits, call)
                    groups = len({output.tobytes() for output in outputs})
                    if (
                        groups > best[0]
                        and len({output.shape for output in outputs}) == 1
                        and not reference_run(candidate).wrapped
                    ):
                        best = groups, candidate, outputs
                if best[0] == len(fits):
                    return _describe(best[1], fits, best[2])
    return _describe(best[1], fits, best[2]) if best[2] else None


def _describe(call: Call, fits: list[Fit], outputs: list[Array]) -> Separation:
    indices: list[int] = []
    for a, b in product(outputs, repeat=2):
        mask = differing(a, b, 0).reshape(-1)
        if mask.any() and not mask[indices].any():
            indices.append(int(mask.argmax()))
    indices.sort()
    by_cause = {fit.name: output.reshape(-1)[indices].tolist() for fit, output in zip(fits, outputs, strict=True)}
    expected = call.output().reshape(-1)[indices].tolist()
    return Separation(call, [index_of(i, outputs[0].shape) for i in indices], expected, by_cause)
