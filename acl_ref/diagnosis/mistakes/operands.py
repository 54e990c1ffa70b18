"""Mistakes in how inputs and their zero points are read."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ...call import Call
from ...checks import INT32_MIN, Array
from ...formats import BYTE_TYPES, QTensor, Quant, Tensor, offset_of, quant_with, with_data, zero_point
from ..variants import Catalogue, Variant, changing

MISTAKES = Catalogue()

_OUTPUT = "the output"
_CHANNEL_GROUPS = (4, 8, 16)

TensorChange = Callable[[Tensor], Tensor]


def changing_tensors(names: tuple[str, ...], change: TensorChange) -> Variant:
    """The variant that applies `change` to the named tensors of a call.

    The output keeps its quantization, even where that is by default the input's.
    """

    @cache  # the same call is rewritten again for each pair of causes that this variant is in
    def changed(call: Call) -> Call:
        quant = {"quant": call.plan().output.quant} if "quant" in call else {}
        return call.with_tensors({name: change(call.tensors[name]) for name in names}).replace(**quant)

    return Variant(rewrite=changed, changes=len(names))


def reading_with(**changes: object) -> TensorChange:
    """A function that gives a quantized tensor another `scale` or `offset`, and keeps its stored values."""

    def change(tensor: Tensor) -> Tensor:
        assert isinstance(tensor, QTensor)
        return QTensor(tensor.data, quant_with(tensor.quant, **changes))

    return change


def zeroed_from(start: int, axis: int) -> TensorChange:
    """A function that sets a tensor to real zero, from index `start` to the end of an axis."""

    def change(tensor: Tensor) -> Tensor:
        data = np.array(tensor)
        zeros = np.broadcast_to(offset_of(tensor), data.shape)
        np.moveaxis(data, axis, 0)[start:] = np.moveaxis(zeros, axis, 0)[start:]
        return with_data(tensor, data)

    return change


def _groups(names: list[str], has_effect: Callable[[str], bool]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """List the groups of tensors that may share a mistake: each alone, all the inputs, and those with the output.

    Each group comes as a title, and the names of those of its members for which `has_effect` holds.
    """
    inputs = [name for name in names if name != _OUTPUT]
    for group in dict.fromkeys([*((name,) for name in names), tuple(inputs), tuple(names)]):
        if effective := tuple(filter(has_effect, group)):
            yield " and ".join(group), effective


def _quants_of(call: Call) -> dict[str, Quant]:
    """The quantization of each quantized input, and of the output if the call can choose it."""
    quants = {name: tensor.quant for name, tensor in call.tensors.items() if isinstance(tensor, QTensor)}
    output = call.plan().output.quant if "quant" in call else None
    return quants | {_OUTPUT: output} if output else quants


def _misreading(call: Call, names: tuple[str, ...], change: Callable[[int], int]) -> Variant:
    """The variant whose kernel reads `change(zero point)` for the named tensors. Padding keeps the true one.

    Tensors may share a Quant, so each named one gets a copy, by which the replacement of `zero_point` recognises it.
    """
    copies = {name: quant_with(quant) for name, quant in _quants_of(call).items() if name in names}

    def with_the_copies(given: Call) -> Call:
        # Where the other cause of a pair has changed a Quant, that one stays.
        quants = {name: copies[name] if copies.get(name) == q else q for name, q in _quants_of(given).items()}
        output = {"quant": quants.pop(_OUTPUT)} if _OUTPUT in quants else {}
        tensors = {name: QTensor(np.asarray(given.tensors[name]), quant) for name, quant in quants.items()}
        return given.with_tensors(tensors).replace(**output)

    def misread(quant: Quant) -> int:
        return change(quant.offset) if any(quant is copy for copy in copies.values()) else quant.offset

    return Variant({zero_point: misread}, cache(with_the_copies), changes=len(names))


def _groups_with_zero_points(call: Call) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The groups that `_groups` lists, each reduced to its tensors whose zero point is not 0."""
    quants = _quants_of(call)
    return _groups(list(quants), lambda name: bool(np.any(quants[name].offset)))


