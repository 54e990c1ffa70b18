"""What the element-wise operators of two tensors share."""

from ... import dispatch
from ...engine.job import as_one_row, by_rows
from ...errors import bad_type
from ...formats import DataType
from ...geometry import Shape
from ...parameters.pairwise import PairQuants
from ...plan import Plan, one_output
from .arguments import broadcast_shape, float_or_quantized
from .bounds import checked_bounds
from .scales import output_quant_of_any_type


def plan_pairwise(
    operator: str,
    a: object,
    b: object,
    quant: object,
    clamp: tuple[object, object, object],
    target: object,
    mode: str = "",
) -> Plan[PairQuants | None]:
    """Check and plan a call of an operator of two tensors. `clamp` is (activation, min_bound, max_bound)."""
    left, right = float_or_quantized("a", a), float_or_quantized("b", b)
    out = output_quant_of_any_type(quant, left)
    out_type = out.data_type if out else left.data_type
    entry = dispatch.entry(target, operator, left.data_type, out_type, ("a", "quant.data_type"), mode)
    _check_second_type(left.data_type, right.data_type, mode)

    shape = broadcast_shape(left.data.shape, right.data.shape, "b.shape", "a.shape")
    a_shape, b_shape = ((1,) * (len(shape) - given.data.ndim) + given.data.shape for given in (left, right))
    broadcast, repeated = a_shape != b_shape, _repeated_input(a_shape, b_shape)
    p = None
    if left.quant and right.quant and out:
        is_constant = is_constant_in_runs(left.data.shape or (1,), right.data.shape or (1,))
        p = PairQuants(left.quant, right.quant, out, repeated, broadcast, is_constant)
    bounds = checked_bounds(entry.out, out, *clamp)
    job_for = by_rows if broadcast else as_one_row  # ACL joins the rows of tensors of one shape
    job = job_for(dispatch.kernel(entry, p, bounds), out_type.dtype, left.dtype, shape, left.data, right.data)
    return Plan(entry, p, {"a": left, "b": right}, one_output(job, out), job, bounds)


def _check_second_type(a_type: DataType, b_type: DataType, mode: str) -> None:
    """Refuse a `b` whose type does not go with a's."""
    if mode == "prelu" and a_type is DataType.QSYMM16:  # its slopes are weights, which TFLite keeps in 8 bits
        if b_type not in (DataType.QASYMM8_SIGNED, DataType.QSYMM8):
            raise bad_type("the data type of b", b_type, "QASYMM8_SIGNED or QSYMM8 for the slopes of a QSYMM16 prelu")
    elif b_type is not a_type:
        raise bad_type("the data type of b", b_type, f"{a_type}, like a's")


def is_constant_in_runs(a_shape: Shape, b_shape: Shape) -> bool:
    """Whether a has length 1 on the last axis that both inputs have and that is not of length 1 in both."""
    for a_length, b_length in zip(reversed(a_shape), reversed(b_shape), strict=False):
        if (a_length, b_length) != (1, 1):
            return a_length == 1
    return True


def _repeated_input(a_shape: Shape, b_shape: Shape) -> str | None:
    """The name of the input whose single column is broadcast along each row, or None if neither's is."""
    if a_shape[-1:] == b_shape[-1:]:
        return None
    return "a" if a_shape[-1] == 1 else "b"
