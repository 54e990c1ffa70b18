"""Constants that a file stores in less than their full size: int4 values, and sparse tensors."""

import numpy as np

from ...checks import Array
from ...errors import needs_extra
from ..graph import TensorInfo, Unsupported

with needs_extra("tflite"):
    import tflite
    from flatbuffers.table import Table

_INDEX_VECTORS = {1: tflite.Int32Vector, 2: tflite.Uint16Vector, 3: tflite.Uint8Vector}  # by the schema's number
_MOST_ELEMENTS_PER_STORED_ONE = 1024  # so that a small file cannot take much memory


def unpacked_int4(data: Array, count: int) -> Array:
    """Turn bytes that each hold two signed 4-bit values, the first in the low half, into `count` int8 values."""
    packed = data.view(np.int8)
    return np.stack([(packed << 4) >> 4, packed >> 4], axis=-1).ravel()[:count]


def densified(info: TensorInfo, data: Array, sparsity: tflite.SparsityParameters) -> Array:
    """Turn the bytes of a sparse tensor into all its values.

    The stored values are the leaves of a tree. Its first levels are the tensor's axes, in some order. If the tensor is
    cut into blocks, those levels count blocks, and further levels give the place within a block.
    """
    values, rank = np.frombuffer(data, info.dtype.newbyteorder("<")), len(info.shape)
    if info.size > _MOST_ELEMENTS_PER_STORED_ONE * (values.size + 1):
        raise Unsupported(f"a sparse tensor that stores only {values.size:,} of its {info.size:,} values")
    levels = [sparsity.DimMetadata(level) for level in range(sparsity.DimMetadataLength())]
    if len(levels) < max(rank, 1):
        raise Unsupported("a sparse tensor that does not describe all its axes")
    paths = _paths_to_leaves(levels, info.size)

    indices = {}
    for level, (metadata, places) in enumerate(zip(levels, paths, strict=True)):
        axis = sparsity.TraversalOrder(level)
        if level < rank:
            indices[axis] = places
        else:
            axis = sparsity.BlockMap(axis - rank)
            indices[axis] = indices[axis] * metadata.DenseSize() + places
    dense = np.zeros(info.shape, info.dtype)
    dense.flat[np.ravel_multi_index([indices[axis] for axis in range(rank)], info.shape)] = values.reshape(
        len(paths[0])
    )
    return dense


def _paths_to_leaves(levels: list[tflite.DimensionMetadata], most_leaves: int) -> list[Array]:
    """For each level of a sparse tensor's tree, the branch that each leaf lies under."""
    paths: list[Array] = []
    for level in levels:
        parents = len(paths[0]) if paths else 1
        if level.Format() == tflite.DimensionType.DENSE:
            counts, branches = np.full(parents, level.DenseSize()), None
        else:  # only some branches are there, and the segments say where each parent's begin
            counts = np.diff(_index_vector(level.ArraySegmentsType(), level.ArraySegments()))
            branches = _index_vector(level.ArrayIndicesType(), level.ArrayIndices())
        if len(counts) != parents or np.abs(counts).sum() > most_leaves:
            raise ValueError("a sparse tensor's structure contradicts its shape")
        paths = [np.repeat(path, counts) for path in paths]
        paths.append(np.tile(np.arange(level.DenseSize()), parents) if branches is None else branches)
    return paths


def _index_vector(type_number: int, table: Table) -> Array:
    """Read a list of indices, which the schema stores in one of three widths."""
    vector = _INDEX_VECTORS[type_number]()
    vector.Init(table.Bytes, table.Pos)
    return np.array(vector.ValuesAsNumpy(), np.int64, ndmin=1)
