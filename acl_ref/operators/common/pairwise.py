"""What the element-wise operators of two tensors share."""

from ... import dispatch
from ...engine.job import as_one_row, by_rows
from ...errors import bad_type
from ...geometry import Shape
from ...parameters.pairwise import PairQuants
from ...plan import Plan, one_output
from .arguments import broadcast_shape, float_or_quantized, output_quant
from .bounds import checked_bounds


def plan_pairwise(
    operator: str, a: object, b: object, quant: object, clamp: tuple[object, object, object], target: object
) -> Plan[PairQuants | None]:
    """`clamp` is (activation, min_bound, max_bound)."""
    left, right = float_or_quantized("a", a), float_or_quantized("b", b)
    entry = dispatch.entry(target, operator, left.data_type, left.data_type, ("a", "a"))
    if right.data_type is not left.data_type:
        raise bad_type("the data type of b", right.data_type, f"{left.data_type}, like a's")
    out = output_quant(quant, left)
    shape = broadcast_shape(left.data.shape, right.data.shape, "b.shape", "a.shape")
    a_shape, b_shape = ((1,) * (len(shape) - given.data.ndim) + given.data.shape for given in (left, right))
    broadcast, repeated = a_shape != b_shape, _repeated_input(a_shape, b_shape)
    p = PairQuants(left.quant, right.quant, out, repeated, broadcast) if left.quant and right.quant and out else None
    bounds = checked_bounds(entry.out, out, *clamp)
    job_for = by_rows if broadcast else as_one_row  # the library joins the rows of tensors of one shape
    job = job_for(dispatch.kernel(entry, p, bounds), left.dtype, left.dtype, shape, left.data, right.data)
    return Plan(entry, p, {"a": left, "b": right}, one_output(job, out), job, bounds)


def _repeated_input(a_shape: Shape, b_shape: Shape) -> str | None:
    if a_shape[-1:] == b_shape[-1:]:
        return None
    return "a" if a_shape[-1] == 1 else "b"
