"""Quantized tensors: stored integers together with their quantization."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import checks
from ..checks import Array, Dtype
from ..errors import bad_type, bad_value
from .quant import Quant


@dataclass(frozen=True, init=False, eq=False, repr=False)
class QTensor:
    """Stored integers with their quantization. It is indexed like an array, and `np.asarray(t)` is its data.

    Args:
        data: The stored integers. They are not copied if they already have the quantized type's dtype.
        quant: How they stand for real numbers.

    Raises:
        BadTypeError: `data` holds floats; `acl.quantize` makes a QTensor of those.
        BadValueError: A value does not fit the type, or no axis has as many channels as `quant` has scales.
    """

    data: Array
    quant: Quant

    def __init__(self, data: ArrayLike, quant: Quant) -> None:
        if not isinstance(quant, Quant):
            raise bad_type("quant", quant, "a Quant")
        dtype = quant.data_type.dtype
        if type(data) is not np.ndarray or data.dtype is not dtype or data.size > checks.MAX_ELEMENTS:
            data = checks.integers("data", data, dtype).astype(dtype, copy=False)
        if quant.per_channel and (quant.axis is not None or quant.scale.size not in data.shape):
            quant.channel_axis(data.shape)
        vars(self).update(data=data, quant=quant)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> Dtype:
        return self.data.dtype

    @property
    def ndim(self) -> int:
        return self.data.ndim

    def __len__(self) -> int:
        return len(self.data)

    def __bool__(self) -> bool:
        return True  # so that `if tensor` asks whether there is one, whatever its length

    def __iter__(self) -> Iterator[QTensor]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> QTensor:
        """The elements that NumPy would select, with their quantization. Scales follow their channels."""
        return self._moved("index", index, lambda array: array[index])

    def reshape(self, *shape: int | tuple[int, ...] | list[int]) -> QTensor:
        """The same elements in another shape.

        Args:
            shape: The new lengths, one by one or as a tuple. One of them may be -1, as in NumPy.

        Returns:
            A QTensor that shares this one's data where NumPy's `reshape` would.

        Raises:
            BadValueError: The shape has another size, or would mix channels that have different scales.
        """
        lengths: Any = shape[0] if len(shape) == 1 else shape
        try:
            self.data.reshape(lengths)
        except (ValueError, TypeError):
            raise bad_value("shape", lengths, f"a shape of {self.data.size} elements") from None
        return self._moved("shape", lengths, lambda array: array.reshape(lengths))

    def _moved(self, name: str, argument: object, move: Callable[[Array], Any]) -> QTensor:
        """Select or rearrange the elements with `move`, and find the axis that the channels end up on."""
        data = np.asarray(move(self.data))
        if not self.quant.per_channel:
            return QTensor(data, self.quant)
        channel_axis = self.quant.channel_axis(self.shape)
        channels = np.asarray(move(np.broadcast_to(np.indices(self.shape, sparse=True)[channel_axis], self.shape)))
        axes = [axis for axis in range(data.ndim) if np.diff(channels, axis=axis).any()]
        if len(axes) > 1:
            raise bad_value(name, argument, "one that leaves the channels, which have their own scales, on one axis")
        if not axes:
            return QTensor(data, self.quant.of_channel(int(channels.flat[0]) if data.size else 0))
        kept = np.moveaxis(channels, axes[0], 0).reshape(data.shape[axes[0]], -1)[:, 0]
        return QTensor(data, self.quant.of_channels(kept, axes[0]))

    def prepared(self) -> PreparedTensor:
        """An unchangeable copy. Used as weights, it is laid out for the kernel once instead of on every call."""
        return PreparedTensor(self.data, self.quant)

    def __reduce__(self) -> tuple[type[QTensor], tuple[Array, Quant]]:
        return QTensor, (self.data, self.quant)  # a copy can change, so it is never a prepared one

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, QTensor):
            return NotImplemented
        return self.quant == other.quant and np.array_equal(self.data, other.data)

    def __repr__(self) -> str:
        return f"QTensor({np.array2string(self.data, separator=', ', prefix='QTensor(')}, {self.quant!r})"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class PreparedTensor(QTensor):
    """A QTensor whose data cannot change, so that the engine may lay it out for a kernel once and keep the result."""

    def __init__(self, data: ArrayLike, quant: Quant) -> None:
        given = QTensor(data, quant)
        super().__init__(np.frombuffer(given.data.tobytes(), given.dtype).reshape(given.shape), quant)


Tensor: TypeAlias = QTensor | Array  # what operators return
TensorLike: TypeAlias = QTensor | ArrayLike  # and what they take


def offset_of(tensor: Tensor) -> Any:
    """The stored value that stands for real 0: an int, or an array that broadcasts if each channel has its own."""
    return tensor.quant.offset_for(tensor.shape) if isinstance(tensor, QTensor) else 0


def with_data(tensor: Tensor, data: Array) -> Tensor:
    """`data` under the quantization of `tensor`, if that has one."""
    return QTensor(data, tensor.quant) if isinstance(tensor, QTensor) else data
