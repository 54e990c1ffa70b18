"""Sorting the layer outputs that a user passes to `compare_layers` by layer and by frame."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ..checks import Array
from ..choices import TargetName
from ..errors import bad_type, bad_value
from ..formats import QTensor
from .dump_names import Dumps, NamedDump, sort_by_layer
from .graph import TensorInfo
from .model import Model

GivenDumps: TypeAlias = Sequence[object] | Mapping[int, object] | Mapping[str, object]


class RuntimeDumps(dict[int, Array | tuple[Array, ...]]):
    """An installed runtime's layer outputs by layer index. They carry the `target` that they should be judged by."""

    def __init__(self, outputs: Mapping[int, Array | tuple[Array, ...]], target: TargetName) -> None:
        super().__init__(outputs)
        self.target = target


def target_of(given: object) -> TargetName | None:
    """The target of the runtime that made these dumps of one or many frames; None unless `runtime_dumps` gave them."""
    first_frame = given[0] if isinstance(given, list | tuple) and given else given
    return first_frame.target if isinstance(first_frame, RuntimeDumps) else None


def names_in(given: object) -> list[str]:
    """The keys of the dumps of one or many frames. A layer's index is given as a name that can mean nothing else."""
    frames = given if isinstance(given, Sequence) else [given]
    keys = dict.fromkeys(key for frame in frames if isinstance(frame, Mapping) for key in frame)
    return [key if isinstance(key, str) else f"layer {key:06}" for key in keys if isinstance(key, str | Integral)]


def dumps_of_one_frame(model: Model, given: Any) -> Dumps[object]:
    """Sort a list of layer outputs, or a mapping from layer indices or names, by layer."""
    if not isinstance(given, Mapping):
        if isinstance(given, str | bytes) or not np.iterable(given):
            raise bad_type("dumps", given, "a list, or a mapping from layer indices or tensor names")
        given = dict(enumerate(given))
    named = [NamedDump(key, key, given[key]) for key in given if isinstance(key, str) and given[key] is not None]
    dumps = sort_by_layer(model.layers, named)
    by_index = model.by_layer("dumps", {key: given[key] for key in given if not isinstance(key, str)})
    for index in by_index.keys() & dumps.by_layer.keys():
        dumps.unusable[index] = "it has more than one dump: by its index and by a name"
    dumps.by_layer |= by_index
    return dumps


def dumps_of_each_frame(model: Model, given: Any, count: int) -> Iterator[Dumps[object]]:
    """Sort the dumps of `count` frames, given as a mapping for each frame or with the frames along each first axis."""
    if not (isinstance(given, Sequence) and given and isinstance(given[0], Mapping)):
        return split_into_frames(model, dumps_of_one_frame(model, given), count)
    if len(given) != count:
        raise bad_value("the number of frames in dumps", len(given), f"that of the inputs, {count}")
    return (dumps_of_one_frame(model, frame) for frame in given)


def split_into_frames(model: Model, dumps: Dumps[object], count: int) -> Iterator[Dumps[object]]:
    """Give the dumps of each frame, from dumps that have `count` frames along their first axis."""
    stacks: dict[int, list[Array]] = {}
    unusable = dict(dumps.unusable)
    for index, outputs in dumps.by_layer.items():
        try:
            own = zip(model.layers[index].outputs, outputs, strict=True)
            stacks[index] = [_as_stack(f"layer {index}'s dump", info, dump, count) for info, dump in own]
        except (ValueError, TypeError) as error:
            unusable[index] = str(error)
    for frame in range(count):
        by_layer: dict[int, Sequence[object]] = {i: [stack[frame, ...] for stack in own] for i, own in stacks.items()}
        yield Dumps(by_layer, unusable, dumps.unrecognised)


def _as_stack(name: str, info: TensorInfo, dump: object, count: int) -> Array:
    """View a tensor's values over all frames as an array with one more axis than the tensor has."""
    array = info.stack(name, dump) if isinstance(dump, QTensor) else np.asanyarray(dump)
    if array.shape[:1] != (count,):
        raise bad_value(f"{name}.shape", array.shape, f"{(count, *info.shape_in_batch)}, for {count:,} frames")
    return array.reshape(count, *info.shape) if array.shape[1:] == info.shape_in_batch else array
