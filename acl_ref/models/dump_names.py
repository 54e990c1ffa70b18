"""Which layer a dump belongs to, going by its name: the layer's index, or the name of the tensor that it writes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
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
    """One dump, or the place to read it from, with the name that the user gave it."""

    name: str  # what is matched against indices and tensors, such as a file's name without its suffix
    label: str  # what a report calls it
    item: T


class _Place(NamedTuple):
    """One output of one layer."""

    layer: int
    position: int | None  # among the layer's outputs; None if the name does not say


def sort_by_layer(layers: Sequence[Layer], named: Sequence[NamedDump[T]]) -> Dumps[T]:
    """Find the layer of each dump. A layer is unusable unless it gets exactly one dump for each of its outputs."""
    dumps, found = Dumps[T](), defaultdict[int, list[tuple[int | None, NamedDump[T]]]](list)
    outputs = [(info.name, _Place(layer.index, at)) for layer in layers for at, info in enumerate(layer.outputs)]
    for dump, place in zip(named, _meanings(layers, outputs, [dump.name for dump in named]), strict=True):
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


def tensors_named(layers: Sequence[Layer], others: Iterable[str], names: Sequence[str]) -> tuple[list[str], bool]:
    """The tensors that dumps are named after, among the layers' outputs and `others`; and whether any has an index."""
    outputs = (info.name for layer in layers for info in layer.outputs)
    meanings = _meanings(layers, [(tensor, tensor) for tensor in {*outputs, *others}], names)
    tensors = [meaning for meaning in meanings if isinstance(meaning, str)]
    return list(dict.fromkeys(tensors)), any(isinstance(meaning, _Place) for meaning in meanings)


def _meanings(
    layers: Sequence[Layer], tensors: Iterable[tuple[str, T]], names: Sequence[str]
) -> list[T | _Place | None]:
    """What each name stands for: the item that `tensors` pairs with a tensor's name, an output by index, or None."""
    items = _by_any_spelling(tensors)
    by_tensor: list[T | _Place | None] = [items.get(name) or items.get(_as_in_a_file_name(name)) for name in names]
    by_index: list[T | _Place | None] = [_place_by_index(layers, name) for name in names]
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


def _by_any_spelling(tensors: Iterable[tuple[str, T]]) -> Mapping[str, T]:
    """Each tensor's item by its name, and by that name as a file may spell it. A name that two share is left out."""
    exact, respelt = defaultdict[str, list[T]](list), defaultdict[str, list[T]](list)
    for name, item in tensors:
        exact[name].append(item)
        respelt[_as_in_a_file_name(name)].append(item)
    return {name: items[0] for name, items in (respelt | exact).items() if name and len(items) == 1}


def _as_in_a_file_name(name: str) -> str:
    """A name without the differences that saving it as a file brings: users replace / and : in various ways."""
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()
