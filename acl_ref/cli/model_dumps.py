"""The files that `acl-ref model --dumps` reads: a folder with each layer's output, or one .npz with them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..errors import BadFileError
from ..files.atomic import is_same_file
from ..files.dumps import in_shape, names_in_npz, read_dump_with_notes, read_npy
from ..files.folders import is_case_folder, may_be_a_dump, visible_entries, without_companions
from ..files.names import file_error, printable
from ..models.dump_names import Dumps, NamedDump, sort_by_layer
from ..models.given_dumps import split_into_frames
from ..models.graph import Layer, TensorInfo
from ..models.model import Model
from ..models.other_tensors import model_for_dumps
from .model_files import as_in_model, blaming, natural_order, type_in_files


class _Source(NamedTuple):
    file: Path
    array_name: str | None = None  # if the file is an .npz with many


class DumpReader:
    """Reads a model's dumps. A file that cannot be read or has an unknown name is recorded, and stops no other.

    Attributes:
        model: The model that the dumps belong to. It has a layer for each other tensor of the file that was dumped.
        notes: On the files and the lines of text that were skipped.
    """

    def __init__(self, model: Model, path: Path, frames: int | None, given_files: Sequence[Path]) -> None:
        """`frames` is None unless this is a stream. `given_files`, such as the model's, may lie among the dumps."""
        self._path, self._frames, self._given_files = path, frames, given_files
        self.notes: list[str] = []
        self._frame_folders = [] if frames is None else self._folders_of_frames(frames)
        self._named = {place: self._named_dumps(place) for place in self._frame_folders or [path]}
        names = dict.fromkeys(dump.name for named in self._named.values() for dump in named)
        self.model = model_for_dumps(model, list(names))

    def by_frame(self) -> Iterator[Dumps[object]]:
        """The dumps of each frame: from a folder for each, or from files that hold one frame after another."""
        if self._frame_folders:
            return map(self._read_frame, self._frame_folders)
        dumps = self._read(self._path, self._frames)
        return iter([dumps]) if self._frames is None else split_into_frames(self.model, dumps, self._frames)

    def _folders_of_frames(self, count: int) -> list[Path]:
        """The folder of each frame, in order, or an empty list if the dumps are not laid out like that."""
        entries = [entry for entry in self._entries(self._path) if entry.is_dir() or may_be_a_dump(entry)]
        if not (entries and all(entry.is_dir() for entry in entries)):
            return []
        if len(entries) != count:
            raise file_error(self._path, f"has folders for {len(entries):,} frames, but the input has {count:,}")
        return sorted(entries, key=natural_order)

    def _named_dumps(self, path: Path) -> list[NamedDump[_Source]]:
        """List what is in a folder or an .npz file. A file's name is its path in the folder, as a tensor's may be."""
        if path.is_dir():
            by_name = defaultdict[str, list[Path]](list)
            for file in self._files_below(path):
                by_name[file.relative_to(path).with_suffix("").as_posix()].append(file)
            files = ((name, file) for name, own in by_name.items() for file in without_companions(own))
            return [NamedDump(name, str(file), _Source(file)) for name, file in files]
        if path.suffix.lower() == ".npz":
            return [NamedDump(name, f"{name} in {path}", _Source(path, name)) for name in names_in_npz(path)]
        problem = "must be a folder of layer dumps, or an .npz file of them" if path.exists() else "no such folder"
        raise file_error(path, problem)

    def _read_frame(self, folder: Path) -> Dumps[object]:
        """Read one frame's folder. If that is empty, it is recorded, and the other frames are still judged."""
        try:
            return self._read(folder, None)
        except BadFileError as error:
            return Dumps(unrecognised=[str(error)])

    def _read(self, path: Path, frames: int | None) -> Dumps[object]:
        """Read the dumps in a folder or an .npz file. With `frames`, each holds so many values of its tensor."""
        sources = sort_by_layer(self.model.layers, self._named[path])
        others = {printable(dump.label) for dump in self._named[path] if not may_be_a_dump(dump.item.file)}
        self.notes += [f"{name}: skipped, since it is not a dump" for name in sources.unrecognised if name in others]
        unrecognised = [name for name in sources.unrecognised if name not in others]
        if not (sources.by_layer or sources.unusable or unrecognised):
            raise file_error(path, "holds no layer dumps; name them by index, as in 03.npy or layer_3.bin")

        dumps = Dumps[object]({}, sources.unusable, unrecognised)
        for index, own in sources.by_layer.items():
            try:
                dumps.by_layer[index] = self._read_layer(self.model.layers[index], own, frames)
            except (BadFileError, OSError) as error:
                dumps.unusable[index] = str(error)
        return dumps

    def _entries(self, folder: Path) -> Iterator[Path]:
        """What is in the folder, less exported cases, the model and its inputs."""
        for entry in visible_entries(folder) if folder.is_dir() else []:
            if not (is_case_folder(entry) or any(is_same_file(entry, given) for given in self._given_files)):
                yield entry

    def _files_below(self, folder: Path) -> Iterator[Path]:
        """Every file in the folder and in the folders inside it that may be a dump."""
        for entry in self._entries(folder):
            yield from self._files_below(entry) if entry.is_dir() and not entry.is_symlink() else [entry]

    def _read_layer(self, layer: Layer, sources: Sequence[_Source], frames: int | None) -> list[Array]:
        """Read the dump of each of a layer's outputs."""
        if layer in self.model.unsupported and not any(map(self.model.is_read, layer.outputs)):
            # Nothing can be done with these values, and their shapes may be unknown.
            return [np.zeros((frames or 0, 0)) for _ in layer.outputs]
        return [self._read_tensor(source, info, frames) for source, info in zip(sources, layer.outputs, strict=True)]

    def _read_tensor(self, source: _Source, info: TensorInfo, frames: int | None) -> Array:
        """Read one output of a layer, check its shape and type, and keep its values as the file has them."""
        file, dtype = source.file, type_in_files(source.file, info)
        shape = info.shape if frames is None else (frames, *info.shape)
        if source.array_name is None:
            array, skipped = read_dump_with_notes(file, dtype, shape)
            self.notes += skipped
        else:
            array = in_shape(file, read_npy(file, source.array_name), dtype, shape)
        if array.shape != shape:
            advice = "; transpose it" if sorted(array.shape) == sorted(shape) else ""
            raise file_error(file, f"has shape {array.shape}, but must have the model's, {shape}{advice}")
        with blaming(file):
            array = as_in_model(array, info)
            info._replace(shape=shape).checked("the tensor", array)
        return array
