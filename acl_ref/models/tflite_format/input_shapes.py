"""Giving the inputs of a `.tflite` file other shapes, where the file leaves lengths open."""

from collections.abc import Mapping

import numpy as np

from ... import checks
from ...backends.tflite_schema import with_vector
from ...errors import bad_type, bad_value, needs_extra
from ...geometry import Shape
from .records import read_graph

with needs_extra("tflite"):
    import tflite

_OPEN = -1  # in a tensor's shape signature
_SHAPE_FIELD = 0  # of a Tensor


def with_input_shapes(content: bytes, shapes: object) -> bytes:
    """Return the file's bytes with a user's shapes, by input name, stored in place of those inputs' own.

    The shapes of the other tensors are left as they are. Like LiteRT, the reader works them out from the inputs.
    """
    if not isinstance(shapes, Mapping):
        raise bad_type("shapes", shapes, 'a dict from an input\'s name to its shape, such as {"x": (1, 256, 256, 3)}')
    graph = read_graph(content, 0, {})
    inputs = {graph.tensors[number].info.name: graph.tensors[number] for number in graph.inputs}
    for name, given in shapes.items():
        if name not in inputs:
            raise bad_value("a name in shapes", name, f"that of one of the model's inputs: {', '.join(inputs)}")
        shape = _checked_shape(f"shapes[{name!r}]", given, inputs[name].signature or inputs[name].info.shape)
        tensor = tflite.Model.GetRootAs(content, 0).Subgraphs(0).Tensors(inputs[name].info.number)
        if shape != inputs[name].info.shape:
            content = with_vector(content, tensor._tab, _SHAPE_FIELD, shape)
    return content


def _checked_shape(name: str, given: object, signature: Shape) -> Shape:
    """Check a user's shape against the file's signature, in which an open length is -1."""
    if not isinstance(given, tuple | list | np.ndarray):
        raise bad_type(name, given, "a tuple of lengths")
    shape = tuple(checks.integer(f"a length in {name}", length, 1, checks.INT32_MAX) for length in given)
    fits = all(stated in (_OPEN, length) for stated, length in zip(signature, shape, strict=False))
    if not (fits and len(shape) == len(signature)):
        shown = ", ".join("?" if length == _OPEN else str(length) for length in signature)
        raise bad_value(name, shape, f"one that fits the file's, ({shown})")
    return shape
