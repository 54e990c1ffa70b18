"""Mistakes in what becomes of right values on their way to memory."""

from collections.abc import Callable

import numpy as np

from ... import simd
from ...call import Call
from ...checks import Array
from ...formats import Tensor, with_data
from ...kernel import LANES
from ..tolerance import float_bound
from ..variants import Catalogue, Variant, output_zero_point, swap
from .operands import changing_tensors

MISTAKES = Catalogue()

_FAR = 16  # a fill value is mostly more than this many steps from the right one
_NOISE = 8  # with fewer elements than this, uninitialised memory cannot be told from wrong arithmetic
_SHARE_OF_A_TRACE = 0.15  # of the elements; in noise, fewer than this look like arithmetic


@MISTAKES.add(
    "bounds-ignored",
    "The bounds, or the fused activation, are not applied.",
    "Clamp to them after adding the output's zero point.",
)
def bounds_ignored(call: Call) -> list[Variant]:
    """If the call has bounds or an activation, the variant that does not clamp."""
    return swap(simd.vclamp, lambda v, low, high: v) if call.plan().bounds else []


@MISTAKES.add(
    "wrong-bounds",
    "The output is clamped to other bounds than the call's.",
    "Clamp to the activation's bounds or else to the type's whole range, in which int8 starts at -128.",
)
def wrong_bounds(call: Call) -> list[Variant]:
    """The variant that clamps to the lowest and highest value in the back end's output, not to the call's bounds."""
    low, high = call.plan().result_range
    unbounded = bounds_ignored.variants(call)

    def clamp(output: Array, actual: Array) -> Array:
        if not actual.size or output.shape != actual.shape:
            return output
        return np.asarray(output.clip(*np.array([actual.min(), actual.max()]).astype(output.dtype)))

    def bounds_found(expected: Array, actual: Array) -> str:
        free = unbounded[0].output(call) if unbounded else expected
        found = []
        if free.min() < actual.min() and actual.min() != low:
            found.append(f"lower bound {actual.min():g}, not {low:g}")
        if free.max() > actual.max() and actual.max() != high:
            found.append(f"upper bound {actual.max():g}, not {high:g}")
        return f"Bounds found: {'; '.join(found)}."

    def move_one_value(output: Array, actual: Array) -> Array:
        """The control. If only the lowest or the highest value moves, and it was at no bound, nothing was clamped."""
        if output.shape != actual.shape:
            return output
        moved = output[output != actual]
        return actual if moved.size and moved.min() == moved.max() not in (low, high) else output

    swaps = unbounded[0].swaps if unbounded else {}
    variant = Variant(swaps, edits=(clamp,), fitted=True, finding=bounds_found)
    return [variant.unless(Variant(edits=(move_one_value,)))]


def _is_a_fill(theirs: Array, right: Array, limits: tuple[float, float], zero_point: int) -> bool:
    """Whether the one value that some columns of outputs hold is unlikely to have come of arithmetic."""
    fill = theirs.flat[0]
    if fill == 0:
        return True
    # Any slip of an index spoils the last column, which holds the zero point if it had no input. Wrong sums saturate.
    may_lack_an_input = theirs.shape[-1] == 1 and fill == zero_point
    may_be_saturated = theirs.size < _NOISE and fill in limits
    if may_lack_an_input or may_be_saturated:
        return False
    gaps = np.abs(theirs.astype(np.float64) - right)
    hides_several = np.unique(right[gaps != 0]).size >= 3
    return bool(hides_several or (theirs.size >= 3 and not (gaps <= _FAR).any()))


def _is_noise(theirs: Array, right: Array, limits: tuple[float, float], inputs: list[Array]) -> bool:
    """Whether some columns of unequal outputs show no trace of arithmetic. `inputs` are those at the same places."""
    if theirs.size < _NOISE or theirs.shape[-1] == 1:
        return False
    errors = (theirs.astype(np.float64) - right).reshape(-1, right.shape[-1])
    traces = [
        np.abs(errors) <= (0 if right.dtype.kind == "f" else 1),  # values that are nearly right
        np.abs(np.diff(errors, axis=0)) <= 1,  # errors that repeat down a column
        np.isin(theirs, limits),  # values that have saturated
    ]
    follows = any(abs(np.corrcoef(theirs.ravel(), other.ravel())[0, 1]) > 0.5 for other in (right, *inputs))
    return not follows and not any(trace.size and trace.mean() > _SHARE_OF_A_TRACE for trace in traces)