def _with_zero_points(call: Call, change: Callable[[int], int]) -> list[Variant]:
    """A variant for each group of tensors whose zero points a back end may read as `change(zero point)`."""
    if "offset" in call:
        return [changing(offset=change(call["offset"]))] if call["offset"] not in (0, INT32_MIN) else []
    return [
        _misreading(call, names, change).named(f"that of {title}") for title, names in _groups_with_zero_points(call)
    ]


@MISTAKES.add(
    "offset-sign",
    "A zero point is added where it should be subtracted, or the reverse.",
    "Subtract input zero points and add the output's. For a kernel that adds every offset, negate the inputs'.",
)
def offset_sign(call: Call) -> list[Variant]:
    """A variant that negates the zero point, for each tensor or group of tensors in which that is not 0."""
    return _with_zero_points(call, lambda offset: -offset)


@MISTAKES.add(
    "zero-point-ignored",
    "A zero point is taken to be 0.",
    "Subtract each input's zero point before you multiply or rescale, and add the output's at the end.",
)
def zero_point_ignored(call: Call) -> list[Variant]:
    """A variant that takes the zero point as 0, for each tensor or group of tensors in which it is not.

    A call with a window gets a second set, in which padding adds nothing.
    """
    # Padding holds the true zero point, as after im2col; or it adds nothing, as when a loop skips it.
    skipping = [
        changing_tensors(names, reading_with(offset=0)).named(f"that of {title}, and padding is left out")
        for title, names in (_groups_with_zero_points(call) if call.plan().window else ())
        if _OUTPUT not in title
    ]
    return _with_zero_points(call, lambda offset: 0) + skipping


def _as_difference(narrow: Callable[[Array], Array], lowest: int) -> TensorChange:
    """A function that re-encodes a tensor so that its `value - zero point` is the narrowed difference.

    `narrow` gives values from `lowest` to `lowest` + 255.
    """

    def change(tensor: Tensor) -> Tensor:
        assert isinstance(tensor, QTensor)
        offset = tensor.quant.data_type.min - lowest
        data = narrow(tensor.data.astype(np.int16) - tensor.quant.offset).astype(np.int16) + offset
        return QTensor(data.astype(tensor.dtype), quant_with(tensor.quant, offset=offset))

    return change


@MISTAKES.add(
    "narrow-difference",
    "value - zero point is kept in 8 bits, but it needs 9.",
    "Widen to 16 bits before you subtract the zero point.",
)
def narrow_difference(call: Call) -> list[Variant]:
    """For each 8-bit input, and for all together, the variants that wrap or saturate value - zero point in 8 bits."""
    tensors = {name: tensor for name, tensor in call.tensors.items() if isinstance(tensor, QTensor)}

    def has_effect(name: str) -> bool:
        return tensors[name].quant.data_type in BYTE_TYPES and (
            tensors[name].quant.offset != 0 or tensors[name].dtype == np.uint8
        )

    narrowings = {
        "wraps in int8": _as_difference(lambda d: d.astype(np.int8), -128),
        "wraps in uint8": _as_difference(lambda d: d.astype(np.uint8), 0),
        "saturates in int8": _as_difference(lambda d: d.clip(-128, 127), -128),
    }
    return [
        changing_tensors(names, change).named(f"it {how}, for {title}")
        for how, change in narrowings.items()
        for title, names in _groups(list(tensors), has_effect)
    ]


@MISTAKES.add(
    "channel-tail-dropped",
    "The input channels after the last whole vector are left out of the sum.",
    "Add a loop for the remaining channels, or pad the input and the weights with their zero points.",
)
def channel_tail_dropped(call: Call) -> list[Variant]:
    """For a sum of products, the variants that leave out the channels after the last whole group of 4, 8 or 16."""
    plan = call.plan()
    factors = [name for name in plan.operands if name != "bias"]
    if plan.accumulator is None or len(factors) != 2:
        return []
    # The axis of the second factor that is summed over: of weights their channels, and of a matrix its rows.
    axis = -3 if plan.layout == "NCHW" else -1 if factors[1] == "weights" else -2
    channels = plan.operands[factors[1]].data.shape[axis]

    def dropping(group: int) -> Variant:
        change = zeroed_from(channels - channels % group, axis)
        # With no whole vector the sum is 0, as it is after many other faults.
        return replace(changing_tensors((factors[1],), change), distinctive=channels > group)

    return [dropping(group).named(f"the last channels % {group}") for group in _CHANNEL_GROUPS if channels % group]
