"""Finding the first layer at which another implementation of a model goes wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..errors import bad_value
from ..oracle.diagnosis import Diagnosis, diagnose
from ..oracle.tolerance import differing
from ..oracle.variants import job_of
from .model import Layer, Model


class Verdict(NamedTuple):
    layer: Layer
    diagnosis: Diagnosis  # of this layer alone, on the user's own input to it
    drift: int  # elements that differ from the reference's run of the whole model
    undumped: list[int]  # layers before this one that had no dump, and may hold the fault instead

    @property
    def summary(self) -> str:
        if self.diagnosis.matches:
            return "right; the difference is inherited" if self.drift else "right"
        causes = ", ".join(fit.name for fit in self.diagnosis.fits) or "no known cause"
        doubt = f" (or layer {', '.join(map(str, self.undumped))}, not dumped)" if self.undumped else ""
        return f"WRONG in {self.diagnosis.count:,}: {causes}{doubt}"


@dataclass(frozen=True, repr=False)
class Comparison:
    verdicts: list[Verdict]

    @property
    def first_wrong(self) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if not verdict.diagnosis.matches), None)

    def as_dict(self) -> dict[str, Any]:
        layers = [
            {"layer": v.layer.index, "kind": v.layer.kind, "drift": v.drift, "undumped": v.undumped}
            | v.diagnosis.as_dict()
            for v in self.verdicts
        ]
        return {"first_wrong": self.first_wrong and self.first_wrong.layer.index, "layers": layers}

    def __str__(self) -> str:
        lines = [f"layer  {'operator':18} {'differ':>8} {'of':>9}  on your own input to it"]
        for v in self.verdicts:
            lines.append(f"{v.layer.index:5}  {v.layer.kind:18} {v.drift:8,} {v.diagnosis.actual.size:9,}  {v.summary}")
        if (first := self.first_wrong) is None:
            return "\n".join([*lines, f"All {len(self.verdicts)} dumped layers match."])
        return "\n".join(
            [*lines, "", f"First divergence: layer {first.layer.index} ({first.layer.kind}).", str(first.diagnosis)]
        )

    __repr__ = __str__


def compare_layers(model: Model, dumps: Any, *inputs: Any, target: str = "neon") -> Comparison:
    """Judge layer outputs (a list, or a mapping from layer index), each on the user's own input to that layer."""
    dumps = dumps if isinstance(dumps, Mapping) else dict(enumerate(dumps))
    if not dumps:
        raise bad_value("dumps", dumps, "at least one layer's output")
    for index in dumps:
        checks.integer("a layer index in dumps", index, 0, len(model.layers) - 1)
    tensors, verdicts, undumped = model.tensors_for(inputs), [], dict[int, list[int]]()
    for layer, reference in zip(model.layers, model.run(*inputs, target=target), strict=True):
        missing = sorted({index for number in layer.inputs for index in undumped.get(number, [])})
        if layer.index not in dumps:
            tensors[layer.output.number], undumped[layer.output.number] = (
                layer.run(tensors, target),
                [*missing, layer.index],
            )
            continue
        theirs = tensors[layer.output.number] = layer.output.checked(f"layer {layer.index}'s dump", dumps[layer.index])
        call = layer.call(tensors, target)
        diagnosis = diagnose(np.asarray(theirs).reshape(job_of(call, {}).shape), call)
        drift = int(np.count_nonzero(differing(np.asarray(theirs), np.asarray(reference), diagnosis.tolerance)))
        verdicts.append(Verdict(layer, diagnosis, drift, missing))
    return Comparison(verdicts)