@MISTAKES.add(
    "leftover-skipped",
    "The last width % 16 outputs are never written.",
    "Add a scalar loop, or a partial vector, for what is left after the whole vectors.",
)
def leftover_skipped(call: Call) -> list[Variant]:
    """The variants that leave the elements after the last whole vector unwritten: in each row, or in the tensor."""
    plan = call.plan()

    def unwritten(rows: Callable[[Array], Array]) -> Variant:
        """The variant that skips the end of each row, where `rows` reshapes an output into the loop's rows."""

        def edit(output: Array, actual: Array) -> Array:
            end = rows(output).shape[-1] // LANES * LANES
            right, theirs = rows(output)[..., end:], rows(actual)[..., end:]
            if output.shape != actual.shape or not right.size:
                return output
            if (theirs == theirs.flat[0]).all():
                is_unwritten = _is_a_fill(theirs, right, plan.result_range, output_zero_point(call, plan))
            else:
                inputs = [rows(np.asarray(t))[..., end:] for t in call.tensors.values() if t.shape == output.shape]
                is_unwritten = _is_noise(theirs, right, plan.result_range, inputs)
            if not is_unwritten:
                return output
            return np.concatenate([rows(output)[..., :end], theirs], -1).reshape(output.shape)

        # A row without a whole vector is all leftover, and then any kernel that writes nothing would fit.
        width = rows(np.broadcast_to(0, plan.output.shape)).shape[-1]
        return Variant(edits=(edit,), combines=False, fitted=True, distinctive=width > LANES)

    return [unwritten(np.atleast_1d).named("in each row"), unwritten(np.ravel).named("at the end of the tensor")]


def _moves(rank: int, layout: str | None) -> dict[str, tuple[int, int]]:
    """The ways to mix up a tensor's axes. Each has a description, and says from where to where one axis moves."""
    if rank < 3:
        return {"transposed": (-1, -2)} if rank == 2 else {}
    if layout:
        return {"in the other layout": (-1, -3) if layout == "NHWC" else (-3, -1)}
    return {"with channels first for last": (-1, -3), "with channels last for first": (-3, -1)}


@MISTAKES.add(
    "layout-transposed",
    "The values are right, but a tensor's axes are in another order: NCHW for NHWC, or the reverse.",
    "Transpose that tensor, or pass the layout that it has. Weights are OHWI with NHWC, and OIHW with NCHW.",
)
def layout_transposed(call: Call) -> list[Variant]:
    """The variants that write the output with its axes in another order, or that read an image or a matrix so."""

    def written(move: tuple[int, int]) -> Variant:
        def edit(output: Array, actual: Array) -> Array:
            moved = np.moveaxis(output, *move)
            return moved if moved.shape == actual.shape else moved.reshape(output.shape)

        return Variant(edits=(edit,))

    def read(name: str, move: tuple[int, int]) -> Variant:
        def change(tensor: Tensor) -> Tensor:
            data = np.asarray(tensor)
            return with_data(tensor, np.moveaxis(data.reshape(np.moveaxis(data, *move).shape), *move[::-1]))

        return Variant(rewrite=changing_tensors((name,), change).rewrite, combines=False, changes=2)

    plan = call.plan()
    variants = [
        written(move).named(f"the output is written {how}")
        for how, move in _moves(len(plan.output.shape), plan.layout).items()
    ]
    for name, tensor in call.tensors.items() if plan.layout or call.definition.terms else ():
        variants += [
            read(name, move).named(f"{name} is read {how}")
            for how, move in _moves(len(tensor.shape), plan.layout).items()
        ]
    return variants


@MISTAKES.add(
    "byte-order",
    "The values are right, but the bytes of each are in reverse order: big-endian for little-endian, or the reverse.",
    "Write and read raw values as little-endian, or convert them: in NumPy, with `byteswap()`.",
)
def byte_order(call: Call) -> list[Variant]:
    """For types wider than a byte, the variants that reverse the bytes of the output, of the inputs, or of both."""

    def written(output: Array, actual: Array) -> Array:
        if output.shape == actual.shape and (bound := float_bound(call)):  # a float sum's last bits are its own
            unswapped = actual.astype(output.dtype).byteswap()
            output = np.where(bound.excludes(unswapped), output, unswapped)
        return output.byteswap()

    def read(tensor: Tensor) -> Tensor:
        data = np.asarray(tensor)
        as_stored = data.astype(data.dtype.kind + "4") if data.itemsize > 4 else data  # Python's numbers have 64 bits
        return with_data(tensor, as_stored.byteswap())

    def only_zeros(output: Array, actual: Array) -> Array:
        """The control, which gives an output of nothing but zeros. Those are the same in either byte order."""
        return output if actual.any() else np.zeros_like(output)

    plan, variants = call.plan(), []
    writing = Variant(edits=(written,), combines=False)
    has_wide_output = plan.output.dtype.itemsize > 1
    if has_wide_output:
        variants.append(writing.named("the output is written so"))
    wide = tuple(name for name, operand in plan.operands.items() if operand.dtype.itemsize > 1 and name in call.tensors)
    if wide:
        reading = Variant(rewrite=changing_tensors(wide, read).rewrite, combines=False, changes=2)
        variants.append(reading.named(f"{' and '.join(wide)} {'is' if len(wide) == 1 else 'are'} read so"))
        if has_wide_output:
            variants.append((reading & writing).named("inputs are read so, and the output written so"))
    # A round float with its bytes reversed is so tiny that it is within any tolerance of 0, and its products are 0.
    return [variant.unless(Variant(edits=(only_zeros,))) for variant in variants]
