"""Which layer a dump belongs to, going by its name: the layer's index, or the name of the tensor that it writes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from ..files.names import printable
from .graph import Layer

T = TypeVar("T")

_INDEX_NAME = re.compile(r"(?:layer|output|out|op)?[-_ ]?([0-9]{1,6})(?:[-_ .](.*))?", re.IGNORECASE | re.DOTALL)


@dataclass
class Dumps(Generic[T]):
    """All that a user gave as a model's layer outputs. Whatever cannot be judged stays on record here."""

    by_layer: dict[int, Sequence[T]] = field(default_factory=dict)  # an item for each of a layer's outputs
    unusable: dict[int, str] = field(default_factory=dict)  # by layer, why its dump cannot be read
    unrecognised: list[str] = field(default_factory=list)  # the dumps that belong to no layer


class NamedDump(NamedTuple, Generic[T]):
    name: str  # what is matched against indices and tensors, such as a file's name without its suffix
    label: str  # what a report calls it
    item: T


class _Place(NamedTuple):
    layer: int
    position: int | None  # among the layer's outputs; None if the name does not say


def sort_by_layer(layers: Sequence[Layer], named: Sequence[NamedDump[T]]) -> Dumps[T]:
    """Find the layer of each dump. A layer is unusable unless it gets exactly one dump for each of its outputs."""
    dumps, found = Dumps[T](), defaultdict[int, list[tuple[int | None, NamedDump[T]]]](list)
    for dump, place in zip(named, _places(layers, [dump.name for dump in named]), strict=True):
        if place is None:
            dumps.unrecognised.append(printable(dump.label))
        else:
            found[place.layer].append((place.position, dump))

    for index, own in sorted(found.items()):
        count, by_position = len(layers[index].outputs), dict(own)
        labels = " and ".join(printable(dump.label) for _, dump in own)
        if len(own) == count and by_position.keys() == set(range(count)):
            dumps.by_layer[index] = [by_position[position].item for position in range(count)]
        elif count == 1:
            dumps.unusable[index] = f"it has more than one dump: {labels}"
        else:
            wanted = f"{index:02}_0 to {index:02}_{count - 1}"
            dumps.unusable[index] = f"it has {count} outputs, so it needs a file for each, {wanted}, but has {labels}"
    return dumps


def _places(layers: Sequence[Layer], names: Sequence[str]) -> list[_Place | None]:
    """The output that each name stands for, or None."""
    tensors = _places_by_tensor_name(layers)
    by_tensor = [tensors.get(name) or tensors.get(_as_in_a_file_name(name)) for name in names]
    by_index = [_place_by_index(layers, name) for name in names]
    # ONNX tensors often have names such as "47", so one name may read both ways. The way that reads more of them wins.
    preferred, other = (by_tensor, by_index) if by_tensor.count(None) < by_index.count(None) else (by_index, by_tensor)
    taken = set(preferred)
    return [first or (None if second in taken else second) for first, second in zip(preferred, other, strict=True)]


def _place_by_index(layers: Sequence[Layer], name: str) -> _Place | None:
    """The output that a name such as 03 or layer_3_conv stands for. For several outputs, its last number says which."""
    found = _INDEX_NAME.fullmatch(name)
    if found is None or (index := int(found[1])) >= len(layers) or not layers[index].outputs:
        return None
    if len(layers[index].outputs) == 1:
        return _Place(index, 0)
    numbers = re.findall(r"[0-9]{1,6}", found[2] or "")
    return _Place(index, int(numbers[-1]) if numbers else None)


def _places_by_tensor_name(layers: Sequence[Layer]) -> Mapping[str, _Place]:
    """The outputs by their names, and by those names as a file may spell them. A name that two share is left out."""
    exact, respelt = defaultdict[str, list[_Place]](list), defaultdict[str, list[_Place]](list)
    for layer in layers:
        for position, info in enumerate(layer.outputs):
            exact[info.name].append(_Place(layer.index, position))
            respelt[_as_in_a_file_name(info.name)].append(_Place(layer.index, position))
    return {name: places[0] for name, places in (respelt | exact).items() if name and len(places) == 1}


def _as_in_a_file_name(name: str) -> str:
    """A name without the differences that saving it as a file brings: users replace / and : in various ways."""
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()
