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
from .model_files import as_in_model, blaming, natural_order, type_in_files


class _Source(NamedTuple):
    file: Path
    array_name: str | None = None  # if the file is an .npz with many


class DumpReader:
    """Reads a model's dumps. A file that cannot be read or has an unknown name is recorded, and stops no other."""

    def __init__(self, model: Model, given_files: Sequence[Path]) -> None:
        """`given_files` are the model and its inputs, which may lie among the dumps."""
        self._model, self._given_files = model, given_files
        self.notes: list[str] = []  # on the files and the lines of text that were skipped

    def frames(self, path: Path, count: int) -> Iterator[Dumps[object]]:
        """The dumps of `count` frames: from a folder for each, or from files that hold one frame after another."""
        entries = [entry for entry in self._entries(path) if entry.is_dir() or may_be_a_dump(entry)]
        if not (entries and all(entry.is_dir() for entry in entries)):
            return split_into_frames(self._model, self.read(path, count), count)
        if len(entries) != count:
            raise file_error(path, f"has folders for {len(entries):,} frames, but the input has {count:,}")
        return map(self._read_frame, sorted(entries, key=natural_order))

    def _read_frame(self, folder: Path) -> Dumps[object]:
        """Read one frame's folder. If that is empty, it is recorded, and the other frames are still judged."""
        try:
            return self.read(folder)
        except BadFileError as error:
            return Dumps(unrecognised=[str(error)])

    def read(self, path: Path, frames: int | None = None) -> Dumps[object]:
        """Read the dumps in a folder or an .npz file. With `frames`, each holds so many values of its tensor."""
        if path.is_dir():
            sources = self._sources_in_folder(path)
        elif path.suffix.lower() == ".npz":
            named = [NamedDump(name, f"{name} in {path}", _Source(path, name)) for name in names_in_npz(path)]
            sources = sort_by_layer(self._model.layers, named)
        else:
            raise file_error(path, "must be a folder of layer dumps, or an .npz file of them")
        if not (sources.by_layer or sources.unusable or sources.unrecognised):
            raise file_error(path, "holds no layer dumps; name them by index, as in 03.npy or layer_3.bin")

        dumps = Dumps[object]({}, sources.unusable, sources.unrecognised)
        for index, own in sources.by_layer.items():
            try:
                dumps.by_layer[index] = self._read_layer(self._model.layers[index], own, frames)
            except (BadFileError, OSError) as error:
                dumps.unusable[index] = str(error)
        return dumps

    def _sources_in_folder(self, folder: Path) -> Dumps[_Source]:
        """Find each file's layer. Its name is its path in `folder`, since a tensor's name may have a / in it."""
        by_name = defaultdict[str, list[Path]](list)
        for file in self._files_below(folder):
            by_name[file.relative_to(folder).with_suffix("").as_posix()].append(file)
        files = {file: name for name, own in by_name.items() for file in without_companions(own)}
        named = [NamedDump(name, str(file), _Source(file)) for file, name in files.items()]
        sources = sort_by_layer(self._model.layers, named)
        others = {printable(file) for file in files if not may_be_a_dump(file)}
        self.notes += [f"{name}: skipped, since it is not a dump" for name in sources.unrecognised if name in others]
        sources.unrecognised = [name for name in sources.unrecognised if name not in others]
        return sources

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
        if layer in self._model.unsupported and not any(map(self._model.is_read, layer.outputs)):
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
        with blaming(file):
            array = as_in_model(array, info)
            info._replace(shape=shape).checked("the tensor", array)
        return array
